package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
	"landfall/internal/parallel"
)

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
	return p.run(ctx, p.keepUnconsented, p.keepOthers, p.keepNeeded)
}

// keepNeeded spares what those that stay depend on, and then what that depends on.
func (p *Plan) keepNeeded(ctx context.Context) error {
	bystanders, err := p.findBystanders(ctx)
	if err != nil {
		return err
	}
	for before := -1; before != len(p.staying()); {
		before = len(p.staying())
		p.keepOwners()
		p.keepNamed(bystanders)
		if err := p.keepContainers(ctx); err != nil {
			return err
		}
	}
	return nil
}

// isMember tells what landfall labelled from what a controller copied the
// label to, such as a Service's Endpoints.
func isMember(object *kube.Object) bool {
	own, _ := landfallManager(object)
	return child(own.fields, "f:metadata", "f:labels", "f:"+partOfLabel) != nil
}

// listKinds returns the objects of some kinds, in some namespaces or in none,
// as items to prune. A kind that the cluster does not serve has no objects.
func (p *Plan) listKinds(ctx context.Context, kinds, namespaces []string, selector string) ([]*item, error) {
	return parallel.Gather(ctx, kube.Parallelism, kinds, func(kind string) ([]*item, error) {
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
	return parallel.Gather(ctx, kube.Parallelism, namespaces, func(namespace string) ([]*kube.Object, error) {
		return p.client.List(ctx, resource.In(namespace), options)
	})
}

// prune deletes in the reverse order of applying.
func (p *Plan) prune(ctx context.Context) error {
	for _, stage := range stages(p.stale) {
		err := parallel.For(ctx, kube.Parallelism, filter(stage, func(it *item) bool { return it.Action == Prune }), func(it *item) error {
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
