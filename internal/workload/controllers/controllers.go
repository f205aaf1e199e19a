// Package controllers lists all that turns objects into pods, so that later stages name none of them.
package controllers

import (
	"context"
	"sync"

	"landfall/internal/manifest"
	"landfall/internal/workload"
	"landfall/internal/workload/argo"
	"landfall/internal/workload/tekton"
)

// Sources serve the definitions that lie outside the cluster. Where one is nil, such references are unchecked.
type Sources struct {
	Remote  tekton.Remote
	Bundles tekton.Bundles
}

// A Set has the controllers of one check. It is safe for concurrent use.
type Set struct {
	usage func() *tekton.Usage
}

// New returns the controllers. judged gives the objects of all units, and is called at most once.
func New(judged func() []manifest.Object) *Set {
	return &Set{usage: sync.OnceValue(func() *tekton.Usage { return tekton.NewUsage(judged()) })}
}

// Expand returns what each controller makes of the objects of one unit.
func (s *Set) Expand(ctx context.Context, objects []manifest.Object, options workload.Options, sources Sources) []workload.Result {
	return []workload.Result{
		workload.Expand(objects, options),
		tekton.Expand(ctx, objects, tekton.Options{
			Options: options, Installation: tekton.InstalledIn(options.Cluster), Judged: s.usage(), Remote: sources.Remote, Bundles: sources.Bundles,
		}),
		argo.Expand(objects, options),
	}
}
