package kustomize

import (
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/render/versions"
)

// affix is the end of a name to which a transformer adds.
type affix bool

const (
	prefix affix = true
	suffix affix = false
)

// keepsItsName lists the kinds whose names have a meaning to the API server.
func keepsItsName(kind gvk) bool {
	return kind.kind == "CustomResourceDefinition" || kind.kind == "Namespace" ||
		kind.kind == "APIService" && kind.group == "apiregistration.k8s.io"
}

func (a *assembly) addAffix(value *manifest.Node, end affix, specs fieldSpecs) error {
	added := value.String()
	if added == "" {
		return nil
	}
	s := setter{blank: manifest.NewString("", value.Position()), set: func(e *edit, field *manifest.Node) (*manifest.Node, error) {
		if end == prefix {
			return e.assignScalar(field, bare(added+field.Text, value.Position()))
		}
		return e.assignScalar(field, bare(field.Text+added, value.Position()))
	}}
	note := func(h *history) {
		if end == prefix {
			h.prefixes = append(slices.Clip(h.prefixes), added)
		} else {
			h.suffixes = append(slices.Clip(h.suffixes), added)
		}
	}
	return a.update(a.writing(value, func(r *resource) (_ *resource, err error) {
		kind := r.original().gvk
		for _, spec := range specs {
			if keepsItsName(kind) || !spec.selects(kind) {
				continue
			}
			if spec.path == "metadata/name" {
				r = r.remembered().noted(note)
			}
			r, err = s.apply(r, spec)
			if err != nil {
				return nil, err
			}
		}
		return r, nil
	}))
}

// The values of a NamespaceTransformer's setRoleBindingSubjects.
const (
	defaultSubjectsOnly = "defaultOnly"
	allServiceAccounts  = "allServiceAccounts"
	noSubjects          = "none"
)

// namespacing is the work of namespace, or of a NamespaceTransformer.
type namespacing struct {
	value     *manifest.Node
	specs     fieldSpecs
	unsetOnly bool
	subjects  string
}

func (a *assembly) setNamespace(n namespacing) error {
	if n.value.String() == "" {
		return nil
	}
	err := a.update(a.writing(n.value, func(r *resource) (*resource, error) {
		if r.fromChart && a.meets(versions.NamespaceLeftToCharts, n.value.At) {
			skipped := *r
			skipped.skippedNamespace = n.value
			return &skipped, nil
		}
		if r.isAdmissionPolicy() {
			a.meets(versions.AdmissionPoliciesClusterScoped, n.value.At)
		}
		return n.apply(r.remembered())
	}))
	if err != nil {
		return err
	}
	return a.checkUnique("in namespace "+n.value.Text+" it has the same name as another object",
		"rename one; if a generated one is to change the other, give it \"behavior: merge\" and the other's present namespace")
}

func (n namespacing) apply(r *resource) (*resource, error) {
	s := setter{blank: manifest.NewString("", n.value.At), set: func(e *edit, field *manifest.Node) (*manifest.Node, error) {
		if n.unsetOnly && field.String() != "" {
			return field, nil
		}
		return e.assignScalar(field, *manifest.NewString(n.value.Text, n.value.At))
	}}
	var specs fieldSpecs
	if !r.clusterScoped {
		specs = append(specs, ownNamespace)
	}
	for _, spec := range n.specs {
		switch {
		case !spec.selects(r.gvk), spec.path == "metadata/namespace":
		case spec.path == "metadata/name" && r.apiVersion() != "v1":
		case spec.path == "subjects/namespace" && isBinding(spec.kind):
		default:
			specs = append(specs, spec)
		}
	}
	if subjects := r.node.Get("subjects"); isBinding(r.kind) && !subjects.IsNull() && n.subjects != noSubjects {
		moved, err := n.moveSubjects(subjects, s)
		if err != nil {
			return nil, err
		}
		r = r.with(r.node.With(moved, "subjects"))
	}
	return s.apply(r, specs...)
}

var ownNamespace = &fieldSpec{path: "metadata/namespace", steps: []string{"metadata", "namespace"}, create: true}

func isBinding(kind string) bool { return kind == "RoleBinding" || kind == "ClusterRoleBinding" }

func (n namespacing) moveSubjects(subjects *manifest.Node, s setter) (*manifest.Node, error) {
	if !subjects.Is(manifest.List) {
		return nil, manifest.Errorf(subjects.At, "subjects must be a list, not %s", subjects.Kind)
	}
	key, wanted := "name", "default"
	if n.subjects == allServiceAccounts {
		key, wanted = "kind", "ServiceAccount"
	}
	return mapChildren(subjects, func(subject *manifest.Node) (*manifest.Node, error) {
		if !subject.IsNull() && !subject.Is(manifest.Map) {
			return nil, manifest.Errorf(subject.At, "a subject must be a map, not %s", subject.Kind)
		}
		if subject.Get(key).String() != wanted {
			return subject, nil
		}
		return s.applyTo(subject, newFieldSpec(gvk{}, "namespace", true))
	})
}
