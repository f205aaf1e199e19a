package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// Guard names kinds whose deletion takes data or other objects with it.
type Guard string

// The guarded kinds. Each is pruned only with its own consent.
const (
	Namespaces Guard = "namespaces"
	Claims     Guard = "claims"
	CRDs       Guard = "crds"
	// WholeSet is the consent to a render that has none of the ApplySet's members.
	WholeSet Guard = "set"
)

func guardOf(it *item) Guard {
	switch it.kind() {
	case namespaceKind, "Project.project.openshift.io":
		return Namespaces
	case claimKind, "PersistentVolume":
		return Claims
	case statefulSetKind:
		if stringAt(it.live, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete" {
			return Claims
		}
	case crdKind:
		return CRDs
	}
	return ""
}

// keep spares a stale item, if there is a reason.
func (it *item) keep(reason string) {
	if reason != "" && it.Action == Prune {
		it.Action, it.State, it.Remark = Keep, Done, reason
	}
}

// staying returns the members that are rendered or kept.
func (p *Plan) staying() []*item {
	kept := filter(p.stale, func(it *item) bool { return it.Action == Keep })
	return slices.Concat(p.items, kept, filter(p.skipped, func(it *item) bool { return it.live != nil }))
}

// keepUnconsented spares what the user has not agreed to lose.
func (p *Plan) keepUnconsented(context.Context) error {
	for _, it := range p.stale {
		it.keep(markedToStay(it))
		if slices.ContainsFunc(p.skipped, func(hook *item) bool { return p.isSameObject(hook, it) }) {
			it.keep("it is a hook that is still rendered")
		}
		if guard := guardOf(it); guard != "" && !slices.Contains(p.options.PruneAlso, guard) {
			it.keep("deleting it needs --prune-also=" + string(guard))
		}
	}
	return nil
}

// isSameObject compares an item that was never resolved with one from the cluster.
func (p *Plan) isSameObject(rendered, live *item) bool {
	address := live.address.In(cmp.Or(rendered.source.Namespace(), p.options.Namespace))
	return live.identity() == identity{rendered.kind(), address.Namespace, rendered.address.Name}
}

// keepOwners spares what the garbage collector would take a staying member with, such as
// the SealedSecret of a Secret that is now rendered itself.
func (p *Plan) keepOwners() {
	stale := map[types.UID]*item{}
	for _, it := range p.stale {
		stale[it.live.GetUID()] = it
	}
	for queue := p.staying(); len(queue) > 0; queue = queue[1:] {
		if queue[0].live == nil {
			continue
		}
		for _, reference := range queue[0].live.GetOwnerReferences() {
			if owner := stale[reference.UID]; owner != nil && owner.Action == Prune {
				owner.keep("it owns " + queue[0].Object + ", which would go with it")
				queue = append(queue, owner)
			}
		}
	}
}

// keepContainers spares each namespace and definition that would take with it
// something that is to stay.
func (p *Plan) keepContainers(ctx context.Context) error {
	staying := scopeOf(p.staying())
	for _, it := range filter(p.stale, func(it *item) bool { return it.Action == Prune }) {
		switch guard, name := guardOf(it), it.address.Name; {
		case guard == Namespaces && name == p.set.parent.Namespace:
			it.keep("it holds the ApplySet")
		case guard == Namespaces && staying.namespaces.Has(name), guard == CRDs && staying.kinds.Has(definedKind(it.live).String()):
			it.keep("objects of the ApplySet would go with it")
		case guard == Namespaces && !slices.Contains(p.options.PruneAlso, Claims):
			claims, _, err := p.client.Page(ctx, coreResource(claimKind, "persistentvolumeclaims").In(name), 1)
			if err != nil {
				return fmt.Errorf("looking for claims in namespace %s: %w", name, err)
			}
			if len(claims) > 0 {
				it.keep("it holds claims, so deleting it needs --prune-also=" + string(Claims))
			}
		}
	}
	return nil
}
