package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/admit/celpolicy"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

// Get returns another object of the cluster, or nil if it is known to be absent.
func (s *Subject) Get(id manifest.ID) (map[string]any, error) {
	entry, presence := s.View.Get(id)
	switch {
	case presence == cluster.Absent:
		return nil, nil
	case presence == cluster.Unknown || len(entry.Rivals) > 0 || s.View.MayBeElsewhere(entry):
		return nil, Needs("%s, which is not in sight", id.Ref())
	}
	return s.whole(entry, cmp.Or(entry.Namespace(), id.Namespace))
}

// ErrUnlisted is for a kind whose objects are not known.
const ErrUnlisted = Unknown("it needs the cluster's objects of kind")

// List returns the objects of a kind in a namespace, or in all, but for the subject. They count as known only
// if a snapshot lists the kind, or if the subject's own root or a cluster file has some.
func (s *Subject) List(group, kind, namespace string) ([]any, error) {
	items, known := []any{}, s.View.Complete(kind, namespace)
	for _, entry := range s.View.OfKind(group, kind) {
		known = known || slices.Contains([]cluster.Origin{cluster.OwnRoot, cluster.Stored}, entry.From)
		isSubject := kind == s.Kind && entry.Name() == s.Name && entry.Namespace() == s.Namespace
		if isSubject || s.View.MayBeElsewhere(entry) || namespace != "" && entry.Namespace() != namespace {
			continue
		}
		item, err := s.whole(entry, entry.Namespace())
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if !known {
		return nil, fmt.Errorf("%w %s", ErrUnlisted, kind)
	}
	return items, nil
}

// whole is other, unless a snapshot holds the object. That keeps a part of it, which is enough only of a class.
func (s *Subject) whole(entry cluster.Entry, namespace string) (map[string]any, error) {
	if _, held := s.View.Held(entry.ID(namespace)); entry.From == cluster.Stored && !held && !strings.HasSuffix(entry.Kind(), "Class") {
		return nil, Needs("all of %s, of which a snapshot has a part", entry.Ref())
	}
	return s.other(entry.Object, namespace)
}

// other returns an object for a policy to read, unless it holds a value that is secret or not known.
func (s *Subject) other(object manifest.Object, namespace string) (map[string]any, error) {
	object = s.Input().Show(celpolicy.WithDefaults(object))
	if object.Find(celpolicy.IsBlank) != nil {
		return nil, Needs("values of %s that are secret or filled in later", object.Ref())
	}
	if namespace != "" {
		object.Node = object.With(manifest.NewString(namespace, object.At), "metadata", "namespace")
	}
	return object.Value().(map[string]any), nil
}

// NamespaceObject returns the Namespace that the object is in, or nil if its kind has none.
func (s *Subject) NamespaceObject() (map[string]any, error) {
	if s.Namespace == "" {
		return nil, nil
	}
	namespace, known := celpolicy.NamespaceOf(s.View, s.Namespace)
	if !known {
		return nil, Needs("Namespace %s, which is not in sight", s.Namespace)
	}
	return s.other(namespace, "")
}
