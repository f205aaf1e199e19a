package kube

import (
	"errors"
	"net/http"
)

// Limits on what a server can make the client hold.
const (
	maxReply = 256 << 20 // bytes, once unpacked
	maxPages = 1000
)

var (
	errTooLong     = errors.New("the reply is longer than 256 MiB; check that the address is that of a Kubernetes API server")
	errEndlessList = errors.New("the list has more than 1000 pages")
)

// bounded cuts off a reply that has no end.
type bounded struct{ next http.RoundTripper }

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxReply)
	}
	return response, err
}
