package helm

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	ociserver "github.com/google/go-containerregistry/pkg/registry"

	"landfall/internal/cache"
	"landfall/internal/render/remote"
	"landfall/internal/testenv"
)

// A publisher serves charts that the real helm has packaged, indexed and pushed,
// behind a password that the real helm has stored.
type publisher struct {
	dir, repository, registry string
	logins                    Logins
	requests                  atomic.Int64
	cuts                      atomic.Int64 // the number of packages still to be cut short
}

func publish(t *testing.T) *publisher {
	t.Helper()
	p := &publisher{dir: extract(t, chartHead+"-- c/templates/a.yaml --\nkind: V{{ .Chart.Version }}\n")}
	p.logins = Logins{Repositories: filepath.Join(p.dir, "repositories.yaml"), Registries: filepath.Join(p.dir, "registry", "config.json")}
	guarded := func(handler http.Handler) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			p.requests.Add(1)
			if user, password, _ := r.BasicAuth(); user != "me" || password != "hunter2" {
				w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			isPackage := r.Method == http.MethodGet && (strings.HasSuffix(r.URL.Path, ".tgz") || strings.Contains(r.URL.Path, "/blobs/"))
			if isPackage && p.cuts.Add(-1) >= 0 {
				fmt.Fprint(w, "half")
				_ = http.NewResponseController(w).Flush()
				panic(http.ErrAbortHandler)
			}
			handler.ServeHTTP(w, r)
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	p.repository = guarded(http.FileServer(http.Dir(p.dir))) + "/packages"
	host := strings.TrimPrefix(guarded(ociserver.New(ociserver.Logger(log.New(io.Discard, "", 0)))), "http://")
	p.registry = "oci://" + host + "/charts"

	p.helm(t, "registry", "login", "--plain-http", "--username=me", "--password=hunter2", host)
	for _, version := range []string{"1.0.0", "1.10.0+b1", "1.9.0", "2.0.0-rc.1"} {
		p.helm(t, "package", "c", "--version", version, "--destination", "packages")
		p.helm(t, "push", "--plain-http", "packages/c-"+version+".tgz", p.registry)
	}
	p.helm(t, "repo", "index", "packages")
	p.helm(t, "repo", "add", "--username=me", "--password=hunter2", "mine", p.repository)
	return p
}

func (p *publisher) helm(t *testing.T, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), testenv.Tool(t, "helm"), args...)
	command.Dir, command.Env = p.dir, []string{"HOME=" + p.dir, "HELM_CONFIG_HOME=" + p.dir}
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("helm %v: %v\n%s", args, err, output)
	}
}

func (p *publisher) engine(stored *cache.Cache, offline bool) *Engine {
	return New(Options{Remote: remote.New(remote.Options{Cache: stored, Offline: offline}), Logins: p.logins})
}

func TestPull(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	p := publish(t)
	for _, repository := range []string{p.repository, "@mine", p.registry} {
		t.Run("versions", func(t *testing.T) { p.testVersions(t, repository) })
	}
	t.Run("a tag in place of a version", p.testTag)
	t.Run("failures", p.testFailures)
	t.Run("a package that is cut short", p.testCutPackages)
	t.Run("dependencies", p.testDependencies)
	t.Run("the password stays at home", p.testPasswordStaysAtHome)
}

func (p *publisher) testVersions(t *testing.T, repository string) {
	stored := cache.New(t.TempDir())
	for _, c := range []struct {
		version, want string
		devel         bool
	}{{"1.0.0", "1.0.0", false}, {"1.10.0+b1", "1.10.0+b1", false}, {"", "1.10.0+b1", false}, {"", "2.0.0-rc.1", true}, {"~1.9", "1.9.0", false}} {
		for i, offline := range []bool{false, false, true} {
			before := p.requests.Load()
			chart, err := p.engine(stored, offline).Pull(t.Context(), Reference{Repository: repository, Name: "c", Version: c.version, Devel: c.devel})
			if err != nil || chart.metadata.Version != c.want {
				t.Fatalf("%s %+v: got %v, %v", repository, c, chart, err)
			}
			if asked, cached := p.requests.Load() > before, offline || i > 0 && c.version == c.want; asked == cached {
				t.Errorf("%s %+v, run %d: asked the server: %v", repository, c, i, asked)
			}
		}
	}
}

