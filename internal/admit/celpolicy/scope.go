package celpolicy

import (
	"cmp"
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"

	"landfall/internal/admit/fault"
	"landfall/internal/manifest"
	"landfall/internal/once"
)

// A Scope is the objects that a policy or a binding is for.
type Scope struct {
	registration.MatchResources
	tree                *manifest.Node
	namespaces, objects labels.Selector
	// unreadable is set if it is invalid, or holds a value that is filled in later.
	unreadable bool
}

// scopes serves all units, of which many see the same policy.
var scopes once.Map[*manifest.Node, Scope]

// ReadScope reads matchConstraints or matchResources.
func ReadScope(tree *manifest.Node) Scope {
	s, _ := scopes.Do(tree, func() (Scope, error) { return readScope(tree), nil })
	return s
}

func readScope(tree *manifest.Node) Scope {
	s := Scope{tree: tree, namespaces: labels.Everything(), objects: labels.Everything()}
	if tree.IsNull() {
		return s
	}
	s.unreadable = tree.Decode(&s.MatchResources) != nil || tree.Find(fault.IsUnfilled) != nil
	for selector, written := range map[*labels.Selector]*metav1.LabelSelector{&s.namespaces: s.NamespaceSelector, &s.objects: s.ObjectSelector} {
		if read, err := metav1.LabelSelectorAsSelector(cmp.Or(written, &metav1.LabelSelector{})); err == nil {
			*selector = read
		} else {
			s.unreadable = true
		}
	}
	return s
}

// MayHold is a quick test of whether any object of a resource can be in the scope.
func (s Scope) MayHold(resource schema.GroupResource) bool {
	names := func(list []string, name string) bool {
		return slices.ContainsFunc(list, func(item string) bool { return strings.HasPrefix(item, name) || strings.HasPrefix(item, "*") })
	}
	return len(s.ResourceRules) == 0 || slices.ContainsFunc(s.ResourceRules, func(rule registration.NamedRuleWithOperations) bool {
		return names(rule.APIGroups, resource.Group) && names(rule.Resources, resource.Resource)
	})
}

// Holds reports whether an object is in the scope. With a fault that is not known.
func (s Scope) Holds(object *Subject) (bool, *Fault) {
	var unknown *Fault
	equivalent := s.MatchPolicy == nil || *s.MatchPolicy == registration.Equivalent
	if anyRule(s.ExcludeResourceRules, object.Attributes, equivalent) {
		return false, nil
	}
	if len(s.ResourceRules) > 0 && !anyRule(s.ResourceRules, object.Attributes, false) {
		if !equivalent || !anyRule(s.ResourceRules, object.Attributes, true) {
			return false, nil
		}
		unknown = unknownAt(s.tree.Nearest("resourceRules"), "it sees the object converted to another version")
	}
	if s.unreadable {
		return false, unknownAt(s.tree.At, "what it matches is invalid, or is filled in later")
	}
	selected, unsure := Selects(s.objects, object.Written, s.tree.Nearest("objectSelector"))
	if !selected && unsure == nil && object.Attributes.GetOperation() == admission.Update {
		selected, unsure = Selects(s.objects, object.Request.Old, s.tree.Nearest("objectSelector"))
	}
	inNamespace, unseen := object.InNamespaces(s.namespaces, s.tree.Nearest("namespaceSelector"))
	if !selected && unsure == nil || !inNamespace && unseen == nil {
		return false, nil
	}
	unknown = cmp.Or(unknown, unsure, unseen)
	return unknown == nil, unknown
}

func anyRule(all []registration.NamedRuleWithOperations, attributes admission.Attributes, anyVersion bool) bool {
	return slices.ContainsFunc(all, func(rule registration.NamedRuleWithOperations) bool {
		if anyVersion {
			rule.APIVersions = []string{"*"}
		}
		matcher := rules.Matcher{Rule: rule.RuleWithOperations, Attr: attributes}
		return matcher.Matches() && (len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, attributes.GetName()))
	})
}

// Selects reports whether an object has the labels that a selector asks for. With a fault that is not known.
func Selects(selector labels.Selector, object manifest.Object, at manifest.Position) (bool, *Fault) {
	var unknown *Fault
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		if fault.IsUnfilled(object.Get("metadata", "labels", requirement.Key())) {
			unknown = unknownAt(at, "it needs label "+requirement.Key()+", which is filled in later")
		} else if !requirement.Matches(labels.Set(object.Labels())) {
			return false, nil
		}
	}
	return unknown == nil, unknown
}

// InNamespaces is Selects for the object's namespace. It is true of an object that has none.
func (s *Subject) InNamespaces(selector labels.Selector, at manifest.Position) (bool, *Fault) {
	name := s.Attributes.GetNamespace()
	if own := s.Written; own.Is("", "Namespace") {
		own.Node = own.With(manifest.NewString(own.Name(), own.At), "metadata", "labels", corev1.LabelMetadataName)
		return Selects(selector, own, at)
	}
	if name == "" || selector.Empty() {
		return true, nil
	}
	namespace, known := NamespaceOf(s.View, name)
	requirements, _ := selector.Requirements()
	if known {
		return Selects(selector, namespace, at)
	}
	var unknown *Fault
	for _, requirement := range requirements {
		if requirement.Key() != corev1.LabelMetadataName {
			unknown = unknownAt(at, "it needs the labels of namespace "+name)
		} else if !requirement.Matches(labels.Set(namespace.Labels())) {
			return false, nil
		}
	}
	return unknown == nil, unknown
}
