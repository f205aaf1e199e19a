package cluster

import (
	"cmp"
	"slices"

	"landfall/internal/manifest"
)

// Stored returns the objects of some kinds that the cluster files hold, in a fixed order.
func (g *Given) Stored(kinds ...string) []manifest.Object {
	var objects []manifest.Object
	for scope, records := range g.stored.scopes {
		if slices.Contains(kinds, scope.kind) {
			for _, r := range records {
				objects = append(objects, r.variants()[0])
			}
		}
	}
	slices.SortFunc(objects, func(a, b manifest.Object) int { return cmp.Compare(a.Ref(), b.Ref()) })
	return objects
}
