package testenv

import (
	"go/ast"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layers has each package under internal, with those inside it. Data moves one way: each imports only those before it.
var layers = []string{
	"testenv", "collector", "atomicfile", "once", "placeholder", "retry", "parallel", "cache", "manifest", "source", "finding", "settings", "secret",
	"render", "cluster", "workload", "plan", "admit", "image", "node", "predict", "links", "check", "compare",
	"trial", "fix", "deploy", "output", "report", "cli",
}

func TestImportsGoOneWay(t *testing.T) {
	layerOf := func(path string) int {
		name, _, _ := strings.Cut(path, "/")
		return slices.Index(layers, name)
	}
	eachGoFile(t, "internal", func(files *token.FileSet, file *ast.File) {
		path, err := filepath.Rel(Repository("internal"), files.Position(file.Package).Filename)
		if err != nil || strings.HasSuffix(path, "_test.go") {
			return
		}
		own := layerOf(filepath.ToSlash(path))
		if own < 0 {
			t.Errorf("%s: give its package a place among the layers, and in docs/architecture.md", path)
			return
		}
		for _, spec := range file.Imports {
			if imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "landfall/internal/"); ours && layerOf(imported) > own {
				t.Errorf("%s: %s is a later stage", files.Position(spec.Pos()), imported)
			}
		}
	})
}
