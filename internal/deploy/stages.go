package deploy

import (
	"cmp"
	"slices"
	"strings"
)

// stage is a set of objects that are applied at once, after all earlier ones.
type stage struct {
	phase phase
	wave  int // Argo CD's sync wave, or the weight of a Helm hook
	rank  rank
	name  string // of a Helm hook that runs something: those go one at a time
}

type phase int

const (
	foundations phase = iota // all definitions, whatever their marks
	recording
	preparing // what the first hooks need
	preHooks
	mainPhase
	postHooks
)

type rank int

const (
	definitions rank = iota // what other objects cannot exist without
	policies                // what admission looks up
	supplies                // what pods read and use
	workloads               // and every kind that is not listed
	webhooks                // last, as they refuse everything until their server runs
)

func (s stage) compare(other stage) int {
	return cmp.Or(cmp.Compare(s.phase, other.phase), cmp.Compare(s.wave, other.wave), cmp.Compare(s.rank, other.rank), cmp.Compare(s.name, other.name))
}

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
	slices.SortStableFunc(items, func(a, b *item) int { return a.stage.compare(b.stage) })
}

func (it *item) stageIn(phase phase) stage {
	switch rank := rankOf(it.kind()); {
	case rank == definitions:
		return stage{}
	case it.hook == nil:
		return stage{phase: phase, wave: waveOf(it), rank: rank}
	case !it.hook.ofArgo && it.runsOnce():
		return stage{phase, it.hook.weight, rank, it.address.Name}
	default:
		return stage{phase: phase, wave: it.hook.weight, rank: rank}
	}
}
