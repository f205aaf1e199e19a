package deploy

import (
	"strings"

	"landfall/internal/manifest"
)

// positionOf finds a field that the server names, as in
// spec.containers[0].image or .spec.containers[name="web"].image.
func (it *item) positionOf(field string) manifest.Position {
	node := it.source.Node
	for rest := field; rest != ""; {
		var next *manifest.Node
		next, rest = step(node, rest)
		if next == nil {
			break
		}
		node = next
	}
	return node.Position()
}

// step follows the first step of a field's path, and returns the others.
func step(node *manifest.Node, path string) (next *manifest.Node, rest string) {
	path = strings.TrimPrefix(path, ".")
	if inner, bracketed := strings.CutPrefix(path, "["); bracketed {
		selector, rest, _ := strings.Cut(inner, "]")
		first, _, _ := strings.Cut(selector, ",")
		key, value, keyed := strings.Cut(first, "=")
		for _, element := range node.Items() {
			if keyed && element.Get(key).String() == strings.Trim(value, `"`) {
				return element, rest
			}
		}
		return node.Get(selector), rest
	}
	// A key may hold dots itself, so the longest match wins.
	for _, field := range node.Fields() {
		after, matches := strings.CutPrefix(path, field.Key)
		if matches && (after == "" || after[0] == '.' || after[0] == '[') && (next == nil || len(field.Key) > len(next.Key)) {
			next, rest = field, after
		}
	}
	return next, rest
}
