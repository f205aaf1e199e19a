package edit

import (
	"errors"
	"slices"

	"landfall/internal/manifest"
)

// InTree makes a change to a kustomization that is held as a tree, and to one of its fields.
// What the change leaves alone keeps its position, and what it writes gets the one given.
func InTree(tree *manifest.Node, field string, at manifest.Position, change func(*File) error) (*manifest.Node, error) {
	var file File
	old := tree.Get(field)
	if old != nil {
		if err := manifest.NewMap(at).With(old, field).Decode(&file.fields); err != nil {
			return nil, err
		}
	}
	if err := change(&file); err != nil {
		if _, placed := errors.AsType[*manifest.Error](err); !placed {
			err = manifest.Errorf(at, "%w", err)
		}
		return nil, err
	}
	changed, err := manifest.FromValue(file.fields, at)
	if err != nil || changed.Get(field) == nil {
		return tree.Without(field), err
	}
	return tree.With(changed.Get(field).MapChildren(func(entry *manifest.Node) *manifest.Node {
		if old == nil {
			return entry
		}
		same := slices.IndexFunc(old.Children, func(earlier *manifest.Node) bool { return earlier.Key == entry.Key && earlier.Equal(entry) })
		if same < 0 {
			return entry
		}
		return old.Children[same]
	}), field), nil
}
