package helm

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"landfall/internal/cache"
	"landfall/internal/manifest"
	"landfall/internal/render/remote"
	"landfall/internal/testenv"
)

func newEngine(t testing.TB) *Engine {
	t.Helper()
	return New(Options{Remote: remote.New(remote.Options{Cache: cache.New(t.TempDir()), Offline: true})})
}

// extract writes the files of a txtar archive to a new folder.
func extract(t testing.TB, text string) string {
	t.Helper()
	dir := t.TempDir()
	if err := txtar.Write(txtar.Parse([]byte(text)), dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func readValues(t testing.TB, files ...string) []*manifest.Node {
	t.Helper()
	var layers []*manifest.Node
	for _, file := range files {
		source, err := manifest.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		documents, err := manifest.Parse(source)
		if err != nil {
			t.Fatal(err)
		}
		layers = append(layers, documents...)
	}
	return layers
}

func renderFolder(t testing.TB, dir string, release Release) ([]*manifest.Node, error) {
	t.Helper()
	chart, err := newEngine(t).Load(t.Context(), dir, Tree{})
	if err != nil {
		return nil, err
	}
	rendered, err := chart.Render(t.Context(), release)
	return rendered.Documents, err
}

func asJSON(nodes []*manifest.Node) []string {
	texts := make([]string, len(nodes))
	for i, node := range nodes {
		texts[i] = string(node.JSON())
	}
	return texts
}

// compareWithHelm requires the same documents in the same order, or that both fail.
// It reports whether they were compared.
func compareWithHelm(t *testing.T, dir string, valuesFiles []string, release Release, flags ...string) bool {
	t.Helper()
	args := append([]string{"template", dir}, flags...)
	for _, file := range valuesFiles {
		args = append(args, "-f", file)
	}
	var stderr bytes.Buffer
	program := "helm"
	if release.Version.Known() {
		program += "-" + release.Version.String()
	}
	command := exec.CommandContext(t.Context(), testenv.Tool(t, program), args...)
	command.Env, command.Stderr = []string{"HOME=" + t.TempDir()}, &stderr
	output, helmErr := command.Output()

	for _, file := range valuesFiles {
		source, err := manifest.ReadFile(file)
		if err == nil {
			err = release.AddValues(t.Context(), nil, source)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	got, err := renderFolder(t, dir, release)
	if (err == nil) != (helmErr == nil) {
		t.Fatalf("%v: we gave error %v; helm gave %v %s", valuesFiles, err, helmErr, &stderr)
	} else if err != nil {
		return false
	}
	want, err := manifest.Parse(manifest.NewSource("helm", output))
	if err != nil {
		t.Fatal(err)
	}
	ours, theirs := asJSON(got), asJSON(want)
	if len(got) > 0 && len(got) == len(want) && got[0].At.Source.Chart.Random {
		again, _ := renderFolder(t, dir, release)
		for i, text := range asJSON(again) {
			if text != ours[i] {
				ours[i], theirs[i] = "made up", "made up"
			}
		}
	}
	if diff := cmp.Diff(theirs, ours); diff != "" {
		t.Errorf("%v (-helm +ours):\n%s", valuesFiles, diff)
	}
	return true
}

// Each archive holds a chart in c, and values files: those called bad-* must be refused.
func TestAgreesWithHelm(t *testing.T) {
	archives, _ := filepath.Glob("testdata/*.txtar")
	if len(archives) == 0 {
		t.Fatal("no archives")
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(archive)
			if err != nil {
				t.Fatal(err)
			}
			dir := extract(t, string(text))
			chart := filepath.Join(dir, "c")
			if !compareWithHelm(t, chart, nil, Release{}) {
				t.Error("the chart does not render")
			}
			files, _ := filepath.Glob(filepath.Join(dir, "*.yaml"))
			for _, file := range files {
				if rendered := compareWithHelm(t, chart, []string{file}, Release{}); rendered == strings.HasPrefix(filepath.Base(file), "bad-") {
					t.Errorf("%s: rendered is %v", file, rendered)
				}
			}
			compareWithHelm(t, chart, nil, Release{
				Name: "demo", Namespace: "team", KubeVersion: "1.30.2-gke.7", APIVersions: []string{"a/v1,b/v1/Thing"},
				IncludeCRDs: true, SkipTests: true, Set: []Setting{{Text: "n=3,list[1].a=null"}, {Text: "s=3", AsString: true}},
			}, "--name-template", "demo", "-n", "team", "--kube-version", "1.30.2-gke.7", "-a", "a/v1,b/v1/Thing",
				"--include-crds", "--skip-tests", "--set", "n=3,list[1].a=null", "--set-string", "s=3")
		})
	}
}

// Every chart of the corpus, with each of the values files that its authors test it with.
func TestCorpusChartsAgreeWithHelm(t *testing.T) {
	for repository, pattern := range map[string]string{"helm-charts": "stable/*", "jenkins-charts": "charts/*"} {
		charts, _ := filepath.Glob(filepath.Join(testenv.Corpus(t, repository), pattern, "Chart.yaml"))
		if len(charts) == 0 {
			t.Fatalf("no charts in %s", repository)
		}
		for _, chart := range charts {
			dir := filepath.Dir(chart)
			t.Run(repository+"/"+filepath.Base(dir), func(t *testing.T) {
				t.Parallel()
				compareWithHelm(t, dir, nil, Release{SkipTests: true}, "--skip-tests")
				files, _ := filepath.Glob(filepath.Join(dir, "ci", "*.yaml"))
				for _, file := range files {
					compareWithHelm(t, dir, []string{file}, Release{SkipTests: true}, "--skip-tests")
				}
				compareWithHelm(t, dir, nil, Release{Version: helm3, SkipTests: true, KubeVersion: "1.34.0"}, "--skip-tests")
			})
		}
	}
}
