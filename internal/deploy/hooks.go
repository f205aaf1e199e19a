package deploy

import (
	"slices"
	"strings"

	"landfall/internal/manifest"
)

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
