package plan

import (
	"slices"

	"landfall/internal/manifest"
)

// dropOverridden takes out the objects that a later unit of the same deployer gives again. Of an Application's sources the last wins.
func (g *graph) dropOverridden() error {
	type declared struct {
		in *Unit
		by manifest.Object
	}
	later := map[declared][]*Unit{}
	for _, unit := range slices.Backward(g.units) {
		if unit.By.Node == nil || !unit.rendered {
			continue
		}
		key := declared{unit.Parent, unit.By}
		if winners := later[key]; len(winners) > 0 {
			unit.yield(winners)
		}
		later[key] = append(later[key], unit)
	}
	return nil
}

// yield leaves a unit without the objects of some others, also when it is rendered again.
func (u *Unit) yield(winners []*Unit) {
	scopes, taken := u.Cluster.state.Scopes(), map[manifest.ID]bool{}
	for _, winner := range winners {
		for _, object := range winner.Objects {
			id, _ := ownedID(object, winner, scopes)
			taken[id] = id.Name != ""
		}
	}
	drop := func(unit *Unit) {
		unit.Objects = slices.DeleteFunc(slices.Clone(unit.Objects), func(object manifest.Object) bool {
			id, _ := ownedID(object, unit, scopes)
			return taken[id]
		})
	}
	drop(u)
	finish := u.Finish
	u.Finish = func(site *Site, unit *Unit) error {
		drop(unit)
		if finish == nil {
			return nil
		}
		return finish(site, unit)
	}
}
