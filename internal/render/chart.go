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
	"landfall/internal/render/kustomize"
	"landfall/internal/secret/sops"
)

// ChartOptions say how a chart is rendered that no controller installs.
type ChartOptions struct {
	ValuesFiles []string
	Set         []helm.Setting

	ReleaseName, Namespace string
	IncludeCRDs, SkipTests bool
	// Repository is the folder that the chart may reach. The default is that of helm.Tree.
	Repository string
}

// renderChart does what `helm template` does. A chart that a search came upon is
// installed with values that we do not have, so it need not render without them.
func (r *Renderer) renderChart(ctx context.Context, recipe Recipe) (kustomize.Result, error) {
	chart, err := r.LoadChart(ctx, recipe.Path, recipe.Options.Repository)
	if err != nil || chart.IsLibrary() && recipe.Certainty == Found {
		return kustomize.Result{}, err
	}
	recipe.Chart = chart
	recipe.Release, err = r.releaseWith(ctx, chart, recipe.Options)
	if err != nil {
		return kustomize.Result{}, err
	}
	result, err := r.renderRelease(ctx, recipe)
	if failure, ok := errors.AsType[*manifest.Error](err); ok && recipe.Certainty == Found && chart.NeedsValues(failure) {
		return kustomize.Result{HasCharts: true, Unchecked: []finding.Unchecked{{
			At: failure.At, Reason: fmt.Sprintf("chart %s needs values; name it as PATH, with --values (%s)", chart.Name(), failure.Message),
		}}}, nil
	}
	return result, err
}

func (r *Renderer) releaseWith(ctx context.Context, chart *helm.Chart, options ChartOptions) (helm.Release, error) {
	release := helm.Release{
		Name: options.ReleaseName, Namespace: options.Namespace, Set: options.Set, IncludeCRDs: options.IncludeCRDs, SkipTests: options.SkipTests,
	}
	if defaults := chart.Values(); defaults != nil && sops.MayBeEncrypted(defaults.Text) {
		if err := release.AddValues(ctx, r.Secrets, defaults); err != nil {
			return release, err
		}
	}
	for _, name := range options.ValuesFiles {
		entry, err := r.Locate(name)
		if err != nil {
			return release, err
		}
		file, err := r.read(entry.Path)
		if err != nil {
			return release, err
		}
		if err := release.AddValues(ctx, r.Secrets, file.Source); err != nil {
			return release, err
		}
	}
	return release, nil
}

// LoadChart reads the chart in a folder or a package. Its links and dependencies
// may lead anywhere in a repository, which is by default that of helm.Tree.
func (r *Renderer) LoadChart(ctx context.Context, path, repository string) (*helm.Chart, error) {
	return r.Charts.Engine.Load(ctx, filepath.Clean(path), helm.Tree{Root: repository, Files: r.Files})
}

func (r *Renderer) renderRelease(ctx context.Context, recipe Recipe) (kustomize.Result, error) {
	rendered, err := recipe.Chart.Render(ctx, r.charts(recipe.Setting).Complete(recipe.Release))
	if err != nil {
		return kustomize.Result{}, err
	}
	for _, document := range rendered.Documents {
		rendered.Findings = append(rendered.Findings, lostToRepeats(document)...)
	}
	objects, err := manifest.Objects(slices.DeleteFunc(rendered.Documents, (*manifest.Node).IsEmpty))
	for _, kustomization := range recipe.PostRender {
		if err == nil {
			objects, err = r.builder(way{Setting: recipe.Setting}).PostRender(ctx, objects, kustomization)
		}
	}
	return kustomize.Result{Objects: objects, Findings: rendered.Findings, Unchecked: rendered.Unchecked, Differences: rendered.Differences, HasCharts: true}, err
}
