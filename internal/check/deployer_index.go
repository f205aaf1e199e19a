package check

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"landfall/internal/manifest"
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
		file, relative := d.owner.At.File(), d.path
		if strings.ContainsAny(relative, "{$") || !filepath.IsAbs(file) {
			continue
		}
		if d.namespace == nil || strings.ContainsAny(strings.ReplaceAll(d.namespace.String(), baseName, ""), "{$") {
			d.namespace = manifest.NewString("", d.owner.At)
		}
		for _, top := range index.topsOf(filepath.Dir(file)) {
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

// of returns the deployers of a root, one for each namespace.
func (index *deployerIndex) of(root *Root) []deployer {
	if !filepath.IsAbs(root.Path) || len(root.Objects) == 0 {
		return nil
	}
	found := slices.Clone(index.exact[root.Path])
	for _, d := range index.patterns {
		if matches, _ := doublestar.PathMatch(d.path, root.Path); matches {
			found = append(found, d)
		}
	}
	for dir := root.Path; found == nil && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		for _, d := range index.exact[dir] {
			isOwnFolder := root.Named && root.Kind == render.Manifests && dir == filepath.Dir(root.Path)
			if (isOwnFolder || d.recursive && (root.Kind == render.Manifests || d.overrides)) && fileIn(dir, kustomize.FileNames()) == "" {
				found = append(found, d)
			}
		}
	}
	for i, d := range found {
		found[i].namespace = manifest.NewString(strings.ReplaceAll(d.namespace.String(), baseName, filepath.Base(root.Path)), d.namespace.At)
	}
	if named := slices.DeleteFunc(slices.Clone(found), func(d deployer) bool { return d.namespace.Text == "" }); len(named) > 0 {
		found = named // the others may be the same deployer before an overlay completes it
	}
	slices.SortStableFunc(found, func(a, b deployer) int { return strings.Compare(a.namespace.Text, b.namespace.Text) })
	return slices.CompactFunc(found, func(a, b deployer) bool { return a.namespace.Text == b.namespace.Text })
}
