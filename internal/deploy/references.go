package deploy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"landfall/internal/cluster/kube"
)

// runnableKinds are those that run pods, can start them later, or are what a
// rollback returns to.
func runnableKinds() sets.Set[string] {
	return sets.New(podKind, "ReplicationController", "ReplicaSet.apps", deploymentKind, statefulSetKind,
		daemonSetKind, "ControllerRevision.apps", jobKind, "CronJob.batch")
}

// isVersioned reports whether an object is one version of a Secret or
// ConfigMap that gets a new name at each change: from kustomize, or from a
// chart that appends a checksum.
func isVersioned(it *item) bool {
	if !holdsData(it.kind()) {
		return false
	}
	const shortestChecksum = 7
	name := it.address.Name
	suffix := name[strings.LastIndex(name, "-")+1:]
	return trimHash(name) != name || it.live.Object["immutable"] == true ||
		len(suffix) >= shortestChecksum && strings.Trim(suffix, "0123456789abcdef") == ""
}

// keepReferenced spares each old version that something still names.
func (p *Plan) keepReferenced(ctx context.Context) error {
	versions := filter(p.stale, func(it *item) bool { return it.Action == Prune && isVersioned(it) })
	if len(versions) == 0 {
		return nil
	}
	users, err := p.possibleUsers(ctx, sets.List(scopeOf(versions).namespaces))
	if err != nil {
		return fmt.Errorf("looking for users of old Secrets and ConfigMaps: %w", err)
	}
	byName := map[string][]*item{}
	for _, it := range versions {
		byName[it.address.Name] = append(byName[it.address.Name], it)
	}
	for _, user := range users {
		for name := range namesIn(user.live) {
			for _, it := range byName[name] {
				if it.address.Namespace == user.address.Namespace {
					it.keep(user.Object + " refers to it")
				}
			}
		}
	}
	return nil
}

// possibleUsers returns what could still run or be rolled back to, whoever
// owns it, and the objects of the ApplySet's other kinds, which may be
// workloads that landfall does not know.
func (p *Plan) possibleUsers(ctx context.Context, namespaces []string) ([]*item, error) {
	kinds := runnableKinds().Union(scopeOf(filter(slices.Concat(p.items, p.stale), func(it *item) bool {
		return it.address.Namespaced && it.stage.rank >= preHooks
	})).kinds)
	objects, err := p.listKinds(ctx, sets.List(kinds), namespaces, "")
	if err != nil {
		return nil, err
	}
	leaving := sets.New[types.UID]()
	for _, it := range p.stale {
		if it.Action == Prune {
			leaving.Insert(it.live.GetUID())
		}
	}
	// Dependents go with their owner: a Deployment's ReplicaSets, then their pods.
	for before := -1; before != leaving.Len(); {
		before = leaving.Len()
		for _, it := range objects {
			owners := it.live.GetOwnerReferences()
			if len(owners) > 0 && !slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool { return !leaving.Has(owner.UID) }) {
				leaving.Insert(it.live.GetUID())
			}
		}
	}
	// Pods come last, so that a reason names the more lasting object.
	slices.SortStableFunc(objects, func(a, b *item) int { return strings.Compare(b.address.Group, a.address.Group) })
	return filter(objects, func(it *item) bool { return !leaving.Has(it.live.GetUID()) && !hasEnded(it) }), nil
}

// hasEnded reports whether a pod or Job will never start another container.
func hasEnded(it *item) bool {
	switch it.kind() {
	case podKind:
		phase := stringAt(it.live, "status", "phase")
		return phase == "Succeeded" || phase == "Failed" || it.live.GetDeletionTimestamp() != nil
	case jobKind:
		return hasCondition(it.live, "Complete") || hasCondition(it.live, "Failed")
	}
	return false
}

// namesIn returns every word of an object that could be the name of another.
// A hashed name is unique enough that where it stands does not matter.
func namesIn(object *kube.Object) sets.Set[string] {
	names := sets.New[string]()
	eachScalar(&kube.Object{Object: essence(object)}, func(_ string, scalar any) {
		text, _ := scalar.(string)
		names.Insert(strings.FieldsFunc(text, func(r rune) bool {
			return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' && r != '.'
		})...)
	})
	return names
}
