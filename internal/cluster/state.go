package cluster

import (
	"cmp"
	"slices"
	"sync"

	"landfall/internal/manifest"
)

// A State is what the units of one cluster put into it. It is safe for concurrent use.
// Members may be added until the first View is taken.
type State struct {
	// Named is true if a deployer is known to send every member to this one cluster.
	Named bool
	// Nearby, which may be nil, holds objects whose cluster is not known, and may be this one.
	Nearby *State
	// OneOfMany is true if there are other clusters that the objects of Nearby may be meant for.
	OneOfMany bool

	members []*Member
	names   nameIndex
	clues   func() clues
	layer   func() *layer
	scopes  func() Scopes
	plurals func() map[[2]string]string
}

// A Member is the objects of one unit.
type Member struct {
	Objects []manifest.Object
	// Implied are the namespaces that its deployer makes if nothing else does.
	Implied []manifest.Object
	// Namespace is for objects that name none. If it is empty, the cluster chooses.
	Namespace string
	Given     *Given
	// TektonVersion is what the settings say, or "".
	TektonVersion string

	names    nameIndex
	surveyed sync.Once
	objects  []manifest.Object // without snapshots
	clues    clues
}

// NewState returns a cluster that no unit has put anything into.
func NewState() *State {
	s := &State{}
	s.clues = sync.OnceValue(func() (all clues) {
		for _, member := range s.members {
			all = all.or(member.survey().clues)
		}
		return all
	})
	s.layer, s.scopes, s.plurals = sync.OnceValue(s.index), sync.OnceValue(s.readScopes), sync.OnceValue(s.readPlurals)
	return s
}

// Add adds a unit's objects. It must not be called beside any other method.
func (s *State) Add(member *Member) { s.members = append(s.members, member) }

func (m *Member) survey() *Member {
	m.surveyed.Do(func() {
		m.objects = withoutSnapshots(m.Objects)
		m.clues = findClues(m.objects)
	})
	return m
}

// Profile returns the cluster that a member is judged for, and why if the user named none.
func (s *State) Profile(m *Member) (Profile, manifest.Note) {
	profile, why := m.Given.choose(m.survey().clues, s.clues(), s.nearbyClues())
	profile.Runtime = cmp.Or(m.Given.runtime, profile.Runtime)
	return profile, why
}

func (s *State) nearbyClues() clues {
	if s.Nearby == nil {
		return clues{}
	}
	return s.Nearby.clues()
}

// DefaultNamespace returns the namespace of a member's objects that name none.
func (s *State) DefaultNamespace(m *Member) string {
	if m.Namespace != "" {
		return m.Namespace
	}
	profile, _ := s.Profile(m)
	return m.Given.DefaultNamespace(profile)
}

func (s *State) index() *layer {
	l := newLayer(OtherRoot)
	for _, member := range s.members {
		l.add(member.survey().objects, s.DefaultNamespace(member))
	}
	implied := newLayer(OtherRoot)
	for _, member := range s.members {
		for _, namespace := range member.Implied {
			l.promised[namespace.Name()] = true
			// A bare one must not hide what is known of the namespace elsewhere.
			if k := keyOf(namespace, ""); l.records[k] == nil && len(namespace.Get("metadata").Fields()) > 1 {
				implied.put(k, namespace)
			}
		}
	}
	for _, r := range implied.scopes[key{kind: namespaceKind}] {
		l.add(r.definitions, "")
	}
	return l
}

// View returns the cluster as a member's pods meet it. The member need not have been added.
func (s *State) View(m *Member) *View {
	v := &View{given: m.Given, state: s, member: m, DefaultNamespace: s.DefaultNamespace(m)}
	v.Profile, v.Why = s.Profile(m)
	v.withTekton = m.Given.clues.tekton || m.clues.tekton || s.clues().tekton || s.nearbyClues().tekton
	nearby, own := newLayer(Nearby), newLayer(OwnRoot)
	if s.Nearby != nil {
		nearby = s.Nearby.layer()
	}
	own.add(m.objects, v.DefaultNamespace)
	v.layers = [...]*layer{m.Given.stock(v.Profile, v.withTekton), m.Given.stored, nearby, s.layer(), own}
	return v
}

// Presence says whether an object is in a cluster.
type Presence int

const (
	// Unknown is for an object that the input lacks, and that the cluster may well have.
	Unknown Presence = iota
	// Present is for one that is in sight.
	Present
	// Absent is for an object that a snapshot would list.
	Absent
)

// Get returns an object as a member sees it: its own, or another member's, or a cluster file's. It does
// not look at what is nearby. An empty namespace, in the id or of an object, matches any.
func (s *State) Get(id manifest.ID, own *Member) (Entry, Presence) {
	for _, found := range []struct {
		from    Origin
		objects func() []placed
	}{
		{OwnRoot, func() []placed { return own.names.named([]*Member{own}, id) }},
		{OtherRoot, func() []placed { return s.names.named(s.members, id) }},
		{Stored, func() []placed { return own.Given.names.named(own.Given.files, id) }},
	} {
		if copies := inNamespace(found.objects(), id.Namespace); len(copies) > 0 {
			variants := distinct(copies)
			return Entry{Object: variants[0], From: found.from, Rivals: variants[1:], Copies: copies}, Present
		}
	}
	if slices.ContainsFunc(own.Given.snapshots, func(h header) bool { return h.lists(listedName(id.Group, id.Kind), id.Namespace) }) {
		return Entry{}, Absent
	}
	return Entry{}, Unknown
}

// All returns the members' objects of a kind, in the order in which they were added, each with its namespace if one is known.
func (s *State) All(group, kind string) []manifest.Object {
	var objects []manifest.Object
	for _, one := range s.names.of(s.members, manifest.ID{Group: group, Kind: kind}) {
		if one.namespace != one.Namespace() {
			one.Node = one.With(manifest.NewString(one.namespace, one.Nearest("metadata")), "metadata", "namespace")
		}
		objects = append(objects, one.Object)
	}
	return objects
}

// inNamespace returns the objects that are in a namespace, or without any those that may be.
func inNamespace(objects []placed, namespace string) []manifest.Object {
	exact := slices.ContainsFunc(objects, func(one placed) bool { return one.namespace == namespace })
	var found []manifest.Object
	for _, one := range objects {
		if one.namespace == namespace || namespace == "" || !exact && one.namespace == "" {
			found = append(found, one.Object)
		}
	}
	return found
}

// distinct returns the objects that differ in more than their metadata.
func distinct(objects []manifest.Object) []manifest.Object {
	var variants []manifest.Object
	for _, one := range objects {
		same := func(other manifest.Object) bool { return other.Without("metadata").Equal(one.Without("metadata")) }
		if !slices.ContainsFunc(variants, same) {
			variants = append(variants, one)
		}
	}
	return variants
}
