package admissionpolicy

import (
	"cmp"
	"slices"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"

	"landfall/internal/admit/celpolicy"
	"landfall/internal/admit/fault"
	"landfall/internal/manifest"
)

// A scope is the objects that a policy or a binding is for.
type scope struct {
	registration.MatchResources
	tree                *manifest.Node
	namespaces, objects labels.Selector
	// unreadable is set if it is invalid, or holds a value that is filled in later.
	unreadable bool
}

func readScope(tree *manifest.Node) scope {
	s := scope{tree: tree, namespaces: labels.Everything(), objects: labels.Everything()}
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

// holds reports whether an object is in the scope. With a fault that is not known.
func (s scope) holds(object *subject) (bool, *celpolicy.Fault) {
	var unknown *celpolicy.Fault
	equivalent := s.MatchPolicy == nil || *s.MatchPolicy == registration.Equivalent
	if anyRule(s.ExcludeResourceRules, object.attributes, equivalent) {
		return false, nil
	}
	if len(s.ResourceRules) > 0 && !anyRule(s.ResourceRules, object.attributes, false) {
		if !equivalent || !anyRule(s.ResourceRules, object.attributes, true) {
			return false, nil
		}
		unknown = unknownAt(s.tree.Nearest("resourceRules"), "it sees the object converted to another version")
	}
	if s.unreadable {
		return false, unknownAt(s.tree.At, "what it matches is invalid, or is filled in later")
	}
	selected, unsure := selects(s.objects, object.written, s.tree.Nearest("objectSelector"))
	if !selected && unsure == nil && object.attributes.GetOperation() == admission.Update {
		selected, unsure = selects(s.objects, object.request.Old, s.tree.Nearest("objectSelector"))
	}
	inNamespace, unseen := s.holdsNamespace(object)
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

func selects(selector labels.Selector, object manifest.Object, at manifest.Position) (bool, *celpolicy.Fault) {
	var unknown *celpolicy.Fault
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

func (s scope) holdsNamespace(object *subject) (bool, *celpolicy.Fault) {
	name, at := object.attributes.GetNamespace(), s.tree.Nearest("namespaceSelector")
	if own := object.written; own.Is("", "Namespace") {
		own.Node = own.With(manifest.NewString(own.Name(), own.At), "metadata", "labels", corev1.LabelMetadataName)
		return selects(s.namespaces, own, at)
	}
	if name == "" || s.namespaces.Empty() {
		return true, nil
	}
	namespace, known := celpolicy.NamespaceOf(object.view, name)
	requirements, _ := s.namespaces.Requirements()
	if known {
		return selects(s.namespaces, namespace, at)
	}
	var unknown *celpolicy.Fault
	for _, requirement := range requirements {
		if requirement.Key() != corev1.LabelMetadataName {
			unknown = unknownAt(at, "it needs the labels of namespace "+name)
		} else if !requirement.Matches(labels.Set(namespace.Labels())) {
			return false, nil
		}
	}
	return unknown == nil, unknown
}
