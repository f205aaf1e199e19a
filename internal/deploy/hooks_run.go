package deploy

import (
	"context"
	"errors"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"

	"landfall/internal/cluster/kube"
	"landfall/internal/parallel"
	"landfall/internal/retry"
)

// previewReplacement dry-runs a hook whose earlier run is in the way, under another name.
func (p *Plan) previewReplacement(ctx context.Context, it *item) (*kube.Object, error) {
	const longest, suffix = 63, "-dry-run"
	other := &item{address: it.address, desired: &kube.Object{Object: child(copyOf(it.desired.Object))}}
	other.rename(it.address.Name[:min(len(it.address.Name), longest-len(suffix)-1)] + "x" + suffix)
	preview, err := p.send(ctx, other, dryRun)
	if err == nil {
		preview.SetName(it.address.Name)
	}
	return preview, err
}

// makeRoom deletes a hook's earlier run, and waits until it has gone.
func (p *Plan) makeRoom(ctx context.Context, it *item) (err error) {
	it.live, err = p.client.Get(ctx, it.address) // it may have run in an earlier phase
	if err != nil || !it.isReplaced() {
		return err
	}
	if err := p.client.Delete(ctx, it.address, it.live.GetUID()); err != nil {
		return err
	}
	for delay := pollInterval / 8; ; delay = min(2*delay, pollInterval) {
		it.live, err = p.client.Get(ctx, it.address)
		if err != nil || it.live == nil {
			return err
		}
		if time.Now().After(p.deadline) {
			return it.errorf("the hook's earlier run is still being deleted").WithHint("apply again once it has gone; a finalizer may be holding it")
		}
		if err := retry.Sleep(ctx, delay); err != nil {
			return err
		}
	}
}

// removeHooks deletes the chosen hooks that have had their turn, if they ask for it.
func (p *Plan) removeHooks(ctx context.Context, chosen func(*item) bool) error {
	done := filter(p.items, func(it *item) bool {
		if it.hook == nil || it.State != Done || it.live == nil || it.removed || it.stage.rank == definitions || !chosen(it) {
			return false
		}
		if state, _ := healthOf(it); it.runsOnce() && state != status.CurrentStatus {
			return it.hook.onFailure
		}
		return it.hook.onSuccess
	})
	return parallel.For(ctx, kube.Parallelism, done, func(it *item) error {
		it.removed = true
		return p.blame(it, p.client.Delete(ctx, it.address, it.live.GetUID()))
	})
}

// afterFailure cleans up after hooks. The run's own error is the one to report.
func (p *Plan) afterFailure(ctx context.Context, err error) {
	if _, isRollout := errors.AsType[*RolloutError](err); isRollout {
		_ = p.removeHooks(ctx, func(it *item) bool { return !it.hook.ofArgo || it.runsOnce() })
	}
}
