package compare

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan"
)

// This file finds each object's counterpart on the other side.

// A side is one plan, with its units by what is the same in the other.
type side struct {
	*plan.Plan
	units map[unitKey]*plan.Unit
	// byOwner goes by the deployer alone, so it finds a unit whose path has changed.
	byOwner map[unitKey][]*plan.Unit
	inScope map[*plan.Unit]bool
	// declarers are the objects that may declare units, by ownerKey.
	declarers func() map[unitKey]bool
}

func newSide(made *plan.Plan) *side {
	s := &side{Plan: made, units: map[unitKey]*plan.Unit{}, byOwner: map[unitKey][]*plan.Unit{}, inScope: map[*plan.Unit]bool{}}
	for _, unit := range made.Rendered() {
		s.units[keyOfUnit(unit)] = unit
		s.byOwner[ownerKey(unit)] = append(s.byOwner[ownerKey(unit)], unit)
	}
	for _, unit := range made.Units {
		s.inScope[unit] = true
	}
	s.declarers = sync.OnceValue(func() map[unitKey]bool {
		keys := map[unitKey]bool{}
		for _, unit := range made.Rendered() {
			for _, object := range unit.Objects {
				if isDeclarer(object) {
					keys[unitKey{cluster: unit.Cluster.Name, deployer: object.Ref()}] = true
				}
			}
		}
		return keys
	})
	return s
}

func isDeclarer(object manifest.Object) bool {
	return object.Is(fluxKustomize, "Kustomization") || object.Is(fluxHelm, "HelmRelease") || object.Is(argo, "Application") || object.Is(argo, "ApplicationSet")
}

func deployerOf(unit *plan.Unit) string {
	if unit.By.Node == nil {
		return ""
	}
	return unit.By.Ref()
}

func ownerKey(unit *plan.Unit) unitKey {
	if unit.By.Node == nil || unit.Cluster.Name == "" {
		return keyOfUnit(unit)
	}
	return unitKey{cluster: unit.Cluster.Name, deployer: unit.By.Ref()}
}

// hasLost reports whether the side declares the other side's unit too, and could not follow that.
func (s *side) hasLost(unit *plan.Unit) bool {
	if unit.Parent == nil || len(s.byOwner[ownerKey(unit)]) > 0 || unit.Cluster.Name == "" || !s.declarers()[unitKey{cluster: unit.Parent.Cluster.Name, deployer: unit.By.Ref()}] {
		return false
	}
	return !slices.ContainsFunc(s.Rendered(), func(own *plan.Unit) bool { // its destination may have changed
		return own.Parent != nil && own.Parent.Cluster.Name == unit.Parent.Cluster.Name && own.By.Ref() == unit.By.Ref()
	})
}

// mayHide reports whether the side may have more objects of the other side's unit than it shows.
func (s *side) mayHide(unit *plan.Unit) bool {
	if own := s.byOwner[ownerKey(unit)]; len(own) > 0 {
		return slices.ContainsFunc(own, func(twin *plan.Unit) bool { return twin.IsIncomplete() && !lacksNoMore(twin, unit) })
	}
	return unit.Parent != nil && (s.hasLost(unit) || s.mayHide(unit.Parent))
}

// lacksNoMore reports whether one side of a unit lacks only things that could not be fetched for the other either, so that the rest compares.
func lacksNoMore(a, b *plan.Unit) bool {
	unread := func(unit *plan.Unit) (reasons []string) {
		for _, item := range unit.Unchecked {
			if item.Blocking {
				reasons = append(reasons, item.Reason)
			}
		}
		return reasons
	}
	failed := slices.ContainsFunc(a.Findings, func(found finding.Finding) bool {
		return found.Rule == finding.BuildFailed && found.Key != plan.RestrictionKey
	})
	ours, theirs := unread(a), unread(b)
	return !failed && len(a.Judged) > 0 && ours != nil && !slices.ContainsFunc(ours, func(reason string) bool { return !slices.Contains(theirs, reason) })
}

// A member is an object in its unit. The zero value stands for an absent one.
type member struct {
	manifest.Object
	unit *plan.Unit
	id   manifest.ID
	// asked is true if the user's paths bear on it.
	asked bool
}

// A pair is an object before and after.
type pair struct{ was, now member }

func (p pair) latest() member { return cmp.Or(p.now, p.was) }

func (p pair) place() Place { return Place{p.latest().unit, p.latest().id.Ref()} }

// origin is equal for the objects that overlays make of one.
func (p pair) origin() string { return fmt.Sprint(p.latest().id.Kind, " ", p.latest().At, " ") }

