package deploy

import (
	"context"
	"slices"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"

	"landfall/internal/cluster/kube"
	"landfall/internal/parallel"
	"landfall/internal/retry"
)

const (
	pollInterval = 500 * time.Millisecond
	// inspectInterval is how often the pods of unhealthy workloads are looked at.
	inspectInterval = 5 * time.Second
	// steadyTime is how long a workload with no readiness probe must stay healthy.
	steadyTime = 5 * time.Second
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
	all, total := items, len(items)
	if total == 0 {
		return nil
	}
	inspected, unsteady := time.Now(), time.Now()
	defer p.reportWaiting(nil, total)
	for delay := pollInterval / 8; ; delay = min(2*delay, pollInterval) {
		waiting, pending := p.unhealthy(items)
		for _, it := range waiting {
			it.rolling = true
		}
		unproven := filter(items, func(it *item) bool { return (it.write || it.rolling) && isReadyAtOnce(it) })
		if len(waiting) > 0 {
			unsteady = time.Now()
			p.reportWaiting(pending, total)
			if err := p.giveUp(ctx, waiting, pending, &inspected); err != nil {
				return err
			}
		} else if len(unproven) == 0 || time.Since(unsteady) > steadyTime {
			for _, it := range all {
				it.healthy = true
			}
			return nil
		}
		if err := retry.Sleep(ctx, delay); err != nil {
			return err
		}
		items = append(filter(waiting, func(it *item) bool { return !isReadyAtOnce(it) }), unproven...)
		if err := p.follow(ctx, items); err != nil || p.refused() != nil {
			return err
		}
	}
}

// follow is refresh, except that a Job that has gone is seen as it ended. With
// ttlSecondsAfterFinished it can fail and be removed between two looks.
func (p *Plan) follow(ctx context.Context, items []*item) error {
	lastSeen := map[*item]string{}
	for _, it := range filter(items, func(it *item) bool { return it.kind() == jobKind }) {
		lastSeen[it] = it.live.GetResourceVersion()
	}
	if err := p.refresh(ctx, items); err != nil {
		return err
	}
	return parallel.For(ctx, kube.Parallelism, filter(items, func(it *item) bool { return it.live == nil && lastSeen[it] != "" }), func(it *item) (err error) {
		it.live, err = p.client.AsDeleted(ctx, it.address, lastSeen[it])
		return p.blame(it, err)
	})
}

// giveUp returns a *RolloutError if waiting longer is pointless.
func (p *Plan) giveUp(ctx context.Context, items []*item, pending []Health, inspected *time.Time) error {
	failed := slices.ContainsFunc(pending, func(h Health) bool { return h.Failed })
	over := failed || time.Now().After(p.deadline)
	if !over && time.Since(*inspected) < inspectInterval {
		return nil
	}
	*inspected = time.Now()
	if hopeless := p.inspect(ctx, items, pending, over); hopeless || over {
		return &RolloutError{Unhealthy: pending, TimedOut: !hopeless && !failed}
	}
	return nil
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
