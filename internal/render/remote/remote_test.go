package remote

import (
	"errors"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"landfall/internal/cache"
	"landfall/internal/manifest"
	"landfall/internal/render/remote/gittest"
)

func TestGitFollowsRefsAndCachesByCommit(t *testing.T) {
	server, stored := gittest.Start(t), cache.New(t.TempDir())
	url := server.URL + "/repo"
	first := server.Commit("repo", "-- a --\none\n")
	server.Git("repo", "tag", "--annotate", "--message=m", "v1")
	expect := func(fetcher *Fetcher, ref, want string) {
		t.Helper()
		if got, err := fetcher.GitFile(t.Context(), url, ref, "a"); string(got) != want {
			t.Errorf("at %q got %q, %v", ref, got, err)
		}
	}
	run := New(Options{Cache: stored})
	expect(run, "main", "one\n")
	server.Commit("repo", "-- a --\ntwo\n")
	server.Git("repo", "branch", "v1") // a tag of the same name wins
	before := server.Requests.Load()
	expect(run, "main", "one\n")
	expect(New(Options{Cache: stored}), first, "one\n")
	expect(New(Options{Cache: stored, Offline: true}), "main", "one\n")
	if asked := server.Requests.Load() - before; asked > 0 {
		t.Errorf("%d requests for what was known", asked)
	}
	expect(New(Options{Cache: stored, Offline: true, Tenant: "other"}), first, "")
	for ref, want := range map[string]string{"": "two\n", "main": "two\n", "refs/heads/v1": "two\n", "v1": "one\n"} {
		expect(New(Options{Cache: stored}), ref, want)
	}
	expect(New(Options{Cache: cache.New(t.TempDir())}), first, "one\n")
}

func TestCheckout(t *testing.T) {
	server := gittest.Start(t)
	server.Commit("inner", "-- b --\n")
	server.Commit("outer", "-- a --\n")
	server.Git("outer", "submodule", "--quiet", "add", server.URL+"/inner")
	server.Commit("outer", "")
	index := filepath.Join(t.TempDir(), "index")
	t.Setenv("GIT_INDEX_FILE", index) // as in a pre-commit hook
	fetcher := New(Options{Cache: cache.New(t.TempDir())})
	for _, submodules := range []bool{true, false} {
		dir, err := fetcher.Checkout(t.Context(), Repository{URL: server.URL + "/outer", Ref: "main", Submodules: submodules})
		if _, missing := os.Stat(filepath.Join(dir, "inner", "b")); err != nil || (missing == nil) != submodules {
			t.Errorf("submodules %v: %v, %v", submodules, err, missing)
		}
		source := manifest.NewSource(filepath.Join(dir, "inner", "b"), nil)
		fetcher.Describe(source)
		if source.Name != "inner/b" || source.Origin != server.URL+"/outer?ref=main" {
			t.Errorf("described as %s of %s", source.Name, source.Origin)
		}
	}
	if _, err := os.Stat(index); err == nil {
		t.Error("git wrote to the caller's index")
	}
}

func TestGitFailures(t *testing.T) {
	server := gittest.Start(t)
	server.Commit("repo", "-- a --\n")
	if err := os.Symlink(filepath.Join(server.Dir, "repo", "a"), filepath.Join(server.Dir, "repo", "link")); err != nil {
		t.Fatal(err)
	}
	server.Commit("repo", "")
	url := server.URL + "/repo"
	for _, c := range []struct {
		url, ref, path, want string
		offline, unavailable bool
	}{
		{url: url, ref: "nope", want: `no branch or tag "nope"`},
		{url: url, ref: strings.Repeat("1", 40), want: "has no commit"},
		{url: url, path: "absent", want: "no such file"},
		{url: url, path: "link", want: "escapes"},
		{url: url, ref: "--help", want: "not a branch"},
		{url: url, ref: "main:other", want: "not a branch"},
		{url: "--help", want: "not a git URL"},
		{url: "ssh://-V/repo", want: "not a git URL"},
		{url: "me@vendor/repo", want: "not a git URL"},
		{url: "github.com/../repo", want: "not a git URL"},
		{url: "helper::address", want: "not a git URL"},
		{url: server.Dir + "/repo", want: "not a git URL"},
		{url: "file://" + server.Dir + "/repo", path: "a", want: "not looked for on this machine", unavailable: true},
		{url: url, offline: true, want: "without --offline", unavailable: true},
		{url: strings.Replace(url, "://", "://me:hunter2@", 1) + "-absent", want: "cannot fetch", unavailable: true},
	} {
		_, err := New(Options{Cache: cache.New(t.TempDir()), Offline: c.offline}).GitFile(t.Context(), c.url, c.ref, c.path)
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, ErrUnavailable) != c.unavailable || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestSilentRemoteTimesOut(t *testing.T) {
	// Close waits for the handler, which ends only when git's helper has gone too.
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	_, err := New(Options{Cache: cache.New(t.TempDir())}).Checkout(t.Context(), Repository{URL: server.URL + "/repo", Timeout: 300 * time.Millisecond})
	if !errors.Is(err, ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestGet(t *testing.T) {
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch call := calls.Add(1); {
		case r.URL.Path == "/absent":
			http.NotFound(w, r)
		case call == 1:
			w.WriteHeader(http.StatusTooManyRequests)
		case call == 2 || r.URL.Path == "/cut":
			w.Header().Set("Content-Length", "100")
			_, _ = w.Write([]byte("half"))
		default:
			_, _ = w.Write([]byte("whole"))
		}
	}))
	defer server.Close()
	stored := cache.New(t.TempDir())
	online, offline := New(Options{Cache: stored}), New(Options{Cache: stored, Offline: true})
	for _, fetcher := range []*Fetcher{online, online, offline} {
		if got, err := fetcher.Get(t.Context(), server.URL+"/file"); string(got) != "whole" || calls.Load() != 3 {
			t.Errorf("got %q, %v after %d calls", got, err, calls.Load())
		}
	}
	for path, want := range map[string]error{"/absent": fs.ErrNotExist, "/cut": ErrUnavailable, "/file?signature=1": nil} {
		if _, err := online.Get(t.Context(), server.URL+path); !errors.Is(err, want) {
			t.Errorf("%s: got %v", path, err)
		}
		if _, err := offline.Get(t.Context(), server.URL+path); !errors.Is(err, ErrUnavailable) {
			t.Errorf("%s offline: got %v", path, err)
		}
	}
}

func TestAResetConnectionIsTriedAgain(t *testing.T) {
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			connection, _, _ := http.NewResponseController(w).Hijack()
			_ = connection.(*net.TCPConn).SetLinger(0)
			_ = connection.Close()
		}
	}))
	defer server.Close()
	if _, err := Download(t.Context(), server.Client(), server.URL); err != nil {
		t.Error(err)
	}
}
