package render

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/render/kustomize"
	"landfall/internal/source"
)

// ChartFile makes a folder a chart.
const ChartFile = "Chart.yaml"

// Find returns the recipes that paths stand for. A kustomization or a chart is
// one, files and standard input together are one, and any other folder is searched.
// Only what a search finds has the certainty Found.
func (r *Renderer) Find(ctx context.Context, paths ...string) ([]Recipe, error) {
	var recipes []Recipe
	var files []string
	for _, path := range paths {
		entry, err := r.Locate(path)
		if err != nil {
			return nil, err
		}
		switch name := entry.Name(); {
		case entry.IsDir():
		case name == ChartFile || slices.Contains(kustomize.FileNames(), name):
			entry.Path = filepath.Dir(entry.Path)
		case filepath.Ext(name) == ".tgz":
			recipes = append(recipes, Recipe{Kind: Chart, Path: entry.Path, Certainty: Deployed})
			continue
		default:
			files = append(files, entry.Path)
			continue
		}
		if kind := r.KindOf(entry.Path); kind != Manifests {
			recipes = append(recipes, Recipe{Kind: kind, Path: entry.Path, Certainty: Deployed})
			continue
		}
		found, err := r.Search(ctx, entry.Path)
		if err != nil {
			return nil, err
		}
		recipes = append(recipes, found...)
	}
	if len(files) > 0 {
		recipes = append(recipes, Recipe{Kind: Manifests, Path: files[0], Files: once.DropRepeats(files), Certainty: Listed})
	}
	return once.DropRepeatsBy(recipes, func(recipe Recipe) string { return recipe.Path }), nil
}

// KindOf says what a folder is. A kustomization comes before a chart.
func (r *Renderer) KindOf(dir string) Kind {
	entries, _ := r.Files.List(dir) // whoever reads the folder meets the error
	hasFile := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry source.Entry) bool { return entry.Name() == name && !entry.IsDir() })
	}
	switch {
	case slices.ContainsFunc(kustomize.FileNames(), hasFile):
		return Kustomization
	case hasFile(ChartFile):
		return Chart
	}
	return Manifests
}

// Locate returns what a path that the user gave leads to.
func (r *Renderer) Locate(path string) (source.Entry, error) {
	if path == StdinPath {
		return source.Entry{Path: path}, nil
	}
	full := source.Resolved(path)
	if r.Streams[full] != nil {
		return source.Entry{Path: full}, nil
	}
	entry, err := r.Files.Resolve(full)
	if errors.Is(err, fs.ErrNotExist) {
		return entry, manifest.Errorf(manifest.WholeFile(full), "no such file or folder").WithHint("check the path").
			Suggest(filepath.Base(full), r.Files.Names(filepath.Dir(full)))
	}
	if err != nil {
		return entry, manifest.Errorf(manifest.WholeFile(full), "%w", err)
	}
	return entry, nil
}
