package kustomize

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/kyaml/openapi"
)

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
			if _, ok := agree(t, Options{}, filepath.Join(w.files.write(t), "r"), w.files); ok {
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
