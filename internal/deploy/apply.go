package deploy

import (
	"context"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"landfall/internal/cluster/kube"
	"landfall/internal/parallel"
	"landfall/internal/retry"
)

// Apply writes what DryRun found, stage by stage, waits for health and prunes.
// It stops after the stage in which something fails, and Changes then says what
// was and was not applied. A failed rollout gives a *RolloutError.
func (p *Plan) Apply(ctx context.Context) error {
	p.deadline = time.Now().Add(p.options.Timeout)
	p.report(p.skipped)
	steps := []func(context.Context) error{p.recordApplySet}
	var last stage
	for _, items := range stages(p.items) {
		ended, next := last, items[0].stage
		if next.phase != ended.phase || next.wave != ended.wave {
			steps = append(steps, func(ctx context.Context) error { return p.endWave(ctx, ended, next.phase) })
		}
		steps = append(steps, func(ctx context.Context) error { return p.applyStage(ctx, items) }, func(ctx context.Context) error {
			// Later stages cannot do without these, even if the user does not wait for health.
			return p.await(ctx, filter(items, func(it *item) bool { return next.rank == definitions || it.hook != nil && it.runsOnce() }))
		})
		last = next
	}
	steps = append(steps, func(ctx context.Context) error { return p.endWave(ctx, last, postHooks+1) }, p.closeRecords)
	if p.options.Prune {
		steps = append(steps, p.FindStale, p.confirmApplySet, p.prune, p.shrinkApplySet)
	}
	err := p.run(ctx, steps...)
	p.afterFailure(ctx, err)
	return err
}

// endWave waits for what has been applied, and deletes the hooks that are done with:
// Helm's when their phase is over, and Argo CD's when all phases are.
func (p *Plan) endWave(ctx context.Context, ended stage, next phase) error {
	if p.options.Wait && (ended.phase >= preHooks || next > postHooks) {
		err := p.await(ctx, filter(p.items, func(it *item) bool {
			return it.State == Done && !it.healthy && it.record == nil && (it.hook == nil || it.hook.ofArgo)
		}))
		if err != nil || p.refused() != nil {
			return err
		}
	}
	return p.removeHooks(ctx, func(it *item) bool { return next > postHooks || !it.hook.ofArgo && it.stage.phase < next })
}

func (p *Plan) report(items []*item) {
	if changes := changesOf(items); p.options.Observer != nil && len(changes) > 0 {
		p.options.Observer.Changed(changes)
	}
}

// applyStage makes the dry runs that earlier stages have made possible, and writes
// what has passed. The rest may be waiting for just that, such as a webhook's server.
func (p *Plan) applyStage(ctx context.Context, stage []*item) error {
	for {
		if err := p.verifyAll(ctx); err != nil || p.refused() != nil {
			return err
		}
		if err := p.writeStage(ctx, stage); err != nil || p.refused() != nil {
			return err
		}
		held := filter(stage, func(it *item) bool { return !it.verified })
		if len(held) == 0 {
			return nil
		}
		if time.Now().After(p.deadline) {
			for _, it := range held {
				it.fail(p.explain(it, it.obstacle))
			}
			return nil
		}
		if err := p.pause(ctx, held, len(stage)); err != nil {
			return err
		}
	}
}

// pause gives the obstacles of the held items a moment to clear.
func (p *Plan) pause(ctx context.Context, held []*item, total int) error {
	pending := make([]Health, len(held))
	for i, it := range held {
		pending[i] = Health{Object: it.Object, Status: p.explain(it, it.obstacle).Message}
	}
	p.reportWaiting(pending, total)
	defer p.reportWaiting(nil, total)
	return retry.Sleep(ctx, pollInterval)
}

// writeStage applies the items that have passed their dry run.
func (p *Plan) writeStage(ctx context.Context, stage []*item) error {
	ready := filter(stage, func(it *item) bool { return it.verified && it.State == Pending })
	err := parallel.For(ctx, kube.Parallelism, ready, func(it *item) error { return p.write(ctx, it) })
	if slices.ContainsFunc(ready, func(it *item) bool { return it.write && it.State == Done }) {
		p.lastWrite = time.Now()
	}
	p.report(filter(ready, func(it *item) bool { return it.State == Done }))
	return err
}

func (p *Plan) write(ctx context.Context, it *item) error {
	if !it.write {
		it.State = Done
		return nil
	}
	if it.Action == Run {
		if err := p.makeRoom(ctx, it); err != nil {
			return p.blame(it, err)
		}
	}
	if err := p.takeOver(ctx, it); err != nil {
		return p.blame(it, err)
	}
	applied, err := p.send(ctx, it, forReal)
	switch {
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), quotaNotCounted): // it has come into force since the dry run
		it.verified, it.obstacle = false, err
	case err != nil:
		return p.blameWrite(it, err)
	default:
		it.live, it.State = applied, Done
	}
	return nil
}
