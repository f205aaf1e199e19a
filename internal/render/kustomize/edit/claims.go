package edit

import (
	"strconv"

	"landfall/internal/manifest"
	"landfall/internal/render/kustomize"
)

// The library's types lack a field that newer releases have in labels. So it is kept
// beside them, by the index of its entry: edits only append to that list.

// setClaimsAside returns the text of a kustomization without that field.
func (f *File) setClaimsAside(document *manifest.Node, text []byte) []byte {
	document = document.AsYAML11()
	for i, entry := range document.Get("labels").Items() {
		if field := entry.Get(kustomize.IncludeClaimTemplates); field != nil {
			if field.True() {
				f.labelsClaims = append(f.labelsClaims, i)
			}
			document, text = document.Without("labels", strconv.Itoa(i), field.Key), nil
		}
	}
	if text == nil {
		return document.JSON()
	}
	return text
}

// restoreClaims puts the field back into the values that will be written.
func (f *File) restoreClaims(values map[string]any) {
	for _, i := range f.labelsClaims {
		values["labels"].([]any)[i].(map[string]any)[kustomize.IncludeClaimTemplates] = true
	}
}
