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

// defaultPatience is how long a registry may say nothing.
const defaultPatience = 20 * time.Second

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
	silence := fmt.Errorf("%s sent nothing for %s", request.URL.Host, t.patience)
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
		if err = body.cause(err); errors.Is(err, silence) {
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
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.patience)
	n, err := b.inner.Read(p)
	b.timer.Stop()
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
