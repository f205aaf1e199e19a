package check

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"landfall/internal/cluster"
	"landfall/internal/cluster/kube"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/parallel"
	"landfall/internal/plan"
	"landfall/internal/plan/argo"
	"landfall/internal/render"
)

// updates knows what the objects of one unit will replace.
type updates struct {
	unit    *plan.Unit
	earlier *plan.Plan
	// namesakes has the objects of all units that are checked.
	namesakes func() byID
	// live has what the live cluster answered, which is an Object without a Node where it has none.
	live map[manifest.ID]manifest.Object
}

type byID map[manifest.ID][]namesake

// A namesake is an object, and what its unit is told of the cluster.
type namesake struct {
	manifest.Object
	cluster []string
}

// namesakesIn leaves out a chart that a search found, which nothing deploys as it is.
func namesakesIn(units []*plan.Unit) func() byID {
	return sync.OnceValue(func() byID {
		all := byID{}
		for _, unit := range units {
			if unit.Kind == render.Chart && unit.Recipe.Certainty == render.Found {
				continue
			}
			for _, object := range unit.Judged {
				id := object.ID(unit.Namespace)
				all[id] = append(all[id], namesake{object, unit.Flags.Cluster})
			}
		}
		return all
	})
}

// updatesOf asks the live cluster, if there is one, for the objects of a unit.
func (c *Checker) updatesOf(ctx context.Context, v *verdict, namesakes func() byID) updates {
	unit := v.unit
	u := updates{unit: unit, earlier: c.earlier, namesakes: namesakes}
	if !unit.View.IsLive() || c.options.DryRun {
		return u
	}
	objects := slices.DeleteFunc(slices.Clone(unit.Judged), u.isMadeAnew)
	copies, errs := make([]manifest.Object, len(objects)), make([]error, len(objects))
	ended := parallel.NewPool(kube.Parallelism).Each(ctx, len(objects), func(i int) error {
		copies[i], errs[i] = unit.View.LiveCopy(ctx, objects[i], unit.Namespace)
		return nil
	})
	u.live = map[manifest.ID]manifest.Object{}
	for i, object := range objects {
		err := cmp.Or(errs[i], ended)
		if err == nil {
			u.live[object.ID(unit.Namespace)] = copies[i]
		} else if u.oldOf(object).Node == nil {
			v.add(nil, []finding.Unchecked{{
				Object: v.refOf(object), At: object.At, Reason: "it is judged only as a new object: " + err.Error(),
				Blocking: !errors.Is(err, cluster.ErrSecret) && !errors.Is(err, cluster.ErrForbidden),
			}})
		}
	}
	return u
}

// oldOf returns what an object will update: what a cluster file holds, or else the live cluster, or else what the earlier commit deployed.
func (u updates) oldOf(object manifest.Object) manifest.Object {
	id := object.ID(u.unit.Namespace)
	old, known := u.unit.View.Held(id)
	if !known {
		old, known = u.live[id]
	}
	if !known && u.earlier != nil {
		old = u.earlier.Counterpart(u.unit, id)
	}
	if old.Node == nil || u.isMadeAnew(object) {
		return manifest.Object{}
	}
	return old
}

// doubtOf says why an object may not meet the old one that is known.
func (u updates) doubtOf(object manifest.Object) *manifest.Note {
	id := object.ID(u.unit.Namespace)
	isLive := u.live[id].Node != nil
	if limit := object.Get("spec", "ttlSecondsAfterFinished"); limit != nil && (isLive || u.earlier != nil) {
		return &manifest.Note{At: limit.At, Text: "the old one may have been deleted by then"}
	}
	if _, held := u.unit.View.Held(id); !held && !isLive {
		return nil
	}
	for _, other := range u.namesakes()[id] {
		if slices.Equal(other.cluster, u.unit.Flags.Cluster) && !other.Without("metadata").Equal(object.Without("metadata")) {
			return &manifest.Note{At: other.At, Text: "another of the roots defines it otherwise, so this one may be for another cluster"}
		}
	}
	return nil
}

// isMadeAnew reports whether an object is deleted where it cannot be changed, or never changed at all.
func (u updates) isMadeAnew(object manifest.Object) bool {
	unit := u.unit
	options, spec := argo.SyncOptions(unit, object), unit.By.Get("spec")
	marked := func(key string) string {
		return strings.ToLower(cmp.Or(object.Annotation(key), object.Get("metadata", "labels", key).String()))
	}
	return object.Name() == "" || slices.Contains(options, "Force=true") || slices.Contains(options, "Replace=true") ||
		spec.Get("force").True() || spec.Get("upgrade", "force").True() || marked("kustomize.toolkit.fluxcd.io/force") == "enabled" ||
		marked("kustomize.toolkit.fluxcd.io/ssa") == "ifnotpresent" || marked("argocd.argoproj.io/hook") != "" ||
		marked("helm.sh/hook") != "" && (unit.By.Node != nil || unit.Kind != render.Manifests)
}
