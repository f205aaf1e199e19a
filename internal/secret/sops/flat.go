package sops

import (
	"strconv"
	"strings"
)

// Dotenv and INI have no nesting, so their metadata's paths are joined with these.
const (
	mapStep      = "__map_"
	listStep     = "__list_"
	dotenvPrefix = metadataKey + "_"
)

func flatText(scalar *item) string {
	_, text := scalarNode(scalar.value)
	return text
}

// flattenFields lists the scalars under a map, with a prefix before each path.
func flattenFields(fields *item, prefix string) []*item {
	var flat []*item
	for _, field := range fields.children {
		flat = append(flat, flatten(field, prefix+field.key)...)
	}
	return flat
}

// flatten lists the scalars under an item, each keyed by its whole path.
func flatten(it *item, key string) []*item {
	if it.kind == scalarItem {
		return []*item{{key: key, value: it.value}}
	}
	var flat []*item
	for i, child := range it.children {
		step := mapStep + child.key
		if it.kind == listItem {
			step = listStep + strconv.Itoa(i)
		}
		flat = append(flat, flatten(child, key+step)...)
	}
	return flat
}

// unflatten undoes flatten for fields whose keys start with prefix. A list comes back as a map
// keyed by index, in the order of the file, which is all that reading metadata needs.
func unflatten(fields []*item, prefix string) *item {
	root := &item{kind: mapItem}
	known := map[string]*item{}
	for _, field := range fields {
		path := strings.ReplaceAll(strings.TrimPrefix(field.key, prefix), listStep, mapStep)
		parent, end := root, 0
		const deepest = 6 // key_groups, 0, kms, 0, context, NAME
		for _, step := range strings.SplitN(path, mapStep, deepest) {
			end += len(step)
			if known[path[:end]] == nil {
				known[path[:end]] = &item{key: step, kind: mapItem, at: field.at}
				parent.add(known[path[:end]])
			}
			parent = known[path[:end]]
			end += len(mapStep)
		}
		parent.kind, parent.value = scalarItem, strings.ReplaceAll(field.text(), `\n`, "\n")
		if !root.at.Known() {
			root.at = field.at
		}
	}
	return root
}
