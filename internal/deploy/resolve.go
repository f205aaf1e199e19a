package deploy

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
	"landfall/internal/parallel"
)

// resolve finds the address of each item, and the items that it needs.
func (p *Plan) resolve(ctx context.Context) error {
	versions := map[schema.GroupVersion]bool{}
	definitions := map[schema.GroupKind]*item{}
	for _, it := range p.items {
		versions[it.address.GroupVersion()] = true
		if it.kind() == crdKind {
			definitions[definedKind(it.desired)] = it
		}
	}
	err := parallel.For(ctx, kube.Parallelism, slices.Collect(maps.Keys(versions)), func(version schema.GroupVersion) error {
		_, err := p.client.Resources(ctx, version)
		return err
	})
	if err != nil {
		return err
	}
	for _, it := range p.items {
		if err := p.locate(ctx, it, definitions[it.address.GroupKind()]); err != nil {
			return err
		}
	}
	return nil
}

func definedKind(crd *kube.Object) schema.GroupKind {
	return schema.GroupKind{Group: stringAt(crd, "spec", "group"), Kind: stringAt(crd, "spec", "names", "kind")}
}

// locate relies on the order of items: namespaces are indexed before their contents.
func (p *Plan) locate(ctx context.Context, it, definition *item) error {
	resource, served, err := p.client.Find(ctx, it.address.GroupVersionKind)
	switch {
	case err != nil:
		return err
	case !served && !definesVersion(definition, it.address.Version):
		it.fail(p.unknownKind(ctx, it))
		return nil
	case !served:
		resource = kube.Resource{
			GroupVersionKind: it.address.GroupVersionKind,
			Plural:           stringAt(definition.desired, "spec", "names", "plural"),
			Namespaced:       stringAt(definition.desired, "spec", "scope") != "Cluster",
		}
	}
	it.address = resource.In(cmp.Or(it.source.Namespace(), p.options.Namespace)).Named(it.address.Name)
	it.desired.SetNamespace(it.address.Namespace)
	it.Object = it.ref(it.address.Namespace)
	it.needs = filter([]*item{definition, p.index[identity{namespaceKind, "", it.address.Namespace}]}, func(need *item) bool { return need != nil })
	if first := p.index[it.identity()]; first != nil {
		it.fail(it.errorf("the input holds this object twice").WithNote(first.source.Position(), "first here").WithHint("remove or rename one"))
	}
	p.index[it.identity()] = it
	return nil
}

func definesVersion(definition *item, version string) bool {
	return definition != nil && slices.ContainsFunc(definition.source.Get("spec", "versions").Items(), func(entry *manifest.Node) bool {
		return entry.Get("name").String() == version && entry.Get("served").True()
	})
}

func (p *Plan) unknownKind(ctx context.Context, it *item) *manifest.Error {
	kind := it.address.GroupVersionKind
	err := it.errorf("the cluster has no kind %s in %s", kind.Kind, kind.GroupVersion()).
		WithHint("install its CustomResourceDefinition first, or add that to the input")
	err.At = it.source.Nearest("kind")
	// These look-ups only improve the hint.
	if other, served, _ := p.client.Find(ctx, kind.GroupKind().WithVersion("")); served {
		return err.WithHint("the cluster serves it as %s", other.GroupVersion())
	}
	resources, _ := p.client.Resources(ctx, kind.GroupVersion())
	var kinds []string
	for _, resource := range resources {
		kinds = append(kinds, resource.Kind)
	}
	return err.Suggest(kind.Kind, kinds)
}
