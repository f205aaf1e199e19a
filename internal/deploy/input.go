package deploy

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/cluster/kube"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render"
)

// Render renders the roots that paths name, and repeats that as Input needs.
// It also returns what the render warned of. A render that is not whole is an
// error, as pruning would take what is missing for removed.
func Render(ctx context.Context, client *kube.Client, options render.Options, paths []string) (input Input, notices []manifest.Note, err error) {
	result, passedOver, err := renderPaths(ctx, options, paths)
	again := func(options render.Options) (render.Result, error) {
		result, _, err := renderPaths(ctx, options, paths)
		return result, err
	}
	// A chart asks what the cluster is, and may have failed on the default answer.
	if err != nil || slices.ContainsFunc(result.Objects, func(o manifest.Object) bool { return chartOf(o.Node) != nil }) {
		if asking := describeCluster(ctx, client, &options.Charts); asking != nil {
			return Input{}, nil, cmp.Or(err, fmt.Errorf("asking %s for its version and APIs: %w", client.Host(), asking))
		}
		input.charts = newChartCluster(client, options.Chart.Namespace)
		if result, err = input.renderCharts(ctx, options, again); err != nil {
			return Input{}, nil, err
		}
		options.Charts.Cluster = input.charts.pass(repeat)
	}
	if err := vet(result); err != nil {
		return Input{}, nil, err
	}
	notices = result.Remarks()
	input.Objects, input.PassedOver, input.Decrypted = result.Objects, passedOver, options.Secrets.Used()
	if input.Decrypted {
		options.Secrets = options.Secrets.Masked()
		masked, err := again(options)
		if err != nil {
			notices = append(notices, manifest.Note{Text: "the input does not render with placeholders for its decrypted values, so every value is taken for secret"})
		}
		input.Masked = masked.Objects
	}
	return input, notices, ctx.Err()
}

func renderPaths(ctx context.Context, options render.Options, paths []string) (all render.Result, passedOver []string, err error) {
	renderer := render.New(options)
	roots := make([]render.Target, len(paths))
	for i, path := range paths {
		if roots[i], err = findRoot(renderer, path); err != nil {
			return render.Result{}, nil, err
		}
		passedOver = append(passedOver, passedOverIn(roots[i])...)
	}
	for i, root := range roots {
		result, err := renderRoot(ctx, renderer, options.Chart, paths[i], root)
		if err != nil {
			return render.Result{}, passedOver, err
		}
		all.Objects, all.Notices = append(all.Objects, result.Objects...), append(all.Notices, result.Notices...)
		all.Findings, all.Unchecked = append(all.Findings, result.Findings...), append(all.Unchecked, result.Unchecked...)
	}
	return all, passedOver, nil
}

// passedOverIn returns what a folder of manifests holds that was not understood, and so may
// hide objects: linked folders, blank files, and files of no known tool that are named as manifests.
func passedOverIn(root render.Target) (paths []string) {
	if root.Kind != render.Manifests || root.Path == render.StdinPath {
		return nil
	}
	if isRegular(root.Path) && isBlank(root.Path) {
		return []string{root.Path}
	}
	entries, _ := os.ReadDir(root.Path) // a file has none
	for _, entry := range entries {
		path := filepath.Join(root.Path, entry.Name())
		target, _ := filepath.EvalSymlinks(path)
		info, err := os.Stat(path)
		switch {
		case err != nil, entry.IsDir(), strings.HasPrefix(entry.Name(), "."):
		case info.IsDir(), render.IsManifestName(path) && (isBlank(path) || !slices.Contains(root.Files, target) && !isKnownToHoldNoObject(path)):
			paths = append(paths, path)
		}
	}
	return paths
}

func isBlank(path string) bool {
	text, err := os.ReadFile(path)
	return err == nil && len(bytes.TrimSpace(text)) == 0
}

// isKnownToHoldNoObject is true of comments alone, and of settings that say whose they are.
func isKnownToHoldNoObject(path string) bool {
	source, err := manifest.ReadFile(path)
	if err != nil {
		return false
	}
	documents, err := manifest.Parse(source)
	return err == nil && !slices.ContainsFunc(documents, func(document *manifest.Node) bool {
		return !document.IsNull() && (document.Get("apiVersion") == nil || document.Get("kind") == nil)
	})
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
