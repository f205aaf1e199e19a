package deploy

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"

	"landfall/internal/deploy/kube"
)

// An object that `kubectl apply` made belongs to kubectl's field manager.
// Left so, its fields would conflict when they change, and stay when they are
// removed from the manifest. So landfall first makes them its own.

// isKubectlApply tells `kubectl apply` from `kubectl edit`, `scale` and the
// like, whose changes are conflicts.
func (m manager) isKubectlApply() bool {
	switch {
	case m.subresource != "":
		return false
	case m.applies():
		return m.name == "kubectl" || m.name == "kubectl-last-applied"
	case m.name == "kubectl" || m.name == "before-first-apply": // before kubectl 1.19
		return child(m.fields, "f:metadata", "f:annotations", "f:"+lastApplied) != nil
	}
	return m.name == "kubectl-client-side-apply" || m.name == "kubectl-create"
}

// asInConflicts spells the manager as the server does in a conflict.
func (m manager) asInConflicts() string {
	if m.applies() {
		return fmt.Sprintf("conflict with %q", m.name)
	}
	return fmt.Sprintf("conflict with %q using %s", m.name, m.apiVersion)
}

func needsTakeover(live *kube.Object) bool {
	return slices.ContainsFunc(managersOf(live), manager.isKubectlApply)
}

// conflicts returns the fields of a refusal that another manager than
// `kubectl apply` owns, and whether err is about field managers at all.
func conflicts(err error, live *kube.Object) (foreign []metav1.StatusCause, isConflict bool) {
	inherited := filter(managersOf(live), manager.isKubectlApply)
	for _, cause := range causesOf(err) {
		if cause.Type != metav1.CauseTypeFieldManagerConflict {
			continue
		}
		isConflict = true
		if !slices.ContainsFunc(inherited, func(m manager) bool {
			return cause.Message == m.asInConflicts() || strings.HasPrefix(cause.Message, m.asInConflicts()+" at ")
		}) {
			foreign = append(foreign, cause)
		}
	}
	return foreign, isConflict
}

// previewTakeover is the dry run of a takeover and the apply after it. The
// server cannot dry-run two writes in a row, so a merge patch stands in for
// them where the second would remove fields.
func (p *Plan) previewTakeover(ctx context.Context, it *item) (*kube.Object, error) {
	preview, err := p.serverSideApply(ctx, it, kube.Patch{DryRun: true, Force: p.options.ForceConflicts})
	if foreign, isConflict := conflicts(err, it.live); len(foreign) > 0 {
		return nil, err
	} else if isConflict {
		preview, err = p.serverSideApply(ctx, it, kube.Patch{DryRun: true, Force: true})
	}
	if err != nil && !apierrors.IsInvalid(err) {
		return nil, err
	}
	if merged, mergeErr := p.client.Patch(ctx, it.address, kube.Patch{Type: types.MergePatchType, Body: it.takeoverPatch(), DryRun: true}); mergeErr == nil {
		return merged, nil
	}
	return preview, err
}

// takeoverPatch returns the merge patch that has the effect of applying the item.
func (it *item) takeoverPatch() map[string]any {
	var released, retained []fieldSet
	for _, m := range managersOf(it.live) {
		if m.isKubectlApply() || m.isLandfall() {
			released = append(released, m.fields)
		} else {
			retained = append(retained, m.fields)
		}
	}
	return mergePatch(it.desired.Object, it.live.Object, released, retained)
}

// mergePatch returns desired, with a null for each live field that it lacks
// and that only the released sets own.
func mergePatch(desired, live map[string]any, released, retained []fieldSet) map[string]any {
	patch := without(desired)
	for key, value := range live {
		mine, theirs := narrow(released, key), narrow(retained, key)
		_, wanted := desired[key]
		switch {
		case len(mine) == 0:
		case !wanted && len(theirs) == 0:
			patch[key] = nil
		case child(value) != nil && !slices.ContainsFunc(mine, func(set fieldSet) bool { return len(set) > 0 }):
			patch[key] = replacement(child(desired, key), child(value))
		case child(value) != nil:
			patch[key] = mergePatch(child(desired, key), child(value), mine, theirs)
		}
	}
	return patch
}

// replacement is the merge patch for a map that is owned as a whole, such as a selector.
func replacement(desired, live map[string]any) map[string]any {
	if desired == nil {
		return map[string]any{}
	}
	patch := without(desired)
	for key := range live {
		patch[key] = desired[key]
	}
	return patch
}

func narrow(sets []fieldSet, key string) []fieldSet {
	var parts []fieldSet
	for _, set := range sets {
		if part := child(set, "f:"+key); part != nil {
			parts = append(parts, part)
		}
	}
	return parts
}

// takeOver hands the fields of `kubectl apply` to landfall's manager.
func (p *Plan) takeOver(ctx context.Context, it *item) error {
	const attempts = 5
	var err error
	for range attempts {
		if !needsTakeover(it.live) {
			return nil
		}
		if err = p.renameManagers(ctx, it); !apierrors.IsConflict(err) {
			return err
		}
		// Somebody wrote since the object was read.
		live, readErr := p.client.Get(ctx, it.address)
		if readErr != nil {
			return readErr
		}
		it.live = live
	}
	return err
}

func (p *Plan) renameManagers(ctx context.Context, it *item) error {
	// csaupgrade merges only client-side managers, and goes by name alone. So
	// each manager to inherit is first made one, under a name of its own.
	entries, names := it.live.GetManagedFields(), sets.New[string]()
	for i, m := range managersOf(it.live) {
		if !m.isKubectlApply() || i >= len(entries) {
			continue
		}
		fields, err := json.Marshal(m.fields)
		if err != nil {
			return err
		}
		entries[i].Manager, entries[i].Operation = fmt.Sprint("landfall-inherits-", i), metav1.ManagedFieldsOperationUpdate
		entries[i].FieldsV1 = metav1.NewFieldsV1(string(fields))
		names.Insert(entries[i].Manager)
	}
	upgraded := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{ManagedFields: entries}}
	if err := csaupgrade.UpgradeManagedFields(upgraded, names, kube.FieldManager); err != nil {
		return err
	}
	_, err := p.client.Patch(ctx, it.address, kube.Patch{Type: types.JSONPatchType, Body: []map[string]any{
		{"op": "replace", "path": "/metadata/managedFields", "value": upgraded.ManagedFields},
		{"op": "replace", "path": "/metadata/resourceVersion", "value": it.live.GetResourceVersion()},
	}})
	return err
}
