package helm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	loader3 "helm.sh/helm/v3/pkg/chart/loader"
	util3 "helm.sh/helm/v3/pkg/chartutil"
	engine3 "helm.sh/helm/v3/pkg/engine"
	release3 "helm.sh/helm/v3/pkg/releaseutil"
	"helm.sh/helm/v4/pkg/chart/common"
	common4 "helm.sh/helm/v4/pkg/chart/common/util"
	loader4 "helm.sh/helm/v4/pkg/chart/v2/loader"
	util4 "helm.sh/helm/v4/pkg/chart/v2/util"
	engine4 "helm.sh/helm/v4/pkg/engine"
	release4 "helm.sh/helm/v4/pkg/release/v1/util"

	"landfall/internal/manifest"
	"landfall/internal/render/versions"
)

// The releases whose libraries go.mod has, and the Helm 3 whose program is the oracle for Argo CD's.
var (
	linkedHelm3 = versions.Version{Major: 3, Minor: 22}
	linkedHelm4 = versions.Version{Major: 4, Minor: 3}
	helm3       = versions.Version{Major: 3, Minor: 19}
)

// A library renders the chart in a folder with a file of values, to the texts of its documents.
type library func(dir, values string) ([]string, error)

func library3(dir, values string) ([]string, error) {
	chart, err := loader3.Load(dir)
	if err != nil {
		return nil, err
	}
	given, err := util3.ReadValuesFile(values)
	if err == nil {
		err = util3.ProcessDependenciesWithMerge(chart, given)
	}
	if err == nil {
		given, err = util3.ToRenderValues(chart, given, util3.ReleaseOptions{}, nil)
	}
	if err != nil {
		return nil, err
	}
	files, err := engine3.Render(chart, given)
	if err != nil {
		return nil, err
	}
	_, sorted, err := release3.SortManifests(files, nil, release3.InstallOrder)
	var texts []string
	for _, one := range sorted {
		texts = append(texts, one.Content)
	}
	return texts, err
}

func library4(dir, values string) ([]string, error) {
	chart, err := loader4.Load(dir)
	if err != nil {
		return nil, err
	}
	text, _ := os.ReadFile(values)
	given, err := loader4.LoadValues(strings.NewReader(string(text)))
	if err == nil {
		err = util4.ProcessDependencies(chart, given)
	}
	if err == nil {
		given, err = common4.ToRenderValues(chart, given, common.ReleaseOptions{}, nil)
	}
	if err != nil {
		return nil, err
	}
	files, err := engine4.Render(chart, given)
	if err != nil {
		return nil, err
	}
	_, sorted, err := release4.SortManifests(files, nil, release4.InstallOrder)
	var texts []string
	for _, one := range sorted {
		texts = append(texts, one.Content)
	}
	return texts, err
}

// renderAs renders the chart c of a folder with its mine.yaml. The output is "fails" if it does.
func renderAs(t *testing.T, dir string, version versions.Version) (string, []versions.Difference) {
	t.Helper()
	release := Release{Version: version}
	source, err := manifest.ReadFile(filepath.Join(dir, "mine.yaml"))
	if err == nil {
		err = release.AddValues(t.Context(), nil, source)
	}
	if err != nil {
		t.Fatal(err)
	}
	chart, err := newEngine(t).Load(t.Context(), filepath.Join(dir, "c"), Tree{})
	if err != nil {
		t.Fatal(err)
	}
	rendered, err := chart.Render(t.Context(), release)
	if err != nil {
		return "fails", nil
	}
	return strings.Join(asJSON(rendered.Documents), "\n"), rendered.Differences
}

// agreeWithLibraries requires of both libraries the same documents, or that they fail too.
func agreeWithLibraries(t *testing.T, dir string) {
	t.Helper()
	slog.SetDefault(slog.New(slog.DiscardHandler))
	log.SetOutput(io.Discard)
	for version, render := range map[versions.Version]library{linkedHelm3: library3, linkedHelm4: library4} {
		want := "fails"
		texts, err := render(filepath.Join(dir, "c"), filepath.Join(dir, "mine.yaml"))
		if err == nil {
			nodes, err := manifest.Parse(manifest.NewSource("helm", []byte(strings.TrimSpace(strings.Join(texts, "\n---\n"))+"\n")))
			if err != nil {
				t.Fatal(err)
			}
			want = strings.Join(asJSON(nodes), "\n")
		}
		if got, _ := renderAs(t, dir, version); got != want {
			t.Errorf("Helm %s gave %v (-helm +ours):\n%s", version, err, gocmp.Diff(want, got))
		}
	}
}

