package deploy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// stage is a set of objects that are applied at once, after all earlier ones.
type stage struct {
	rank   rank
	weight int // of a Helm hook
}

type rank int

const (
	definitions rank = iota // what other objects cannot exist without
	policies                // what admission looks up
	supplies                // what pods read and use
	preHooks
	workloads // and every kind that is not listed
	webhooks  // last, as they refuse everything until their server runs
	postHooks
)

func rankOf(kind string) rank {
	name, group, _ := strings.Cut(kind, ".")
	switch kind {
	case namespaceKind, crdKind:
		return definitions
	case "ServiceAccount", quotaKind, limitsKind, "PersistentVolume", "PodSecurityPolicy.policy",
		"Role.rbac.authorization.k8s.io", "ClusterRole.rbac.authorization.k8s.io", "NetworkPolicy.networking.k8s.io",
		"SecurityContextConstraints.security.openshift.io", "CSIDriver.storage.k8s.io":
		return policies
	case secretKind, configMapKind, claimKind, "Service", "RoleBinding.rbac.authorization.k8s.io",
		"ClusterRoleBinding.rbac.authorization.k8s.io", "Task.tekton.dev", "Pipeline.tekton.dev", "StepAction.tekton.dev":
		return supplies
	}
	switch {
	case strings.HasSuffix(name, "Class"):
		return policies
	case group == "admissionregistration.k8s.io", group == "apiregistration.k8s.io":
		return webhooks
	}
	return workloads
}

// stages cuts sorted items into their stages.
func stages(items []*item) [][]*item {
	var all [][]*item
	for i, it := range items {
		if i == 0 || it.stage != items[i-1].stage {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], it)
	}
	return all
}

// sortForApply puts items in the order of their stages, and else leaves them as written.
func sortForApply(items []*item) {
	slices.SortStableFunc(items, func(a, b *item) int {
		return cmp.Or(cmp.Compare(a.stage.rank, b.stage.rank), cmp.Compare(a.stage.weight, b.stage.weight))
	})
}

// stageOf puts a hook that runs something before or after the workloads. What
// such a hook needs, its account or its settings, goes with the rest of its kind.
func stageOf(it *item) stage {
	if kind := it.kind(); kind == jobKind || kind == podKind {
		weight, _ := strconv.Atoi(it.source.Annotation("helm.sh/hook-weight"))
		switch events := hookEvents(it.source); {
		case hasEvent(events, "pre-install", "pre-upgrade"):
			return stage{preHooks, weight}
		case hasEvent(events, "post-install", "post-upgrade"):
			return stage{postHooks, weight}
		}
	}
	return stage{rank: rankOf(it.kind())}
}
