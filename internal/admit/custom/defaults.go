package custom

import (
	"slices"

	"landfall/internal/manifest"
)

// withDefaults returns a tree with the fields that its defaulted value has beyond it. Each has the position of its holder.
func withDefaults(tree *manifest.Node, value any) *manifest.Node {
	switch value := value.(type) {
	case []any:
		if i := -1; len(value) == len(tree.Items()) {
			return tree.MapChildren(func(item *manifest.Node) *manifest.Node {
				i++
				return withDefaults(item, value[i])
			})
		}
	case map[string]any:
		if tree.Is(manifest.Map) {
			return withDefaultFields(tree, value)
		}
	}
	return tree
}

func withDefaultFields(tree *manifest.Node, value map[string]any) *manifest.Node {
	fieldOf := tree.FieldFinder()
	var added []string
	for key, field := range value {
		if field != nil && fieldOf(key).IsNull() {
			added = append(added, key)
		}
	}
	slices.Sort(added)
	tree = tree.MapChildren(func(field *manifest.Node) *manifest.Node { return withDefaults(field, value[field.Key]) })
	for _, key := range added {
		node, _ := manifest.FromValue(value[key], tree.At) // it came from a tree
		tree = tree.With(node, key)
	}
	return tree
}
