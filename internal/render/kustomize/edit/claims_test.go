package edit

import (
	"testing"

	"landfall/internal/manifest"
)

func TestAnEditKeepsIncludeVolumeClaimTemplates(t *testing.T) {
	const text = "labels:\n- pairs:\n    a: b\n- includeVolumeClaimTemplates: true\n  pairs:\n    c: d\n"
	file := &File{text: text}
	if err := file.read(manifest.NewSource("kustomization.yaml", []byte(text))); err != nil {
		t.Fatal(err)
	}
	file.fields.Namespace = "shop"
	if got, err := file.format(); err != nil || string(got) != text+"namespace: shop\n" {
		t.Errorf("got %s, %v", got, err)
	}
}
