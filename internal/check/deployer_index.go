package check

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/render"
	"landfall/internal/render/kustomize"
	"landfall/internal/settings"
)

// A deployerIndex finds the deployers of a folder, by the absolute paths that they name.
type deployerIndex struct {
	exact    map[string][]deployer
	patterns []deployer
	tops     map[string][]string
}

func (index *deployerIndex) add(deployers []deployer) {
	for _, d := range deployers {
		file, relative, excluded := d.owner.At.File(), d.path, d.excluded
		if strings.ContainsAny(relative+strings.Join(excluded, ""), "{$") || !filepath.IsAbs(file) {
			continue
		}
		if d.namespace == nil || strings.ContainsAny(strings.ReplaceAll(d.namespace.String(), baseName, ""), "{$") {
			d.namespace = manifest.NewString("", d.owner.At)
		}
		for _, top := range index.topsOf(filepath.Dir(file)) {
			d.excluded = nil
			for _, pattern := range excluded {
				d.excluded = append(d.excluded, filepath.Join(top, pattern))
			}
			if d.path = filepath.Join(top, relative); strings.Contains(relative, "*") {
				index.patterns = append(index.patterns, d)
			} else if filepath.Clean(relative) != "." || len(index.topsOf(top)) == 1 {
				index.exact[d.path] = append(index.exact[d.path], d)
			}
		}
	}
}

// topsOf returns where the repository of a folder may start: at its .git, or without one at any folder above.
func (index *deployerIndex) topsOf(dir string) []string {
	if index.tops[dir] == nil {
		if top, ok := settings.Repository(dir); ok {
			index.tops[dir] = []string{top}
		} else {
			for top := dir; top != filepath.Dir(top); top = filepath.Dir(top) {
				index.tops[dir] = append(index.tops[dir], top)
			}
		}
	}
	return index.tops[dir]
}

// of returns the deployers of a root, one for each way in which it is deployed.
func (index *deployerIndex) of(root *Root) []deployer {
	if !filepath.IsAbs(root.Path) || len(root.Objects) == 0 {
		return nil
	}
	found := index.naming(root.Path)
	if found == nil {
		found = index.above(root)
	}
	for i, d := range found {
		found[i].namespace = manifest.NewString(strings.ReplaceAll(d.namespace.String(), baseName, filepath.Base(root.Path)), d.namespace.At)
	}
	if named := slices.DeleteFunc(slices.Clone(found), func(d deployer) bool { return d.namespace.Text == "" }); len(named) > 0 {
		found = named // the others may be the same deployer before an overlay completes it
	}
	slices.SortStableFunc(found, func(a, b deployer) int { return strings.Compare(a.namespace.Text, b.namespace.Text) })
	return once.EachBy(found, func(d deployer) (way [2]string) {
		if root.Namespace == "" { // else the user has named one for them all
			way[0] = d.namespace.Text
		}
		if d.kustomize != nil {
			way[1] = string(d.kustomize.JSON())
		}
		return way
	})
}

// naming returns the deployers whose path or pattern is that of a folder.
func (index *deployerIndex) naming(dir string) []deployer {
	matches := func(pattern string) bool { return doublestar.PathMatchUnvalidated(pattern, dir) }
	found := slices.Clone(index.exact[dir])
	for _, d := range index.patterns {
		if matches(d.path) && !slices.ContainsFunc(d.excluded, matches) {
			found = append(found, d)
		}
	}
	return found
}

// above returns the deployers of the nearest folder above a root that takes it in.
func (index *deployerIndex) above(root *Root) (found []deployer) {
	for dir := root.Path; found == nil && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		isOwnFolder := root.Named && root.Kind == render.Manifests && dir == filepath.Dir(root.Path)
		for _, d := range index.exact[dir] {
			if (isOwnFolder || d.recursive && (root.Kind == render.Manifests || d.overrides)) && fileIn(dir, kustomize.FileNames()) == "" {
				d.above = true
				found = append(found, d)
			}
		}
	}
	return found
}
