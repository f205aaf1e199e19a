package compare

import (
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan"
)

// This file finds the units whose verdict a change may alter, so that a review judges no others.

const rbac = "rbac.authorization.k8s.io"

// A reach is where changed objects may have an effect.
type reach struct {
	everywhere bool
	// words are the names and namespaces of the objects. A unit that has one of them anywhere is reached.
	words map[string]bool
	roles map[string]bool
}

// reached returns what tells the units of either side that must be judged.
func reached(before, after *side, pairs []pair, edits *edits) func(*plan.Unit) bool {
	r := reach{words: map[string]bool{}, roles: map[string]bool{}, everywhere: !edits.areInputs(before, after)}
	for _, p := range pairs {
		if p.was.id != p.now.id || !p.was.Equal(p.now.Node) {
			r.add(p.was)
			r.add(p.now)
		}
	}
	paths := map[string]bool{}
	for _, sides := range [][2]*side{{before, after}, {after, before}} {
		r.followRoles(sides[0])
		for _, unit := range sides[0].Rendered() {
			twin := sides[1].units[keyOfUnit(unit)]
			paths[unit.Path] = paths[unit.Path] || !isAsItWas(unit, twin) || unit.IsIncomplete() && edits.touch(unit)
		}
	}
	for _, unit := range after.Rendered() {
		if !r.everywhere && !paths[unit.Path] && len(r.words) > 0 {
			paths[unit.Path] = r.covers(unit)
		}
	}
	return func(unit *plan.Unit) bool { return r.everywhere || paths[unit.Path] }
}

// isAsItWas reports whether the two sides of a unit give later stages the same to judge.
func isAsItWas(unit, twin *plan.Unit) bool {
	return twin != nil && twin.Namespace == unit.Namespace && len(twin.Judged) == len(unit.Judged) && len(twin.Unchecked) == len(unit.Unchecked) &&
		(unit.View == nil || twin.View == nil || unit.View.Profile == twin.View.Profile) && unit.By.Equal(twin.By.Node) &&
		slices.EqualFunc(unit.Objects, twin.Objects, func(a, b manifest.Object) bool { return a == b || a.Equal(b.Node) }) &&
		slices.EqualFunc(unit.Findings, twin.Findings, func(a, b finding.Finding) bool { return a.Identity() == b.Identity() && a.Severity == b.Severity })
}

func (r *reach) add(object member) {
	if object.Node == nil {
		return
	}
	r.words[object.id.Name] = true
	switch {
	case object.Is(rbac, "ClusterRole"):
		r.roles[object.id.Name] = true
		r.everywhere = r.everywhere || slices.ContainsFunc(object.Get("metadata", "labels").Fields(), func(label *manifest.Node) bool {
			return strings.Contains(label.Key, "aggregate")
		})
	case object.Is(rbac, "ClusterRoleBinding"), object.Is(rbac, "RoleBinding"):
		r.addBinding(object.Object, object.id.Namespace)
	case object.Is("", "Namespace"):
	case object.Kind() == crdKind:
		r.words[object.Get("spec", "names", "kind").String()] = true
	default:
		r.words[object.id.Namespace] = true
		r.everywhere = r.everywhere || governs(object)
	}
	delete(r.words, "")
}

// governs recognises the objects that bear on others which do not name them: policies, what
// the platform has for a whole cluster, such as a default class, and the settings of Tekton and the policy engines.
func governs(object member) bool {
	has := func(text, words string) bool {
		return slices.ContainsFunc(strings.Fields(words), func(word string) bool { return strings.Contains(text, word) })
	}
	id := object.id
	return isPolicy(object.Object) || has(id.Namespace, "kyverno gatekeeper tekton-pipelines openshift-pipelines") ||
		has(id.Group, "operator.tekton.dev security.openshift.io config.openshift.io quota.openshift.io") ||
		id.Namespace == "" && (!strings.Contains(id.Group, ".") || strings.HasSuffix(id.Group, ".k8s.io"))
}

func (r *reach) addBinding(binding manifest.Object, namespace string) {
	if namespace != "" {
		r.words[namespace] = true
		return
	}
	for _, subject := range binding.Get("subjects").Items() {
		own := subject.Get("namespace").String()
		r.everywhere = r.everywhere || own == "" && strings.HasPrefix(subject.Get("name").String(), "system:") || own == "kube-system"
		if own != "" {
			r.words[own] = true
		}
	}
}

// followRoles adds those to whom a changed ClusterRole is bound.
func (r *reach) followRoles(s *side) {
	if len(r.roles) == 0 {
		return
	}
	for _, unit := range s.Rendered() {
		for _, object := range unit.Objects {
			if !r.roles[object.Get("roleRef", "name").String()] {
				continue
			}
			if object.Kind() == "RoleBinding" {
				r.addBinding(object, object.ID(unit.Namespace).Namespace)
			} else {
				r.addBinding(object, "")
			}
		}
	}
}

// covers reports whether a unit is in a namespace of the change, or names a part of it. An object of
// the whole cluster that does so, as a policy names its parameters, carries the change everywhere.
func (r *reach) covers(unit *plan.Unit) bool {
	return r.words[unit.Namespace] || slices.ContainsFunc(unit.Objects, func(object manifest.Object) bool {
		if object.Kind() == crdKind || !r.isNamedIn(object.Node) {
			return false
		}
		r.everywhere = r.everywhere || isPolicy(object) && r.isReadBy(object)
		return true
	})
}

func (r *reach) isNamedIn(tree *manifest.Node) bool {
	return tree.Find(func(node *manifest.Node) bool { return r.words[node.Text] }) != nil
}

// isReadBy reports whether a policy takes a part of the change for its parameters.
func (r *reach) isReadBy(policy manifest.Object) bool {
	return policy.Find(func(node *manifest.Node) bool {
		return (node.Key == "paramRef" || node.Key == "context") && r.isNamedIn(node)
	}) != nil
}
