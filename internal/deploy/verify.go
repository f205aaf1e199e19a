package deploy

import (
	"context"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"landfall/internal/deploy/kube"
)

// settleTime is how long the server and its controllers may take to act on a write.
const settleTime = 15 * time.Second

func (p *Plan) serverSideApply(ctx context.Context, it *item, patch kube.Patch) (*kube.Object, error) {
	patch.Type, patch.Body = types.ApplyPatchType, it.desired.Object
	return p.client.Patch(ctx, it.address, patch)
}

// verifyAll dry-runs each item that has not had its dry run, and can.
func (p *Plan) verifyAll(ctx context.Context) error {
	// What the definitions' dry runs find decides what can follow.
	first, rest := p.unverified(true), p.unverified(false)
	for _, items := range [][]*item{first, rest} {
		ready := filter(items, func(it *item) bool { return !slices.ContainsFunc(it.needs, blocks) })
		if err := each(ctx, ready, func(it *item) error { return p.verify(ctx, it) }); err != nil {
			return err
		}
		for _, it := range ready {
			if !it.verified && it.obstacle != nil && !p.mayClear(it, it.obstacle) {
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
	if it.live != nil && it.live.GetDeletionTimestamp() != nil {
		// Applying it would succeed, and then it would vanish.
		it.fail(it.errorf("the object is being deleted from the cluster").WithHint("apply again once it has gone; a finalizer may be holding it"))
		return nil
	}
	takeover := needsTakeover(it.live)
	if !takeover && isSettled(it.desired, it.live) {
		it.verified, it.preview, it.Action = true, it.live, Unchanged
		return nil
	}
	preview, err := p.preview(ctx, it)
	if err != nil {
		it.obstacle = err
		return fault(err)
	}
	it.verified, it.preview = true, preview
	switch {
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
		if needsTakeover(it.live) {
			preview, err = p.previewTakeover(ctx, it)
		} else {
			preview, err = p.serverSideApply(ctx, it, kube.Patch{DryRun: true, Force: p.options.ForceConflicts})
		}
		if err != nil || it.live == nil || it.live.GetResourceVersion() == preview.GetResourceVersion() {
			break
		}
		if it.live, err = p.client.Get(ctx, it.address); err != nil {
			break
		}
		// The preview of a takeover was worked out from the older object.
		if !needsTakeover(it.live) && stringAt(it.live, "metadata", "resourceVersion") == preview.GetResourceVersion() {
			break
		}
	}
	return preview, err
}

// mayClear reports whether a refusal can go away once the item's earlier
// stages are applied: a binding's role, a pod's account or a webhook's server
// may be among them. The dry run is then repeated before each stage.
func (p *Plan) mayClear(it *item, err error) bool {
	message := err.Error()
	if isWebhookDown(err) {
		return slices.ContainsFunc(p.items, func(other *item) bool {
			return other.kind() == "Service" && strings.Contains(message, "//"+other.address.Name+"."+other.address.Namespace+".svc")
		})
	}
	// For a moment the server goes on judging by the old schema of a definition that was just changed.
	redefined := func(need *item) bool { return need.kind() == crdKind && need.Action == Configure }
	if slices.ContainsFunc(it.needs, redefined) && !apierrors.IsConflict(err) && time.Since(p.lastWrite) < settleTime {
		return true
	}
	if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return false
	}
	if isLagging(err) && time.Since(p.lastWrite) < settleTime {
		return true
	}
	return slices.ContainsFunc(p.items, func(other *item) bool {
		return other.stage.rank < it.stage.rank && other.State == Pending && other.live == nil && missesObject(message, other)
	})
}

// missesObject reports whether a message says that the object does not exist.
func missesObject(message string, other *item) bool {
	name := other.address.Name
	return strings.Contains(message, name) && containsAny(message, strconv.Quote(name)+" not found", "with name "+name+" was found")
}

func isWebhookDown(err error) bool {
	return apierrors.IsInternalError(err) && strings.Contains(err.Error(), "failed calling webhook")
}

// isLagging reports whether a refusal may be for something that was only just
// created: a new kind, a namespace's default account or a quota's first count.
func isLagging(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) &&
		(strings.Contains(err.Error(), "not found") || strings.Contains(err.Error(), "status unknown for quota") ||
			strings.Contains(err.Error(), "was found"))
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
