package deploy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"

	"landfall/internal/cluster/kube"
)

// healthOf is kstatus's verdict, except where that would hang or pass wrongly.
func healthOf(it *item) (state status.Status, message string) {
	if it.live == nil {
		return status.FailedStatus, "it was deleted meanwhile"
	}
	kind, live := it.kind(), it.live
	if kind == jobKind && hasEnded(it) { // one with a time to live may be on its way out already
		live = live.DeepCopy()
		live.SetDeletionTimestamp(nil)
	}
	if kind == "Rollout.argoproj.io" && live.GetDeletionTimestamp() == nil {
		return healthOfRollout(live)
	}
	result, err := status.Compute(withNumericGeneration(live))
	if err != nil && strings.Contains(it.address.Group, ".") { // a custom status of another shape than the convention's says nothing against it
		return status.CurrentStatus, ""
	} else if err != nil {
		return status.InProgressStatus, "its status cannot be read: " + err.Error()
	}
	switch phase := stringAt(live, "status", "phase"); {
	case isOnHold(it):
		return status.CurrentStatus, ""
	case kind == jobKind && !hasEnded(it):
		return status.InProgressStatus, result.Message
	case kind == podKind && phase == "Failed":
		return status.FailedStatus, result.Message
	case kind == podKind && phase != "Succeeded" && (result.Status == status.FailedStatus || it.hook != nil):
		return status.InProgressStatus, result.Message // a restart or a new node may help; a hook must end
	}
	return result.Status, result.Message
}

// withNumericGeneration mends the status of a controller that writes observedGeneration as a string, or as a hash.
func withNumericGeneration(live *kube.Object) *kube.Object {
	text, isText := child(live.Object, "status")["observedGeneration"].(string)
	if !isText {
		return live
	}
	mended, state := without(live.Object), without(child(live.Object, "status"), "observedGeneration")
	if generation, err := strconv.ParseInt(text, 10, 64); err == nil {
		state["observedGeneration"] = generation
	}
	mended["status"] = state
	return &kube.Object{Object: mended}
}

// healthOfRollout goes by the phase of an Argo Rollout. One that is paused waits for a person or a timer of its own.
func healthOfRollout(live *kube.Object) (status.Status, string) {
	observed, isKnown := child(withNumericGeneration(live).Object, "status")["observedGeneration"].(int64)
	switch phase := stringAt(live, "status", "phase"); {
	case phase == "", isKnown && observed < live.GetGeneration():
		return status.InProgressStatus, "its controller has not seen it yet"
	case phase == "Healthy", phase == "Paused":
		return status.CurrentStatus, ""
	case phase == "Degraded":
		return status.FailedStatus, cmp.Or(stringAt(live, "status", "message"), phase)
	default:
		return status.InProgressStatus, cmp.Or(stringAt(live, "status", "message"), phase)
	}
}

// isOnHold reports whether an object goes on only when somebody else acts.
func isOnHold(it *item) bool {
	spec := child(it.live.Object, "spec")
	switch it.kind() {
	case claimKind: // it may bind only when a pod uses it, and pods are waited for
		return stringAt(it.live, "status", "phase") == "Pending"
	case deploymentKind:
		return spec["paused"] == true
	case daemonSetKind: // but for its first pods
		return child(spec, "updateStrategy")["type"] == "OnDelete" && it.live.GetGeneration() > 1
	case jobKind:
		return spec["suspend"] == true
	}
	return false
}

// isReadyAtOnce reports whether a workload runs a container that has no
// readiness probe, and so counts as ready in the moment before it crashes.
func isReadyAtOnce(it *item) bool {
	if it.live == nil {
		return false
	}
	spec := child(it.live.Object, "spec")
	switch kind := it.kind(); {
	case kind == podKind && stringAt(it.live, "status", "phase") != "Succeeded":
	case it.address.Group == "apps" && spec["replicas"] != int64(0):
		spec = child(spec, "template", "spec")
	default:
		return false
	}
	containers, _ := spec["containers"].([]any)
	return slices.ContainsFunc(containers, func(container any) bool { return child(container, "readinessProbe") == nil })
}

func hasCondition(object *kube.Object, kind string) bool {
	if object == nil {
		return false
	}
	conditions, _ := child(object.Object, "status")["conditions"].([]any)
	return slices.ContainsFunc(conditions, func(condition any) bool {
		return child(condition)["type"] == kind && child(condition)["status"] == "True"
	})
}
