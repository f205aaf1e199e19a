package deploy

import (
	"context"
	"slices"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"

	"landfall/internal/deploy/kube"
)

const (
	pollInterval = 500 * time.Millisecond
	// inspectInterval is how often the pods of unhealthy workloads are looked at.
	inspectInterval = 5 * time.Second
)

// Health is the state of an object that is not healthy.
type Health struct {
	Object string
	Status string
	// Failed says that waiting longer will not help.
	Failed bool
	// Evidence is filled in once the rollout has failed.
	Evidence
}

// RolloutError says that objects were applied, and did not become healthy.
type RolloutError struct {
	Unhealthy []Health
	TimedOut  bool
}

func (e *RolloutError) Error() string {
	if e.TimedOut {
		return "the rollout did not finish in time"
	}
	return "the rollout failed"
}

// await returns once the items are healthy. Unchanged ones count too: an
// earlier run may have been killed before they were.
func (p *Plan) await(ctx context.Context, items []*item) error {
	total := len(items)
	inspected := time.Now()
	for delay := pollInterval / 8; ; delay = min(2*delay, pollInterval) {
		var pending []Health
		if items, pending = p.unhealthy(items); len(items) == 0 {
			p.reportWaiting(nil, total)
			return nil
		}
		p.reportWaiting(pending, total)
		failed := slices.ContainsFunc(pending, func(h Health) bool { return h.Failed })
		timedOut := time.Now().After(p.deadline)
		if failed || timedOut || time.Since(inspected) > inspectInterval {
			inspected = time.Now()
			if hopeless := p.inspect(ctx, items, pending, failed || timedOut); hopeless || failed || timedOut {
				p.reportWaiting(nil, total)
				return &RolloutError{Unhealthy: pending, TimedOut: !hopeless && !failed}
			}
		}
		if err := kube.Sleep(ctx, delay); err != nil {
			return err
		}
		if err := p.refresh(ctx, items); err != nil || p.refused() != nil {
			return err
		}
	}
}

func (p *Plan) reportWaiting(pending []Health, total int) {
	if p.options.Observer != nil {
		p.options.Observer.Waiting(pending, total)
	}
}

// unhealthy returns the items that are not healthy, and the state of each.
func (p *Plan) unhealthy(items []*item) (rest []*item, pending []Health) {
	for _, it := range items {
		if state, message := healthOf(it); state != status.CurrentStatus {
			rest = append(rest, it)
			pending = append(pending, Health{Object: it.Object, Status: p.Redact(message), Failed: state == status.FailedStatus})
		}
	}
	return rest, pending
}

// healthOf is kstatus's verdict, except where that would hang or pass wrongly.
func healthOf(it *item) (state status.Status, message string) {
	if it.live == nil {
		if it.kind() == jobKind && child(it.desired.Object, "spec")["ttlSecondsAfterFinished"] != nil {
			return status.CurrentStatus, "" // it has ended, and was cleaned up
		}
		return status.FailedStatus, "it was deleted meanwhile"
	}
	result, err := status.Compute(it.live)
	if err != nil {
		return status.InProgressStatus, "its status cannot be read: " + err.Error()
	}
	spec, phase := child(it.live.Object, "spec"), stringAt(it.live, "status", "phase")
	switch kind := it.kind(); {
	case kind == claimKind && phase == "Pending": // it may bind only when a pod uses it, and pods are waited for
		return status.CurrentStatus, ""
	case kind == deploymentKind && spec["paused"] == true, kind == jobKind && spec["suspend"] == true:
		return status.CurrentStatus, ""
	case kind == jobKind && result.Status == status.CurrentStatus && !hasCondition(it.live, "Complete"):
		return status.InProgressStatus, result.Message
	case kind == podKind && phase == "Failed":
		return status.FailedStatus, result.Message
	case kind == podKind && phase != "Succeeded" && (result.Status == status.FailedStatus || it.stage.rank != workloads):
		return status.InProgressStatus, result.Message // a restart or a new node may help; a hook must end
	}
	return result.Status, result.Message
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