// A chartWriter makes up a chart with subcharts, whose few keys often meet, and whose templates print their values.
type chartWriter struct {
	*rand.Rand
	files map[string]string
}

func (w *chartWriter) values(depth int) table {
	values := table{}
	for _, key := range []string{"a", "b", "global"} {
		switch choice := w.IntN(8); {
		case choice < 3 && depth < 2:
			values[key] = w.values(depth + 1)
		case key == "global":
		case choice < 5:
			values[key] = nil
		case choice < 7:
			values[key] = []any{w.IntN(100), true, false, []any{nil}}[w.IntN(4)]
		}
	}
	return values
}

// valuesFor returns values with some for the subcharts too, to a depth.
func (w *chartWriter) valuesFor(levels int) table {
	values := w.values(0)
	for _, name := range []string{"one", "two"} {
		if levels > 0 && w.IntN(2) == 0 {
			values[name] = w.valuesFor(levels - 1)
		}
	}
	if w.IntN(4) == 0 {
		values["tags"] = table{"all": w.IntN(2) == 0}
	}
	return values
}

func (w *chartWriter) write(name string, value any) {
	text, _ := json.Marshal(value)
	w.files[name] = string(text) + "\n"
}

func (w *chartWriter) chart(dir string, levels int) {
	var dependencies []table
	for _, key := range []string{"one", "two"} {
		if levels == 0 || w.IntN(4) == 0 {
			continue
		}
		wanted := table{"name": key, "version": "1.0.0"}
		switch w.IntN(6) {
		case 0:
			wanted["name"], wanted["alias"] = "aliased-"+key, key
		case 1:
			wanted["condition"] = key + ".a,b"
		case 2:
			wanted["tags"] = []string{"all"}
		case 3:
			wanted["import-values"] = []table{{"child": "a", "parent": []string{"b", ".", "b.a"}[w.IntN(3)]}}
		}
		w.chart(fmt.Sprint(dir, "/charts/", wanted["name"]), levels-1)
		if wanted["alias"] != nil || w.IntN(6) > 0 {
			dependencies = append(dependencies, wanted)
		}
	}
	w.write(dir+"/Chart.yaml", table{"apiVersion": "v2", "name": filepath.Base(dir), "version": "1.0.0", "dependencies": dependencies})
	w.write(dir+"/values.yaml", w.valuesFor(levels))
	w.files[dir+"/templates/a.yaml"] = "kind: A\nvalues: {{ toJson .Values }}\n"
}

// eachGeneratedChart runs a test on seeded charts, in folders with c and mine.yaml. CHARTS sets their number.
func eachGeneratedChart(t *testing.T, count int, test func(t *testing.T, dir string)) {
	count, err := strconv.Atoi(cmp.Or(os.Getenv("CHARTS"), strconv.Itoa(count)))
	if err != nil {
		t.Fatal(err)
	}
	for seed := range uint64(count) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w := &chartWriter{Rand: rand.New(rand.NewPCG(seed, 1)), files: map[string]string{}}
			w.chart("c", int(seed%3))
			w.write("mine.yaml", w.valuesFor(int(seed%3)))
			var archive strings.Builder
			for _, name := range slices.Sorted(maps.Keys(w.files)) {
				fmt.Fprintf(&archive, "-- %s --\n%s", name, w.files[name])
			}
			test(t, extract(t, archive.String()))
			if t.Failed() {
				t.Log(&archive)
			}
		})
	}
}

func TestGeneratedValuesAgreeWithBothLibraries(t *testing.T) {
	eachGeneratedChart(t, 400, agreeWithLibraries)
}

func TestGeneratedValuesAgreeWithThePrograms(t *testing.T) {
	eachGeneratedChart(t, 30, func(t *testing.T, dir string) {
		for _, version := range []versions.Version{{}, helm3} {
			compareWithHelm(t, filepath.Join(dir, "c"), []string{filepath.Join(dir, "mine.yaml")}, Release{Version: version})
		}
	})
}

func TestReleasesDifferOnlyWhereARenderingSaysSo(t *testing.T) {
	eachGeneratedChart(t, 200, func(t *testing.T, dir string) {
		usual, noted := renderAs(t, dir, versions.Version{})
		for _, other := range (versions.Set{}).Others() {
			got, _ := renderAs(t, dir, other.Helm)
			said := slices.ContainsFunc(noted, func(d versions.Difference) bool { return d.Between(versions.Set{}, other) })
			if usual != "fails" && said != (got != usual) {
				t.Errorf("Helm %s: a difference is noted: %t\n%s", other.Helm, said, gocmp.Diff(usual, got))
			}
		}
	})
}
