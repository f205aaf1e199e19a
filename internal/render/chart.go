package render

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render/helm"
	"landfall/internal/secret/sops"
)

// ChartOptions apply to a chart that is itself a target.
type ChartOptions struct {
	// ValuesFiles and Set are for the charts that the user named, not those that a search finds.
	ValuesFiles []string
	Set         []helm.Setting

	ReleaseName, Namespace string
	IncludeCRDs, SkipTests bool
	// Repository is the folder that the chart may reach. The default is that of helm.Tree.
	Repository string
}

// WithChart returns a Renderer that shares all that this one has read, and has other options for charts as targets.
func (r *Renderer) WithChart(options ChartOptions) *Renderer {
	changed := *r
	changed.options.Chart = options
	return &changed
}

// renderChart does what `helm template` does. A chart that a search came upon is
// installed with values that we do not have, so it need not render without them.
func (r *Renderer) renderChart(ctx context.Context, target Target) (Result, error) {
	chart, err := r.loadChart(ctx, target.Path, helm.Tree{Root: r.options.Chart.Repository})
	if err != nil || chart.IsLibrary() && !target.Named {
		return Result{}, err
	}
	release, err := r.releaseOfTarget(ctx, chart, target.Named)
	if err != nil {
		return Result{}, err
	}
	result, err := r.chartObjects(ctx, chart, release)
	if failure, ok := errors.AsType[*manifest.Error](err); ok && !target.Named && errors.Is(err, helm.ErrValuesRefused) {
		return Result{Unchecked: []finding.Unchecked{{
			At: failure.At, Reason: fmt.Sprintf("chart %s needs values; name it as PATH, with --values (%s)", chart.Name(), failure.Message),
		}}}, nil
	}
	return result, err
}

func (r *Renderer) releaseOfTarget(ctx context.Context, chart *helm.Chart, named bool) (helm.Release, error) {
	options := r.options.Chart
	release := helm.Release{Name: options.ReleaseName, Namespace: options.Namespace, IncludeCRDs: options.IncludeCRDs, SkipTests: options.SkipTests}
	if defaults := chart.Values(); defaults != nil && sops.MayBeEncrypted(defaults.Text) {
		if err := release.AddValues(ctx, r.options.Secrets, defaults); err != nil {
			return release, err
		}
	}
	if !named {
		return release, nil
	}
	release.Set = options.Set
	for _, name := range options.ValuesFiles {
		file, err := r.namedFile(name)
		if err == nil {
			err = release.AddValues(ctx, r.options.Secrets, file)
		}
		if err != nil {
			return release, err
		}
	}
	return release, nil
}

func (r *Renderer) loadChart(ctx context.Context, dir string, tree helm.Tree) (*helm.Chart, error) {
	tree.ReadFile = r.builder.ReadFile
	return r.options.Charts.Engine.Load(ctx, filepath.Clean(dir), tree)
}

// chartObjects renders a release for the cluster of the options, unless it names another.
func (r *Renderer) chartObjects(ctx context.Context, chart *helm.Chart, release helm.Release) (Result, error) {
	rendered, err := chart.Render(ctx, r.options.Charts.Complete(release))
	if err != nil {
		return Result{}, err
	}
	objects, err := manifest.Objects(slices.DeleteFunc(rendered.Documents, (*manifest.Node).IsEmpty))
	return Result{Objects: objects, Unchecked: rendered.Unchecked, Differences: rendered.Differences}, err
}
