package kustomize

import "slices"

// An index finds an assembly's objects by what entries select them by. It keeps a kustomization
// with an entry for each of its objects from being quadratic. It forgets no term, so it may give too many.
// Whatever moves or changes objects, other than put and updateAt, must drop it.
type index struct {
	// serials number the objects, in order. Unlike a place, a serial outlasts the removal of others.
	serials []int
	next    int
	// byTerm has the serials, in order, for each facet that has been asked for.
	byTerm map[facet]map[string][]int

	// wasUnique is set once no two objects had one identity, and changed has the serials that were put since.
	wasUnique bool
	changed   []int
}

// A facet is one way to look objects up.
type facet struct {
	field string // of metadata: name, namespace, labels or annotations
	start int    // for a name: how many of its first bytes count, or 0 for all
}

// A term is a value of a facet.
type term struct {
	facet
	value string
}

func nameTerm(name string) term { return term{facet{field: "name"}, name} }

func pairTerm(field, key, value string) term { return term{facet{field: field}, key + "=" + value} }

// enter lists an object under its terms. Names and namespaces are the present and the earlier ones.
func (f facet) enter(byTerm map[string][]int, r *resource, serial int) {
	add := func(value string) { addInOrder(byTerm, value, serial) }
	if f.field == "labels" || f.field == "annotations" {
		for _, pair := range r.node.Get("metadata", f.field).Fields() {
			add(pairTerm(f.field, pair.Key, pair.String()).value)
		}
		return
	}
	r.anyID(func(had id) bool {
		switch {
		case f.field == "namespace":
			add(had.namespace)
		case f.start == 0:
			add(had.name)
		case len(had.name) >= f.start:
			add(had.name[:f.start])
		}
		return false
	})
}

func addInOrder(lists map[string][]int, key string, number int) {
	if i, known := slices.BinarySearch(lists[key], number); !known {
		lists[key] = slices.Insert(lists[key], i, number)
	}
}

func upTo(count int) []int {
	all := make([]int, count)
	for i := range all {
		all[i] = i
	}
	return all
}

func (a *assembly) indexed() *index {
	if a.index == nil {
		a.index = &index{serials: upTo(len(a.resources)), next: len(a.resources), byTerm: map[facet]map[string][]int{}}
	}
	return a.index
}

func (a *assembly) serialsWith(t term) []int {
	x := a.indexed()
	if x.byTerm[t.facet] == nil {
		byTerm := make(map[string][]int, len(a.resources))
		for place, r := range a.resources {
			t.enter(byTerm, r, x.serials[place])
		}
		x.byTerm[t.facet] = byTerm
	}
	return x.byTerm[t.facet][t.value]
}

// placesWith returns, in order, places among which are all objects that have every term.
func (a *assembly) placesWith(terms ...term) []int {
	if len(terms) == 0 {
		return upTo(len(a.resources))
	}
	rarest := a.serialsWith(terms[0])
	for _, t := range terms[1:] {
		if serials := a.serialsWith(t); len(serials) < len(rarest) {
			rarest = serials
		}
	}
	return a.index.places(rarest)
}

// places leaves out the objects that have been removed.
func (x *index) places(serials []int) []int {
	places := make([]int, 0, len(serials))
	for _, serial := range serials {
		if place, present := slices.BinarySearch(x.serials, serial); present {
			places = append(places, place)
		}
	}
	return places
}

// placesOf returns the places of the objects that have or had a name, or of all if the name is empty.
func (a *assembly) placesOf(name string) []int {
	if name == "" {
		return a.placesWith()
	}
	return a.placesWith(nameTerm(name))
}

// having returns the places of the objects with a name, and a present or earlier identity that matches.
func (a *assembly) having(name string, matches func(id) bool) []int {
	return slices.DeleteFunc(a.placesOf(name), func(place int) bool { return !a.resources[place].anyID(matches) })
}

// isStillUnique reports whether a look at a few changes shows that no two objects have one identity.
// That spares each component a look at all objects.
func (a *assembly) isStillUnique() bool {
	const fewChanges = 64
	if a.index == nil || !a.index.wasUnique || len(a.index.changed) > fewChanges {
		return false
	}
	return !slices.ContainsFunc(a.index.places(a.index.changed), func(place int) bool {
		own := a.resources[place].id()
		return slices.ContainsFunc(a.placesOf(own.name), func(other int) bool { return other != place && a.resources[other].id() == own })
	})
}

// put sets the object at a place, which may be the first after the end.
func (a *assembly) put(place int, r *resource) {
	if place == len(a.resources) {
		a.resources = append(a.resources, nil)
	}
	a.resources[place] = r
	x := a.index
	if x == nil {
		return
	}
	if place == len(x.serials) {
		x.serials, x.next = append(x.serials, x.next), x.next+1
	}
	x.changed = append(x.changed, x.serials[place])
	for f, byTerm := range x.byTerm {
		f.enter(byTerm, r, x.serials[place])
	}
}

// A resourceChange returns a resource's successor, or nil to remove it.
type resourceChange func(*resource) (*resource, error)

// update replaces each resource with what change makes of it.
func (a *assembly) update(change resourceChange) error {
	a.index = nil
	return a.updateAt(a.placesWith(), change)
}

// updateNamed is update for the objects that placesOf returns.
func (a *assembly) updateNamed(name string, change resourceChange) error {
	return a.updateAt(a.placesOf(name), change)
}

// updateAt is update for some places, which are in order.
func (a *assembly) updateAt(places []int, change resourceChange) error {
	var removed []int
	for _, place := range places {
		r := a.resources[place]
		changed, err := change(r)
		if err != nil {
			return r.blame(err)
		}
		if changed == nil {
			removed = append(removed, place)
		} else if changed != r {
			a.put(place, changed)
		}
	}
	a.resources = without(a.resources, removed)
	if a.index != nil {
		a.index.serials = without(a.index.serials, removed)
	}
	return nil
}

// without removes, in place, the items at some places, which are in order.
func without[T any](items []T, places []int) []T {
	for gone, place := range places {
		end := len(items)
		if gone+1 < len(places) {
			end = places[gone+1]
		}
		copy(items[place-gone:], items[place+1:end])
	}
	return items[:len(items)-len(places)]
}
