package image_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"landfall/internal/cache"
	"landfall/internal/image"
	"landfall/internal/image/imagetest"
	"landfall/internal/testenv"
)

var login = &authn.Basic{Username: "ada", Password: "test-password"}

// startRegistry runs the distribution project's registry on loopback, and returns its address.
func startRegistry(t *testing.T, private bool) string {
	dir := t.TempDir()
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	address := listener.Addr().String()
	must(0, listener.Close())
	config := fmt.Sprintf("version: 0.1\nstorage: {filesystem: {rootdirectory: %s/data}}\nhttp: {addr: %q}\n", dir, address)
	if private {
		must(0, exec.CommandContext(t.Context(), testenv.Tool(t, "htpasswd"), "-Bbc", dir+"/users", login.Username, login.Password).Run())
		config += fmt.Sprintf("auth: {htpasswd: {realm: test, path: %s/users}}\n", dir)
	}
	must(0, os.WriteFile(dir+"/config.yaml", []byte(config), 0o600))
	server := exec.CommandContext(t.Context(), testenv.Tool(t, "docker-registry"), "serve", dir+"/config.yaml")
	must(0, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	for range 600 {
		if connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", address); err == nil {
			must(0, connection.Close())
			return address
		}
		time.Sleep(50 * time.Millisecond)
	}
	t.Fatal("the registry did not start")
	return ""
}

// dockerLogin gives the test a Docker configuration of its own, with the password if there is an address.
func dockerLogin(t *testing.T, address string) {
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	config := fmt.Sprintf(`{"auths": {%q: {"username": %q, "password": %q}}}`, address, login.Username, login.Password)
	must(0, os.WriteFile(filepath.Join(dir, "config.json"), []byte(config), 0o600))
}

func push(t *testing.T, reference, text string) {
	img := imagetest.New(t, image.Config{}, layer{{Name: "etc/x", Text: text}})
	must(0, remote.Write(must(name.ParseReference(reference)), img, remote.WithAuth(login)))
}

// fetch reads /etc/x of an image with a new store.
func fetch(t *testing.T, options image.Options, reference string) (string, error) {
	img, err := must(image.NewStore(options)).Get(t.Context(), reference)
	if err == nil {
		_, err = img.Lstat(t.Context(), "/etc/x")
	}
	if err != nil {
		return "", err
	}
	return read(t, img, "/etc/x"), nil
}

func TestRealRegistry(t *testing.T) {
	dockerLogin(t, "elsewhere.invalid")
	address := startRegistry(t, false)
	now := time.Now()
	options := image.Options{Cache: cache.New(t.TempDir()), Now: func() time.Time { return now }}
	expect := func(when, want string) {
		t.Helper()
		if got, err := fetch(t, options, address+"/app:1"); got != want {
			t.Errorf("%s: got %q, %v; want %q", when, got, err, want)
		}
	}
	push(t, address+"/app:1", "old")
	expect("at first", "old")
	push(t, address+"/app:1", "new")
	expect("while the tag is fresh", "old")
	now, options.Offline = now.Add(2*time.Hour), true
	expect("offline", "old")
	options.Offline = false
	expect("once it is stale", "new")

	_, err := fetch(t, options, address+"/app:2")
	if missing, ok := errors.AsType[*image.MissingError](err); !ok || missing.Tags[0] != "1" {
		t.Errorf("a missing tag: got %v", err)
	}
	if _, err := fetch(t, options, address+"/other:1"); err == nil || errors.Is(err, image.ErrMissing) {
		t.Errorf("a repository that may only be hidden: got %v", err)
	}
}

func TestRealRegistryWithPassword(t *testing.T) {
	address := startRegistry(t, true)
	push(t, address+"/app:1", "private")
	dockerLogin(t, "elsewhere.invalid")
	if _, err := fetch(t, image.Options{}, address+"/app:1"); err == nil || !strings.Contains(err.Error(), "docker login "+address) {
		t.Errorf("with another registry's password: got %v", err)
	}
	dockerLogin(t, address)
	if got, err := fetch(t, image.Options{}, address+"/app:1"); got != "private" {
		t.Errorf("got %q, %v", got, err)
	}
}

