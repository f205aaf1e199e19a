package links

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/validation"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan/argo"
)

// This file has the objects that are valid by themselves, and that their controller or deployer cannot work with.

// checkRepositoryType follows reconcileSource in Flux's source-controller, internal/controller/helmrepository_controller.go.
func (u *Unit) checkRepositoryType(one *item) []finding.Finding {
	url, style := one.Get("spec", "url"), one.Get("spec", "type").String()
	if one.kind != "HelmRepository.source.toolkit.fluxcd.io" || !strings.HasPrefix(url.String(), "oci://") || style != "" && style != "default" {
		return nil
	}
	found := one.subject().finding(finding.Miswired, url.At, "type", "will serve no chart: its URL is a registry's, and its type is not oci")
	found.Label, found.Symptom = "this is read as an index of charts", "invalid Helm repository URL: 'oci' URL scheme cannot be used with 'default' HelmRepository type"
	found.Fix, found.Edits = "set type: oci", []finding.Edit{{Path: []string{"spec", "type"}, Action: finding.Set, Value: "oci"}}
	return []finding.Finding{found}
}

// checkStatefulName is for the label controller-revision-hash, which is the name, a dash and a hash of up to ten characters.
func (u *Unit) checkStatefulName(one *item) []finding.Finding {
	const longest = 63 - 1 - 10
	if one.kind != "StatefulSet.apps" || len(one.id.Name) <= longest || isOpen(one.id.Name) {
		return nil
	}
	found := one.subject().finding(finding.Refused, one.at, "name", fmt.Sprintf("will get no pods: its name has %d characters", len(one.id.Name)))
	found.Label, found.Fix = "this goes into a label of each pod, with a hash after it", fmt.Sprintf("shorten it to %d", longest)
	found.Symptom = "FailedCreate: metadata.labels: Invalid value: must be no more than 63 characters"
	return []finding.Finding{found.Doubted(remark("about one hash in four is shorter than ten characters, and may just fit"))}
}

// periods has the pairs of durations of which a controller needs the first to be within the second.
var periods = []struct {
	kind                  kind
	holders, inner, outer string
	mayEqual              bool
	symptom               string
}{
	{"ServiceMonitor.monitoring.coreos.com", "spec.endpoints.*", "scrapeTimeout", "interval", true, "scrapeTimeout greater than scrapeInterval"},
	{"PodMonitor.monitoring.coreos.com", "spec.podMetricsEndpoints.*", "scrapeTimeout", "interval", true, "scrapeTimeout greater than scrapeInterval"},
	{"Certificate.cert-manager.io", "spec", "renewBefore", "duration", false, "certificate duration must be greater than renewBefore"},
}

func (u *Unit) checkPeriods(one *item) []finding.Finding {
	var findings []finding.Finding
	for _, pair := range periods {
		if pair.kind != one.kind {
			continue
		}
		for _, holder := range collect(one.Node, pair.holders) {
			inner, errInner := time.ParseDuration(holder.Get(pair.inner).String())
			outer, errOuter := time.ParseDuration(holder.Get(pair.outer).String())
			if cmp.Or(errInner, errOuter) != nil || inner < outer || inner == outer && pair.mayEqual {
				continue
			}
			found := one.subject().finding(finding.Miswired, holder.Nearest(pair.inner), pair.inner, fmt.Sprintf("will not work: its %s does not fit in its %s", pair.inner, pair.outer))
			found.Label, found.Symptom, found.Fix = "this is too long", pair.symptom, "shorten it, or lengthen "+pair.outer
			found.Because = []manifest.Note{note(holder.Nearest(pair.outer), "this is %s", outer)}
			findings = append(findings, found)
		}
	}
	return findings
}

// checkPolicyTypes reports the rules of a NetworkPolicy for a direction that it does not list, which are not applied.
func (u *Unit) checkPolicyTypes(one *item) []finding.Finding {
	types := one.Get("spec", "policyTypes")
	if one.kind != "NetworkPolicy.networking.k8s.io" || types.IsEmpty() || slices.ContainsFunc(types.Strings(), isOpen) {
		return nil
	}
	for _, direction := range []string{"Ingress", "Egress"} {
		rules := one.Get("spec", strings.ToLower(direction))
		if !rules.IsEmpty() && isOwnText(rules.At) && !slices.Contains(types.Strings(), direction) {
			found := one.subject().finding(finding.SilentLoss, rules.At, direction, "has "+rules.Key+" rules that are not applied")
			found.Severity, found.Label, found.Fix = finding.Warning, "these have no effect", "add "+direction+" to policyTypes, or remove the rules"
			found.Because = []manifest.Note{note(types.At, "this lacks %s", direction)}
			return []finding.Finding{found}
		}
	}
	return nil
}

// checkAppliedSize reports an object that does not fit into the annotation in which a client-side apply keeps it.
// See https://argo-cd.readthedocs.io/en/stable/user-guide/sync-options/#server-side-apply
func (u *Unit) checkAppliedSize(one *item) []finding.Finding {
	if !isByArgo(u.unit) || one.kind != definition && one.kind != configMap || one.Annotation(argoHook) == "Skip" {
		return nil
	}
	options := argo.SyncOptions(u.unit, one.Object)
	if slices.Contains(options, "ServerSideApply=true") || slices.Contains(options, "Replace=true") {
		return nil
	}
	size := len(one.JSON())
	if size <= validation.TotalAnnotationSizeLimitB {
		return nil
	}
	found := one.subject().finding(finding.Invalid, one.at, "size", fmt.Sprintf("will not sync: it has %d KiB, and Argo CD copies it into an annotation of at most 256", size>>10))
	found.Label, found.Symptom = "too large for a client-side apply", "metadata.annotations: Too long: may not be more than 262144 bytes"
	found.Because = []manifest.Note{note(u.unit.By.Nearest("spec", "syncPolicy", "syncOptions"), "%s deploys it, with no ServerSideApply", u.unit.By.Ref())}
	found.Fix = "add ServerSideApply=true to the Application's syncOptions"
	return []finding.Finding{found}
}