// members returns the objects of the units that are not the very same on the other side.
func (s *side) members(other *side) (all []member) {
	for _, unit := range slices.SortedStableFunc(slices.Values(s.Rendered()), compareUnits) {
		twin := other.units[keyOfUnit(unit)]
		if twin != nil && twin.Namespace == unit.Namespace && slices.Equal(twin.Objects, unit.Objects) {
			continue
		}
		var scopes cluster.Scopes
		if unit.View != nil {
			scopes = unit.View.State().Scopes()
		}
		asked := map[manifest.Object]bool{}
		for _, object := range unit.Judged {
			asked[object] = s.inScope[unit]
		}
		for _, object := range unit.Objects {
			id := object.ID(unit.Namespace)
			id.Name = cmp.Or(id.Name, object.Get("metadata", "generateName").String())
			if namespaced, known := scopes.Namespaced(object); known && !namespaced || !known && object.Namespace() == "" && strings.HasPrefix(id.Kind, "Cluster") && id.Kind != "Cluster" {
				id.Namespace = ""
			}
			all = append(all, member{object, unit, id, asked[object]})
		}
	}
	return all
}

// hashSuffix is what kustomize adds to the name of a generated object.
var hashSuffix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-[245-9bcdfghkmt]{10}$`) })

func unhashed(id manifest.ID) manifest.ID {
	if id.Group == "" && (id.Kind == "ConfigMap" || id.Kind == "Secret") {
		id.Name = hashSuffix().ReplaceAllString(id.Name, "")
	}
	return id
}

// withoutGroup is for the kinds of which an object has no apiVersion, or the old group extensions. It stays itself when that is mended.
func withoutGroup(id manifest.ID, kinds map[string]bool) manifest.ID {
	if kinds[id.Kind] {
		id.Group = ""
	}
	return id
}

type matchKey struct {
	unitKey
	manifest.ID
}

// pairObjects returns the objects that may differ, in the order of their clusters and units.
func pairObjects(before, after *side) []pair {
	// In a known cluster an object stays itself whichever unit has it. Elsewhere that takes a unit that has come or gone.
	inCluster := func(m member) unitKey {
		if key := keyOfUnit(m.unit); key.cluster == "" && before.units[key] != nil && after.units[key] != nil {
			return key
		}
		return unitKey{cluster: m.unit.Cluster.Name}
	}
	olds, news := before.members(after), after.members(before)
	typeless := map[string]bool{}
	for _, m := range slices.Concat(olds, news) {
		typeless[m.id.Kind] = typeless[m.id.Kind] || m.Get("apiVersion") == nil || m.id.Group == "extensions"
	}
	var pairs []pair
	for _, keyOf := range []func(member) matchKey{
		func(m member) matchKey { return matchKey{keyOfUnit(m.unit), m.id} },
		func(m member) matchKey { return matchKey{keyOfUnit(m.unit), unhashed(m.id)} },
		func(m member) matchKey { return matchKey{inCluster(m), m.id} },
		func(m member) matchKey { return matchKey{inCluster(m), unhashed(m.id)} },
		func(m member) matchKey { return matchKey{keyOfUnit(m.unit), withoutGroup(m.id, typeless)} },
	} {
		olds, news = match(olds, news, keyOf, func(was, now member) { pairs = append(pairs, pair{was, now}) })
	}
	for _, was := range olds {
		if !after.mayHide(was.unit) && (was.unit.Cluster.Name == "" || !after.Has(was.unit.Cluster.Name, was.id)) {
			pairs = append(pairs, pair{was: was})
		}
	}
	for _, now := range news {
		if !before.mayHide(now.unit) {
			pairs = append(pairs, pair{now: now})
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return compareUnits(a.latest().unit, b.latest().unit) })
	return pairs
}

// isUnasked is true of a pair that the user's paths do not bear on, or of which one side is not sure to be as it is here.
func isUnasked(p pair) bool {
	isUnsound := func(m member) bool { return m.unit != nil && m.unit.Partial && len(m.unit.Judged) == 0 }
	return !p.was.asked && !p.now.asked || isUnsound(p.was) || isUnsound(p.now)
}

// match joins the items that have one key, in order, and returns the rest.
func match[T any, K comparable](olds, news []T, keyOf func(T) K, join func(was, now T)) (oldRest, newRest []T) {
	waiting, taken := map[K][]int{}, make([]bool, len(olds))
	for i, was := range olds {
		key := keyOf(was)
		waiting[key] = append(waiting[key], i)
	}
	for _, now := range news {
		key := keyOf(now)
		if len(waiting[key]) == 0 {
			newRest = append(newRest, now)
			continue
		}
		i := waiting[key][0]
		waiting[key], taken[i] = waiting[key][1:], true
		join(olds[i], now)
	}
	for i, was := range olds {
		if !taken[i] {
			oldRest = append(oldRest, was)
		}
	}
	return oldRest, newRest
}

// renamesIn returns the old and new names of the generated objects whose content has changed.
func renamesIn(pairs []pair) map[[2]string]bool {
	renames := map[[2]string]bool{}
	for _, p := range pairs {
		if p.was.Node != nil && p.now.Node != nil && p.was.id != p.now.id {
			renames[[2]string{p.was.id.Name, p.now.id.Name}] = true
		}
	}
	return renames
}
