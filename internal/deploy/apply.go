package deploy

import (
	"context"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"landfall/internal/cluster/kube"
)

// Apply writes what DryRun found, stage by stage, waits for health and prunes.
// It stops after the stage in which something fails, and Changes then says what
// was and was not applied. A failed rollout gives a *RolloutError.
func (p *Plan) Apply(ctx context.Context) error {
	p.deadline = time.Now().Add(p.options.Timeout)
	p.report(p.skipped)
	steps := []func(context.Context) error{p.recordApplySet}
	for _, stage := range stages(p.items) {
		rank := stage[0].stage.rank
		if rank == postHooks {
			steps = append(steps, p.awaitApplied)
		}
		steps = append(steps, func(ctx context.Context) error { return p.applyStage(ctx, stage) })
		// Later stages cannot do without these, even if the user does not wait for health.
		if rank == definitions || rank == preHooks || rank == postHooks {
			steps = append(steps, func(ctx context.Context) error { return p.await(ctx, stage) })
		}
	}
	if p.options.Wait {
		steps = append(steps, p.awaitApplied)
	}
	if p.options.Prune {
		steps = append(steps, p.FindStale, p.confirmApplySet, p.prune, p.shrinkApplySet)
	}
	return p.run(ctx, steps...)
}

func (p *Plan) awaitApplied(ctx context.Context) error {
	return p.await(ctx, filter(p.items, func(it *item) bool { return it.State == Done }))
}

func (p *Plan) report(items []*item) {
	if p.options.Observer != nil && len(items) > 0 {
		p.options.Observer.Changed(changesOf(items))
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
	return kube.Sleep(ctx, pollInterval)
}

// writeStage applies the items that have passed their dry run.
func (p *Plan) writeStage(ctx context.Context, stage []*item) error {
	ready := filter(stage, func(it *item) bool { return it.verified && it.State == Pending })
	err := each(ctx, ready, func(it *item) error { return p.write(ctx, it) })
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
	if err := p.takeOver(ctx, it); err != nil {
		return p.blame(it, err)
	}
	applied, err := p.serverSideApply(ctx, it, forReal)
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

// The values of serverSideApply's last argument.
const dryRun, forReal = true, false

// serverSideApply sends the item. It takes the fields of kubectl without being told to.
func (p *Plan) serverSideApply(ctx context.Context, it *item, onlyAsk bool) (*kube.Object, error) {
	patch := kube.Patch{Type: types.ApplyPatchType, Body: it.desired.Object, DryRun: onlyAsk, Force: p.options.ForceConflicts}
	applied, err := p.client.Patch(ctx, it.address, patch)
	if foreign, isConflict := conflicts(err, it.live); isConflict && len(foreign) == 0 {
		patch.Force = true
		return p.client.Patch(ctx, it.address, patch)
	}
	return applied, err
}
