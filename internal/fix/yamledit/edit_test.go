package yamledit

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
)

// edit sets the dotted path, or removes it if value is nil.
func edit(text, path string, value any) (string, error) {
	file, err := Parse([]byte(text))
	if err != nil {
		return "", err
	}
	if value == nil {
		file, err = file.Remove(strings.Split(path, "."))
	} else {
		file, err = file.Set(strings.Split(path, "."), value)
	}
	if err != nil {
		return "", err
	}
	return string(file.Bytes()), nil
}

var edits = []struct {
	name, text, path string
	value            any
	want             string
}{
	{"scalar keeps its comment", "a:   1 # why\nb: 2\n", "0.a", 5, "a:   5 # why\nb: 2\n"},
	{"quotes stay", "a: 'x'\n", "0.a", "z", "a: 'z'\n"},
	{"old boolean is quoted", "a: x\n", "0.a", "on", "a: \"on\"\n"},
	{"new key goes before a comment on the next", "a:\n    b: 1 # one\n# next\nc: 2\n", "0.a.d.e", true, "a:\n    b: 1 # one\n    d:\n        e: true\n# next\nc: 2\n"},
	{"list follows the file's indentation", "a:\n  - x\nb:\n  c: 1\n", "0.b.d.-", "z", "a:\n  - x\nb:\n  c: 1\n  d:\n    - z\n"},
	{"item follows a flow item", "a:\n- {name: x}\n", "0.a.-", Map{"name", "z", "emptyDir", Map{}}, "a:\n- {name: x}\n- {name: z, emptyDir: {}}\n"},
	{"block item", "a:\n- name: x\n  v: 1\n", "0.a.-", Map{"name", "z", "v", 2}, "a:\n- name: x\n  v: 1\n- name: z\n  v: 2\n"},
	{"flow mapping", "a: {b: [x]} # c\n", "0.a.d.e", 1, "a: {b: [x], d: {e: 1}} # c\n"},
	{"flow over lines", "a: [\n  x, # one\n]\n", "0.a.-", "z", "a: [\n  x, # one\n  z,\n]\n"},
	{"empty mapping", "a: {} # none\nb: 1\n", "0.a.c", 1, "a: # none\n  c: 1\nb: 1\n"},
	{"null", "a:\nb: 1\n", "0.a.c", 1, "a:\n  c: 1\nb: 1\n"},
	{"after a block scalar", "a: |\n  é\n\n  # text\n\n", "0.b", 1, "a: |\n  é\n\n  # text\nb: 1\n\n"},
	{"block scalar", "a: |\n     x\n\n     y\nb: 1\n", "0.a", "w\nx\n\ny\n", "a: |\n     w\n     x\n\n     y\nb: 1\n"},
	{"no final newline", "a: 1", "0.b", 2, "a: 1\nb: 2"},
	{"block scalar with no final newline", "a: |\n  x", "0.b", 2, "a: |-\n  x\nb: 2"},
	{"second document", "a: 1\n---\n# none\n---\na: 2\n", "2.a", 3, "a: 1\n---\n# none\n---\na: 3\n"},
	{"new document", "a: 1\n", "-", Map{"b", 2}, "a: 1\n---\nb: 2\n"},
	{"first document", "# values\n", "-", Map{"b", 2}, "# values\nb: 2\n"},
	{"mode", "a: 0400\n", "0.a", Octal(0o440), "a: 0440\n"},
	{"JSON", "{\n\t\"a\": 1\n}\n", "0.b.c", Octal(0o440), "{\n\t\"a\": 1,\n\t\"b\": {\n\t\t\"c\": 288\n\t}\n}\n"},
	{"JSON among documents", "a: 1\n---\n{\"a\": 1}\n", "1.b", "x", "a: 1\n---\n{\"a\": 1, \"b\": \"x\"}\n"},
	{"items that are switched off stay with their key", "a:\n# - x\n\n# end\n", "0.b", 1, "a:\n# - x\nb: 1\n\n# end\n"},
	{"new item goes before a comment on the next key", "a:\n- x\n# next\nb: 1\n", "0.a.-", "z", "a:\n- x\n- z\n# next\nb: 1\n"},
	{"alias is edited alone", "a: &x {b: 1}\nc: *x\n", "0.c.d", 2, "a: &x {b: 1}\nc: {b: 1, d: 2}\n"},
	{"anchor is edited alone", "a: &x\n  b: 1\nc: *x\n", "0.a.d", 2, "a: &x\n  b: 1\n  d: 2\nc: {b: 1}\n"},
	{"merged key is overridden", "a: &x {b: {c: 1}}\nd:\n  <<: *x\n", "0.d.b.e", 2, "a: &x {b: {c: 1}}\nd:\n  <<: *x\n  b: {c: 1, e: 2}\n"},
	{"same value", "a: 0x10\n", "0.a", 16, "a: 0x10\n"},
	{"remove a line", "a: 1\n# of b\nb: 2 # gone\nc: 3\n", "0.b", nil, "a: 1\n# of b\nc: 3\n"},
	{"remove the key after a dash", "- a: 1\n  b: 2\n", "0.0.a", nil, "- b: 2\n"},
	{"remove an item", "a:\n- x: 1\n  z: 2\n- w\n", "0.a.0", nil, "a:\n- w\n"},
	{"remove in flow", "a: [x, z, w]\n", "0.a.2", nil, "a: [x, z]\n"},
	{"remove the only key", "a:\n  b: 1\nc: 2\n", "0.a.b", nil, "a: {}\nc: 2\n"},
}

