package kustomize

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"landfall/internal/finding"
)

func configMapNamed(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func TestDocumentsThatKustomizeDropsAreALoss(t *testing.T) {
	three := configMapNamed("a") + "---\n" + configMapNamed("b") + "---\n" + configMapNamed("c")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(three)
	asJSON := func(name string) string {
		return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "` + name + `"}}` + "\n"
	}
	for cause, c := range map[string]struct {
		text, message string
		line          int
	}{
		"UTF-16":          {wide, "kustomize drops ConfigMap/b and 1 more", 6},
		"carriage return": {strings.Replace(three, "a\n---\n", "a\r---\r", 1), "kustomize drops ConfigMap/b", 6},
		"stream of JSON":  {asJSON("a") + asJSON("b"), "kustomize drops ConfigMap/b", 2},
	} {
		t.Run(cause, func(t *testing.T) {
			dir := tree{"kustomization.yaml": "resources: [all.yaml]\n", "all.yaml": c.text}.write(t)
			if _, built := agree(t, Options{}, dir, tree{}); !built {
				t.Fatal("both engines fail")
			}
			result, _ := New(Options{}).Build(t.Context(), dir)
			if len(result.Findings) != 1 {
				t.Fatalf("got %v", result.Findings)
			}
			if got := result.Findings[0]; got.Rule != finding.SilentLoss || got.Message != c.message || got.At.Line != c.line || !strings.Contains(got.Label, cause) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

// kustomize reads objects as the YAML standard says, and its own file with kubectl's parser. It ends the last line of neither.
func TestMergeKeysAndLastLinesAreReadAsInKustomize(t *testing.T) {
	files := tree{
		"kustomization.yaml": "resources: [a.yaml]\nnamePrefix: own-\n<<: {namePrefix: merged-}\ncommonAnnotations:\n  note: |\n    open",
		"a.yaml":             configMapNamed("a") + "data:\n  key: own\n  <<: {key: merged}\n  text: |\n    open",
	}
	dir := files.write(t)
	const want = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"merged-a","annotations":{"note":"open"}},"data":{"key":"own","text":"open"}}`
	if _, built := agree(t, Options{}, dir, files); !built {
		t.Fatal("both engines fail")
	}
	result, _ := New(Options{}).Build(t.Context(), dir)
	if got := string(result.Objects[0].AsKubectl().JSON()); got != want { // what is built has no other reading left
		t.Errorf("got %s", got)
	}
}
