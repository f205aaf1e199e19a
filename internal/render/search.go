package render

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/parallel"
	"landfall/internal/render/kustomize"
	"landfall/internal/source"
)

// tree is what a walk of a folder found.
type tree struct {
	kustomizations []string
	charts         []string
	files          []string
}

// Search returns the recipes under a folder, sorted by path: the kustomizations
// and charts that no kustomization includes, and for each folder the manifests
// that belong to no kustomization. Links to folders are not followed.
func (r *Renderer) Search(ctx context.Context, dir string) ([]Recipe, error) {
	top, err := r.Locate(dir)
	if err != nil {
		return nil, err
	}
	found, err := r.walk(top.Path)
	if err != nil {
		return nil, err
	}
	read, err := parallel.Map(ctx, found.kustomizations, func(dir string) kustomize.Outline { return r.reader().Outline(dir, nil) })
	if err != nil {
		return nil, err
	}
	outlines := make(map[string]kustomize.Outline, len(read))
	for i, dir := range found.kustomizations {
		outlines[dir] = read[i]
	}
	used := map[string]bool{}       // paths that a kustomization names
	kustomized := map[string]bool{} // folders whose files belong to a kustomization
	ofPlugins := map[string]bool{}  // files and folders that a plugin reads, which may be patches or templates
	for dir, outline := range outlines {
		kustomized[dir] = true
		for _, path := range outline.OfPlugins {
			ofPlugins[path] = true
		}
		for _, path := range outline.Paths {
			used[path] = used[path] || path != dir
			if parent := filepath.Dir(path); IsManifestName(path) && strings.HasPrefix(parent, dir+string(filepath.Separator)) {
				kustomized[parent] = true
			}
		}
	}
	recipes := rootsAmong(found.kustomizations, outlines, used)
	for _, dir := range found.charts {
		if !used[dir] {
			recipes = append(recipes, Recipe{Kind: Chart, Path: dir})
		}
	}
	loose := slices.DeleteFunc(found.files, func(path string) bool {
		target, _ := r.Files.Resolve(path)
		return used[target.Path] || kustomized[filepath.Dir(path)] || ofPlugins[target.Path] || ofPlugins[filepath.Dir(path)]
	})
	reach, _ := r.Files.Repository(top.Path)
	folders, err := parallel.Filter(ctx, groupByFolder(loose, reach), func(folder Recipe) bool {
		return slices.ContainsFunc(folder.Files, func(path string) bool { return r.looksLikeManifest(path, reach) })
	})
	recipes = append(recipes, folders...)
	slices.SortStableFunc(recipes, func(a, b Recipe) int { return strings.Compare(a.Path, b.Path) })
	return recipes, err
}

// rootsAmong returns the kustomizations that nothing uses, and one member of each
// cycle that no root reaches, which would otherwise go unreported.
func rootsAmong(dirs []string, outlines map[string]kustomize.Outline, used map[string]bool) []Recipe {
	reached := map[string]bool{}
	var reach func(dir string)
	reach = func(dir string) {
		if !reached[dir] {
			reached[dir] = true
			for _, path := range outlines[dir].Paths {
				reach(path)
			}
		}
	}
	var roots []Recipe
	for _, included := range []bool{false, true} {
		for _, dir := range dirs {
			if used[dir] != included || reached[dir] {
				continue
			}
			root := Recipe{Kind: Kustomization, Path: dir}
			if outlines[dir].Component {
				root.Kind = Component
			}
			roots = append(roots, root)
			reach(dir)
		}
	}
	return roots
}

func (r *Renderer) walk(top string) (tree, error) {
	var found tree
	visit := func(entry source.Entry) error {
		name := entry.Name()
		switch {
		case !entry.IsDir():
			if IsManifestName(name) && (entry.Type.IsRegular() || entry.IsLink()) {
				found.files = append(found.files, entry.Path)
			}
			return nil
		case entry.Path != top && (name == "node_modules" || name[0] == '.' && !isManifestFolder(name)):
			return fs.SkipDir
		}
		switch r.KindOf(entry.Path) {
		case Kustomization:
			found.kustomizations = append(found.kustomizations, entry.Path)
		case Chart:
			found.charts = append(found.charts, entry.Path)
			return fs.SkipDir
		}
		return nil
	}
	if visit(source.Entry{Path: top, Type: fs.ModeDir}) != nil {
		return found, nil //nolint:nilerr // it is a chart
	}
	err := r.Files.Walk(top, visit)
	return found, err
}

// isManifestFolder lists the hidden folders in which people keep manifests.
func isManifestFolder(name string) bool {
	return slices.Contains([]string{".tekton", ".k8s", ".kubernetes", ".openshift", ".deploy", ".helm", ".argocd"}, name)
}

func groupByFolder(files []string, reach string) []Recipe {
	var recipes []Recipe
	index := map[string]int{}
	for _, path := range files {
		dir := filepath.Dir(path)
		if _, ok := index[dir]; !ok {
			index[dir] = len(recipes)
			recipes = append(recipes, Recipe{Kind: Manifests, Path: dir, Reach: reach})
		}
		recipes[index[dir]].Files = append(recipes[index[dir]].Files, path)
	}
	return recipes
}
