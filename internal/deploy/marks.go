package deploy

import (
	"cmp"
	"context"
	"strings"

	"landfall/internal/cluster/kube"
)

// The marks by which Helm, Flux and Argo CD are told to leave an object alone. They are read as those read them.
const (
	helmPolicy    = "helm.sh/resource-policy"
	fluxPrune     = "kustomize.toolkit.fluxcd.io/prune"
	fluxReconcile = "kustomize.toolkit.fluxcd.io/reconcile"
	fluxApply     = "kustomize.toolkit.fluxcd.io/ssa"
	argoOptions   = "argocd.argoproj.io/sync-options"
	argoWave      = "argocd.argoproj.io/sync-wave"
)

func says(object *kube.Object, field, key, word string) bool {
	return strings.EqualFold(strings.TrimSpace(metadata(object, field, key)), word)
}

// fluxMark returns the mark, if the object has it as a label or an annotation.
func fluxMark(object *kube.Object, key, word string) string {
	if says(object, "annotations", key, word) || says(object, "labels", key, word) {
		return "it has " + key + ": " + word
	}
	return ""
}

// markedToIgnore returns the mark by which an object is neither applied nor pruned.
func markedToIgnore(object *kube.Object) string {
	return cmp.Or(fluxMark(object, fluxReconcile, "disabled"), fluxMark(object, fluxApply, "Ignore"))
}

// markedToStay returns the mark by which an object is not pruned.
func markedToStay(it *item) string {
	if says(it.live, "annotations", helmPolicy, "keep") {
		return "it has " + helmPolicy + ": keep"
	}
	for _, option := range []string{"Prune=false", "Prune=confirm"} {
		if strings.Contains(metadata(it.live, "annotations", argoOptions), option) {
			return "it has the sync option " + option
		}
	}
	return cmp.Or(fluxMark(it.live, fluxPrune, "disabled"), markedToIgnore(it.live))
}

// skipMarked leaves out the objects that Flux would not write.
func (p *Plan) skipMarked(context.Context) error {
	for _, it := range p.items {
		mark := cmp.Or(markedToIgnore(it.desired), markedToIgnore(it.live))
		if it.live != nil {
			mark = cmp.Or(mark, fluxMark(it.desired, fluxApply, "IfNotPresent"))
		}
		if mark != "" {
			it.skip(mark)
		}
	}
	return nil
}

func waveOf(it *item) int { return numberIn(it.source.Annotation(argoWave)) }
