package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"landfall/internal/cluster/kube"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/render/kustomize"
)

// Render renders the roots that paths name, and repeats that as Input needs.
// It also returns what the render warned of. A render that is not whole is an
// error, as pruning would take what is missing for removed.
func Render(ctx context.Context, client *kube.Client, options render.Options, paths []string) (input Input, notices []manifest.Note, err error) {
	result, err := renderPaths(ctx, options, paths)
	// A chart asks what the cluster is, and may have failed on the default answer.
	if err != nil || hasChart(result.Objects, func(*manifest.ChartOrigin) bool { return true }) {
		if asking := describeCluster(ctx, client, &options.Charts); asking != nil {
			return Input{}, nil, cmp.Or(err, fmt.Errorf("asking %s for its version and APIs: %w", client.Host(), asking))
		}
		if result, err = renderPaths(ctx, options, paths); err != nil {
			return Input{}, nil, err
		}
	}
	if err := vet(result); err != nil {
		return Input{}, nil, err
	}
	notices = result.Remarks()
	input = Input{Objects: result.Objects, Decrypted: options.Secrets.Used()}
	if hasChart(result.Objects, func(chart *manifest.ChartOrigin) bool { return chart.Random }) {
		// A value that is made from the date must differ too, to whatever unit it is rounded.
		later := options
		later.Charts.ClockAhead = 400*24*time.Hour + time.Hour + time.Minute + time.Second
		again, err := renderPaths(ctx, later, paths)
		if err != nil {
			return Input{}, nil, err
		}
		input.Again = again.Objects
	}
	if input.Decrypted {
		options.Secrets = options.Secrets.Masked()
		masked, err := renderPaths(ctx, options, paths)
		if err != nil {
			notices = append(notices, manifest.Note{Text: "the input does not render with placeholders for its decrypted values, so every value is taken for secret"})
		}
		input.Masked = masked.Objects
	}
	return input, notices, ctx.Err()
}

func renderPaths(ctx context.Context, options render.Options, paths []string) (render.Result, error) {
	var all render.Result
	renderer := render.New(options)
	for _, path := range paths {
		result, err := renderRoot(ctx, renderer, options.Chart, path)
		if err != nil {
			return render.Result{}, err
		}
		all.Objects, all.Notices = append(all.Objects, result.Objects...), append(all.Notices, result.Notices...)
		all.Findings, all.Unchecked = append(all.Findings, result.Findings...), append(all.Unchecked, result.Unchecked...)
	}
	return all, nil
}

func vet(result render.Result) error {
	for _, missing := range result.Unchecked {
		if missing.Blocking {
			return &manifest.Error{At: missing.At, Object: missing.Object, Message: "the render is incomplete: " + missing.Reason}
		}
	}
	for _, found := range result.Findings {
		if found.Severity == finding.Error {
			return &manifest.Error{At: found.At, Object: found.Object, Message: found.Message, Notes: found.Because, Hint: found.Fix}
		}
	}
	return nil
}

// hasChart reports whether any part of the objects comes from a chart that passes a test.
func hasChart(objects []manifest.Object, test func(*manifest.ChartOrigin) bool) bool {
	var within func(*manifest.Node) bool
	within = func(node *manifest.Node) bool {
		source := node.At.Source
		return source != nil && source.Chart != nil && test(source.Chart) || slices.ContainsFunc(node.Children, within)
	}
	return slices.ContainsFunc(objects, func(o manifest.Object) bool { return within(o.Node) })
}

// describeCluster gives charts the cluster's version and APIs, as `helm install` does.
func describeCluster(ctx context.Context, client *kube.Client, charts *kustomize.Charts) error {
	own, err := client.Version(ctx)
	if err != nil {
		return err
	}
	versions, err := client.GroupVersions(ctx)
	if err != nil {
		return err
	}
	apis, err := gather(ctx, versions, func(version schema.GroupVersion) ([]string, error) {
		resources, err := client.Resources(ctx, version)
		names := []string{version.String()}
		for _, resource := range resources {
			names = append(names, version.String()+"/"+resource.Kind)
		}
		return names, fault(err) // an extension server that is down, such as that of metrics, has no say
	})
	charts.KubeVersion, charts.APIVersions = cmp.Or(charts.KubeVersion, own), slices.Concat(charts.APIVersions, apis)
	return err
}
