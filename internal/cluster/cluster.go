// Package cluster answers what the cluster holds when a root's pods arrive.
//
// Profiles, cluster files and the units' own objects go in. Load reads what the
// user named, a State gathers the units of one cluster, and out comes a View for
// each unit, which knows namespaces, accounts, policies, grants, storage and
// versions. All types are safe for concurrent use.
package cluster

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"landfall/internal/manifest"
)

// View is the cluster as one unit sees it: the unit's own objects, then those of the
// cluster's other units, those that are nearby, the cluster files and the profile.
type View struct {
	Profile
	// Why says why this profile is assumed, and points at the evidence. Its text
	// is empty where the user named the profile.
	Why manifest.Note
	// DefaultNamespace is the namespace of the root's objects that name none.
	DefaultNamespace string

	given  *Given
	state  *State
	member *Member
	layers [OwnRoot + 1]*layer
	// withTekton is true if anything implies that Tekton is installed.
	withTekton bool
	roles      sync.Map // key to [][]rule
}

// Find returns an object. The namespace is ignored for a cluster-scoped kind. An add-on's
// kind that has the name of a built-in one is KIND.GROUP.
func (c *View) Find(kind, namespace, name string) (Entry, bool) {
	k := newKey(kind, namespace, name)
	if r, from := c.record(k); r != nil {
		variants := r.variants()
		return Entry{Object: variants[0], From: from, Rivals: variants[1:]}, true
	}
	for _, object := range c.pipelinesObjects(k.kind, k.namespace) {
		if object.Name() == name {
			return Entry{Object: object}, true
		}
	}
	return Entry{}, false
}

// Get is State.Get for the view's unit. It also looks nearby, and what the cluster is seen to hold comes before what may be elsewhere.
func (c *View) Get(id manifest.ID) (Entry, Presence) {
	entry, presence := c.state.Get(id, c.member)
	if presence == Present && c.MayBeElsewhere(entry) {
		if stored, held := NewState().Get(id, &Member{Given: c.given}); held == Present {
			return stored, Present
		}
	}
	if presence != Present && c.state.Nearby != nil {
		if near, held := c.state.Nearby.Get(id, c.member); held == Present {
			near.From = Nearby
			return near, Present
		}
	}
	if presence == Absent && c.isGenerated(id.Kind) {
		presence = Unknown
	}
	return entry, presence
}

// Held returns an object that a cluster file holds in full, which a snapshot does not.
func (c *View) Held(id manifest.ID) (manifest.Object, bool) {
	if len(c.given.files) == 0 {
		return manifest.Object{}, false
	}
	entry, presence := NewState().Get(id, &Member{Given: c.given})
	inSnapshot := slices.ContainsFunc(c.given.snapshots, func(h header) bool { return h.At.Source == entry.Position().Source })
	return entry.Object, presence == Present && !inSnapshot
}

func (c *View) record(k key) (*record, Origin) {
	for from := OwnRoot; from >= Stock; from-- {
		r := c.layers[from].records[k]
		if r == nil {
			continue
		}
		// Where the other roots disagree, the cluster shows which of them it runs.
		if (from == OtherRoot || from == Nearby) && len(r.variants()) > 1 && c.layers[Stored].records[k] != nil {
			continue
		}
		return r, from
	}
	return nil, Stock
}

// List returns the objects of a kind in a namespace, by name.
func (c *View) List(kind, namespace string) []Entry {
	var entries []Entry
	for _, l := range c.layers {
		for _, r := range l.scopes[newKey(kind, namespace, "")] {
			if winner, from := c.record(r.key); winner == r {
				entries = append(entries, Entry{Object: r.variants()[0], From: from, Rivals: r.variants()[1:]})
			}
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Name(), b.Name()) })
	return entries
}

// Complete reports whether a snapshot lists every object of a kind in a
// namespace, so that one which Find does not return is known to be absent.
func (c *View) Complete(kind, namespace string) bool {
	return slices.ContainsFunc(c.given.snapshots, func(s header) bool { return s.lists(kind, namespace) }) && !c.isGenerated(kind)
}

