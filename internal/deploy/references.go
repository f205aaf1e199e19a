package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
	return trimHash(name) != name || cmp.Or(it.live, it.desired).Object["immutable"] == true ||
		len(suffix) >= shortestChecksum && strings.Trim(suffix, "0123456789abcdef") == ""
}

// findBystanders returns, whoever owns them, the objects near a stale member that may name it: what
// could still run or be rolled back to, and those of the ApplySet's other kinds, which may be
// workloads that landfall does not know. What it may not look for is kept.
func (p *Plan) findBystanders(ctx context.Context) ([]*item, error) {
	needed := filter(p.stale, func(it *item) bool {
		return it.Action == Prune && it.address.Namespaced && it.stage.rank < workloads && !it.isRecord()
	})
	if len(needed) == 0 {
		return nil, nil
	}
	namespaces := sets.List(scopeOf(needed).namespaces)
	kinds := runnableKinds().Union(scopeOf(filter(slices.Concat(p.items, p.stale), func(it *item) bool {
		return it.address.Namespaced && it.stage.rank >= workloads
	})).kinds)
	objects, err := p.listKinds(ctx, sets.List(kinds), namespaces, "")
	if apierrors.IsForbidden(err) {
		for _, it := range needed {
			it.keep("it may be in use, and looking is not allowed: " + p.Redact(err.Error()))
		}
		return nil, nil
	}
	if err == nil {
		var more []*item
		more, err = p.listKinds(ctx, []string{"Ingress.networking.k8s.io", "ServiceAccount"}, namespaces, "")
		objects = append(objects, more...)
	}
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("looking for users of what would be pruned: %w", err)
	}
	// Pods come last, so that a reason names the more lasting object.
	slices.SortStableFunc(objects, func(a, b *item) int { return strings.Compare(b.address.Group, a.address.Group) })
	return objects, nil
}

// keepNamed spares each member that something that stays still names.
func (p *Plan) keepNamed(bystanders []*item) {
	doomed := filter(p.stale, func(it *item) bool { return it.Action == Prune })
	if len(doomed) == 0 {
		return
	}
	spare := func(user *item, object *kube.Object, versionsOnly bool) {
		names := referencesOf(object, user.address.Namespace)
		for _, it := range doomed {
			if it.Action == Prune && (!versionsOnly || isVersioned(it)) && it.stage.rank != definitions && names.has(it) {
				it.keep(user.Object + " refers to it")
			}
		}
	}
	var unapplied []*item
	for _, it := range p.staying() {
		switch {
		case it.Action == Keep, it.Action == Skip:
			if !hasEnded(it) {
				spare(it, it.live, false)
			}
		case it.record == nil:
			spare(it, cmp.Or(it.preview, it.desired), false)
		}
		if it.State == Pending && it.live != nil && it.Action != Unchanged {
			unapplied = append(unapplied, it)
		}
	}
	// In a dry run the cluster still has what the apply would replace. That is history, as an old ReplicaSet is.
	leaving, replaced := withDependents(doomed, bystanders), withDependents(unapplied, bystanders)
	for _, it := range bystanders {
		if uid := it.live.GetUID(); !leaving.Has(uid) && !hasEnded(it) {
			spare(it, it.live, replaced.Has(uid) || isHistory(it))
		}
	}
}

// isHistory reports whether an object is only there to be rolled back to. That keeps the
// old version of a Secret, but not an object that was taken out of the manifests.
func isHistory(it *item) bool {
	return it.kind() == "ControllerRevision.apps" ||
		it.kind() == "ReplicaSet.apps" && len(it.live.GetOwnerReferences()) > 0 && child(it.live.Object, "spec")["replicas"] == int64(0)
}

// withDependents returns the UIDs of some objects and of what goes with them: a Deployment's ReplicaSets, then their pods.
func withDependents(items, among []*item) sets.Set[types.UID] {
	uids := sets.New[types.UID]()
	for _, it := range items {
		uids.Insert(it.live.GetUID())
	}
	for before := -1; before != uids.Len(); {
		before = uids.Len()
		for _, it := range among {
			owners := it.live.GetOwnerReferences()
			if len(owners) > 0 && !slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool { return !uids.Has(owner.UID) }) {
				uids.Insert(it.live.GetUID())
			}
		}
	}
	return uids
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
