package deploy

import (
	"context"
	"slices"
	"strconv"
	"strings"

	utilrand "k8s.io/apimachinery/pkg/util/rand"

	"landfall/internal/cluster/kube"
)

// HookPolicy says what to do with the hooks of Helm and Argo CD.
type HookPolicy string

// The hook policies. With none, hooks are applied.
const (
	// ApplyHooks runs each hook when its own tool would.
	ApplyHooks HookPolicy = "apply"
	SkipHooks  HookPolicy = "skip"
)

const (
	helmHook = "helm.sh/hook"
	argoHook = "argocd.argoproj.io/hook"
)

// hook is what the annotations of Helm or Argo CD ask for an object.
type hook struct {
	ofArgo bool
	events []string // in lower case
	weight int
	// These say when the object is deleted.
	beforeCreation, onSuccess, onFailure bool
}

func wordsOf(annotation string) []string {
	return strings.FieldsFunc(strings.ToLower(annotation), func(r rune) bool { return r == ',' || r == ' ' || r == '\n' })
}

func hasAny(words []string, wanted ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
}

func numberIn(annotation string) int {
	number, _ := strconv.Atoi(strings.TrimSpace(annotation)) // both tools take anything else for 0
	return number
}

// hookOf returns nil for a plain object. One with the marks of both tools is Helm's if a chart
// gave it, unless Argo CD would never run it in a sync.
func hookOf(it *item) *hook {
	annotation := it.source.Annotation
	helm, argo := wordsOf(annotation(helmHook)), wordsOf(annotation(argoHook))
	h, tool := &hook{events: helm, weight: numberIn(annotation("helm.sh/hook-weight"))}, helmHook
	isHelms := len(helm) > 0 && chartOf(it.source.Node) != nil && hasAny(argo, "presync", "sync", "postsync")
	switch {
	case len(argo) > 0 && !isHelms:
		h, tool = &hook{ofArgo: true, events: argo, weight: waveOf(it)}, argoHook
	case len(helm) == 0, slices.Equal(helm, []string{"crd-install"}):
		return nil
	}
	policies := wordsOf(strings.ReplaceAll(annotation(tool+"-delete-policy"), "-", ""))
	h.beforeCreation = len(policies) == 0 || hasAny(policies, "beforehookcreation")
	h.onSuccess, h.onFailure = hasAny(policies, "hooksucceeded"), hasAny(policies, "hookfailed")
	return h
}

// phases returns when the hook runs, in a first install or in an upgrade.
func (h *hook) phases(upgrade bool) (phases []phase) {
	event := map[bool]string{false: "install", true: "upgrade"}[upgrade]
	for _, turn := range []struct {
		phase      phase
		helm, argo string
	}{{preHooks, "pre-" + event, "presync"}, {mainPhase, "", "sync"}, {postHooks, "post-" + event, "postsync"}} {
		if h.ofArgo && hasAny(h.events, turn.argo) || !h.ofArgo && hasAny(h.events, turn.helm) {
			phases = append(phases, turn.phase)
		}
	}
	return phases
}

func (it *item) describeHook() string {
	if it.hook.ofArgo {
		return "an Argo CD hook: " + it.source.Annotation(argoHook)
	}
	return "a Helm hook: " + strings.Join(it.hook.events, ", ")
}

// runsOnce reports whether an object does its work when it is created, and so must be created anew to do it again.
func (it *item) runsOnce() bool {
	kind := it.kind()
	return kind == jobKind || kind == podKind || kind == "Workflow.argoproj.io" || it.address.Group != "" && strings.HasSuffix(it.address.Kind, "Run")
}

// isRun reports whether the object is a hook that each apply creates anew.
func (it *item) isRun() bool {
	if it.hook == nil || it.stage.rank == definitions {
		return false
	}
	return it.hook.onSuccess || it.live == nil && it.runsOnce() || it.isReplaced()
}

// isReplaced is true only of what was a hook before: any other object of that name may be somebody's own.
func (it *item) isReplaced() bool {
	wasHook := metadata(it.live, "annotations", helmHook)+metadata(it.live, "annotations", argoHook) != ""
	return it.hook != nil && wasHook && it.runsOnce() && (it.hook.beforeCreation || hasEnded(it))
}

func (it *item) skip(why string) { it.Action, it.State, it.Remark = Skip, Done, why }

// admitHook skips a hook that no apply runs, and names one that leaves that to the server.
func (it *item) admitHook(policy HookPolicy) {
	h := it.hook
	switch {
	case h == nil:
	case !h.ofArgo && !slices.ContainsFunc(h.events, func(event string) bool { return !strings.HasPrefix(event, "test") }):
		it.skip("a Helm test")
	case policy == SkipHooks, hasAny(h.events, "skip"), len(h.phases(false))+len(h.phases(true)) == 0:
		it.skip(it.describeHook())
	case h.ofArgo && it.address.Name == "" && it.desired.GetGenerateName() != "":
		it.rename(it.desired.GetGenerateName() + utilrand.String(5))
	}
}

// scheduleHooks gives each hook its turns, now that the cluster has shown whether this is a first install.
func (p *Plan) scheduleHooks(context.Context) error {
	for _, it := range filter(p.items, func(it *item) bool { return it.hook != nil && it.Action != Skip }) {
		it.Remark, it.upgrade = it.describeHook(), p.isUpgrade(it.release)
		phases := it.hook.phases(it.upgrade)
		if len(phases) == 0 {
			it.skip(it.Remark)
		}
		for i, phase := range phases {
			if i > 0 {
				again := *it
				it, again.desired = &again, &kube.Object{Object: child(copyOf(it.desired.Object))}
				p.items = append(p.items, it)
			}
			it.stage = it.stageIn(phase)
		}
	}
	p.setAsideSkipped()
	p.prepareForHooks()
	sortForApply(p.items)
	return nil
}

// prepareForHooks creates accounts, Secrets and the like before the first hooks, if one of those
// names any that is not there yet. Under Helm or Argo CD it would wait for ever.
func (p *Plan) prepareForHooks() {
	absent := filter(p.items, func(it *item) bool {
		return it.hook == nil && it.live == nil && it.stage.phase == mainPhase && it.stage.rank < workloads
	})
	for _, it := range filter(p.items, func(it *item) bool { return it.stage.phase == preHooks }) {
		if names := referencesOf(it.desired, it.address.Namespace); slices.ContainsFunc(absent, names.has) {
			for _, needed := range absent {
				needed.stage = stage{phase: preparing, rank: needed.stage.rank}
			}
			return
		}
	}
}
