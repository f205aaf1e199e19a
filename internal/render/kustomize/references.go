package kustomize

import (
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// followRenames points every field that names an object at that object's final name.
func (a *assembly) followRenames() error {
	index := indexRenamed(a.resources)
	type rule struct {
		target gvk
		spec   *fieldSpec
	}
	rulesByKind := map[gvk][]rule{}
	return a.update(func(r *resource) (*resource, error) {
		kind := r.original().gvk
		rules, known := rulesByKind[kind]
		if !known {
			for _, reference := range a.config.references {
				for _, spec := range reference.from {
					if spec.selects(kind) {
						rules = append(rules, rule{reference.target, spec})
					}
				}
			}
			rulesByKind[kind] = rules
		}
		from, err := newReferrer(r, index)
		if err != nil {
			return nil, err
		}
		node, follow := r.node, setter{set: from.update}
		for _, rule := range rules {
			from.target, from.spec = rule.target, rule.spec
			node, err = follow.applyTo(node, rule.spec)
			if err != nil {
				return nil, err
			}
		}
		return r.with(node), nil
	})
}

// referrer updates one object's references to one kind.
type referrer struct {
	*resource
	index *renamed
	// visible are the namespaces whose objects it can name; "" is all of them.
	visible []string
	target  gvk
	spec    *fieldSpec
}

func newReferrer(r *resource, index *renamed) (*referrer, error) {
	if r.clusterScoped {
		return &referrer{resource: r, index: index, visible: []string{""}}, nil
	}
	visible := []string{r.id().namespace, noNamespace}
	for _, subject := range r.node.Get("subjects").Items() {
		namespace := subject.Get("namespace")
		switch {
		case r.kind != "RoleBinding" || subject.Get("kind").String() != "ServiceAccount" || namespace == nil:
		case !namespace.Is(manifest.String):
			return nil, manifest.Errorf(namespace.At, "a subject's namespace must be a string, not %s", namespace.Kind).WithHint("name the namespace, or remove the field")
		case namespace.Text != "" && !slices.Contains(visible, namespace.Text):
			visible = append(visible, namespace.Text)
		}
	}
	return &referrer{resource: r, index: index, visible: visible}, nil
}

func (f *referrer) update(e *edit, field *manifest.Node) (*manifest.Node, error) {
	if !field.Is(manifest.List) {
		return f.updateOne(e, field)
	}
	return mapChildren(field, func(item *manifest.Node) (*manifest.Node, error) { return f.updateOne(e, item) })
}

// updateOne updates a name, or a map with a name and perhaps a namespace. Each keeps its position.
func (f *referrer) updateOne(e *edit, field *manifest.Node) (*manifest.Node, error) {
	if field.IsNull() {
		return field, nil
	}
	if field.IsScalar() {
		found, err := f.find(field, f.candidates(field.Text, nil), false)
		if found == nil || found.name == field.Text {
			return field, err
		}
		return e.assign(field, bare(found.name, field.At)), nil
	}
	name := field.Get("name")
	if name == nil || !field.Is(manifest.Map) {
		return nil, manifest.Errorf(field.At, "the reference at %s has no name", f.spec.path).WithHint("add the name")
	}
	found, err := f.find(name, f.candidates(name.Text, field.Get("namespace")), true)
	if found == nil {
		return field, err
	}
	field = e.setField(field, text(found.name, name.At).Named("name"))
	if found.namespace != "" && field.Get("namespace").String() != found.namespace {
		field = e.setField(field, text(found.namespace, found.node.Nearest("metadata", "namespace")).Named("namespace"))
	}
	return field, nil
}

// candidates returns the visible objects of the target kind that once had a name. The namespace may be nil.
func (f *referrer) candidates(name string, namespace *manifest.Node) []*resource {
	omitsSome := false
	found := f.fitting(namespace, func(visible string) []*resource {
		akin, partial := f.index.akinTo(f.resource, namesakesKey{nameIn{name, visible}, f.target})
		omitsSome = omitsSome || partial
		return akin
	})
	if omitsSome && !slices.ContainsFunc(found, func(r *resource) bool { return f.sharesAffixes(r, true) }) {
		// A lone candidate is taken whatever its affixes, so all of them count.
		return f.fitting(namespace, func(visible string) []*resource { return f.index.byName[nameIn{name, visible}] })
	}
	return found
}

// fitting returns those of the objects in each visible namespace that the reference can name.
func (f *referrer) fitting(namespace *manifest.Node, objectsIn func(visible string) []*resource) []*resource {
	var found []*resource
	for i, visible := range f.visible {
		for _, r := range objectsIn(visible) {
			isSubject := i >= 2
			if (!isSubject || r.kind == "ServiceAccount" && r.namespace != "") && r.wasOfKind(f.target) && f.fitsRoleRef(r) {
				found = append(found, r)
			}
		}
	}
	if namespace != nil {
		return f.inNamespace(found, namespace.Text)
	}
	return found
}

func (f *referrer) fitsRoleRef(r *resource) bool {
	group, kind := f.node.Get("roleRef", "apiGroup"), f.node.Get("roleRef", "kind")
	return group == nil || kind == nil || !strings.HasSuffix(f.spec.path, "roleRef/name") || r.wasOfKind(gvk{group: group.Text, kind: kind.Text})
}

// inNamespace keeps the candidates that began in a namespace or, if no visible object did, those that are in it now.
func (f *referrer) inNamespace(candidates []*resource, namespace string) []*resource {
	byFirst := slices.ContainsFunc(f.visible, func(present string) bool { return f.index.moves[[2]string{namespace, present}] })
	return slices.DeleteFunc(candidates, func(r *resource) bool {
		if byFirst {
			return r.original().namespace != namespace
		}
		return r.id().namespace != namespace
	})
}

// find picks among several candidates the one that went through the same prefixes and suffixes as the referrer.
func (f *referrer) find(name *manifest.Node, candidates []*resource, namespaceMatters bool) (*resource, error) {
	for _, noneFitsAny := range []bool{true, false} {
		if len(candidates) > 1 {
			candidates = slices.DeleteFunc(candidates, func(r *resource) bool { return !f.sharesAffixes(r, noneFitsAny) })
		}
	}
	if len(candidates) == 0 {
		return nil, nil
	}
	first := candidates[0]
	for _, other := range candidates[1:] {
		if other.name != first.name || namespaceMatters && other.namespace != first.namespace {
			return nil, manifest.Errorf(name.At, "%s could name more than one object", name.Text).
				WithNote(first.node.At, "%s", first.ref()).WithNote(other.node.At, "%s", other.ref()).
				WithHint("write the final name or the namespace, or give the two different names to begin with")
		}
	}
	return first, nil
}

func (f *referrer) sharesAffixes(r *resource, noneFitsAny bool) bool {
	return sameEnding(r.prefixes, f.prefixes, noneFitsAny) && sameEnding(r.suffixes, f.suffixes, noneFitsAny)
}

func sameEnding(a, b []string, noneFitsAny bool) bool {
	shorter := min(len(a), len(b))
	if shorter == 0 {
		return noneFitsAny || len(a) == len(b)
	}
	return slices.Equal(a[len(a)-shorter:], b[len(b)-shorter:])
}
