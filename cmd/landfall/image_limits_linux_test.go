//go:build !race

// The race detector needs more memory than the cap.

package main

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"landfall/internal/image"
	"landfall/internal/image/imagetest"
)

// shellImage has a shell and some utilities, and then the layers.
func shellImage(t *testing.T, layers ...[]byte) v1.Image {
	var programs []imagetest.File
	for name := range strings.FieldsSeq("bash cat cp mkdir sed seq touch") {
		programs = append(programs, imagetest.File{Name: "bin/" + name, Text: imagetest.ELF, Mode: 0o755})
	}
	var added []v1.Layer
	for _, layer := range layers {
		added = append(added, static.NewLayer(layer, types.OCIUncompressedLayer))
	}
	img, err := mutate.AppendLayers(imagetest.New(t, image.Config{}, programs), added...)
	if err != nil {
		t.Fatal(err)
	}
	return img
}

// cappedCheck returns the command that checks a pod which runs a script in an image.
func cappedCheck(t *testing.T, layout, cache, script string) *exec.Cmd {
	quoted, _ := json.Marshal(script)
	check := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -d 3000000 && ulimit -t 60 && exec landfall check --offline --format json --images "$0" -`, layout)
	check.Env = append(os.Environ(), "LANDFALL_CACHE="+cache)
	check.Stdin = strings.NewReader(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: p},
  spec: {securityContext: {runAsUser: 1}, volumes: [{name: w, emptyDir: {}}], containers: [{name: c, image: "localhost/test:1",
  workingDir: /w, volumeMounts: [{name: w, mountPath: /w}], command: [bash, -ec, %s]}]}}`, quoted))
	return check
}

func layoutWith(t *testing.T, img v1.Image) string {
	return imagetest.Layout(t, map[string]v1.Image{"localhost/test:1": img})
}

func expectUnchecked(t *testing.T, check *exec.Cmd, want string) {
	t.Helper()
	if out, err := check.CombinedOutput(); check.ProcessState.ExitCode() != 3 || !strings.Contains(string(out), want) {
		t.Errorf("%v, and no %q in:\n%.600s", err, want, out)
	}
}

func TestScriptLimitsHoldUnderACapOnMemoryAndTime(t *testing.T) {
	const steps, depth = "limit of 2000000 steps", "limit of 1000 levels"
	layout := layoutWith(t, shellImage(t))
	for script, want := range map[string]string{
		`while :; do :; done`:                                                    steps,
		`x=x; while :; do x=$x$x; done`:                                          steps,
		`a=(x); while :; do a+=("${a[@]}"); done`:                                steps,
		`for ((i = 0; ; i += 2)); do a[i]=x; done`:                               steps,
		`x=xxxxxxxx; while :; do x=${x//x/$x}; done`:                             steps,
		`x=$(seq 9999); while :; do x=$(sed 's/.*/&&&&&&&&/;p;p' <<<"$x"); done`: steps,
		`echo {1..999}{1..9} >f; for ((i = 0; ; i++)); do cat f f f f >$i; done`: steps,
		`for ((i = 0; ; i++)); do mkdir $i; cd $i; done`:                         steps,
		`mkdir a; for ((i = 0; ; i++)); do cp -r a b; cp -r b a/$i; done`:        steps,
		`x=$(seq 9999); while :; do case $x$x$x in *1*2*3*4*5*a) ;; esac; done`:  steps,
		`x=$(seq 9999); while :; do [[ $x =~ ((.?){30}){30}a ]] || :; done`:      steps,
		`x=a; for i in {1..18}; do x=$x$x; done; : ${x//a?(*b)/}`:                steps,
		`x=a; for i in {1..18}; do x=$x$x; done; sed -E 's/a*b|a//g' <<<$x`:      steps,
		`f() { f | f; }; f`:           depth,
		`x='x+x'; echo $((x))`:        depth,
		strings.Repeat("( ", 100_000): depth,
		strings.Repeat("#", 300_000):  "limit of 256 KiB",
	} {
		t.Run(fmt.Sprintf("%.30s", script), func(t *testing.T) { expectUnchecked(t, cappedCheck(t, layout, t.TempDir(), script), want) })
	}
}

