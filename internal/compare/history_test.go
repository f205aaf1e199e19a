package compare_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"landfall/internal/check"
	"landfall/internal/compare"
	"landfall/internal/report"
	"landfall/internal/secret"
	"landfall/internal/source"
	"landfall/internal/testenv"
)

// For each of a repository's last commits, the objects that a review names must be those that differ between two whole
// renderings, made apart from each other. HISTORY lists real repositories in place of a generated one, and HISTORY_UNDER
// is the folder whose commits count. With -v it prints the reviews.
func TestAReviewNamesWhatDiffersBetweenWholeRenderings(t *testing.T) {
	repositories := filepath.SplitList(os.Getenv("HISTORY"))
	if len(repositories) == 0 {
		repositories = []string{generatedHistory(t)}
	}
	for _, repository := range repositories {
		dir := source.Resolved(t.TempDir())
		git(t, repository, "clone", "-q", "--shared", ".", dir)
		git(t, dir, "remote", "set-url", "origin", git(t, repository, "remote", "get-url", "origin"))
		var last string
		var before map[string][]string
		for id := range strings.FieldsSeq(git(t, dir, "rev-list", "--first-parent", "--reverse", "--min-parents=1", "-50", "HEAD", "--", "./"+os.Getenv("HISTORY_UNDER"))) {
			if parent := git(t, dir, "rev-parse", id+"^"); parent != last {
				before = renderWhole(t, dir, parent)
			}
			after := renderWhole(t, dir, id)
			requireChanged(t, dir, before, after)
			last, before = id, after
		}
	}
}

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	out, err := exec.Command(testenv.Tool(t, "git"), append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...).Output()
	if err != nil {
		t.Fatal(args, err)
	}
	return strings.TrimSpace(string(out))
}

// generatedHistory edits, at random, the files of a base, two overlays, a chart and the deployers of two clusters.
func generatedHistory(t *testing.T) string {
	t.Helper()
	forms := files{
		"clusters/prod/app.yaml":    flux("app", "prune: true, postBuild: {substitute: {SIZE: s#}}"),
		"argo/app.yaml":             strings.Replace(application("", "info: [{name: n, value: v#}]"), "path: app", "path: edge", 1),
		"base/kustomization.yaml":   "resources: [web.yaml, c#.yaml]\nconfigMapGenerator: [{name: conf, files: [app.conf]}]",
		"base/app.conf":             "workers #",
		"base/web.yaml":             deployment("image: 'web:#', envFrom: [{configMapRef: {name: conf}}]"),
		"base/c0.yaml":              object("ConfigMap", "zero", "data:\n  a: v#\n  size: ${SIZE}"),
		"base/c1.yaml":              object("ConfigMap", "one", "data: {a: v#}"),
		"app/kustomization.yaml":    "resources: [../base, release.yaml]\nreplicas: [{name: web, count: #}]",
		"app/release.yaml":          release("values: {word: w#}"),
		"edge/kustomization.yaml":   "resources: [../base]\nnameSuffix: -e#",
		"chart/Chart.yaml":          chart("1.0.#"),
		"chart/templates/made.yaml": object("ConfigMap", "made", "data: {t: t#, word: {{ .Values.word }}, chart: v{{ .Chart.Version }} }"),
	}
	names, state := slices.Sorted(maps.Keys(forms)), map[string]int{}
	written := func() files {
		all := files{}
		for name, form := range forms {
			all[name] = strings.ReplaceAll(form, "#", fmt.Sprint(state[name]%2))
		}
		return all
	}
	dir, random := committed(t, written(), nil), rand.New(rand.NewPCG(3, 4))
	git(t, dir, "remote", "add", "origin", "https://example.com/repo")
	for range 20 {
		for _, i := range random.Perm(len(names))[:1+random.IntN(2)] {
			state[names[i]]++
		}
		testenv.Write(t, dir, written())
		git(t, dir, "commit", "-qam", "edit")
	}
	return dir
}

var namespaceOrHash = regexp.MustCompile(`/.*/|-[245-9bcdfghkmt]{10}$`)

// placeOf does without the namespace, which only a cluster settles.
func placeOf(cluster, ref string) string {
	return cluster + " " + strings.TrimSuffix(namespaceOrHash.ReplaceAllString(ref, "/"), "/")
}

// renderWhole checks out a commit, and returns the texts of all its objects, by cluster, kind and name.
func renderWhole(t *testing.T, dir, commit string) map[string][]string {
	t.Helper()
	git(t, dir, "checkout", "-q", commit)
	made, err := check.New(optionsFor(dir, secret.NewRedactor())).Plan(t.Context(), []string{dir})
	if err != nil {
		t.Fatal(err)
	}
	texts := map[string][]string{}
	for _, unit := range made.Units {
		for _, object := range unit.Judged {
			place := placeOf(unit.Cluster.Name, object.Ref())
			texts[place] = append(texts[place], string(object.JSON()))
		}
	}
	for _, all := range texts {
		slices.Sort(all)
	}
	return texts
}

func requireChanged(t *testing.T, dir string, before, after map[string][]string) {
	t.Helper()
	commit, redactor := git(t, dir, "log", "-1", "--format=%h %s"), secret.NewRedactor()
	result, err := compare.Diff(t.Context(), optionsFor(dir, redactor), []string{dir}, "HEAD^", "")
	if err != nil {
		t.Fatal(commit, err)
	}
	want, got := map[string]bool{}, map[string]bool{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		if !slices.Equal(before[name], after[name]) {
			want[name] = true
		}
	}
	for _, change := range result.Changes {
		// Placeholders are equal, whatever their ciphertext.
		isSealed := change.Action == compare.Changed && !slices.ContainsFunc(change.Fields, func(f compare.Field) bool { return !strings.Contains(f.Note, "ciphertext") })
		for _, place := range change.Places {
			if name := placeOf(place.Unit.Cluster.Name, place.Object); !isSealed || want[name] {
				got[name] = true
			}
		}
	}
	t.Logf("%s: %d objects\n%s", commit, len(want), reviewed{result, dir, redactor}.as(t, report.Text, false))
	requireAllFindings(t, dir, commit, result)
	only := func(these, others map[string]bool) []string {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(these)), func(name string) bool { return others[name] })
	}
	if !maps.Equal(got, want) {
		t.Errorf("%s: the review lacks %v, and wrongly names %v", commit, only(want, got), only(got, want))
	}
}

// requireAllFindings holds a review, which judges only the units that a change reaches, against a check of all.
func requireAllFindings(t *testing.T, dir, commit string, review *compare.Review) {
	t.Helper()
	whole, err := compare.Since(t.Context(), check.New(optionsFor(dir, secret.NewRedactor())), []string{dir}, "HEAD^", "")
	if err != nil {
		t.Fatal(commit, err)
	}
	if got, want := [3]int{len(review.Findings), len(review.Cleared), len(review.Since.Changes)}, [3]int{len(whole.Findings), whole.Since.Cleared, len(whole.Since.Changes)}; got != want {
		t.Errorf("%s: new findings, cleared ones and changed identities are %v, and %v in a check of all", commit, got, want)
	}
}
