package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"landfall/internal/testenv"
)

// Both the originals and the mirror are on loopback, so a mirror that is not used shows as a request to the wrong one.
func TestTheSettingsMirrorsAreAsked(t *testing.T) {
	var asked sync.Map
	serve := func(name string) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			asked.Store(name, true)
			asked.Store(name+r.URL.Path, true)
			if r.URL.Path != "/v2/" {
				w.WriteHeader(http.StatusNotFound)
			}
		}))
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	original, mirror, dir := serve("original"), serve("mirror"), t.TempDir()
	for name, text := range map[string]string{
		".landfall.yaml":          fmt.Sprintf("mirrors: {from: %q, to: %q}\r\n", original, mirror+"/m"),
		"pod.yaml":                fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: '%s/app:1'}]}}", original),
		"http/kustomization.yaml": fmt.Sprintf("helmCharts: [{name: c, version: 1.0.0, repo: 'http://%s/charts'}]", original),
		"oci/kustomization.yaml":  fmt.Sprintf("helmCharts: [{name: c, version: 1.0.0, repo: 'oci://%s/charts'}]", original),
	} {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	command := exec.CommandContext(t.Context(), testenv.Tool(t, "landfall"), "check", dir)
	command.Env = append(os.Environ(), "LANDFALL_CACHE="+t.TempDir(), "DOCKER_CONFIG="+t.TempDir(), "HELM_CONFIG_HOME="+t.TempDir())
	output, _ := command.CombinedOutput()
	for _, want := range []string{"mirror/v2/m/app/manifests/1", "mirror/m/charts/index.yaml", "mirror/v2/m/charts/c/manifests/1.0.0", "original"} {
		if _, was := asked.Load(want); was != strings.HasPrefix(want, "mirror") {
			t.Errorf("%s was asked: %t\n%s", want, was, output)
		}
	}
}
