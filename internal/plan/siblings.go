package plan

import (
	"path/filepath"
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/render"
)

// meetSiblings lets the files that the user named see the rest of their folders as their own root, as they do in the whole tree.
func (g *graph) meetSiblings() error {
	for _, unit := range g.units {
		if unit.Recipe.Certainty != render.Listed || unit.dropped {
			continue
		}
		folders, named := map[string]bool{}, map[manifest.ID]bool{}
		for _, file := range unit.Recipe.Files {
			folders[filepath.Dir(file)] = true
		}
		for _, object := range unit.Objects {
			named[object.ID("")] = true
		}
		for _, other := range g.units {
			if other.IsLoose() && !other.dropped && folders[other.Path] {
				unit.siblings = append(unit.siblings, other.Objects...)
			}
		}
		unit.siblings = slices.DeleteFunc(unit.siblings, func(object manifest.Object) bool { return named[object.ID("")] })
	}
	return nil
}
