package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"landfall/internal/image"
	"landfall/internal/image/imagetest"
	"landfall/internal/render/remote/gittest"
	"landfall/internal/testenv"
)

// deniedTask fails with the path that it is given, which shows that it was read.
const deniedTask = `apiVersion: tekton.dev/v1
kind: Task
metadata: {name: write}
spec:
  steps: [{name: s, image: "localhost/cli-tools:14", script: "echo x >/etc/%s"}]
`

// pushBundle stores a Task as "tkn bundle push" does: one gzipped tar a layer, named by annotations.
func pushBundle(t *testing.T, reference, task string) {
	t.Helper()
	layers, err := imagetest.New(t, image.Config{}, []imagetest.File{{Name: "write", Text: task}}).Layers()
	if err != nil {
		t.Fatal(err)
	}
	bundle, err := mutate.Append(empty.Image, mutate.Addendum{Layer: layers[0], Annotations: map[string]string{
		"dev.tekton.image.apiVersion": "v1", "dev.tekton.image.kind": "task", "dev.tekton.image.name": "write",
	}})
	if err != nil {
		t.Fatal(err)
	}
	tag, err := name.NewTag(reference)
	if err == nil {
		err = remote.Write(tag, bundle)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestTektonResolvers(t *testing.T) {
	git := gittest.Start(t)
	commit := git.Commit("catalog", "-- task/write.yaml --\n"+fmt.Sprintf(deniedTask, "by-commit"))
	git.Commit("catalog", "-- task/write.yaml --\n"+fmt.Sprintf(deniedTask, "by-branch"))
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, deniedTask, "by-http") }))
	defer web.Close()
	images := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer images.Close()
	bundle := images.Listener.Addr().String() + "/tasks:1"
	pushBundle(t, bundle, fmt.Sprintf(deniedTask, "by-bundle"))

	fromGit := "git, params: [{name: url, value: '" + git.URL + "/catalog'}, {name: pathInRepo, value: task/write.yaml}"
	fromBundle := "bundles, params: [{name: bundle, value: '" + bundle + "'}, {name: kind, value: task}"
	cases := []struct{ resolver, want string }{
		{fromGit + "]", "/etc/by-branch"},
		{fromGit + ", {name: revision, value: '" + commit + "'}]", "/etc/by-commit"},
		{"http, params: [{name: url, value: '" + web.URL + "/write.yaml'}]", "/etc/by-http"},
		{fromBundle + ", {name: name, value: write}]", "/etc/by-bundle"},
		{fromBundle + ", {name: name, value: other}]", "the bundle holds no task named other"},
	}
	var runs strings.Builder
	for i, c := range cases {
		fmt.Fprintf(&runs, "---\n{apiVersion: tekton.dev/v1, kind: TaskRun, metadata: {name: r%d}, spec: {taskRef: {resolver: %s}}}\n", i, c.resolver)
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "runs.yaml"), []byte(runs.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	check := func(flags ...string) {
		command := exec.CommandContext(t.Context(), "landfall", append([]string{
			"check", "--format", "json", "--images", testenv.Repository("examples", "tekton-openshift", "images"), "runs.yaml",
		}, flags...)...)
		command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "LANDFALL_CACHE=" + filepath.Join(dir, "cache")}
		output, _ := command.CombinedOutput() // it fails, as it should
		for _, c := range cases {
			if !strings.Contains(string(output), c.want) {
				t.Errorf("check %v: want %q in:\n%s", flags, c.want, output)
			}
		}
	}
	check()
	git.Close()
	web.Close()
	images.Close()
	check("--offline")
}
