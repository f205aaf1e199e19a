package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

// The index names every other file by its digest, so it stands for the layout.
func TestCommittedLayoutsAreCurrent(t *testing.T) {
	recipes, _ := filepath.Glob("../*/images.yaml")
	if len(recipes) == 0 {
		t.Fatal("no example has an images.yaml")
	}
	for _, recipe := range recipes {
		example, out := filepath.Dir(recipe), t.TempDir()
		if err := writeLayout(example, out); err != nil {
			t.Fatal(err)
		}
		want, _ := os.ReadFile(filepath.Join(out, "index.json"))
		got, err := os.ReadFile(filepath.Join(example, "images", "index.json"))
		if err != nil || !bytes.Equal(got, want) {
			t.Errorf("stale images (%v): go run ./examples/mkimages examples/%s", err, filepath.Base(example))
		}
	}
}
