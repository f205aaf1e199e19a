package kustomize

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/kyaml/openapi"
)

// knownToDiffer lists the seeds below 20,000 on which the engines differ, by what the tree does.
// A change to the generator gives other trees, and so needs another list.
var knownToDiffer = map[string][]uint64{
	"a patch removes a key that the object has twice":                            {2046},
	"a patch puts a number or a date in place of an empty generated literal":     {5497, 15915},
	"a list item has an unknown $patch, where the library does not look at it":   {6218, 11476, 16138},
	"a var reads a field that was null before a patch":                           {7913},
	"a label's field is reached twice, and a later change meets its shared node": {8796, 11026, 14635},
	"a JSON patch copies from a field that is absent":                            {9592},
	"a replacement creates a list item that ends up null":                        {11923, 17976},
	"a patch changes the kind of a generated object, and so its hash":            {12145, 13735},
}

// skipKnownDifference skips a listed seed, and fails it if the engines have come to agree.
func skipKnownDifference(t *testing.T, seed uint64, dir string) {
	for reason, seeds := range knownToDiffer {
		if !slices.Contains(seeds, seed) {
			continue
		}
		want, wantErr := libraryText(t, Options{}, dir)
		got, gotErr := buildText(t, Options{}, dir)
		if got == want && (gotErr == nil) == (wantErr == nil) {
			t.Fatal("the engines agree: take the seed out of knownToDiffer")
		}
		t.Skip(reason)
	}
}

// TestGeneratedTreesAgreeWithTheLibrary compares output and failure on seeded random trees. TREES sets their number.
func TestGeneratedTreesAgreeWithTheLibrary(t *testing.T) {
	count, err := strconv.Atoi(cmp.Or(os.Getenv("TREES"), "1500"))
	if err != nil {
		t.Fatal(err)
	}
	ran, built, uses := 0, 0, map[string]int{}
	for seed := range uint64(count) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w := &author{Rand: rand.New(rand.NewPCG(seed, 1)), files: tree{}}
			w.layer("r", int(seed%3))
			ran++
			dir := filepath.Join(w.files.write(t), "r")
			skipKnownDifference(t, seed, dir)
			if _, ok := agree(t, Options{}, dir, w.files); ok {
				built++
				for field := range fieldWriters {
					uses[field] += strings.Count(w.files.String(), "\n"+field+": ")
				}
			}
		})
	}
	if ran < count {
		return // only some seeds were asked for
	}
	t.Logf("%d of %d trees build; uses of each field in those: %v", built, ran, uses)
	for field := range fieldWriters {
		if uses[field] < 5 {
			t.Errorf("only %d trees that build use %s", uses[field], field)
		}
	}
}

// TestWrittenTreesAgreeWithTheLibrary runs what is too rare, or too much set-up, to generate.
// The first line of each archive says whether it builds, and what its output then holds.
func TestWrittenTreesAgreeWithTheLibrary(t *testing.T) {
	archives, err := filepath.Glob("testdata/agree/*.txtar")
	if err != nil || len(archives) == 0 {
		t.Fatalf("no archives: %v", err)
	}
	for _, path := range archives {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			dir := parseTree(string(archive)).write(t)
			t.Setenv("KUSTOMIZE_PLUGIN_HOME", filepath.Join(dir, "plugins"))
			if strings.Contains(string(archive), "openapi:") {
				openapi.ResetOpenAPI()
				defer openapi.ResetOpenAPI()
			}
			plugins := Plugins{Enabled: true, Exec: true, Homes: []string{filepath.Join(dir, "plugins")}, Environ: os.Environ()}
			out, built := agree(t, Options{Plugins: plugins}, filepath.Join(dir, "top"), tree{})
			claim, _, _ := strings.Cut(string(archive), "\n")
			if want, builds := strings.CutPrefix(claim, "builds: "); built != builds || builds && !strings.Contains(out, want) {
				t.Errorf("%q does not hold of:\n%s", claim, out)
			}
		})
	}
}
