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

	"landfall/internal/cluster/kube"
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
		return m.ownsLastApplied()
	}
	return m.name == "kubectl-client-side-apply" || m.name == "kubectl-create"
}

// yields reports whether the item may change a manager's fields without a conflict.
func (it *item) yields(m manager) bool {
	isOwnUpdate := m.name == kube.FieldManager && !m.applies() && m.subresource == ""
	return m.isKubectlApply() || isOwnUpdate || it.succeedsHelm && m.isHelm()
}

// inherits reports whether the manager's fields go when the manifest lacks them. The
// keys of `kubectl create secret` were never in a manifest, and may be the only copy.
func (it *item) inherits(m manager) bool {
	if m.name != kube.FieldManager && fluxMark(it.desired, fluxApply, "Merge") != "" {
		return false
	}
	return it.yields(m) && (m.name != "kubectl-create" || !holdsData(m.kind) || m.ownsLastApplied())
}

func (m manager) ownsLastApplied() bool {
	return child(m.fields, "f:metadata", "f:annotations", "f:"+lastApplied) != nil
}

// asInConflicts spells the manager as the server does in a conflict.
func (m manager) asInConflicts() string {
	if m.applies() {
		return fmt.Sprintf("conflict with %q", m.name)
	}
	return fmt.Sprintf("conflict with %q using %s", m.name, m.apiVersion)
}

func (it *item) needsTakeover() bool {
	return slices.ContainsFunc(managersOf(it.live), it.inherits)
}

// conflicts returns the fields of a refusal whose manager
// does not yield, and whether err is about field managers at all.
func (it *item) conflicts(err error) (foreign []metav1.StatusCause, isConflict bool) {
	yielding := filter(managersOf(it.live), it.yields)
	for _, cause := range causesOf(err) {
		if cause.Type != metav1.CauseTypeFieldManagerConflict {
			continue
		}
		isConflict = true
		if !slices.ContainsFunc(yielding, func(m manager) bool {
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
	preview, err := p.send(ctx, it, dryRun)
	if err != nil && !apierrors.IsInvalid(err) {
		return nil, err
	}
	if merged, mergeErr := p.client.Patch(ctx, it.address, kube.Patch{Type: types.MergePatchType, Body: it.takeoverPatch(), DryRun: true}); mergeErr == nil {
		return merged, nil
	}
	return preview, err
}

// takeOver hands the fields that the item inherits to landfall's manager.
func (p *Plan) takeOver(ctx context.Context, it *item) error {
	const attempts = 5
	var err error
	for range attempts {
		if !it.needsTakeover() {
			return nil
		}
		err = p.renameManagers(ctx, it)
		if !apierrors.IsConflict(err) {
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
		if !it.inherits(m) || i >= len(entries) {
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
	renamed, err := p.client.Patch(ctx, it.address, kube.Patch{Type: types.JSONPatchType, Body: []map[string]any{
		{"op": "replace", "path": "/metadata/managedFields", "value": upgraded.ManagedFields},
		{"op": "replace", "path": "/metadata/resourceVersion", "value": it.live.GetResourceVersion()},
	}})
	if err == nil {
		it.live = renamed
	}
	return err
}
