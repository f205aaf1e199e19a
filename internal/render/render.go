// Package render turns a Recipe into Kubernetes objects. Find and Search give
// the recipes of what lies under a path. It knows nothing of what deploys them.
package render

import (
	"cmp"
	"context"
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/parallel"
	"landfall/internal/render/kustomize"
	"landfall/internal/source"
)

// Options hold for everything that one Renderer renders.
type Options struct {
	kustomize.Options

	// Streams hold what can be read only once: standard input by StdinPath, and pipes by their absolute paths.
	Streams map[string]*manifest.Source
	// Chart is the command line's, for a chart that it names.
	Chart ChartOptions
}

// Result is a recipe's objects, and what rendering had to say about them.
type Result struct {
	kustomize.Result
	// PassedOver lists what a folder of manifests holds that was not understood, and so may hide objects.
	PassedOver []string
}

// Renderer renders recipes, and shares what it has read and built among them.
// It is safe for concurrent use.
type Renderer struct {
	Options
	builders once.Map[way, *kustomize.Builder]
	mentions once.Map[[2]string, bool]
}

// A way is how the builder of one recipe may differ from another's.
type way struct {
	Setting
	reach     string
	keepGoing bool
}

// New returns a Renderer.
func New(options Options) *Renderer {
	options.Options = options.WithDefaults()
	return &Renderer{Options: options}
}

// builder returns the one that all recipes of a way share, and so their bases.
func (r *Renderer) builder(w way) *kustomize.Builder {
	builder, _ := r.builders.Do(w, func() (*kustomize.Builder, error) {
		options := r.Options.Options
		options.Reach, options.KeepGoing = w.reach, w.keepGoing
		options.Version, options.Charts = cmp.Or(options.Version, w.Versions.Kustomize), r.charts(w.Setting)
		return kustomize.New(options), nil
	})
	return builder
}

// reader returns the builder that reads kustomizations without building them. It is the one that most builds of a tree use.
func (r *Renderer) reader() *kustomize.Builder { return r.builder(way{keepGoing: true}) }

// charts returns the command line's options for charts, completed by a setting.
func (r *Renderer) charts(setting Setting) kustomize.Charts {
	charts := r.Charts
	charts.KubeVersion, charts.Version = cmp.Or(charts.KubeVersion, setting.KubeVersion), cmp.Or(charts.Version, setting.Versions.Helm)
	if setting.APIs != "" {
		charts.APIVersions = append(slices.Clip(charts.APIVersions), setting.APIs)
		charts.ExactAPIs = charts.ExactAPIs || setting.ExactAPIs
	}
	return charts
}

// Render returns the objects of a recipe. A fault in the input is a *manifest.Error.
func (r *Renderer) Render(ctx context.Context, recipe Recipe) (Result, error) {
	result, err := r.render(ctx, recipe, false)
	if len(result.Faults) > 0 {
		return Result{}, result.Faults[0]
	}
	return result, err
}

// Salvage is Render that goes on past what fails. It returns as many faults as can be told apart,
// of which the first stops the deployer, and the objects that they leave.
func (r *Renderer) Salvage(ctx context.Context, recipe Recipe) Result {
	keepGoing := recipe.Kind == Kustomization || recipe.Kind == Manifests
	result, err := r.render(ctx, recipe, keepGoing)
	if err != nil && len(result.Faults) == 0 {
		return Result{Result: kustomize.Result{Faults: kustomize.FaultsOf(err)}}
	}
	return result
}

func (r *Renderer) render(ctx context.Context, recipe Recipe, keepGoing bool) (result Result, err error) {
	defer parallel.Recover(&err)
	switch recipe.Kind {
	case Kustomization, Component:
		result.Result, err = r.builder(way{recipe.Setting, recipe.Reach, keepGoing}).BuildAs(ctx, recipe.Path, recipe.Kustomization)
	case Chart:
		result.Result, err = r.renderChart(ctx, recipe)
	case Release:
		result.Result, err = r.renderRelease(ctx, recipe)
	case Manifests:
		result, err = r.renderFiles(ctx, recipe)
	}
	return result, err
}

// RenderRemote renders the kustomization at a repository's URL. If the address is none, it returns notLocal.
func (r *Renderer) RenderRemote(ctx context.Context, address string, notLocal error) (Result, error) {
	result, err := r.builder(way{}).BuildRemote(ctx, address, notLocal)
	return Result{Result: result}, err
}

// Kustomization returns the one in a folder, for a deployer to change, or nil if there is none.
func (r *Renderer) Kustomization(dir string) (*manifest.Node, error) {
	return r.reader().Kustomization(dir)
}

// read returns a file, or a stream that the user named.
func (r *Renderer) read(path string) (*source.File, error) {
	if stream, ok := r.Streams[path]; ok {
		return source.NewFile(stream), nil
	}
	return r.Files.Open(path)
}

// Patch applies a kustomization that names no file to some objects.
func (r *Renderer) Patch(ctx context.Context, objects []manifest.Object, kustomization *manifest.Node) ([]manifest.Object, error) {
	return r.builder(way{}).PostRender(ctx, objects, kustomization)
}
