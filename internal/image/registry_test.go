package image_test

import (
	"crypto/rand"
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
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"landfall/internal/cache"
	"landfall/internal/image"
	"landfall/internal/image/imagetest"
	"landfall/internal/settings"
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
	if _, err := fetch(t, options, address+"/other:1"); err == nil || isMissing(err) {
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

func isMissing(err error) bool {
	_, missing := errors.AsType[*image.MissingError](err)
	return missing
}

// trickle sends a reply that is never silent for long, and never ends.
func trickle(w http.ResponseWriter, r *http.Request) {
	for r.Context().Err() == nil {
		_, _ = w.Write([]byte(" "))
		w.(http.Flusher).Flush()
		time.Sleep(20 * time.Millisecond)
	}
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
		{"/manifests/", "next to nothing", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }},
		{"/blobs/", "next to nothing", func(w http.ResponseWriter, r *http.Request) { half(w); <-r.Context().Done() }},
		{"/blobs/", "connection broke", func(w http.ResponseWriter, _ *http.Request) { half(w) }},
		{"/blobs/", "next to nothing", trickle},
		{"/blobs/", "too large", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, rand.Reader) }},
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
		if err == nil || !strings.Contains(err.Error(), test.want) || isMissing(err) {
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

// onLayer returns a fault for the requests for a layer, which come after the one for the configuration.
func onLayer(fault func(attempt int32, w http.ResponseWriter, r *http.Request) bool) func(http.ResponseWriter, *http.Request) bool {
	var blobs atomic.Int32
	return func(w http.ResponseWriter, r *http.Request) bool {
		return strings.Contains(r.URL.Path, "/blobs/") && blobs.Add(1) > 1 && fault(blobs.Load()-1, w, r)
	}
}

func TestALayerThatBreaksOffIsFetchedAgain(t *testing.T) {
	for drops, want := range map[int32]string{2: "sound", 100: ""} {
		reference := faultyRegistry(t, onLayer(func(attempt int32, w http.ResponseWriter, _ *http.Request) bool {
			if attempt <= drops {
				w.Header().Set("Content-Length", "100")
				_, _ = w.Write([]byte("\x1f\x8b\x08"))
			}
			return attempt <= drops
		}))
		if got, err := fetch(t, image.Options{}, reference); got != want || got == "" && !strings.Contains(err.Error(), "connection broke") {
			t.Errorf("after %d drops: got %q, %v", drops, got, err)
		}
	}
}

func TestALayerThatNeverEndsIsCutOffAtItsSize(t *testing.T) {
	reference := faultyRegistry(t, onLayer(func(_ int32, w http.ResponseWriter, r *http.Request) bool {
		for zeros := make([]byte, 4096); r.Context().Err() == nil; {
			_, _ = w.Write(zeros)
		}
		return true
	}))
	if _, err := fetch(t, image.Options{}, reference); err == nil || !strings.Contains(err.Error(), "digest and size") {
		t.Errorf("got %v", err)
	}
}

func TestAPasswordGoesOnlyToItsRegistry(t *testing.T) {
	var asked, told atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		if r.Header.Get("Authorization") != "" {
			told.Add(1)
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="other"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer other.Close()
	redirect := onLayer(func(_ int32, w http.ResponseWriter, r *http.Request) bool {
		http.Redirect(w, r, other.URL+r.URL.Path, http.StatusTemporaryRedirect)
		return true
	})
	reference := faultyRegistry(t, func(w http.ResponseWriter, r *http.Request) bool {
		if _, password, _ := r.BasicAuth(); password == login.Password {
			return redirect(w, r)
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="own"`)
		w.WriteHeader(http.StatusUnauthorized)
		return true
	})
	address := strings.TrimSuffix(reference, "/app:1")
	foreign := must(mutate.Append(imagetest.New(t, image.Config{}), mutate.Addendum{
		Layer: static.NewLayer([]byte("elsewhere"), types.DockerForeignLayer), URLs: []string{other.URL + "/layer"},
	}))
	layout := imagetest.Layout(t, map[string]v1.Image{address + "/foreign:1": foreign})
	dockerLogin(t, address)
	for _, named := range []string{reference, address + "/foreign:1", other.Listener.Addr().String() + "/app:1"} {
		if _, err := fetch(t, image.Options{Paths: []string{layout}}, named); err == nil {
			t.Errorf("%s was read", named)
		}
	}
	if asked.Load() == 0 || told.Load() > 0 {
		t.Errorf("the other server got %d requests, %d of them with a credential", asked.Load(), told.Load())
	}
}

func TestPlatforms(t *testing.T) {
	reference := faultyRegistry(t, func(http.ResponseWriter, *http.Request) bool { return false })
	var list v1.ImageIndex = empty.Index
	for _, platform := range []string{"unknown/unknown", "linux/arm64", "linux/amd64/v3", "linux/amd64"} {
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

func TestAStaleTagCostsNoPull(t *testing.T) {
	var limited atomic.Bool
	reference := faultyRegistry(t, func(w http.ResponseWriter, r *http.Request) bool {
		counted := limited.Load() && r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/manifests/")
		if counted {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		return counted
	})
	now := time.Now()
	options := image.Options{Cache: cache.New(t.TempDir()), Now: func() time.Time { return now }}
	for range 2 {
		if got, err := fetch(t, options, reference); got != "sound" {
			t.Errorf("got %q, %v", got, err)
		}
		now = now.Add(2 * time.Hour)
		limited.Store(true)
	}
}

func TestAMirrorStandsInWithoutTheRegistrysPasswordOrCache(t *testing.T) {
	var told atomic.Int32
	reference := faultyRegistry(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Authorization") != "" {
			told.Add(1)
		}
		if r.URL.Path == "/v2/" {
			w.Header().Set("WWW-Authenticate", `Basic realm="mirror"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
		return r.URL.Path == "/v2/"
	})
	own := strings.Replace(faultyRegistry(t, func(http.ResponseWriter, *http.Request) bool { return false }), "/app:1", "/team/app:1", 1)
	push(t, own, "original")
	dockerLogin(t, strings.TrimSuffix(own, "/team/app:1"))
	options := image.Options{Cache: cache.New(t.TempDir()), Mirrors: settings.Mirrors{{From: strings.TrimSuffix(own, "/app:1"), To: strings.TrimSuffix(reference, "/app:1")}}}
	if got, err := fetch(t, options, own); got != "sound" || told.Load() > 0 {
		t.Errorf("got %q, %v, and the mirror got %d credentials", got, err, told.Load())
	}
	if _, err := fetch(t, options, own+"0"); err == nil || isMissing(err) {
		t.Errorf("a tag that only the mirror is known to lack: got %v", err)
	}
	options.Mirrors = nil
	if got, err := fetch(t, options, own); got != "original" {
		t.Errorf("without the mirror: got %q, %v", got, err)
	}
}

func TestImagesThatRunOnAnotherArchitecturesName(t *testing.T) {
	reference := faultyRegistry(t, func(http.ResponseWriter, *http.Request) bool { return false })
	for _, test := range []struct {
		index, config string
		runs          bool
	}{{"amd64", "arm64", true}, {"", "x86_64", true}, {"386", "386", true}, {"", "arm64", false}} {
		added := mutate.IndexAddendum{Add: must(mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: test.config}))}
		if tag := must(name.ParseReference(reference)); test.index == "" {
			must(0, remote.Push(tag, added.Add.(v1.Image)))
		} else {
			added.Platform = &v1.Platform{OS: "linux", Architecture: test.index}
			must(0, remote.Push(tag, mutate.AppendManifests(empty.Index, added)))
		}
		if img, err := must(image.NewStore(image.Options{})).Get(t.Context(), reference); err != nil || img.RunsOn("amd64") != test.runs {
			t.Errorf("%+v: got %+v, %v", test, img, err)
		}
	}
}
