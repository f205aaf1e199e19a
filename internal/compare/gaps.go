package compare

import (
	"slices"

	"landfall/internal/finding"
	"landfall/internal/plan"
	"landfall/internal/render"
)

// When says on which side a unit could not be rendered.
type When string

// The values of When.
const (
	Before    When = "before"
	Now       When = "now"
	BothSides When = "both"
)

// A Gap is something whose objects are not all known, so that its difference is not either.
type Gap struct {
	Unit *plan.Unit
	// Object is set if the gap is what this object of Unit declares, and not Unit itself.
	Object string
	When   When
	Reason string
	// Touched is false if nothing that it is known to be made of has changed.
	Touched bool
}

func gaps(before, after *side, changed []pair, edits *edits) (all []Gap) {
	for _, unit := range after.Units {
		earlier := before.units[keyOfUnit(unit)]
		switch {
		case unit.IsIncomplete() && earlier != nil && earlier.IsIncomplete():
			touched := unit.WhyIncomplete() != earlier.WhyIncomplete() || !unit.By.Equal(earlier.By.Node) || edits.touch(unit) || takesValues(unit, changed)
			if touched || unit.Kind != render.Component {
				all = append(all, Gap{Unit: unit, When: BothSides, Reason: unit.WhyIncomplete(), Touched: touched})
			}
		case unit.IsIncomplete():
			all = append(all, Gap{Unit: unit, When: Now, Reason: unit.WhyIncomplete(), Touched: true})
		case before.hasLost(unit):
			all = append(all, Gap{Unit: unit, When: Before, Reason: notFollowed, Touched: true})
		}
	}
	for _, unit := range before.Units {
		switch later := after.units[keyOfUnit(unit)]; {
		case unit.IsIncomplete() && (later == nil || !later.IsIncomplete()):
			all = append(all, Gap{Unit: unit, When: Before, Reason: unit.WhyIncomplete(), Touched: true})
		case after.hasLost(unit):
			all = append(all, Gap{Unit: unit, When: Now, Reason: notFollowed, Touched: true})
		}
	}
	all = append(all, unfollowed(before, after, changed)...)
	slices.SortStableFunc(all, func(a, b Gap) int { return compareUnits(a.Unit, b.Unit) })
	return all
}

const notFollowed = "what it deploys was not found"

// unfollowed returns the deployers that differ, and that gave no unit on either side.
func unfollowed(before, after *side, changed []pair) (all []Gap) {
	followed := map[string]bool{}
	for _, unit := range slices.Concat(before.Rendered(), after.Rendered()) {
		followed[deployerOf(unit)], followed[unit.DeployedBy.Text] = true, true
	}
	for _, p := range changed {
		object := p.latest()
		if !isDeclarer(object.Object) || followed[object.Ref()] {
			continue
		}
		if i := slices.IndexFunc(object.unit.Unchecked, func(item finding.Unchecked) bool { return item.Object == object.Ref() }); i >= 0 {
			all = append(all, Gap{Unit: object.unit, Object: object.id.Ref(), When: BothSides, Reason: object.unit.Unchecked[i].Reason, Touched: true})
		}
	}
	return all
}

// takesValues reports whether a unit's deployer names an object that has changed, as valuesFrom does.
func takesValues(unit *plan.Unit, changed []pair) bool {
	spec := unit.By.Get("spec")
	for _, reference := range slices.Concat(spec.Get("valuesFrom").Items(), spec.Get("postBuild", "substituteFrom").Items()) {
		if slices.ContainsFunc(changed, func(p pair) bool {
			object := p.latest()
			return object.unit.Cluster.Name == unit.Cluster.Name && object.id.Kind == reference.Get("kind").String() && object.id.Name == reference.Get("name").String()
		}) {
			return true
		}
	}
	return false
}
