// Package kube is the part of the Kubernetes API that landfall needs: a
// rest.Config goes in, and unstructured objects come out. It stands in for
// client-go's discovery and typed clients, whose scheme slows every start.
package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/json"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"landfall/internal/retry"
)

// Parallelism is how many requests callers keep in flight.
const Parallelism = 16

const (
	// defaultTimeout outlasts the API server's own limit of a minute.
	defaultTimeout = 70 * time.Second
	maxThrottled   = 30
	maxDropped     = 3
)

// Client talks to one API server. It is safe for concurrent use.
type Client struct {
	rest    *rest.RESTClient
	host    string
	timeout time.Duration

	mu        sync.Mutex
	resources map[string][]Resource // by group and version
	warnings  []string
	resume    time.Time // after a 429, no request is sent before this
}

// New returns a client for config. It sends no request.
func New(config *rest.Config) (*Client, error) {
	c := &Client{host: config.Host, timeout: config.Timeout, resources: map[string][]Resource{}}
	if c.timeout == 0 {
		c.timeout = defaultTimeout
	}
	config = dynamic.ConfigFor(config)
	config.Timeout = 0
	config.QPS = -1 // the server sets the pace, with 429s
	config.WarningHandlerWithContext = c
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return bounded{next} })
	var err error
	c.rest, err = rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	return c, nil
}

// Host returns the address of the server.
func (c *Client) Host() string { return c.host }

// HandleWarningHeaderWithContext records a warning of the server.
func (c *Client) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.warnings = append(c.warnings, text)
}

// Warnings returns what the server has warned of, sorted and once each.
func (c *Client) Warnings() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(c.warnings)))
}

// Answered reports whether err is the server's verdict on a request. If not,
// a write may or may not have happened.
func Answered(err error) bool {
	code := statusCode(err)
	return code != 0 && code != http.StatusBadGateway && code != http.StatusGatewayTimeout
}

// statusCode returns 0 for an error that is no reply.
func statusCode(err error) int32 {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return 0
	}
	return status.Status().Code
}

// send makes a request, and makes it again if the server is busy or the reply
// is cut off. Every request of this package is safe to repeat: at worst a second Create is refused.
func (c *Client) send(ctx context.Context, build func() *rest.Request) ([]byte, error) {
	throttled, dropped := 0, 0
	return retry.Do(ctx, func(int) ([]byte, time.Duration, error) {
		if err := c.awaitTurn(ctx); err != nil {
			return nil, retry.Stop, err
		}
		body, err := c.sendOnce(ctx, build())
		switch {
		case apierrors.IsTooManyRequests(err) && throttled < maxThrottled:
			throttled++
			seconds, _ := apierrors.SuggestsClientDelay(err)
			c.holdBack(time.Duration(min(max(seconds, 1), 60)) * time.Second)
		case isTransient(err) && dropped < maxDropped:
			dropped++
			c.holdBack(time.Duration(dropped) * 200 * time.Millisecond)
		default:
			return body, retry.Stop, err
		}
		return nil, 0, err // awaitTurn makes the pause
	})
}

func (c *Client) sendOnce(ctx context.Context, request *rest.Request) ([]byte, error) {
	ctx, cancel := context.WithTimeout(logr.NewContext(ctx, logr.Discard()), c.timeout) // or client-go logs what it also returns
	defer cancel()
	result := request.MaxRetries(0).Do(ctx)
	if _, tooLong := errors.AsType[*http.MaxBytesError](result.Error()); tooLong {
		return nil, errTooLong
	}
	if err := result.Error(); err != nil {
		return nil, err
	}
	return result.Raw()
}

// IsDropped reports whether a connection broke before the whole reply had come.
func IsDropped(err error) bool {
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) ||
		utilnet.IsProbableEOF(err) || utilnet.IsConnectionReset(err) || utilnet.IsHTTP2ConnectionLost(err)
}

func isTransient(err error) bool {
	return IsDropped(err) || apierrors.IsServerTimeout(err) || apierrors.IsServiceUnavailable(err) || statusCode(err) == http.StatusBadGateway
}

// holdBack delays all requests, and not only the one that was refused.
func (c *Client) holdBack(delay time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if resume := time.Now().Add(delay); resume.After(c.resume) {
		c.resume = resume
	}
}

func (c *Client) awaitTurn(ctx context.Context) error {
	c.mu.Lock()
	delay := time.Until(c.resume)
	c.mu.Unlock()
	if delay <= 0 {
		return ctx.Err()
	}
	return retry.Sleep(ctx, wait.Jitter(delay, 0.2))
}

func (c *Client) decode(ctx context.Context, into any, build func() *rest.Request) error {
	body, err := c.send(ctx, build)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, into); err != nil {
		return fmt.Errorf("the reply is not the JSON of a Kubernetes API server: %w", err)
	}
	return nil
}
