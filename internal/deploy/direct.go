package deploy

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"landfall/internal/cluster/kube"
)

// The values of send's last argument.
const dryRun, forReal = true, false

// send applies the item server-side. Two things that `kubectl apply` takes cannot be said that way,
// and are sent as it sends them: a list that repeats a key, as env may, and a change that
// needs one of the server's own defaults to go, as that to the strategy Recreate does.
func (p *Plan) send(ctx context.Context, it *item, onlyAsk bool) (*kube.Object, error) {
	applied, err := p.serverSideApply(ctx, it, onlyAsk)
	leftovers := it.leftovers(err)
	if !isInexpressible(err) && len(leftovers) == 0 {
		return applied, err
	}
	if it.live == nil {
		applied, err = p.client.Create(ctx, it.address.Collection, it.desired, onlyAsk)
	} else {
		patch := child(copyOf(it.takeoverPatch()))
		for _, path := range leftovers {
			parent := patch
			for _, key := range path[:len(path)-1] {
				parent = ensureChild(parent, key)
			}
			parent[path[len(path)-1]] = nil
		}
		applied, err = p.client.Patch(ctx, it.address, kube.Patch{Type: types.MergePatchType, Body: patch, DryRun: onlyAsk, Strict: true})
	}
	if err != nil || onlyAsk {
		return applied, err
	}
	it.live = applied
	err = p.takeOver(ctx, it) // the server has booked that write to a manager of its own
	return it.live, err
}

// serverSideApply takes the fields of the managers that yield without being told to.
func (p *Plan) serverSideApply(ctx context.Context, it *item, onlyAsk bool) (*kube.Object, error) {
	patch := kube.Patch{Type: types.ApplyPatchType, Body: it.desired.Object, DryRun: onlyAsk, Force: p.options.ForceConflicts}
	applied, err := p.client.Patch(ctx, it.address, patch)
	if foreign, isConflict := it.conflicts(err); isConflict && len(foreign) == 0 {
		patch.Force = true
		return p.client.Patch(ctx, it.address, patch)
	}
	return applied, err
}

func isInexpressible(err error) bool {
	return err != nil && strings.HasPrefix(err.Error(), "failed to create typed ") && containsAny(err.Error(), "duplicate entries", "omits key field", "omits all key fields")
}

// leftovers returns the paths of the maps that a refusal names, if only the live object has them and no other manager owns them.
func (it *item) leftovers(err error) (paths [][]string) {
	if !apierrors.IsInvalid(err) || it.live == nil {
		return nil
	}
	for _, cause := range causesOf(err) {
		path := strings.Split(cause.Field, ".")
		wanted, _, _ := unstructured.NestedFieldNoCopy(it.desired.Object, path...)
		isTheirs := slices.ContainsFunc(managersOf(it.live), func(m manager) bool {
			return !m.isLandfall() && !it.yields(m) && child(m.fields, strings.Split("f:"+strings.Join(path, ".f:"), ".")...) != nil
		})
		if wanted == nil && child(it.live.Object, path...) != nil && !isTheirs {
			paths = append(paths, path)
		}
	}
	return paths
}
