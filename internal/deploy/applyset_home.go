package deploy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
	"landfall/internal/parallel"
)

// findHome returns the namespace of the ApplySet's parent: where it is already, or else
// the one with the most objects. The context's would not do, nor one such as kube-system:
// two overlays that differ in namespace, given one name, would prune each other.
func (p *Plan) findHome(ctx context.Context) (string, error) {
	own, ids := p.namespacesBySize(), sets.New[string]()
	for _, it := range p.items {
		ids.Insert(metadata(it.live, "labels", partOfLabel))
	}
	ids.Delete("")
	if i := slices.IndexFunc(own, func(namespace string) bool { return ids.Has(applySetID(namespace, p.options.ApplySet)) }); i >= 0 {
		return own[i], nil
	}
	// With members, the parent's namespace has left the render. Without, a first run may have been killed.
	places := own
	if ids.Len() > 0 {
		places = []string{""}
	}
	parents, err := p.parentsIn(ctx, places)
	if err != nil {
		return "", fmt.Errorf("looking for the ApplySet: %w", err)
	}
	for _, parent := range parents {
		if ids.Len() == 0 {
			return parent.GetNamespace(), nil
		}
		if ids.Has(metadata(parent, "labels", idLabel)) {
			return parent.GetNamespace(), p.refuseSibling(parent)
		}
	}
	return own[0], nil
}

// namespacesBySize returns the namespaces of the objects, the fullest first.
func (p *Plan) namespacesBySize() []string {
	sizes := map[string]int{}
	for _, it := range p.items {
		sizes[it.address.Namespace]++
	}
	delete(sizes, "")
	if len(sizes) == 0 {
		return []string{p.options.Namespace}
	}
	return slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(cmp.Compare(sizes[b], sizes[a]), cmp.Compare(a, b)) })
}

// parentsIn returns the parents of the ApplySet's name that the user may list.
func (p *Plan) parentsIn(ctx context.Context, namespaces []string) ([]*kube.Object, error) {
	return parallel.Gather(ctx, kube.Parallelism, namespaces, func(namespace string) ([]*kube.Object, error) {
		found, err := p.client.List(ctx, secretsIn(namespace), metav1.ListOptions{LabelSelector: idLabel, FieldSelector: "metadata.name=" + p.options.ApplySet})
		if apierrors.IsForbidden(err) {
			return nil, nil
		}
		return found, err
	})
}

// refuseSibling tells a root that has shrunk from another overlay of its base. That has a
// namespace of its own, and is a member only by what they share, such as a ClusterRole.
func (p *Plan) refuseSibling(parent *kube.Object) error {
	added := sets.List(scopeOf(p.items).namespaces.Delete(listedIn(parent, namespacesAnnotation)...))
	if len(added) == 0 {
		return nil
	}
	home := parent.GetNamespace()
	return &manifest.Error{
		Object:  manifest.Ref(secretKind, home, parent.GetName()),
		Message: fmt.Sprintf("this ApplySet is that of a root in namespace %s, and these objects are for %s", home, added[0]),
		Hint:    "give each root its own --applyset; if the root has moved, pass -n " + home,
	}
}
