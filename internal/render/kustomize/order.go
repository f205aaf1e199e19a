package kustomize

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"landfall/internal/manifest"
)

// kindOrder ranks the kinds that come first below zero, and those that come last above.
type kindOrder map[string]int

func newKindOrder(first, last []string) kindOrder {
	order := kindOrder{}
	for i, kind := range first {
		order[kind] = i - len(first)
	}
	for i, kind := range last {
		order[kind] = i + 1
	}
	return order
}

var standardOrder = sync.OnceValue(func() kindOrder {
	return newKindOrder(strings.Fields(`Namespace ResourceQuota StorageClass CustomResourceDefinition ServiceAccount
		PodSecurityPolicy Role ClusterRole RoleBinding ClusterRoleBinding ConfigMap Secret Endpoints Service LimitRange
		PriorityClass PersistentVolume PersistentVolumeClaim Deployment StatefulSet CronJob PodDisruptionBudget`),
		[]string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"})
})

func (o kindOrder) compareKinds(a, b gvk) int {
	if a == b {
		return 0
	}
	if byRank := o[a.kind] - o[b.kind]; byRank != 0 {
		return byRank
	}
	return strings.Compare(a.sortKey(), b.sortKey())
}

// sortKey puts a missing part after any other.
func (g gvk) sortKey() string {
	return cmp.Or(g.group, "~G") + "_" + cmp.Or(g.version, "~V") + "_" + cmp.Or(g.kind, "~K")
}

// sort orders the objects as sortOptions says; without those, by kind unless keepOrder is set.
func (a *assembly) sort(options *manifest.Node, keepOrder bool) error {
	name, custom := options.Get("order").String(), options.Get("legacySortOptions")
	switch {
	case options == nil && keepOrder, name == "fifo" && custom == nil:
		return nil
	case name == "fifo":
		return manifest.Errorf(custom.At, "legacySortOptions needs the order legacy")
	case options != nil && name != "legacy":
		return manifest.Errorf(options.Nearest("order"), "the order must be fifo or legacy")
	}
	order := standardOrder()
	if custom != nil {
		order = newKindOrder(custom.Get("orderFirst").Strings(), custom.Get("orderLast").Strings())
	}
	type keyed struct {
		rank       int
		kind, name string
		*resource
	}
	sorted := make([]keyed, len(a.resources))
	for i, r := range a.resources {
		sorted[i] = keyed{order[r.kind], r.sortKey(), cmp.Or(r.namespace, "~X") + "|" + cmp.Or(r.name, "~N"), r}
		if r.kind == "Namespace" && r.group == "" && order[r.kind] != 0 {
			sorted[i].kind = "" // the core Namespace goes before other kinds of that name
		}
	}
	slices.SortFunc(sorted, func(x, y keyed) int {
		return cmp.Or(x.rank-y.rank, strings.Compare(x.kind, y.kind), strings.Compare(x.name, y.name))
	})
	for i := range sorted {
		a.resources[i] = sorted[i].resource
	}
	a.index = nil
	return nil
}