func TestTektonLimitsHoldUnderACapOnMemoryAndTime(t *testing.T) {
	list := func(count int, format string) string {
		items := make([]string, count)
		for i := range items {
			items[i] = fmt.Sprintf(format, i)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	const object = "---\n{apiVersion: tekton.dev/v1, kind: %s, metadata: {name: %s}, spec: %s}\n"
	var runs strings.Builder
	fmt.Fprintf(&runs, object, "Pipeline", "p", "{tasks: "+list(300, "{name: t%d, taskRef: {name: t}}")+"}")
	for i := range 300 {
		fmt.Fprintf(&runs, object, "PipelineRun", fmt.Sprint("r", i), "{pipelineRef: {name: p}}")
	}
	for name, task := range map[string]string{
		"many pods":  "{steps: [{image: i, script: id}]}",
		"large pods": "{steps: [{image: i, env: " + list(2000, "{name: A%d}") + "}]}",
		"one pod":    "{stepTemplate: {env: " + list(20_000, "{name: A%d}") + "}, steps: " + list(20_000, "{name: s%d, image: i, env: [{name: B}]}") + "}",
	} {
		t.Run(name, func(t *testing.T) {
			check := exec.CommandContext(t.Context(), "sh", "-c", "ulimit -d 2000000 && ulimit -t 60 && exec landfall check --offline --format json -")
			check.Stdin = strings.NewReader(runs.String() + fmt.Sprintf(object, "Task", "t", task))
			expectUnchecked(t, check, "the runs of this root expand to more than")
		})
	}
}

func TestLayerLimitsHoldUnderACapOnMemoryAndTime(t *testing.T) {
	var promise bytes.Buffer
	if err := tar.NewWriter(&promise).WriteHeader(&tar.Header{Name: "zeros", Size: 1 << 40}); err != nil {
		t.Fatal(err)
	}
	// Each path brings 2,000 folders with it.
	deep := func(count int) []byte {
		var files []imagetest.File
		for i := range count {
			files = append(files, imagetest.File{Name: fmt.Sprint(i, strings.Repeat("/a", 2000))})
		}
		return imagetest.Tar(t, files...)
	}
	for want, layers := range map[string][][]byte{
		"more than 64 GiB":          {promise.Bytes()},
		"files in a layer":          {deep(2000)},
		"MiB of names in an image":  slices.Repeat([][]byte{deep(10)}, 100),
		"and the limit is 4096":     {imagetest.Tar(t, imagetest.File{Name: strings.Repeat("a", 5000)})},
		"layers, and the limit is ": slices.Repeat([][]byte{imagetest.Tar(t)}, 1001),
	} {
		t.Run(want, func(t *testing.T) {
			expectUnchecked(t, cappedCheck(t, layoutWith(t, shellImage(t, layers...)), t.TempDir(), "touch /x"), want)
		})
	}
}

// The script fails only if its last file is read as it was written.
func TestTheImageCacheSurvivesKillsSharingAndDamage(t *testing.T) {
	var files []imagetest.File
	for i := range 200 {
		files = append(files, imagetest.File{Name: fmt.Sprint("etc/", i), Text: fmt.Sprintf("#%s\ntouch /from-%d", strings.Repeat("x", 100_000), i)})
	}
	layout, cache := layoutWith(t, shellImage(t, imagetest.Tar(t, files...))), t.TempDir()
	entries := func() (names []string) {
		_ = filepath.WalkDir(cache, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				names = append(names, name)
			}
			return nil
		})
		return names
	}
	start := func() (*exec.Cmd, *bytes.Buffer) {
		check, out := cappedCheck(t, layout, cache, ". /etc/199"), &bytes.Buffer{}
		check.Stdout, check.Stderr = out, out
		if err := check.Start(); err != nil {
			t.Fatal(err)
		}
		return check, out
	}
	expectTwoAtOnce := func(when string) {
		first, firstOut := start()
		second, secondOut := start()
		for check, out := range map[*exec.Cmd]*bytes.Buffer{first: firstOut, second: secondOut} {
			if err := check.Wait(); check.ProcessState.ExitCode() != 1 || !strings.Contains(out.String(), "/from-199") {
				t.Errorf("%s: %v\n%.600s", when, err, out)
			}
		}
	}

	killed, _ := start()
	ended := make(chan error, 1)
	go func() { ended <- killed.Wait() }()
	for len(ended) == 0 && len(entries()) == 0 {
		continue // until the first write
	}
	_ = killed.Process.Kill()
	<-ended
	expectTwoAtOnce("after a kill")

	for _, name := range entries() {
		if err := os.Truncate(name, 100); err != nil {
			t.Fatal(err)
		}
	}
	expectTwoAtOnce("with every entry cut short")
}
