package page

import (
	"bytes"
	"strings"
	"testing"
	"unicode"

	"landfall/internal/manifest"
)

// frameOf returns the frame of one position, as a failed command prints it.
func frameOf(t *testing.T, at manifest.Position, columns int) string {
	t.Helper()
	var out bytes.Buffer
	if err := Error(&out, manifest.Errorf(at, "wrong"), Layout{Width: columns}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestNoFrameShowsASecretValue(t *testing.T) {
	for name, text := range map[string]string{
		"secret.yaml":        "apiVersion: v1\nstringData:\n  name: HUNTER2\n  pem: |\n    HUNTER2\n    HUNTER2==\n    HUNTER2: x\n    - HUNTER2\nkind: Secret\n",
		"broken.yaml":        "kind: Secret\ndata:\nuser: HUNTER2\n\tother: HUNTER2\nHUNTER2\n",
		"unindented.yaml":    "kind: Secret\nstringData:\n  a: |\nHUNTER2==\nHUNTER2: x\nname: HUNTER2\n",
		"broken-list.yaml":   "kind: List\nitems:\n- kind: Secret\n  data:\n  user: @HUNTER2\n",
		"misspelt.yaml":      "secretGenerator:\n- name: a\n  literal: [a=HUNTER2]\n- b=HUNTER2\n",
		"windows.yaml":       "\ufeffkind: Secret\r\ndata:\r\n  a: HUNTER2\r\n",
		"flow.yaml":          "{kind: Secret, metadata: {name: a}, stringData: {a: HUNTER2,\n  b: HUNTER2}}",
		"flat.yaml":          "{kind: Secret, stringData: {\na: HUNTER2,\nb: HUNTER2}}",
		"list.yaml":          "kind: List\nitems:\n- kind: Secret\n  data:\n    a: HUNTER2\n- data: {a: HUNTER2}\n  kind: 'Secret'\n",
		"secret.json":        "{\n  \"kind\": \"Secret\",\n  \"data\": {\n    \"a\": \"HUNTER2\"\n  }\n}",
		"line.json":          `{"apiVersion":"v1","data":{"a":"HUNTER2"},"kind":"Secret"}`,
		"kustomization.yaml": "secretGenerator:\n- name: a\n  literals:\n  - user=HUNTER2\n  - HUNTER2\n  - \"a=HUNTER2\"\n- {name: b, literals: [a=HUNTER2]}\n",
		"patch.yaml":         "- op: add\n  path: /data/a\n  value: HUNTER2\n- {op: add, path: /stringData/b, value: HUNTER2}\n",
		"values.yaml":        "auth:\n  rootPassword: HUNTER2\n  pass: HUNTER2\n  apiKey: \"HUNTER2\"\n",
		"app.env":            "USER=HUNTER2\nHUNTER2\n",
		"id_rsa":             "HUNTER2\n",
		"wide.yaml":          "\xff\xfek\x00i\x00n\x00d\x00: HUNTER2",
	} {
		source := manifest.NewSource("/repo/"+name, []byte(text))
		for line := range strings.Count(text, "\n") + 1 {
			if frame := frameOf(t, source.At(line+1, 1), 0); strings.Contains(frame, "HUNTER2") {
				t.Errorf("%s shows a value:\n%s", name, frame)
			}
		}
	}
}

func TestFramesShowWhatIsNoSecret(t *testing.T) {
	source := manifest.NewSource("/repo/app.yaml", []byte(`kind: Secret
metadata:
  name: db
data:
  password: HUNTER2
---
kind: List
items:
- kind: Secret
- kind: Pod
  metadata: {name: web}
  automountServiceAccountToken: false
  secretName: db
`))
	for line, want := range map[int]string{3: "name: db", 5: "password: ***", 11: "metadata: {name: web}", 12: "Token: false", 13: "secretName: db"} {
		if frame := frameOf(t, source.At(line, 3), 0); !strings.Contains(frame, want) {
			t.Errorf("line %d lacks %q:\n%s", line, want, frame)
		}
	}
}

func TestALongLineIsCutAroundItsColumn(t *testing.T) {
	text := strings.Repeat("a", 5000) + " HERE " + strings.Repeat("b", 5000)
	lines := strings.Split(frameOf(t, manifest.NewSource("a.json", []byte(text)).At(1, 5002), 80), "\n")
	before, _, _ := strings.Cut(lines[1], "HERE")
	if Width(lines[1]) > 80 || Width(before) != strings.Index(lines[2], "^") {
		t.Errorf("the mark is not under the column, within 80 columns:\n%s", strings.Join(lines, "\n"))
	}
}

// Whatever a file holds, its frame has no control character and no value of a Secret's data.
func FuzzFrame(f *testing.F) {
	f.Add("type: Opaque\n", 4, 3, 40)
	f.Add("\t- {\"a\": \"\x1b[2J世界\"}\r\n- ALL\n", 1, 90, 0)
	f.Fuzz(func(t *testing.T, rest string, line, column, columns int) {
		if strings.Contains(rest, "hunter") {
			return
		}
		source := manifest.NewSource("/repo/secret.yaml", []byte("kind: Secret\nstringData:\n  password: hunter2\n"+rest))
		at := source.At(line&15, column&255)
		var out strings.Builder
		if err := Error(&out, manifest.Errorf(at, "a fault").WithNote(source.At(3, 3), "a note"), Layout{Width: columns & 255}); err != nil {
			t.Fatal(err)
		}
		if text := out.String(); strings.Contains(text, "hunter") || strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
			t.Errorf("%q", text)
		}
	})
}
