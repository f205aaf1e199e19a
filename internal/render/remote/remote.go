// Package remote fetches what manifests name by URL: git repositories, through
// the git program and with its credentials, and plain files over HTTP.
//
// Each is fetched at most once a run. A checkout is kept in the cache by commit,
// so a pinned base needs no network again, and a branch needs one question.
package remote

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"landfall/internal/cache"
	"landfall/internal/once"
)

// ErrUnavailable marks a failure that says nothing about the manifests: the run is
// offline, or the server is down or refuses us. What needs the content is unchecked.
var ErrUnavailable = errors.New("unavailable")

// Options configure a Fetcher.
type Options struct {
	Cache *cache.Cache // required for git; its owner closes it
	// Offline answers from the cache alone, with what a branch or URL held when last fetched.
	Offline bool
	// Tenant keeps apart those who share a cache but not their credentials: a hit asks for none.
	Tenant string
}

// A Fetcher serves one run. It is safe for concurrent use.
type Fetcher struct {
	Options

	checkouts   once.Map[Repository, string]
	files       once.Map[string, []byte]
	remoteNames once.Map[string, []string] // by working copy
	origins     sync.Map                   // the folder of each checkout → the name of its repository
}

// New returns a Fetcher. It does no work until asked.
func New(options Options) *Fetcher {
	return &Fetcher{Options: options}
}

// Unavailable returns an error that matches ErrUnavailable, with the given text.
func Unavailable(format string, args ...any) error {
	return unavailableError(fmt.Sprintf(format, args...))
}

type unavailableError string

func (e unavailableError) Error() string      { return string(e) }
func (unavailableError) Is(target error) bool { return target == ErrUnavailable }

// NotCached is the error for something that an offline run does not have.
func NotCached(what string) error {
	return Unavailable("%s is not in the cache; run once without --offline", what)
}

// Redacted returns address without the password or token that it may carry.
func Redacted(address string) string {
	scheme, rest, ok := strings.Cut(address, "://")
	authority, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(authority, '@')
	if !ok || at < 0 || scheme == "ssh" {
		return address
	}
	return scheme + "://" + rest[at+1:]
}
