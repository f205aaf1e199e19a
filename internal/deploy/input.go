package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/plan/roots"
	"landfall/internal/render"
)

// Render renders the roots that paths name, and repeats that as Input needs.
// It also returns what the render warned of. A render that is not whole is an
// error, as pruning would take what is missing for removed.
func Render(ctx context.Context, client *kube.Client, options render.Options, paths []string) (input Input, notices []manifest.Note, err error) {
	again := func(options render.Options) (render.Result, error) {
		return renderPaths(ctx, plan.New(plan.Options{Render: options}), paths)
	}
	result, err := again(options)
	// A chart asks what the cluster is, and may have failed on the default answer.
	if err != nil || slices.ContainsFunc(result.Objects, func(o manifest.Object) bool { return chartOf(o.Node) != nil }) {
		if asking := describeCluster(ctx, client, &options.Charts); asking != nil {
			return Input{}, nil, cmp.Or(err, fmt.Errorf("asking %s for its version and APIs: %w", client.Host(), asking))
		}
		input.charts = newChartCluster(client, options.Chart.Namespace)
		result, err = input.renderCharts(ctx, options, again)
		if err != nil {
			return Input{}, nil, err
		}
		options.Charts.Cluster = input.charts.pass(repeat)
	}
	if err := result.Fault(); err != nil {
		return Input{}, nil, err
	}
	notices = result.Remarks()
	input.Objects, input.PassedOver, input.Decrypted = result.Objects, result.PassedOver, options.Secrets.Used()
	if input.Decrypted {
		masked, err := renderPaths(ctx, plan.New(plan.Options{Render: options}).Masked(), paths)
		if err != nil {
			notices = append(notices, manifest.Note{Text: "the input does not render with placeholders for its decrypted values, so every value is taken for secret"})
		}
		input.Masked = masked.Objects
	}
	return input, notices, ctx.Err()
}

func renderPaths(ctx context.Context, planner *plan.Planner, paths []string) (all render.Result, err error) {
	for _, path := range paths {
		recipe, err := planner.Root(ctx, path)
		if err != nil {
			return render.Result{}, err
		}
		result, err := planner.Renderer().Render(ctx, recipe)
		if err != nil {
			return render.Result{}, err
		}
		if _, isStream := planner.Renderer().Streams[recipe.Path]; len(result.Objects) == 0 && (isStream || recipe.Kind == render.Manifests && recipe.Certainty != render.Listed) {
			return render.Result{}, roots.NoObjects(path) // the command that feeds it has most likely failed
		}
		all.Objects, all.Notices = append(all.Objects, result.Objects...), append(all.Notices, result.Notices...)
		all.Findings, all.Unchecked = append(all.Findings, result.Findings...), append(all.Unchecked, result.Unchecked...)
		all.PassedOver = slices.Concat(all.PassedOver, result.PassedOver, planner.Renderer().BlankResources(recipe))
	}
	return all, nil
}
