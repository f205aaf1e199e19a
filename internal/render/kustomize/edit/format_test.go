package edit

import (
	"encoding/json"
	"testing"

	"landfall/internal/manifest"
)

// The commands themselves are compared with kustomize's in package cli.
func FuzzWritingChangesNoValue(f *testing.F) {
	f.Add("# top\nresources:\n- a.yaml # why\n\nimages:\n- {name: a, newTag: '1.10'}\n")
	f.Add("patches:\n      - patch: |\n          []\n      # why\nnamespace: a\n")
	f.Add("patches:\n- patch: |+\n    []\n\nnamespace: a\n")
	f.Add("\ufeffconfigMapGenerator:\r\n- literals:\r\n  - |\r\n    a=b\r\n\r\n    # c\r\n# the end")
	f.Fuzz(func(t *testing.T, text string) {
		before, after := &File{text: text}, &File{}
		if before.read(manifest.NewSource("a", []byte(text))) != nil {
			return
		}
		before.fields.FixKustomization()
		written, err := before.format()
		if err != nil {
			return
		}
		err = after.read(manifest.NewSource("a", written))
		want, _ := json.Marshal(before.fields)
		if got, _ := json.Marshal(after.fields); err != nil || string(got) != string(want) {
			t.Errorf("%q became %q: %v", text, written, err)
		}
	})
}
