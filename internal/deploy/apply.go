package deploy

import (
	"context"
	"slices"
	"time"

	"landfall/internal/deploy/kube"
)

// Apply writes what DryRun found, stage by stage, waits for health and prunes.
// It stops after the stage in which something fails, and Changes then says what
// was and was not applied. A failed rollout gives a *RolloutError.
func (p *Plan) Apply(ctx context.Context) error {
	p.deadline = time.Now().Add(p.options.Timeout)
	p.report(p.skipped)
	steps := []func(context.Context) error{p.recordApplySet}
	for _, stage := range stages(p.items) {
		steps = append(steps,
			func(ctx context.Context) error { return p.prepareStage(ctx, stage) },
			func(ctx context.Context) error { return p.writeStage(ctx, stage) },
			func(ctx context.Context) error { return p.finishStage(ctx, stage) })
	}
	if p.options.Wait {
		steps = append(steps, func(ctx context.Context) error { return p.await(ctx, p.items) })
	}
	if p.options.Prune {
		steps = append(steps, p.FindStale, p.prune, p.shrinkApplySet)
	}
	return p.run(ctx, steps...)
}

func (p *Plan) report(items []*item) {
	if p.options.Observer != nil && len(items) > 0 {
		p.options.Observer.Changed(changesOf(items))
	}
}

// prepareStage makes the dry runs that earlier stages have made possible, and
// returns once all of this stage have passed.
func (p *Plan) prepareStage(ctx context.Context, stage []*item) error {
	if stage[0].stage.rank == postHooks {
		if err := p.await(ctx, filter(p.items, func(it *item) bool { return it.State == Done })); err != nil {
			return err
		}
	}
	for {
		if err := p.verifyAll(ctx); err != nil || p.refused() != nil {
			return err
		}
		held := filter(stage, func(it *item) bool { return !it.verified })
		if len(held) == 0 {
			return nil
		}
		// What they wait for, such as a webhook's server, may be in this very stage.
		if err := p.writeStage(ctx, stage); err != nil {
			return err
		}
		if time.Now().After(p.deadline) {
			for _, it := range held {
				it.fail(p.explain(it, it.obstacle))
			}
			return nil
		}
		pending := make([]Health, len(held))
		for i, it := range held {
			pending[i] = Health{Object: it.Object, Status: p.explain(it, it.obstacle).Message}
		}
		p.reportWaiting(pending, len(stage))
		err := kube.Sleep(ctx, pollInterval)
		p.reportWaiting(nil, len(stage))
		if err != nil {
			return err
		}
	}
}

// writeStage applies the items that have passed their dry run.
func (p *Plan) writeStage(ctx context.Context, stage []*item) error {
	ready := filter(stage, func(it *item) bool { return it.verified && it.State == Pending })
	err := each(ctx, ready, func(it *item) error { return p.write(ctx, it) })
	if slices.ContainsFunc(ready, func(it *item) bool { return it.write }) {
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
	if err := p.takeOver(ctx, it); err != nil {
		return p.blame(it, err)
	}
	applied, err := p.serverSideApply(ctx, it, kube.Patch{Force: p.options.ForceConflicts})
	if err != nil {
		return p.blameWrite(it, err)
	}
	it.live, it.State = applied, Done
	return nil
}

// finishStage waits for what later stages cannot do without, even if the user
// does not wait for health.
func (p *Plan) finishStage(ctx context.Context, stage []*item) error {
	switch stage[0].stage.rank {
	case definitions, preHooks, postHooks:
		return p.await(ctx, stage)
	default:
		return nil
	}
}
