package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// Guard names kinds whose deletion takes data or other objects with it.
type Guard string

// The guarded kinds. Each is pruned only with its own consent.
const (
	Namespaces Guard = "namespaces"
	Claims     Guard = "claims"
	CRDs       Guard = "crds"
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
	return append(filter(p.stale, func(it *item) bool { return it.Action == Keep }), p.items...)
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

// markedToStay reads the marks of Helm, Flux and Argo CD as those do, and returns the one that it finds.
func markedToStay(it *item) string {
	const helm, flux, argo = "helm.sh/resource-policy", "kustomize.toolkit.fluxcd.io/prune", "argocd.argoproj.io/sync-options"
	says := func(field, key, word string) bool {
		return strings.EqualFold(strings.TrimSpace(metadata(it.live, field, key)), word)
	}
	switch {
	case says("annotations", helm, "keep"):
		return "it has " + helm + ": keep"
	case says("annotations", flux, "disabled"), says("labels", flux, "disabled"):
		return "it has " + flux + ": disabled"
	}
	for _, option := range []string{"Prune=false", "Prune=confirm"} {
		if strings.Contains(metadata(it.live, "annotations", argo), option) {
			return "it has the sync option " + option
		}
	}
	return ""
}

// keepOwners spares what the garbage collector would take a staying member with, such as
// the SealedSecret of a Secret that is now rendered itself.
func (p *Plan) keepOwners(context.Context) error {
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
	return nil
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
