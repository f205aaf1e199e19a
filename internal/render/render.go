// Package render turns paths into Kubernetes objects. Find lists what can be
// deployed under a path, and Render gives the objects of one such target.
package render

import (
	"context"
	"fmt"

	"landfall/internal/manifest"
	"landfall/internal/render/kustomize"
)

// Options hold for everything that one Renderer renders.
type Options struct {
	kustomize.Options

	// Streams hold what can be read only once: standard input by StdinPath, and pipes by their absolute paths.
	Streams map[string]*manifest.Source
	Chart   ChartOptions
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
	options.Options = options.WithDefaults()
	return &Renderer{options: options, builder: kustomize.New(options.Options)}
}

// Render returns the objects of a target. A fault in the input is a *manifest.Error.
func (r *Renderer) Render(ctx context.Context, target Target) (result Result, err error) {
	defer func() {
		// Callers render on many goroutines, and a crash would print past the redaction of secrets.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a fault in landfall while rendering %s, please report it: %v", target.Path, cause)
		}
	}()
	switch target.Kind {
	case Kustomization, Component:
		return r.builder.BuildWith(ctx, target.Path, target.Additions)
	case Chart:
		return r.renderChart(ctx, target)
	default:
		return r.renderFiles(ctx, target)
	}
}

// RenderPath renders the one target that a path names. Unlike Find it does not
// search a folder, and it takes a repository's URL too.
func (r *Renderer) RenderPath(ctx context.Context, path string) (Result, error) {
	if path != StdinPath {
		full, info, err := locate(path)
		if err != nil {
			return r.builder.BuildRemote(ctx, path, err)
		}
		if info.IsDir() && folderKind(full) == Manifests {
			return r.builder.Build(ctx, full) // which says what is missing
		}
	}
	targets, err := r.Find(path)
	if err != nil {
		return Result{}, err
	}
	return r.Render(ctx, targets[0])
}
