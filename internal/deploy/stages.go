package deploy

import (
	"slices"
	"strconv"
	"strings"

	"landfall/internal/manifest"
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
	settings                // what pods read and use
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
	case "ServiceAccount", "ResourceQuota", "LimitRange", "PersistentVolume", "PodSecurityPolicy.policy",
		"Role.rbac.authorization.k8s.io", "ClusterRole.rbac.authorization.k8s.io", "NetworkPolicy.networking.k8s.io",
		"SecurityContextConstraints.security.openshift.io", "CSIDriver.storage.k8s.io":
		return policies
	case secretKind, configMapKind, claimKind, "Service", "RoleBinding.rbac.authorization.k8s.io",
		"ClusterRoleBinding.rbac.authorization.k8s.io", "Task.tekton.dev", "Pipeline.tekton.dev", "StepAction.tekton.dev":
		return settings
	}
	switch {
	case strings.HasSuffix(name, "Class"):
		return policies
	case group == "admissionregistration.k8s.io", group == "apiregistration.k8s.io":
		return webhooks
	}
	return workloads
}

// HookPolicy says what to do with a chart's hooks, which only Helm can run as meant.
type HookPolicy string

// The hook policies. With none, a chart that has hooks is refused.
const (
	// ApplyHooks applies install and upgrade hooks as lasting objects.
	ApplyHooks HookPolicy = "apply"
	SkipHooks  HookPolicy = "skip"
)

const hookAnnotation = "helm.sh/hook"

func hookEvents(source manifest.Object) []string {
	return strings.FieldsFunc(strings.ToLower(source.Annotation(hookAnnotation)), func(r rune) bool { return r == ',' || r == ' ' })
}

func hasEvent(events []string, wanted ...string) bool {
	return slices.ContainsFunc(events, func(event string) bool { return slices.Contains(wanted, event) })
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

// decideHook skips or refuses an item that is a hook.
func decideHook(it *item, policy HookPolicy) {
	events := hookEvents(it.source)
	others := slices.DeleteFunc(slices.Clone(events), func(event string) bool { return strings.HasPrefix(event, "test") })
	skip := func(why string) { it.Action, it.State, it.Remark = Skip, Done, why }
	switch {
	case len(events) == 0:
	case len(others) == 0:
		skip("a Helm test")
	case policy == "":
		it.fail(it.errorf("this is a Helm hook (%s), and landfall does not keep Helm's release lifecycle", strings.Join(others, ", ")).
			WithHint("pass --hooks=apply to apply install and upgrade hooks as lasting objects, or --hooks=skip to leave hooks out"))
	case policy == SkipHooks || !hasEvent(events, "pre-install", "pre-upgrade", "post-install", "post-upgrade", "crd-install"):
		skip("a Helm hook: " + strings.Join(others, ", "))
	}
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
