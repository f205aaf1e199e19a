package tekton

import (
	"path"
	"slices"
	"strconv"

	"landfall/internal/manifest"
)

// mapping returns a map of keys and values in turn, all set at one position. A
// value is a string, a bool or a node; an absent node is left out.
func mapping(at manifest.Position, pairs ...any) *manifest.Node {
	node := manifest.NewMap(at)
	node.Children = make([]*manifest.Node, 0, len(pairs)/2)
	for pair := range slices.Chunk(pairs, 2) {
		key := pair[0].(string)
		switch value := pair[1].(type) {
		case string:
			node.Children = append(node.Children, &manifest.Node{Key: key, Text: value, At: at, Kind: manifest.String})
		case bool:
			node.Children = append(node.Children, &manifest.Node{Key: key, Text: strconv.FormatBool(value), At: at, Kind: manifest.Bool})
		case *manifest.Node:
			if !value.IsNull() {
				node.Children = append(node.Children, value.Named(key))
			}
		}
	}
	return node
}

// pick returns a map with only the given fields of node.
func pick(node *manifest.Node, keys ...string) *manifest.Node {
	picked := manifest.NewMap(node.Position())
	for _, field := range node.Fields() {
		if !field.IsNull() && slices.Contains(keys, field.Key) {
			picked.Children = append(picked.Children, field)
		}
	}
	return picked
}

// first returns the first node that has a value.
func first(nodes ...*manifest.Node) *manifest.Node {
	for _, node := range nodes {
		if !node.IsNull() && (!node.IsScalar() || node.Text != "") {
			return node
		}
	}
	return nil
}

// overlay merges maps field by field, at every depth. Anything else in top
// replaces what base has.
func overlay(base, top *manifest.Node) *manifest.Node {
	if !base.Is(manifest.Map) || !top.Is(manifest.Map) {
		if top.IsNull() {
			return base
		}
		return top
	}
	merged := top
	for _, field := range base.Children {
		if value := overlay(field, top.Get(field.Key)); value != nil {
			merged = merged.With(value, field.Key)
		}
	}
	return merged
}

// withItems returns node with its list at key merged over the items of base,
// which are told apart by the field id.
func withItems(node *manifest.Node, key, id string, base []*manifest.Node) *manifest.Node {
	own := node.Get(key).Items()
	identity := func(item *manifest.Node) string { return path.Clean(item.Get(id).String()) } // to Tekton, /a/ is the mount /a
	taken := make(map[string]bool, len(own))
	for _, item := range own {
		taken[identity(item)] = true
	}
	kept := slices.DeleteFunc(slices.Clone(base), func(item *manifest.Node) bool { return taken[identity(item)] })
	if len(kept) == 0 {
		return node
	}
	return node.With(manifest.NewList(node.Nearest(key), append(kept, own...)...), key)
}

// underStep merges a stepTemplate under a step, as Kubernetes merges containers.
func underStep(template, step *manifest.Node) *manifest.Node {
	merged := overlay(template, step)
	merged = withItems(merged, "env", "name", template.Get("env").Items())
	return withItems(merged, "volumeMounts", "mountPath", template.Get("volumeMounts").Items())
}

// underPodTemplate merges two pod templates by top-level field, so that a
// securityContext is taken whole from one of them.
func underPodTemplate(base, top *manifest.Node) *manifest.Node {
	if !top.Is(manifest.Map) {
		return base
	}
	for _, field := range base.Fields() {
		if top.Get(field.Key).IsNull() || field.Key == "hostNetwork" && field.True() {
			top = top.With(field, field.Key)
		}
	}
	top = withItems(top, "env", "name", base.Get("env").Items())
	return withItems(top, "volumes", "name", base.Get("volumes").Items())
}
