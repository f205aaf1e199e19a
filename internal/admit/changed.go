package admit

import (
	"slices"
	"strconv"

	"landfall/internal/manifest"
)

// Changed compares a tree with what a step has made of it. It returns the new one, in which all that is
// unchanged has its old position and the rest has that of by, and the fields that were set or removed.
func Changed(before, after *manifest.Node, by manifest.Note) (*manifest.Node, []Change) {
	c := comparison{by: by}
	return c.merge(before, after, nil), c.changes
}

type comparison struct {
	by      manifest.Note
	changes []Change
}

func (c *comparison) note(path []string) {
	c.changes = append(c.changes, Change{Path: slices.Clone(path), By: c.by})
}

func (c *comparison) merge(before, after *manifest.Node, path []string) *manifest.Node {
	switch {
	case before != nil && before.Equal(after):
		return before
	case after.Is(manifest.Map) && (before.Is(manifest.Map) || len(after.Children) > 0):
		return c.mergeFields(before, after, path)
	case after.Is(manifest.List) && before.Is(manifest.List):
		return c.mergeItems(before, after, path)
	}
	c.note(path)
	return after.Placed(c.by.At)
}

func (c *comparison) mergeFields(before, after *manifest.Node, path []string) *manifest.Node {
	if !before.Is(manifest.Map) {
		before = manifest.NewMap(c.by.At)
	}
	old, kept := before.FieldFinder(), after.FieldFinder()
	var fields []*manifest.Node
	for _, field := range before.Children {
		if now := kept(field.Key); now != nil {
			fields = append(fields, c.merge(field, now, append(path, field.Key)).Named(field.Key))
		} else if !field.IsNull() {
			c.note(append(path, field.Key))
		}
	}
	for _, field := range after.Children {
		if old(field.Key) == nil {
			fields = append(fields, c.merge(nil, field, append(path, field.Key)).Named(field.Key))
		}
	}
	return before.WithChildren(fields)
}

// mergeItems follows an item that has moved by its name, or else by its value.
func (c *comparison) mergeItems(before, after *manifest.Node, path []string) *manifest.Node {
	identity := func(item *manifest.Node) string {
		if name := item.Get("name"); name.IsScalar() {
			return name.Text
		}
		return item.String()
	}
	waiting, left := map[string][]*manifest.Node{}, len(before.Children)
	for _, item := range before.Children {
		waiting[identity(item)] = append(waiting[identity(item)], item)
	}
	items := make([]*manifest.Node, len(after.Children))
	for i, item := range after.Children {
		var old *manifest.Node
		if id := identity(item); len(waiting[id]) > 0 {
			old, waiting[id], left = waiting[id][0], waiting[id][1:], left-1
		}
		items[i] = c.merge(old, item, append(path, strconv.Itoa(i)))
	}
	if left > 0 {
		c.note(path)
	}
	return before.WithChildren(items)
}
