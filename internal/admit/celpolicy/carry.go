package celpolicy

import "landfall/internal/manifest"

// Carried makes in the written tree the change from before to after. Those two have defaults, and lack what could not be decoded.
func Carried(written, before, after *manifest.Node) *manifest.Node {
	switch {
	case before == after:
		return written
	case written.Is(manifest.List) && after.Is(manifest.List) && len(written.Children) == len(before.Items()):
		return written.WithChildren(carriedItems(written, before, after))
	case !written.Is(manifest.Map) || !before.Is(manifest.Map) || !after.Is(manifest.Map):
		return after
	}
	for _, field := range before.Children {
		if after.Get(field.Key) == nil {
			written = written.Without(field.Key)
		}
	}
	old := before.FieldFinder()
	for _, field := range after.Children {
		if was := old(field.Key); was == nil || !was.Equal(field) {
			written = written.With(Carried(written.Get(field.Key), was, field), field.Key)
		}
	}
	return written
}

// carriedItems goes by name, as containers, variables and volumes do.
func carriedItems(written, before, after *manifest.Node) []*manifest.Node {
	places := map[string]int{}
	for i, item := range before.Children {
		places[item.Get("name").String()] = i
	}
	items := make([]*manifest.Node, len(after.Children))
	for i, item := range after.Children {
		items[i] = item
		if place, found := places[item.Get("name").String()]; found && item.Get("name") != nil {
			items[i] = Carried(written.Children[place], before.Children[place], item)
		}
	}
	return items
}