// faultyRegistry lets fault answer in the registry's place, once the image app:1 has been pushed.
func faultyRegistry(t *testing.T, fault func(http.ResponseWriter, *http.Request) bool) string {
	dockerLogin(t, "elsewhere.invalid")
	inner := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	var pushed atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !pushed.Load() || !fault(w, r) {
			inner.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	reference := server.Listener.Addr().String() + "/app:1"
	push(t, reference, "sound")
	pushed.Store(true)
	return reference
}

func TestRegistryFaults(t *testing.T) {
	half := func(w http.ResponseWriter) {
		w.Header().Set("Content-Length", "200")
		_, _ = w.Write([]byte("{"))
		w.(http.Flusher).Flush()
	}
	for _, test := range []struct {
		path, want string
		fault      func(http.ResponseWriter, *http.Request)
	}{
		{"/manifests/", "limiting the rate", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) }},
		{"/manifests/", "sent nothing", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }},
		{"/blobs/", "sent nothing", func(w http.ResponseWriter, r *http.Request) { half(w); <-r.Context().Done() }},
		{"/blobs/", "unexpected EOF", func(w http.ResponseWriter, _ *http.Request) { half(w) }},
		{"/blobs/", "404", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNotFound) }},
	} {
		reference := faultyRegistry(t, func(w http.ResponseWriter, r *http.Request) bool {
			hit := strings.Contains(r.URL.Path, test.path)
			if hit {
				test.fault(w, r)
			}
			return hit
		})
		_, err := fetch(t, image.Options{Patience: time.Second}, reference)
		if err == nil || !strings.Contains(err.Error(), test.want) || errors.Is(err, image.ErrMissing) {
			t.Errorf("%s: got %v, want %s", test.path, err, test.want)
		}
	}
}

func TestSilentRegistryIsAskedOnce(t *testing.T) {
	var asked atomic.Int32
	reference := faultyRegistry(t, func(_ http.ResponseWriter, r *http.Request) bool {
		asked.Add(1)
		<-r.Context().Done()
		return true
	})
	store := must(image.NewStore(image.Options{Patience: 500 * time.Millisecond}))
	for n := range 5 {
		if _, err := store.Get(t.Context(), strings.Replace(reference, "app", fmt.Sprint("app", n), 1)); err == nil || asked.Load() > 1 {
			t.Fatalf("got %v after %d requests", err, asked.Load())
		}
	}
}

func TestPassingFaultIsRetried(t *testing.T) {
	var failed atomic.Bool
	reference := faultyRegistry(t, func(w http.ResponseWriter, r *http.Request) bool {
		first := strings.Contains(r.URL.Path, "/manifests/") && !failed.Swap(true)
		if first {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return first
	})
	if got, err := fetch(t, image.Options{}, reference); got != "sound" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestPlatforms(t *testing.T) {
	reference := faultyRegistry(t, func(http.ResponseWriter, *http.Request) bool { return false })
	var list v1.ImageIndex = empty.Index
	for _, platform := range []string{"unknown/unknown", "linux/arm64", "linux/amd64"} {
		list = mutate.AppendManifests(list, mutate.IndexAddendum{
			Add: imagetest.New(t, image.Config{}, layer{{Name: "etc/x", Text: platform}}), Descriptor: v1.Descriptor{Platform: must(v1.ParsePlatform(platform))},
		})
	}
	must(0, remote.WriteIndex(must(name.ParseReference(reference)), list))
	for platform, want := range map[string]string{"": "linux/amd64", "linux/arm64": "linux/arm64", "linux/arm64/v8": "linux/arm64"} {
		if got, err := fetch(t, image.Options{Platform: platform}, reference); got != want {
			t.Errorf("%q: got %q, %v", platform, got, err)
		}
	}
	if _, err := fetch(t, image.Options{Platform: "linux/s390x"}, reference); !errors.Is(err, image.ErrNoPlatform) {
		t.Errorf("got %v", err)
	}
}