// Unread says why a snapshot lacks the objects of a kind in a namespace,
// if it tried to list them and could not.
func (c *View) Unread(kind, namespace string) (manifest.Note, bool) {
	for _, s := range c.given.snapshots {
		if gap := s.Get("unknown", kind); gap != nil && !c.Complete(kind, namespace) {
			return manifest.Note{At: gap.At, Text: "the snapshot has no list of kind " + kind + ": " + gap.String()}, true
		}
	}
	return manifest.Note{}, false
}

// UnreadPolicies says, for each kind of policy that a snapshot could not list, why not.
func (c *View) UnreadPolicies() (gaps []manifest.Note) {
	for _, s := range c.given.snapshots {
		for _, kind := range s.Get("unknown").Keys() {
			isPolicy := strings.HasSuffix(kind, "kyverno.io") || strings.HasSuffix(kind, ".gatekeeper.sh") || strings.HasSuffix(kind, "AdmissionPolicyBinding")
			if gap, unread := c.Unread(kind, ""); isPolicy && unread {
				gaps = append(gaps, gap)
			}
		}
	}
	return gaps
}

// RuntimeAssumed says why a snapshot could not tell the runtime, if that leaves it open.
func (c *View) RuntimeAssumed() (manifest.Note, bool) {
	gap, unread := c.Unread("Node", "")
	return gap, unread && c.given.runtime == "" && c.Platform != OpenShift
}

// DefaultStorageClass returns the class of a claim that names none. Without
// one, nothing is known of the storage: it depends on where the cluster runs.
func (c *View) DefaultStorageClass() (Entry, bool) {
	var found Entry
	for _, class := range c.List("StorageClass", "") {
		isDefault := class.Annotation("storageclass.kubernetes.io/is-default-class") == "true" ||
			class.Annotation("storageclass.beta.kubernetes.io/is-default-class") == "true"
		if isDefault && (found.Node == nil || class.From > found.From) {
			found = class
		}
	}
	return found, found.Node != nil
}

// Namespace is what is known of a namespace.
type Namespace struct {
	// Entry has no Node if nothing defines the namespace.
	Entry
	// Stored is true if a cluster file holds the namespace, which is then taken
	// to have all that the cluster gives it.
	Stored bool
}

// Namespace returns a namespace as it will be once the input is applied: the
// input's labels and annotations over those that the cluster has.
func (c *View) Namespace(name string) Namespace {
	entry, _ := c.Find(namespaceKind, "", name)
	stored := c.layers[Stored].records[key{kind: namespaceKind, name: name}]
	if stored != nil && entry.From != Stored {
		for _, section := range []string{"labels", "annotations"} {
			for _, field := range stored.variants()[0].Get("metadata", section).Fields() {
				if entry.Get("metadata", section, field.Key) == nil {
					entry.Node = entry.With(field, "metadata", section, field.Key)
				}
			}
		}
	}
	return Namespace{Entry: entry, Stored: stored != nil}
}

// IsPromised reports whether a deployer makes a namespace if it is not there.
func (c *View) IsPromised(namespace string) bool {
	return c.layers[OtherRoot].promised[namespace] || c.layers[Nearby].promised[namespace]
}

// State returns the cluster that this is a view of.
func (c *View) State() *State { return c.state }

// MayBeElsewhere reports whether nothing says that an entry goes to this cluster.
func (c *View) MayBeElsewhere(entry Entry) bool {
	return entry.From == Nearby || entry.From == OtherRoot && !c.state.Named
}

// IsForeign reports whether an entry may be meant for another cluster that is known to exist.
func (c *View) IsForeign(entry Entry) bool { return entry.From == Nearby && c.state.OneOfMany }

// AccountsInUse returns the names of the service accounts that any object of the root asks to run as.
func (c *View) AccountsInUse() map[string]bool {
	used := map[string]bool{}
	var visit func(node *manifest.Node)
	visit = func(node *manifest.Node) {
		if node.IsScalar() && strings.Contains(strings.ToLower(node.Key), "serviceaccount") {
			used[node.Text] = true
		}
		for _, child := range node.Children {
			visit(child)
		}
	}
	for _, r := range c.layers[OwnRoot].records {
		visit(r.variants()[0].Node)
	}
	return used
}

// Guessed reports whether the profile was chosen from the objects, with nothing to confirm it.
func (c *View) Guessed() bool { return c.given.profile.Name == "" }
