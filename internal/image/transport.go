package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	// defaultPatience is how long a registry may take to answer, and then to send each leastProgress bytes.
	defaultPatience = 20 * time.Second
	leastProgress   = 4 << 10
)

// errDropped is the cause of a reply that ends early, which is worth another try.
var errDropped = errors.New("the connection broke in the middle of the reply")

// A watchedTransport ends a request that stalls. A deadline would not do: a large
// layer may rightly take an hour.
type watchedTransport struct {
	inner    http.RoundTripper
	patience time.Duration
	// silent has the servers that never answered. To wait again for each of their images would take for ever.
	silent sync.Map
}

func (t *watchedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	server := request.URL.Scheme + "://" + request.URL.Host
	silence := fmt.Errorf("%s sent next to nothing for %s", request.URL.Host, t.patience)
	if _, known := t.silent.Load(server); known {
		return nil, silence
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	body := &watchedBody{ctx: ctx, cancel: cancel, patience: t.patience}
	body.timer = time.AfterFunc(t.patience, func() { cancel(silence) })
	response, err := t.inner.RoundTrip(request.WithContext(ctx))
	body.timer.Stop()
	if err != nil {
		defer cancel(nil)
		err = body.cause(err)
		if errors.Is(err, silence) {
			t.silent.Store(server, true)
		}
		return nil, err
	}
	body.inner, response.Body = response.Body, body
	return response, nil
}

type watchedBody struct {
	inner    io.ReadCloser
	ctx      context.Context
	cancel   context.CancelCauseFunc
	timer    *time.Timer
	patience time.Duration
	// waited and received count from the last progress. Time between reads is the reader's own.
	waited   time.Duration
	received int
}

func (b *watchedBody) Read(p []byte) (int, error) {
	start := time.Now()
	b.timer.Reset(b.patience - b.waited)
	n, err := b.inner.Read(p)
	b.timer.Stop()
	b.waited += time.Since(start)
	b.received += n
	if b.received >= leastProgress {
		b.waited, b.received = 0, 0
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = errDropped
	}
	return n, b.cause(err)
}

func (b *watchedBody) cause(err error) error {
	if err != nil && b.ctx.Err() != nil {
		return context.Cause(b.ctx)
	}
	return err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.inner.Close()
}
