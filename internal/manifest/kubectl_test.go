package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// kubectlReads decodes a file as kubectl's FileVisitor does.
func kubectlReads(text string) ([]any, error) {
	decoder := utilyaml.NewYAMLOrJSONDecoder(transform.NewReader(strings.NewReader(text), unicode.BOMOverride(unicode.UTF8.NewDecoder())), 4096)
	var values []any
	for {
		var value any
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		if value != nil {
			values = append(values, value)
		}
	}
}

// A fileWriter makes up manifests out of the parts of YAML on which parsers disagree.
type fileWriter struct {
	*rand.Rand
	anchors int
}

func (w *fileWriter) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w *fileWriter) value(depth int) string {
	switch choice := w.IntN(8); {
	case choice < 2 && depth < 3:
		return w.anchored(depth + 1)
	case choice == 2 && w.anchors > 0:
		return fmt.Sprint("*a", w.IntN(w.anchors))
	}
	return w.pick("1", "2", "yes", "Off", "'no'", "~", "0440", "0o14", "0x1f", "0b11", "1_000", "+1", "1e3", ".5", "1.", "-0", "1.10", "089",
		"1:20", "2001-01-02", "2001-01-02T03:04:05Z", "text", `"\u00e9\n"`, "!!str 1", "!!float 1", "[n, 1]", "=", "9007199254740993")
}

func (w *fileWriter) anchored(depth int) string {
	var fields []string
	for range w.IntN(5) {
		switch choice := w.IntN(6); {
		case choice == 0 && depth < 3:
			fields = append(fields, "<<: "+w.anchored(depth+1))
		case choice == 1 && w.anchors > 0:
			fields = append(fields, fmt.Sprintf(w.pick("<<: *a%[1]d", "<<: [*a%d, *a%d]"), w.IntN(w.anchors), w.IntN(w.anchors)))
		default:
			fields = append(fields, w.pick("a", "b", "c", "'a'", "on", "7", `"<<"`)+": "+w.value(depth))
		}
	}
	w.anchors++
	return fmt.Sprintf("&a%d {%s}", w.anchors-1, strings.Join(fields, ", "))
}

func (w *fileWriter) yamlObject() string {
	w.anchors = 0
	text := "apiVersion: v1\nkind: A\nfirst: " + w.anchored(0) + "\nsecond: " + w.anchored(0) + "\n"
	if w.IntN(2) == 0 {
		text += "last: " + w.pick("|", "|-", "|+", ">", ">+") + w.pick("\n", "\n  one\n", "\n  one\n  two\n", "\n  one\n\n", "\n  one\n    \n", "\n  one\n# end\n")
	}
	return text
}

func (w *fileWriter) jsonObject() string {
	value := w.pick(`1`, `1E2`, `-0.5`, `null`, `"yes"`, `"\ud83d\ude00 \/"`, "\"\u0085\x7f\"", `[true, {}]`, `{"<<": {"a": 1}}`, `{"a": 1, "a": 2}`)
	return strings.ReplaceAll(`{"apiVersion" : "v1", "kind": "A", "value": `+value+`}`, " : ", w.pick(":", "\n\t:\t"))
}

func (w *fileWriter) file() string {
	object, separator := w.yamlObject, w.pick("---\n", "--- # next\n", "---\n---\n")
	if w.IntN(4) == 0 {
		object, separator = w.jsonObject, w.pick("", "\n", " \n\n")
	}
	text := object()
	for range w.IntN(3) {
		text += separator + object()
	}
	if w.IntN(2) == 0 {
		text = strings.TrimSuffix(text, "\n")
	}
	switch w.IntN(8) {
	case 0:
		return strings.ReplaceAll(text, "\n", "\r\n")
	case 1:
		return "\ufeff" + text
	case 2:
		text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	}
	return text
}

func TestGeneratedFilesReadAsInKubectl(t *testing.T) {
	for seed := range uint64(3000) {
		text := (&fileWriter{Rand: rand.New(rand.NewPCG(seed, 1))}).file()
		want, err := kubectlReads(text)
		if err != nil {
			t.Fatalf("seed %d: kubectl refuses it: %v\n%s", seed, err, text)
		}
		objects, err := read(text)
		if err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, text)
		}
		got := make([]any, len(objects))
		for i, object := range objects {
			if err := json.Unmarshal(object.JSON(), &got[i]); err != nil {
				t.Fatal(err)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("seed %d (-kubectl +ours):\n%s\n%s", seed, diff, text)
		}
	}
}

func TestAKeyBeforeAMergeLosesOnlyInYAML11(t *testing.T) {
	documents, err := Parse(NewSource("in.yaml", []byte("base: &d {runAsUser: 0}\nown: {runAsUser: 1000, <<: *d}\n")))
	if err != nil {
		t.Fatal(err)
	}
	own := documents[0].Get("own")
	if user := own.AsKubectl().Get("runAsUser"); user.Text != "0" || user.At.Line != 1 {
		t.Errorf("kubectl's is %s, at %s", user.Text, user.At)
	}
	for _, standard := range []*Node{own, own.AsYAML12()} {
		if got := string(standard.JSON()); got != `{"runAsUser":1000}` {
			t.Errorf("the standard's is %s", got)
		}
	}
}

func TestPositionsInAStreamOfJSON(t *testing.T) {
	const object = `{"apiVersion": "v1", "kind": "A", "é": [1, 2]}`
	objects, err := read(object + "\n" + object + " " + object)
	if err != nil || len(objects) != 3 {
		t.Fatalf("got %v, %v", objects, err)
	}
	if got := fmt.Sprint(objects[1].Get("kind").At, " ", objects[2].Get("é", "1").At); got != "in.yaml:2:22 in.yaml:2:91" {
		t.Errorf("got %s", got)
	}
	for tail, want := range map[string]string{`{"a": hunter2}`: "in.yaml:3:7: invalid JSON", `{"a": 1`: "in.yaml:3:8: invalid JSON", `,`: "in.yaml:3:2: invalid JSON"} {
		if _, err := read(object + "\n" + object + "\n" + tail); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", tail, err, want)
		}
	}
}

func TestAnAnchorEndsWithItsDocument(t *testing.T) {
	const text = "apiVersion: v1\nkind: &kind A\n---\napiVersion: v1\nkind: *kind\n"
	if _, err := kubectlReads(text); err == nil {
		t.Fatal("kubectl reads it")
	}
	if _, err := read(text); err == nil || !strings.HasPrefix(err.Error(), "in.yaml:5:7: an alias refers to an anchor of an earlier document") {
		t.Errorf("got %v", err)
	}
}

func TestADocumentThatKubectlWouldDropIsRefused(t *testing.T) {
	const one = "apiVersion: v1\rkind: A\r"
	if values, _ := kubectlReads(one + "---\r" + one); len(values) != 1 {
		t.Fatalf("kubectl reads %v", values)
	}
	if _, err := read(one + "---\r" + one); err == nil || !strings.HasPrefix(err.Error(), "in.yaml:4:1: kubectl drops this document") {
		t.Errorf("got %v", err)
	}
	if objects, err := read("# only one\r---\r" + one); err != nil || len(objects) != 1 {
		t.Errorf("got %v, %v", objects, err)
	}
}
