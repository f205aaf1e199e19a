package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"landfall/internal/deploy/kube"
	"landfall/internal/manifest"
)

// Guard names kinds whose deletion takes data or other objects with it.
type Guard string

// The guarded kinds. Each is pruned only with its own consent.
const (
	Namespaces Guard = "namespaces"
	Claims     Guard = "claims"
	CRDs       Guard = "crds"
)

func guardOf(kind string) Guard {
	switch kind {
	case namespaceKind:
		return Namespaces
	case claimKind, "PersistentVolume":
		return Claims
	case crdKind:
		return CRDs
	}
	return ""
}

// FindStale adds to Changes the members of the ApplySet that are no longer
// rendered, each to be pruned or kept. Apply calls it after the rollout.
// Without Options.Prune it does nothing.
func (p *Plan) FindStale(ctx context.Context) error {
	if !p.options.Prune {
		return nil
	}
	members, err := p.listKinds(ctx, sets.List(p.set.kinds), sets.List(p.set.namespaces), partOfLabel+"="+p.set.id)
	if err != nil {
		return p.explainFault(fmt.Errorf("listing the ApplySet's members: %w", err))
	}
	// One object can be served by two API groups, so the UID counts too.
	rendered := sets.New[types.UID]()
	for _, it := range p.items {
		rendered.Insert(types.UID(stringAt(it.live, "metadata", "uid")))
	}
	p.stale = filter(members, func(it *item) bool {
		return p.index[it.identity()] == nil && !rendered.Has(it.live.GetUID()) && isMember(it.live) && it.live.GetDeletionTimestamp() == nil
	})
	slices.SortFunc(p.stale, func(a, b *item) int {
		return cmp.Or(cmp.Compare(b.stage.rank, a.stage.rank), cmp.Compare(a.Object, b.Object))
	})
	for _, it := range p.stale {
		it.keep(p.lacksConsent(it))
	}
	if err := p.keepReferenced(ctx); err != nil {
		return p.explainFault(fmt.Errorf("looking for users of old Secrets and ConfigMaps: %w", err))
	}
	return p.keepContainers(ctx)
}

// keep spares an item, if there is a reason.
func (it *item) keep(reason string) {
	if reason != "" && it.Action == Prune {
		it.Action, it.State, it.Remark = Keep, Done, reason
	}
}

// isMember tells what landfall labelled from what a controller copied the
// label to, such as a Service's Endpoints, or has adopted since.
func isMember(object *kube.Object) bool {
	own, _ := landfallManager(object)
	return child(own.fields, "f:metadata", "f:labels", "f:"+partOfLabel) != nil && metav1.GetControllerOf(object) == nil
}

func (p *Plan) lacksConsent(it *item) string {
	annotation := func(key string) string { return metadata(it.live, "annotations", key) }
	switch guard := guardOf(it.kind()); {
	case annotation("helm.sh/resource-policy") == "keep":
		return "it has helm.sh/resource-policy: keep"
	case annotation("kustomize.toolkit.fluxcd.io/prune") == "disabled":
		return "it has kustomize.toolkit.fluxcd.io/prune: disabled"
	case strings.Contains(annotation("argocd.argoproj.io/sync-options"), "Prune=false"):
		return "it has the sync option Prune=false"
	case guard != "" && !slices.Contains(p.options.PruneAlso, guard):
		return "deleting it needs --prune-also=" + string(guard)
	}
	return ""
}

// keepContainers spares each namespace and definition that would take with it
// something that is to stay.
func (p *Plan) keepContainers(ctx context.Context) error {
	staying := scopeOf(append(filter(p.stale, func(it *item) bool { return it.Action == Keep }), p.items...))
	for _, it := range p.stale {
		switch kind, name := it.kind(), it.address.Name; {
		case kind == namespaceKind && name == p.set.parent.Namespace:
			it.keep("it holds the ApplySet")
		case kind == namespaceKind && staying.namespaces.Has(name), kind == crdKind && staying.kinds.Has(definedKind(it.live).String()):
			it.keep("objects of the ApplySet would go with it")
		case kind == namespaceKind && it.Action == Prune && !slices.Contains(p.options.PruneAlso, Claims):
			claims, _, err := p.client.Page(ctx, coreResource(claimKind, "persistentvolumeclaims").In(name), 1)
			if err != nil {
				return p.explainFault(err)
			}
			if len(claims) > 0 {
				it.keep("it holds claims, so deleting it needs --prune-also=" + string(Claims))
			}
		}
	}
	return nil
}

// listKinds returns the objects of some kinds, in some namespaces or in none,
// as items to prune. A kind that the cluster does not serve has no objects.
func (p *Plan) listKinds(ctx context.Context, kinds, namespaces []string, selector string) ([]*item, error) {
	return gather(ctx, kinds, func(kind string) ([]*item, error) {
		resource, served, err := p.client.Find(ctx, schema.ParseGroupKind(kind).WithVersion(""))
		if !served {
			return nil, err
		}
		objects, err := p.listIn(ctx, resource, namespaces, metav1.ListOptions{LabelSelector: selector})
		items := make([]*item, len(objects))
		for i, object := range objects {
			namespace, name := object.GetNamespace(), object.GetName()
			items[i] = &item{
				Change:  Change{Object: manifest.Ref(resource.Kind, namespace, name), Action: Prune, State: Pending},
				address: resource.In(namespace).Named(name), stage: stage{rank: rankOf(kind)}, live: object,
			}
		}
		return items, err
	})
}

// listIn asks once for a selection across several namespaces, if the user may.
func (p *Plan) listIn(ctx context.Context, resource kube.Resource, namespaces []string, options metav1.ListOptions) ([]*kube.Object, error) {
	if !resource.Namespaced || len(namespaces) > 1 && options.LabelSelector != "" {
		objects, err := p.client.List(ctx, resource.In(""), options)
		if !resource.Namespaced || !apierrors.IsForbidden(err) {
			return objects, err
		}
	}
	return gather(ctx, namespaces, func(namespace string) ([]*kube.Object, error) {
		return p.client.List(ctx, resource.In(namespace), options)
	})
}

// prune deletes in the reverse order of applying.
func (p *Plan) prune(ctx context.Context) error {
	for _, stage := range stages(p.stale) {
		err := each(ctx, filter(stage, func(it *item) bool { return it.Action == Prune }), func(it *item) error {
			if err := p.client.Delete(ctx, it.address, it.live.GetUID()); err != nil {
				return p.blameWrite(it, err)
			}
			it.State = Done
			return nil
		})
		p.report(filter(stage, func(it *item) bool { return it.State == Done }))
		if err != nil || p.refused() != nil {
			return err
		}
	}
	return nil
}
