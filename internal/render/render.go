// Package render turns paths into Kubernetes objects. Find lists what can be
// deployed under a path, and Render gives the objects of one such target.
package render

import (
	"context"

	"landfall/internal/manifest"
	"landfall/internal/render/kustomize"
)

// Options hold for everything that one Renderer renders.
type Options struct {
	kustomize.Options

	// Stdin is what the path "-" stands for. It may be rendered any number of times.
	Stdin *manifest.Source
	Chart ChartOptions
}

// Result is a target's objects, and what rendering had to say about them.
type Result = kustomize.Result

// Renderer renders targets, and shares what it has read and built among them.
// It is safe for concurrent use.
type Renderer struct {
	options Options
	builder *kustomize.Builder
}

// New returns a Renderer.
func New(options Options) *Renderer {
	return &Renderer{options: options, builder: kustomize.New(options.Options)}
}

// Render returns the objects of a target. A fault in the input is a *manifest.Error.
func (r *Renderer) Render(ctx context.Context, target Target) (Result, error) {
	switch target.Kind {
	case Kustomization, Component:
		return r.builder.Build(ctx, target.Path)
	case Chart:
		return r.renderChart(ctx, target)
	default:
		return r.renderFiles(ctx, target)
	}
}
