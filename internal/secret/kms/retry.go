package kms

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"time"

	"landfall/internal/retry"
)

const (
	// maxInFlight is far below every cloud's quota, and enough to hide a round trip.
	maxInFlight = 64
	maxAttempts = 7
	firstPause  = 50 * time.Millisecond
)

// transientError marks a failure that another attempt may not meet.
type transientError struct{ error }

func (e transientError) Unwrap() error { return e.error }

// throttledError marks a refusal for a quota. Azure counts over 10 seconds and Google over a minute,
// so it is worth attempts until the deadline.
type throttledError struct{ error }

func errEmptyReply() error { return transientError{errors.New("the service's reply is empty")} }

// loginError marks a failure to get credentials, which every other call would meet too.
type loginError struct{ error }

// withStatus marks err as transient if the HTTP status asks for another attempt.
func withStatus(status int, err error) error {
	switch {
	case status == http.StatusTooManyRequests:
		return throttled(err)
	case status == http.StatusRequestTimeout || status >= http.StatusInternalServerError:
		return transientError{err}
	default:
		return err
	}
}

func throttled(err error) error { return transientError{throttledError{err}} }

func isTransient(err error) bool {
	var (
		marked  transientError
		network *net.OpError
		lookup  *net.DNSError
	)
	if errors.As(err, &lookup) {
		return !lookup.IsNotFound
	}
	return errors.As(err, &marked) || errors.As(err, &network) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.DeadlineExceeded)
}

// caller makes remote calls, with one policy for every service.
type caller struct {
	timeout time.Duration
	slots   chan struct{}
	// givenUp holds the last error of each route that has no credentials, or whose service outlasted
	// the retries. Later calls fail at once, so that a thousand files wait for one deadline.
	givenUp sync.Map
}

func newCaller(timeout time.Duration) *caller {
	return &caller{timeout: timeout, slots: make(chan struct{}, maxInFlight)}
}

// route is a key and the way of signing in to use it.
type route struct{ key, role, profile string }

func (c *caller) call(ctx context.Context, key Key, attempt func(context.Context) ([]byte, error)) ([]byte, error) {
	way := route{key.ID, key.Role, key.Profile}
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if earlier, ok := c.givenUp.Load(way); ok {
		return nil, earlier.(error)
	}
	result, err := c.retry(ctx, attempt)
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.As(err, &loginError{}): // it says enough
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("no answer within %s (--key-timeout): %w", c.timeout, err)
	case isTransient(err):
		err = fmt.Errorf("still failing after retries: %w", err)
	default:
		return nil, err
	}
	c.givenUp.Store(way, err)
	return nil, err
}

func (c *caller) retry(ctx context.Context, attempt func(context.Context) ([]byte, error)) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	return retry.Do(ctx, func(tried int) ([]byte, time.Duration, error) {
		// Half the time for one attempt leaves room for another after a stalled connection.
		ctx, cancel := context.WithTimeout(ctx, c.timeout/2)
		defer cancel()
		result, err := attempt(ctx)
		if !isTransient(err) || tried >= maxAttempts && !errors.As(err, &throttledError{}) {
			return result, retry.Stop, err
		}
		pause := firstPause << (min(tried, maxAttempts) - 1)
		return result, pause + rand.N(pause), err
	})
}