func TestEditsKeepTheLayout(t *testing.T) {
	saved := map[string]func(string) string{
		"clean": func(text string) string { return text },
		"BOM":   func(text string) string { return byteOrderMark + text },
		"CRLF":  func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
	}
	for _, test := range edits {
		for manner, save := range saved {
			if manner == "CRLF" && !strings.Contains(test.text, "\n") {
				continue
			}
			got, err := edit(save(test.text), test.path, test.value)
			if err != nil || got != save(test.want) {
				t.Errorf("%s, %s: got %q, %v; want %q", test.name, manner, got, err, save(test.want))
			}
		}
	}
}

func TestEditsThatCannotBeMadeAreRefused(t *testing.T) {
	for _, test := range []struct {
		text, path string
		value      any
	}{
		{"a: text\n", "0.a.b", 1},
		{"a: [x]\n", "0.a.3", 1},
		{`{"a": 1}`, "-", Map{"b", 1}},
		{"a: &x {b: 1}\nc:\n  <<: *x\n  d: 1\n", "0.c.b", nil},
		{"a: &x [*x]\n", "0.b", 1},
	} {
		if got, err := edit(test.text, test.path, test.value); err == nil {
			t.Errorf("%q at %s: got %q, want an error", test.text, test.path, got)
		}
	}
}

func TestPathsAt(t *testing.T) {
	file, err := Parse([]byte("a: 1\n---\nb:\n- c: 1\n  d: {e: 2}\n"))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]Path{{"1", "b", "0"}, {"1", "b", "0", "c"}}, file.PathsAt(4, 3)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]Path{{"1", "b", "0", "d", "e"}}, file.PathsAt(5, 10)); diff != "" {
		t.Error(diff)
	}
}

func anyValue(depth int) *rapid.Generator[any] {
	scalar := rapid.SampledFrom([]any{1, true, "word", "two words", "a: b", "it's", "# no", "é,", "x\ny\n", "", "1"})
	if depth == 0 {
		return scalar
	}
	return rapid.OneOf(scalar, rapid.SliceOfN(anyValue(depth-1), 0, 3).AsAny(), anyMapping(depth-1).AsAny())
}

func anyMapping(depth int) *rapid.Generator[map[string]any] {
	return rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "c", "d"}), anyValue(depth), 0, 3)
}

// An edit checks its own meaning, so this only has to show that none is refused.
func TestEveryPlaceOfAGeneratedFileCanBeEdited(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var node any = map[string]any{"top": anyMapping(3).Draw(t, "tree"), "other": 1}
		var text bytes.Buffer
		if indent := rapid.IntRange(1, 4).Draw(t, "indent"); indent == 1 {
			encoder := json.NewEncoder(&text)
			encoder.SetIndent("", rapid.SampledFrom([]string{"", "  "}).Draw(t, "step"))
			_ = encoder.Encode(node)
		} else {
			encoder := yaml.NewEncoder(&text)
			encoder.SetIndent(indent)
			_ = encoder.Encode(node)
		}
		keys := []string{"0"}
		for node != nil {
			var key string
			switch typed := node.(type) {
			case map[string]any:
				key = rapid.SampledFrom(append(slices.Sorted(maps.Keys(typed)), "new")).Draw(t, "key")
				node = typed[key]
			case []any:
				key, node = "-", nil
				if i := rapid.IntRange(0, len(typed)).Draw(t, "index"); i < len(typed) {
					key, node = strconv.Itoa(i), typed[i]
				}
			default:
				node = nil
				continue
			}
			keys = append(keys, key)
		}
		path := strings.Join(keys, ".")
		for _, value := range []any{nil, anyValue(2).Draw(t, "value")} {
			if _, err := edit(text.String(), path, value); err != nil {
				t.Fatalf("%s = %#v in\n%s\n%v", path, value, &text, err)
			}
		}
	})
}

func FuzzEdit(f *testing.F) {
	for _, test := range edits {
		f.Add(test.text, test.path)
	}
	f.Fuzz(func(t *testing.T, text, path string) {
		_, _ = edit(text, path, nil)
		got, err := edit(text, path, "word")
		if err != nil || strings.Contains(path, "-") {
			return
		}
		if again, err := edit(got, path, "word"); err != nil || again != got {
			t.Errorf("a second edit gave %q, %v; want %q", again, err, got)
		}
	})
}
