package gatekeeper

import (
	"cmp"
	"errors"
	"slices"

	"landfall/internal/admit/engine"
	"landfall/internal/manifest"
)

// inventory returns the synced objects of the kinds that a template names, or of all if it names none.
// It is not known unless the objects of some kind are.
func (i *installation) inventory(s *engine.Subject, words engine.Words) (map[string]any, error) {
	kinds := slices.DeleteFunc(slices.Clone(i.synced), func(kind *manifest.Node) bool { return !words[kind.Get("kind").String()] })
	if len(kinds) == 0 {
		kinds = i.synced
	}
	if len(kinds) == 0 {
		return nil, engine.Needs("the inventory, and no Config or SyncSet is in sight")
	}
	objects, known := map[string]any{}, false
	var unknown error
	for _, kind := range kinds {
		items, err := s.List(kind.Get("group").String(), kind.Get("kind").String(), "")
		known, unknown = known || err == nil, cmp.Or(unknown, err)
		if err != nil && !errors.Is(err, engine.ErrUnlisted) {
			return nil, err
		}
		for _, item := range items {
			path := []string{"cluster"}
			if namespace := engine.Text(item, "metadata", "namespace"); namespace != "" {
				path = []string{"namespace", namespace}
			}
			holder := objects
			for _, key := range append(path, engine.Text(item, "apiVersion"), engine.Text(item, "kind")) {
				if holder[key] == nil {
					holder[key] = map[string]any{}
				}
				holder = holder[key].(map[string]any)
			}
			holder[engine.Text(item, "metadata", "name")] = item
		}
	}
	if !known {
		return nil, unknown
	}
	return objects, nil
}
