package manifest

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"landfall/internal/testenv"
)

// readsAsTheLibrary fails if the quick reader takes a text and differs in anything. It reports whether it took it.
func readsAsTheLibrary(t *testing.T, name, text string) bool {
	t.Helper()
	source := &Source{Name: name}
	got, ok := parseQuickly(source, []byte(text))
	if !ok {
		return false
	}
	want, err := parseYAML(source, []byte(text), false)
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%s %.2000q:\ngot  %.2000s\nwant %.2000s %v", name, text, describe(got), describe(want), err)
	}
	return true
}

func describe(nodes []*Node) string {
	var out strings.Builder
	for _, n := range nodes {
		fmt.Fprintf(&out, "(%q %q %d:%d %v %b%s)", n.Key, n.Text, n.At.Line, n.At.Column, n.Kind, n.Style, describe(n.Children))
	}
	return out.String()
}

var everydayYAML = []string{
	"# top\n---\na: 1 # one\nb:\n  c: [x, 'y', {d: \"e\", on: null}]\n  é: [ü, 2.5,\n    ~, # none\n  ]\nf:\n- - 1\n  - g: h\n    i:\n-\n  j\n---\n- true\n",
	"a: |\n  one\n\n   two\t\n   \n\nb: >-\n  one\n  two\n\n  three\n   four\n  five\nc: |+ # keep\n  x\n\n# done\nd:\n- >\n  y\n",
	"a: one\n  two\n\n  - three # four\nb: 'it''s\n\n  long '\n\"c d\" : \"\\\"\\u00e9\\n\\\n  \\ x \n  y\"\n1: http://a#b\na: 2001-01-01",
}

func TestQuickReaderOnChangedTexts(t *testing.T) {
	pieces := append(strings.Split(" \n\t#:-?,[]{}'\"\\|>+&*!%é1a", ""), "  ", "\n  ", ": ", "- ", " #", "\n---", "\n...", "<<", "\r", "\n\n")
	random, taken := rand.New(rand.NewPCG(1, 2)), 0
	for _, sample := range everydayYAML {
		if !readsAsTheLibrary(t, "sample", sample) {
			t.Errorf("it gave up on %q", sample)
		}
		for range 20_000 {
			text := sample
			for range 1 + random.IntN(3) {
				at := random.IntN(len(text))
				text = text[:at] + pieces[random.IntN(len(pieces))] + text[min(at+random.IntN(4), len(text)):]
			}
			if readsAsTheLibrary(t, "changed", text) {
				taken++
			}
		}
	}
	if taken < 10_000 {
		t.Errorf("it took only %d texts", taken)
	}
}

func TestQuickReaderOnRealFiles(t *testing.T) {
	files, taken := 0, 0
	for _, name := range []string{"gitops-catalog", "k8s-gitops", "tekton-catalog"} {
		err := filepath.WalkDir(testenv.Corpus(t, name), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || filepath.Ext(path) != ".yaml" {
				return err
			}
			text, err := os.ReadFile(path)
			files++
			if readsAsTheLibrary(t, path, string(text)) {
				taken++
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if taken < files*8/10 {
		t.Errorf("it took only %d of %d files", taken, files)
	}
}

func FuzzQuickReader(f *testing.F) {
	for _, sample := range everydayYAML {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, text string) { readsAsTheLibrary(t, "in.yaml", text) })
}