func (p *publisher) testTag(t *testing.T) {
	chart, err := p.engine(nil, false).Pull(t.Context(), Reference{Repository: p.registry, Name: "c", Version: "1.10.0_b1"})
	if err != nil || chart.metadata.Version != "1.10.0+b1" {
		t.Errorf("got %v, %v", chart, err)
	}
}

func (p *publisher) testFailures(t *testing.T) {
	noLogins := Logins{Registries: "absent"}
	for _, c := range []struct {
		Reference
		offline, unavailable bool
		want                 string
	}{
		{Reference: Reference{Repository: p.repository, Name: "c", Version: "3.0.0"}, want: "no version 3.0.0"},
		{Reference: Reference{Repository: p.repository, Name: "other"}, want: "no chart other"},
		{Reference: Reference{Repository: p.registry, Name: "c", Version: "3.0.0"}, want: "has no"},
		{Reference: Reference{Repository: p.repository, Name: "c", Logins: noLogins}, unavailable: true, want: "401"},
		{Reference: Reference{Repository: p.registry, Name: "c", Logins: noLogins}, unavailable: true, want: "helm registry login"},
		{Reference: Reference{Repository: p.registry, Name: "c"}, offline: true, unavailable: true, want: "--offline"},
		{Reference: Reference{Repository: "@unknown", Name: "c"}, unavailable: true, want: "helm repo add"},
	} {
		_, err := p.engine(nil, c.offline).Pull(t.Context(), c.Reference)
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, remote.ErrUnavailable) != c.unavailable {
			t.Errorf("%v: got %v", c.Reference, err)
		}
	}
}

func (p *publisher) testCutPackages(t *testing.T) {
	defer p.cuts.Store(0)
	for _, repository := range []string{p.repository, p.registry} {
		for cuts, want := range map[int64]error{1: nil, 100: remote.ErrUnavailable} {
			p.cuts.Store(cuts)
			if _, err := p.engine(nil, false).Pull(t.Context(), Reference{Repository: repository, Name: "c"}); !errors.Is(err, want) {
				t.Errorf("%s, cut %d times: got %v", repository, cuts, err)
			}
		}
	}
}

func (p *publisher) testDependencies(t *testing.T) {
	dir := extract(t, fmt.Sprintf(`-- app/Chart.yaml --
apiVersion: v2
name: app
version: 1.0.0
dependencies:
- {name: c, alias: locked, version: <1.10.0, repository: %q}
- {name: c, alias: pushed, version: ">=1.10.0", repository: %q}
- {name: near, version: 1.x, repository: "file://../near"}
-- app/Chart.lock --
dependencies: [{name: c, version: 1.0.0}]
-- near/Chart.yaml --
{name: near, version: 1.0.0}
-- near/templates/a.yaml --
kind: Near
`, p.repository, p.registry))
	chart, err := p.engine(nil, false).Load(t.Context(), filepath.Join(dir, "app"), Tree{})
	if err != nil {
		t.Fatal(err)
	}
	rendered, err := chart.Render(t.Context(), Release{})
	if got := strings.Join(asJSON(rendered.Documents), ""); got != `{"kind":"Near"}{"kind":"V1.0.0"}{"kind":"V1.10.0+b1"}` {
		t.Errorf("got %s, %v", got, err)
	}
	if left, _ := os.ReadDir(filepath.Join(dir, "app")); len(left) != 2 {
		t.Errorf("the chart's folder now holds %v", left)
	}
}

func (p *publisher) testPasswordStaysAtHome(t *testing.T) {
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the mirror was sent the repository's password")
		}
		http.ServeFile(w, r, filepath.Join(p.dir, "packages", r.URL.Path))
	}))
	defer mirror.Close()
	p.helm(t, "repo", "index", "packages", "--url", mirror.URL)
	if _, err := p.engine(nil, false).Pull(t.Context(), Reference{Repository: p.repository, Name: "c"}); err != nil {
		t.Error(err)
	}
}
