package kustomize

import (
	"slices"
	"strconv"
	"strings"

	"landfall/internal/manifest"
)

// lookUp follows a path of keys, indexes, "-" (the last item) and exact "[key=value]" matches.
func lookUp(root *manifest.Node, path []string, at manifest.Position) (*manifest.Node, error) {
	indexes, parent := followExact(root, path)
	if len(indexes) < len(path) {
		return nil, missingField(at, path[:len(indexes)+1], parent)
	}
	return parent, nil
}

// followExact follows a path as far as it leads, and returns the child's index at each step (-1 for
// an empty step, which is skipped) and the last node reached.
func followExact(node *manifest.Node, path []string) ([]int, *manifest.Node) {
	var indexes []int
	for _, step := range path {
		step = strings.TrimSpace(step)
		if step == "" {
			indexes = append(indexes, -1)
			continue
		}
		i := exactIndex(node, step)
		if i < 0 {
			break
		}
		indexes, node = append(indexes, i), node.Children[i]
	}
	return indexes, node
}

func exactIndex(node *manifest.Node, step string) int {
	if !isListStep(step) {
		return node.FieldIndex(step)
	}
	items := node.Items()
	if key, value, ok := cutItemMatch(step); ok {
		return findItem(items, []string{key}, []string{value})
	}
	if step == "-" {
		return len(items) - 1
	}
	if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(items) {
		return i
	}
	return -1
}

func cutItemMatch(step string) (key, value string, ok bool) {
	if !isItemMatch(step) {
		return "", "", false
	}
	return strings.Cut(step[1:len(step)-1], "=")
}

func missingField(at manifest.Position, path []string, parent *manifest.Node) *manifest.Error {
	step := path[len(path)-1]
	failure := manifest.Errorf(at, "the object has no %s", strings.Join(path, ".")).WithHint("add the field, or correct the path")
	if slices.ContainsFunc(parent.Keys(), func(key string) bool { return strings.HasPrefix(key, step+".") }) {
		failure.Hint = `a key with dots is written "[a.b]"`
	}
	if !parent.IsScalar() {
		failure = failure.WithNote(parent.At, "this has no %s", step)
	}
	if parent.Is(manifest.List) {
		return failure.WithHint(`pick an item by its index or with "[name=...]"; there are %d`, len(parent.Children))
	}
	return failure.Suggest(step, parent.Keys())
}
