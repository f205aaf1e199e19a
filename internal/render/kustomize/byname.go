package kustomize

import "slices"

// nameIndex holds, in order, the places of the objects that have or had each name.
// It keeps a kustomization with a patch for each of its objects from being quadratic.
type nameIndex map[string][]int

func (index nameIndex) add(r *resource, place int) {
	r.anyID(func(had id) bool {
		if i, known := slices.BinarySearch(index[had.name], place); !known {
			index[had.name] = slices.Insert(index[had.name], i, place)
		}
		return false
	})
}

// placesOf returns the places of the objects that have or had a name, or of all if the name is empty.
// Whatever moves or renames objects, other than put and updateNamed, must reset a.names.
func (a *assembly) placesOf(name string) []int {
	if name == "" {
		all := make([]int, len(a.resources))
		for place := range all {
			all[place] = place
		}
		return all
	}
	if a.names == nil {
		a.names = make(nameIndex, len(a.resources))
		for place, r := range a.resources {
			a.names.add(r, place)
		}
	}
	return slices.Clone(a.names[name])
}

// having returns the places of the objects with a name, and a present or earlier identity that matches.
func (a *assembly) having(name string, matches func(id) bool) []int {
	return slices.DeleteFunc(a.placesOf(name), func(place int) bool { return !a.resources[place].anyID(matches) })
}

// put sets the object at a place, which may be the first after the end.
func (a *assembly) put(place int, r *resource) {
	if place == len(a.resources) {
		a.resources = append(a.resources, nil)
	}
	a.resources[place] = r
	if a.names != nil {
		a.names.add(r, place)
	}
}

// A resourceChange returns a resource's successor, or nil to remove it.
type resourceChange func(*resource) (*resource, error)

// update replaces each resource with what change makes of it.
func (a *assembly) update(change resourceChange) error {
	a.names = nil
	return a.updateNamed("", change)
}

// updateNamed is update for the objects that placesOf returns.
func (a *assembly) updateNamed(name string, change resourceChange) error {
	removed := false
	for _, place := range a.placesOf(name) {
		r := a.resources[place]
		changed, err := change(r)
		if err != nil {
			return r.blame(err)
		}
		if changed == nil {
			a.resources[place], removed = nil, true
		} else if changed != r {
			a.put(place, changed)
		}
	}
	if removed {
		a.resources, a.names = slices.DeleteFunc(a.resources, func(r *resource) bool { return r == nil }), nil
	}
	return nil
}
