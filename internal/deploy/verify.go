package deploy

import (
	"context"
	"reflect"
	"slices"

	"landfall/internal/cluster/kube"
	"landfall/internal/parallel"
)

// verifyAll dry-runs each item that has not had its dry run, and can.
func (p *Plan) verifyAll(ctx context.Context) error {
	// What the definitions' dry runs find decides what can follow.
	first, rest := p.unverified(true), p.unverified(false)
	for _, items := range [][]*item{first, rest} {
		ready := filter(items, func(it *item) bool { return !slices.ContainsFunc(it.needs, blocks) })
		if err := parallel.For(ctx, kube.Parallelism, ready, func(it *item) error { return p.verify(ctx, it) }); err != nil {
			return err
		}
		for _, it := range ready {
			if !it.verified && it.obstacle != nil && !p.mayClear(it) {
				it.fail(p.explain(it, it.obstacle))
			}
		}
	}
	return nil
}

func (p *Plan) unverified(areDefinitions bool) []*item {
	return filter(p.items, func(it *item) bool { return !it.verified && (it.stage.rank == definitions) == areDefinitions })
}

// blocks reports whether what needs an item must wait for it. A namespace has
// only to exist, but a changed definition may bring new fields.
func blocks(need *item) bool {
	return need.State != Done && (need.live == nil || need.kind() != namespaceKind && need.Action != Unchanged)
}

func (p *Plan) verify(ctx context.Context, it *item) error {
	if it.live != nil && it.live.GetDeletionTimestamp() != nil && !it.isReplaced() {
		// Applying it would succeed, and then it would vanish.
		it.fail(it.errorf("the object is being deleted from the cluster").WithHint("apply again once it has gone; a finalizer may be holding it"))
		return nil
	}
	takeover := it.needsTakeover()
	if !takeover && !it.isRun() && isSettled(it.desired, it.live) {
		it.verified, it.preview, it.Action = true, it.live, Unchanged
		return nil
	}
	preview, err := p.preview(ctx, it)
	if it.isReplaced() && err != nil && fault(err) == nil {
		preview, err = p.previewReplacement(ctx, it)
	}
	if err != nil {
		it.obstacle = err
		return fault(err)
	}
	it.verified, it.preview = true, preview
	switch {
	case it.isRun():
		it.Action, it.write = Run, true
		if it.live != nil {
			it.asBefore = reflect.DeepEqual(essence(it.live), essence(preview))
		} else { // nothing is left of its last run to compare with
			it.asBefore = it.upgrade && (it.hook.onSuccess || it.source.Name() != it.address.Name)
		}
	case it.live == nil:
		it.Action, it.write = Create, true
	case !reflect.DeepEqual(essence(it.live), essence(preview)):
		it.Action, it.write = Configure, true
	default:
		it.Action = Unchanged
		it.write = takeover || !reflect.DeepEqual(it.live.Object["metadata"], preview.Object["metadata"])
	}
	return nil
}

// preview dry-runs an item. If the object changed since it was read, it is
// read again, so that a controller's writes are not taken for landfall's.
func (p *Plan) preview(ctx context.Context, it *item) (preview *kube.Object, err error) {
	const attempts = 3
	for range attempts {
		if it.needsTakeover() {
			preview, err = p.previewTakeover(ctx, it)
		} else {
			preview, err = p.send(ctx, it, dryRun)
		}
		if err != nil || it.live == nil || it.live.GetResourceVersion() == preview.GetResourceVersion() {
			break
		}
		it.live, err = p.client.Get(ctx, it.address)
		if err != nil {
			break
		}
		// The preview of a takeover was worked out from the older object.
		if !it.needsTakeover() && stringAt(it.live, "metadata", "resourceVersion") == preview.GetResourceVersion() {
			break
		}
	}
	return preview, err
}

// essence returns the part of an object that a user's change shows in.
func essence(object *kube.Object) map[string]any {
	content := without(object.Object, "status")
	metadata := without(child(content, "metadata"), "annotations", "creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid")
	if annotations := without(child(content, "metadata", "annotations"), lastApplied, secretFieldsAnnotation); len(annotations) > 0 {
		metadata["annotations"] = annotations
	}
	content["metadata"] = metadata
	return content
}
