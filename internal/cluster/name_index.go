package cluster

import (
	"cmp"
	"sync"

	"landfall/internal/manifest"
)

// A nameIndex finds objects while members are still being added, and no default namespace is settled.
// Each call gives it the members, whose list only grows.
type nameIndex struct {
	mutex   sync.Mutex
	indexed int // members
	kinds   map[[2]string]*ofKind
}

type ofKind struct {
	all []placed
	// byName has the first few of all, which are counted in indexed. Nobody asks most kinds for a name.
	byName  map[string][]placed
	indexed int
}

// placed is an object, and its namespace or "".
type placed struct {
	manifest.Object
	namespace string
}

// of returns the objects of an id's kind.
func (index *nameIndex) of(members []*Member, id manifest.ID) []placed {
	index.mutex.Lock()
	defer index.mutex.Unlock()
	return index.caughtUp(members, id).all
}

// named returns those among them that have its name.
func (index *nameIndex) named(members []*Member, id manifest.ID) []placed {
	index.mutex.Lock()
	defer index.mutex.Unlock()
	kind := index.caughtUp(members, id)
	if kind.indexed == 0 && len(kind.all) > 0 {
		kind.byName = map[string][]placed{}
	}
	for _, one := range kind.all[kind.indexed:] {
		kind.byName[one.Name()] = append(kind.byName[one.Name()], one)
	}
	kind.indexed = len(kind.all)
	return kind.byName[id.Name]
}

func (index *nameIndex) caughtUp(members []*Member, id manifest.ID) *ofKind {
	if index.kinds == nil {
		index.kinds = map[[2]string]*ofKind{}
	}
	for _, member := range members[index.indexed:] {
		for _, object := range member.Objects {
			k := [2]string{object.Group(), object.Kind()}
			if index.kinds[k] == nil {
				index.kinds[k] = &ofKind{}
			}
			kind := index.kinds[k]
			kind.all = append(kind.all, placed{object, cmp.Or(object.Namespace(), member.Namespace)})
		}
	}
	index.indexed = len(members)
	return cmp.Or(index.kinds[[2]string{id.Group, id.Kind}], &ofKind{})
}
