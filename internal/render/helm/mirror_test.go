package helm

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"landfall/internal/render/remote"
	"landfall/internal/settings"
)

func TestAMirrorGetsNoOtherHostsCredentials(t *testing.T) {
	asked := make(chan string, 16)
	serve := func(name string) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			user, _, _ := r.BasicAuth()
			asked <- fmt.Sprintf("%s %s as %q", name, r.URL.RequestURI(), user)
			fmt.Fprint(w, "entries: {c: [{version: 1.0.0, urls: ['http://files.invalid/c.tgz?key=k']}]}")
		}))
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	home, mirror := serve("home"), serve("mirror")
	logins := Logins{Repositories: filepath.Join(t.TempDir(), "repositories.yaml")}
	text := fmt.Sprintf(`repositories:
- {name: far, url: "http://charts.invalid", username: far, password: p, pass_credentials_all: true}
- {name: home, url: "http://%s", username: home, password: p, pass_credentials_all: true}
- {name: own, url: "http://%s/own", username: own, password: p}`, home, mirror)
	if err := os.WriteFile(logins.Repositories, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	mirrors := settings.Mirrors{{From: "charts.invalid", To: mirror + "/m"}, {From: "files.invalid", To: mirror + "/f"}, {From: "own.invalid", To: mirror + "/own"}}
	for repository, want := range map[string]string{
		"@far":                            `mirror /m/index.yaml as "", mirror /f/c.tgz as ""`,
		"http://u:p@charts.invalid?key=k": `mirror /m/index.yaml as "", mirror /f/c.tgz as ""`,
		"@home":                           `home /index.yaml as "home", mirror /f/c.tgz as ""`,
		"http://own.invalid":              `mirror /own/index.yaml as "own", mirror /f/c.tgz as "own"`,
	} {
		engine := New(Options{Remote: remote.New(remote.Options{}), Logins: logins, Mirrors: func() (settings.Mirrors, error) { return mirrors, nil }})
		_, _ = engine.Pull(t.Context(), Reference{Repository: repository, Name: "c"}) // what is served is no package
		var got []string
		for len(asked) > 0 {
			got = append(got, <-asked)
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q, want %s", repository, got, want)
		}
	}
}
