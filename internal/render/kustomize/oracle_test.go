package kustomize

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"landfall/internal/manifest"
	"landfall/internal/render/versions"
	"landfall/internal/testenv"
)

// tree holds the texts of files by their paths.
type tree map[string]string

func parseTree(archive string) tree {
	files := tree{}
	for _, file := range txtar.Parse([]byte(archive)).Files {
		files[file.Name] = string(file.Data)
	}
	return files
}

func (files tree) write(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, contents := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(contents), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func (files tree) String() string {
	var out strings.Builder
	for _, name := range sortedKeys(files) {
		fmt.Fprintf(&out, "-- %s --\n%s", name, files[name])
	}
	return out.String()
}

func buildText(t testing.TB, options Options, dir string) (string, error) {
	result, err := New(options).Build(t.Context(), dir)
	if err != nil {
		return "", err
	}
	written, err := manifest.EmitYAML(result.Objects)
	return string(written), err
}

// fatalTrap discards the library's log, and turns its log.Fatal into a panic before that ends the process.
type fatalTrap struct{}

func (fatalTrap) Write(message []byte) (int, error) {
	if strings.Contains(string(debug.Stack()), "log.Fatal") {
		panic(string(message))
	}
	return len(message), nil
}

// libraryText builds with kustomize's own engine. Its panics count as failures of the build.
func libraryText(t testing.TB, options Options, dir string) (written string, err error) {
	// It warns on the process's standard error.
	stderr := os.Stderr
	os.Stderr, err = os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	log.SetOutput(fatalTrap{})
	defer func() {
		_ = os.Stderr.Close()
		os.Stderr = stderr
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	settings := krusty.MakeDefaultOptions()
	settings.Reorder = krusty.ReorderOptionUnspecified
	if options.Plugins.Enabled {
		settings.PluginConfig = types.EnabledPluginConfig(types.BploUseStaticallyLinked)
		settings.PluginConfig.FnpLoadingOptions.EnableExec = options.Plugins.Exec
	}
	objects, err := krusty.MakeKustomizer(settings).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		return "", err
	}
	out, err := objects.AsYaml()
	// The library takes its version from the binary that it is in.
	return strings.ReplaceAll(string(out), "kustomize-(devel)", "kustomize-v5.8.1"), err
}

// newest is the last release that builds otherwise than the one before. One binary cannot link
// two releases of the library, so its oracle is the program.
var newest = versions.Version{Major: 5, Minor: 8, Patch: 2}

func programText(t testing.TB, version versions.Version, dir string) (string, error) {
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), testenv.Tool(t, "kustomize-"+version.String()), "build", dir)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, &stderr)
	}
	return string(out), nil
}

func oracleText(t testing.TB, options Options, dir string) (string, error) {
	if options.Version.Known() {
		return programText(t, options.Version, dir)
	}
	return libraryText(t, options, dir)
}

// inEachRelease runs a test with the default release and with the newest.
func inEachRelease(t *testing.T, test func(*testing.T, Options)) {
	for _, version := range []versions.Version{{}, newest} {
		t.Run(versions.Kustomize.Or(version).String(), func(t *testing.T) { test(t, Options{Version: version}) })
	}
}

// agree builds a folder with both engines, and returns the output, or "" if both fail.
func agree(t testing.TB, options Options, dir string, shown fmt.Stringer) (string, bool) {
	t.Helper()
	want, wantErr := oracleText(t, options, dir)
	got, gotErr := buildText(t, options, dir)
	if (wantErr == nil) != (gotErr == nil) {
		t.Errorf("the library's error: %.600v\nours: %v\n%s", wantErr, gotErr, shown)
	} else if diff := cmp.Diff(strings.Split(want, "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("outputs differ (-library +ours):\n%s\n%s", diff, shown)
	}
	return got, gotErr == nil
}
