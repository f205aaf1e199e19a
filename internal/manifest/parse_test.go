package manifest

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func read(text string) ([]Object, error) { return ReadObjects(NewSource("in.yaml", []byte(text))) }

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	const clean = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\nspec:\n  hostPID: true\n  script: |\n    one\n    two\n"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"
	want, _ := read(clean)
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":             "\ufeff" + clean,
		"UTF-16":          utf16,
		"empty documents": "---\n# nothing\n---\n" + clean + "---\n{}\n---\n",
		"old boolean":     strings.Replace(clean, "true", "yes", 1),
		"repeated key":    strings.Replace(clean, "name: a", "name: b\n  name: a", 1),
		"JSON":            `{"apiVersion": "v1",` + "\n\t" + `"kind": "Pod", "metadata": {"name": "a"}, "spec": {"hostPID": true, "script": "one\ntwo\n"}}`,
		"typed list":      `{"apiVersion": "v1", "kind": "PodList", "items": [{"metadata": {"name": "a"}, "spec": {"hostPID": true, "script": "one\ntwo\n"}}]}`,
		"merge key":       strings.Replace(clean, "hostPID: true", "<<: {hostPID: true, script: other}", 1),
	} {
		if got, err := read(text); err != nil || len(got) != 1 || !got[0].Equal(want[0].Node) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestJSONMayEscapeACharacterAsTwoHalves(t *testing.T) {
	documents, err := Parse(NewSource("in.json", []byte(`{"a": "\ud83d\uDE00 \\ud83d\\ude00"}`)))
	if err != nil || documents[0].Get("a").Text != `😀 \ud83d\ude00` {
		t.Errorf("got %v, %v", documents, err)
	}
}

func TestBadInputIsRefusedAtItsPosition(t *testing.T) {
	levels := []string{"a0: &a0 [x, x, x, x, x, x, x, x, x, x]"}
	for i := 1; i < 30; i++ {
		levels = append(levels, fmt.Sprintf("a%d: &a%d [%s]", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10)))
	}
	bomb := strings.Join(levels, "\n")
	deepAlias := "a: &a " + strings.Repeat("[", 400) + strings.Repeat("]", 400) + "\nb: " + strings.Repeat("[", 400) + "*a" + strings.Repeat("]", 400)
	for text, want := range map[string]string{
		bomb:                      "in.yaml:6:38: aliases expand to more than",
		strings.Repeat("[", 5000): "in.yaml:1: invalid YAML",
		strings.Repeat("[", 600) + strings.Repeat("]", 600): "in.yaml:1:502: nested more than 500",
		deepAlias:                  "in.yaml:2:404: nested more than 500",
		"a: &a [*a]":               "in.yaml:1:8: an alias refers to the node that holds it",
		"a: 1\npassword: *hunter2": "in.yaml:2: invalid YAML: an alias refers to no anchor",
		"a: 1\nb:\n  c: 1\n  d:\n    e: 1\n   f: 2\ng: 3\n": "in.yaml:6: invalid YAML: did not find expected key",
		"a: 1\nb: 'open\nc: 2\nd: 3\n":                      "in.yaml:2: invalid YAML",
		"a:\n\tb: 1":                                        "in.yaml:2: invalid YAML",
		"name: {{ .Values.name }}":                          "in.yaml:1:8: a key is a map",
		"a: !!int text":                                     "in.yaml:1:4: the value is a string",
		"just words":                                        "in.yaml:1:1: not a Kubernetes object",
		"---\n---\napiVersion: v1\n":                        "in.yaml:3:1: not a Kubernetes object: it has no kind",
	} {
		if _, err := read(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDecodePointsAtTheValueOfTheWrongType(t *testing.T) {
	const head = "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n  - name: a\n  - name: b\n"
	for tail, want := range map[string]string{
		"    env:\n    - {name: A, value: 1}":       "in.yaml:8:17: spec.containers.env.value must be a string, not an integer",
		"    securityContext:\n      runAsUser: me": "in.yaml:8:7: spec.containers.securityContext.runAsUser must be an integer (int64), not a string",
		"    args: [x, 2]":                          "in.yaml:7:15: spec.containers.args must be a string, not an integer",
		"    command: sh":                           "in.yaml:7:5: spec.containers.command must be a list, not a string",
		"    env: {A: b}":                           "in.yaml:7:5: spec.containers.env must be a list, not a map",
	} {
		objects, _ := read(head + tail)
		if err := objects[0].Decode(&corev1.Pod{}); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	objects, _ := read(head + "  volumes: [{name: v, secret: {defaultMode: 0440}}]")
	var pod corev1.Pod
	if err := objects[0].Decode(&pod); err != nil || *pod.Spec.Volumes[0].Secret.DefaultMode != 0o440 {
		t.Errorf("0440 is not read as octal: %v", err)
	}
}

func TestChangesLeaveTheOriginalAlone(t *testing.T) {
	const before = `{"a":{"b":[{"c":1}],"d":2}}`
	documents, _ := Parse(NewSource("", []byte(before)))
	changed := documents[0].With(NewString("x", Position{}), "a", "b", "0", "e", "f").Without("a", "d")
	if got, want := string(changed.JSON()), `{"a":{"b":[{"c":1,"e":{"f":"x"}}]}}`; got != want || string(documents[0].JSON()) != before {
		t.Errorf("got %s from %s, want %s", got, documents[0].JSON(), want)
	}
}

func TestClosest(t *testing.T) {
	for word, want := range map[string]string{"resorces": "resources", "NAMESPACE": "namespace", "web": "", "x": "", "images": ""} {
		if got, _ := Closest(word, []string{"resources", "namespace", "images", "db"}); got != want {
			t.Errorf("%s: got %q, want %q", word, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a: &x {b: [1, !!str 2]}\n<<: *x\n---\n- |\n  text\n")
	f.Fuzz(func(t *testing.T, text string) {
		documents, err := Parse(NewSource("in.yaml", []byte(text)))
		if fault, ok := errors.AsType[*Error](err); err != nil && (!ok || fault.At.Line == 0) {
			t.Fatalf("no position: %v", err)
		}
		for _, document := range documents {
			var value any
			if err := document.Decode(&value); err != nil {
				t.Fatalf("%s is not JSON: %v", document.JSON(), err)
			}
		}
	})
}
