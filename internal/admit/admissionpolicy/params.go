package admissionpolicy

import (
	"cmp"
	"slices"

	registration "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/labels"

	"landfall/internal/admit/celpolicy"
	"landfall/internal/admit/fault"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

// params returns the parameters that a policy is evaluated with, one after the other. One that takes none has one without a Node.
func (b *bound) params(s *celpolicy.Subject) ([]cluster.Entry, *celpolicy.Fault) {
	kind, ref := manifest.Object{Node: b.policy.Get("spec", "paramKind")}, b.binding.Get("spec", "paramRef")
	if kind.IsNull() || ref.IsNull() {
		return []cluster.Entry{{}}, nil
	}
	if ref.Find(fault.IsUnfilled) != nil {
		return nil, unknownAt(ref.At, "the name of its parameter is filled in later")
	}
	id := manifest.ID{Group: kind.Group(), Kind: kind.Kind(), Namespace: ref.Get("namespace").String(), Name: ref.Get("name").String()}
	switch namespaced, known := s.View.State().Scopes().Namespaced(kind); {
	case known && !namespaced && id.Namespace != "":
		return nil, misconfigured(ref, "paramRef.namespace must not be provided for a cluster-scoped `paramKind`")
	case namespaced && id.Namespace == "" && s.Attributes.GetNamespace() == "":
		return nil, misconfigured(ref, "cannot use namespaced paramRef in policy binding that matches cluster-scoped resources")
	case namespaced || !known:
		id.Namespace = cmp.Or(id.Namespace, s.Attributes.GetNamespace())
	}
	found, complete := lookUp(s.View, id, ref.Get("selector")), s.View.Complete(id.Kind, id.Namespace)
	switch {
	case len(found) == 0 && !complete:
		id.Name = cmp.Or(id.Name, "*")
		return nil, unknownAt(ref.At, "it needs its parameter "+id.Ref()+", which is not in sight")
	case complete && slices.ContainsFunc(found, func(param cluster.Entry) bool { return param.From == cluster.Stored }):
		return nil, unknownAt(ref.At, "it needs the content of its parameter, which a snapshot does not hold")
	case len(found) == 0 && ref.Get("parameterNotFoundAction").String() == string(registration.DenyAction):
		return nil, misconfigured(ref, "no params found for policy binding with `Deny` parameterNotFoundAction")
	}
	return found, nil
}

func misconfigured(ref *manifest.Node, why string) *celpolicy.Fault {
	return &celpolicy.Fault{At: ref.At, Message: "failed to configure binding: " + why}
}

func lookUp(view *cluster.View, id manifest.ID, selector *manifest.Node) []cluster.Entry {
	if id.Name != "" {
		if entry, presence := view.Get(id); presence == cluster.Present {
			return []cluster.Entry{entry}
		}
		return nil
	}
	// The view files an object of an unknown scope under the default namespace.
	return slices.DeleteFunc(view.List(id.Kind, cmp.Or(id.Namespace, view.DefaultNamespace)), func(entry cluster.Entry) bool {
		return entry.Group() != id.Group || !cluster.Selector(selector).Matches(labels.Set(entry.Labels()))
	})
}
