package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"landfall/internal/retry"
)

// DownloadTimeout bounds one download, with all its attempts.
const DownloadTimeout = 2 * time.Minute

const (
	maxFileSize = 256 << 20 // the largest public chart indexes are a tenth of this
	attempts    = 3
	firstPause  = 200 * time.Millisecond
	maxPause    = 10 * time.Second
)

// IsURL reports whether kustomize would try entry as a file over HTTP.
func IsURL(entry string) bool {
	_, plain := cutPrefixFold(entry, "http://")
	_, secure := cutPrefixFold(entry, "https://")
	return plain || secure
}

// Get returns the file at an HTTP URL, asking with no credentials. The caller must
// not change it. The error matches fs.ErrNotExist if the server has no such file.
func (f *Fetcher) Get(ctx context.Context, address string) ([]byte, error) {
	return f.files.Do(address, func() ([]byte, error) {
		if f.Offline {
			if data, ok := f.Cache.Get("http", address); ok {
				return data, nil
			}
			return nil, NotCached(Redacted(address))
		}
		data, err := Download(ctx, http.DefaultClient, address)
		// A password or a signed query suggests that the file is not public.
		if err == nil && !strings.ContainsAny(address, "@?") {
			f.Cache.Put("http", address, data)
		}
		return data, err
	})
}

// Download fetches a URL, and tries again when the server is busy or drops the reply.
func Download(ctx context.Context, client *http.Client, address string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, DownloadTimeout)
	defer cancel()
	return persist(ctx, func() ([]byte, time.Duration, error) { return downloadOnce(ctx, client, address) })
}

// ReadReply reads a reply that another client opens, and opens it again if it is cut short.
func ReadReply(ctx context.Context, name string, open func() (io.ReadCloser, error)) ([]byte, error) {
	return persist(ctx, func() ([]byte, time.Duration, error) {
		body, err := open()
		if err != nil {
			return nil, 0, err
		}
		defer body.Close()
		return readBody(body, name)
	})
}

// persist calls try again for as long as it gives a pause, and attempts are left.
func persist(ctx context.Context, try func() (data []byte, pause time.Duration, err error)) ([]byte, error) {
	return retry.Do(ctx, func(attempt int) ([]byte, time.Duration, error) {
		data, pause, err := try()
		if pause == 0 || attempt == attempts {
			return data, retry.Stop, err
		}
		return data, min(pause*time.Duration(attempt), maxPause), err
	})
}

func downloadOnce(ctx context.Context, client *http.Client, address string) (data []byte, pause time.Duration, err error) {
	name, _, _ := strings.Cut(Redacted(address), "?")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, 0, fmt.Errorf("%q is not a valid URL", name)
	}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		if isDropped(err) {
			pause = firstPause
		}
		return nil, pause, Unavailable("cannot fetch %s: %v", name, failure.Err)
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusNotFound || status == http.StatusGone:
		return nil, 0, fmt.Errorf("%s: %s: %w", name, response.Status, fs.ErrNotExist)
	case status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		pause = max(firstPause, time.Duration(min(seconds, 60))*time.Second)
		fallthrough
	case status >= http.StatusMultipleChoices:
		return nil, pause, Unavailable("cannot fetch %s: the server answered %s", name, response.Status)
	}
	return readBody(response.Body, name)
}

func readBody(body io.Reader, name string) (data []byte, pause time.Duration, err error) {
	data, err = readLimited(body, name)
	if err != nil && !errors.Is(err, errTooLarge) {
		return nil, firstPause, Unavailable("cannot fetch %v", err)
	}
	return data, 0, err
}

// isDropped reports whether a server took the connection and then ended it without an answer.
func isDropped(err error) bool {
	failure, onWire := errors.AsType[*net.OpError](err)
	return onWire && (failure.Op == "read" || failure.Op == "write") || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

var errTooLarge = errors.New("larger than the limit of 256 MiB")

func readLimited(reader io.Reader, name string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(reader, maxFileSize+1))
	if err == nil && len(data) > maxFileSize {
		err = errTooLarge
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return data, nil
}
