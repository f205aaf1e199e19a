package check

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/render/kustomize"
	"landfall/internal/render/remote"
	"landfall/internal/settings"
)

// errNoObjects is the cause of the error for paths that hold nothing to check.
var errNoObjects = errors.New("found no Kubernetes object")

// load returns the roots under paths, once it is known which of their texts are secret.
func (c *Checker) load(ctx context.Context, paths []string) ([]*Root, error) {
	roots, err := c.renderTree(ctx, paths)
	if err != nil {
		return nil, err
	}
	return roots, c.hideDerived(ctx, paths, roots)
}

// renderTree finds the roots under paths, renders them and gives them their namespaces.
func (c *Checker) renderTree(ctx context.Context, paths []string) ([]*Root, error) {
	renderers := &renderers{checker: c}
	roots, err := c.find(ctx, renderers, paths)
	if err != nil {
		return nil, err
	}
	if err := c.renderAll(ctx, renderers, roots); err != nil {
		return nil, err
	}
	roots = slices.DeleteFunc(roots, func(root *Root) bool { return len(root.Objects)+len(root.findings)+len(root.unchecked) == 0 })
	if len(roots) == 0 {
		return nil, manifest.Errorf(manifest.Position{}, "%w in %s", errNoObjects, strings.Join(placeNames(paths), ", ")).
			WithHint("name a kustomization, a chart, a manifest file, or a folder that holds some")
	}
	roots = placeRoots(ctx, roots, paths)
	for _, root := range roots {
		if err := root.restriction(); err != nil && root.Named && !c.historic {
			return nil, err
		}
	}
	if err := c.renderAll(ctx, renderers, staleRoots(roots)); err != nil {
		return nil, err
	}
	return withReleases(ctx, renderers, roots), nil
}

func placeNames(paths []string) []string {
	names := slices.Clone(paths)
	if i := slices.Index(names, render.StdinPath); i >= 0 {
		names[i] = "standard input"
	}
	return names
}

func (c *Checker) find(ctx context.Context, renderers *renderers, paths []string) ([]*Root, error) {
	// Most roots have the settings of the first path, and so reuse what the search has read.
	usual, err := c.newRoot(ctx, render.Target{Path: render.StdinPath})
	if err != nil {
		return nil, err
	}
	targets, err := renderers.of(usual).Find(paths...)
	if err != nil {
		return nil, err
	}
	// A committed snapshot describes a cluster, and is deployed to none.
	clusterFiles := map[string]bool{}
	for _, source := range slices.Concat(c.options.Flags.Cluster, usual.Settings.ClusterSources()) {
		clusterFiles[settings.Resolved(source)] = true
	}
	var roots []*Root
	for _, target := range targets {
		if !target.Named && usual.Settings.Ignores(target.Path) { // although it may have settings of its own
			continue
		}
		root, err := c.newRoot(ctx, target)
		if err != nil {
			return nil, err
		}
		root.Files = slices.DeleteFunc(root.Files, func(file string) bool {
			return !target.Named && (root.Settings.Ignores(file) || clusterFiles[file])
		})
		if target.Named || !root.Settings.Ignores(target.Path) {
			roots = append(roots, root)
		}
	}
	return roots, nil
}

func (c *Checker) newRoot(ctx context.Context, target render.Target) (*Root, error) {
	place := target.Path
	if place == render.StdinPath {
		place = c.options.Dir
	}
	file, err := c.settingsOf(place)
	if err != nil {
		return nil, err
	}
	root := &Root{Target: target, Settings: file, Flags: c.options.Flags.Over(file.For(place))}
	root.Namespace = root.Flags.Namespace
	root.given, err = c.given(ctx, root)
	return root, err
}

func (c *Checker) settingsOf(path string) (*settings.File, error) {
	if !filepath.IsAbs(path) {
		return nil, nil
	}
	file, err := c.shared.settings.Find(path)
	if err != nil && c.historic {
		return nil, nil //nolint:nilerr // the change under review may be what mends the file
	}
	return file, err
}

// renderAll renders roots anew. A fault in one that the user named ends the run.
func (c *Checker) renderAll(ctx context.Context, renderers *renderers, roots []*Root) error {
	failures := make([]error, len(roots))
	inParallel(ctx, len(roots), func(i int) {
		root := roots[i]
		target := root.Target
		// A chart for which the settings have values is rendered as if it were named.
		target.Named = target.Named || target.Kind == render.Chart && len(root.Flags.Values)+len(root.Flags.Set) > 0
		var result render.Result
		result, failures[i] = renderers.of(root).Render(ctx, target)
		if errors.Is(failures[i], kustomize.ErrOutsideFolder) && root.reach == "" {
			root.restricted, root.reach = failures[i], c.repositoryOf(root)
			result, failures[i] = renderers.of(root).Render(ctx, target)
		}
		if failures[i] != nil && target.Additions != nil { // deploy says what was left out
			root.Additions, target.Additions = nil, nil
			result, failures[i] = renderers.of(root).Render(ctx, target)
		}
		root.take(result)
		root.deploy(ctx)
	})
	for i, root := range roots {
		if err := failures[i]; err != nil && root.Named && !isUnread(err) && !c.historic {
			return err
		}
		root.recordFailure(failures[i])
	}
	return ctx.Err()
}

// take replaces all that is known of the root with what rendering gave.
func (r *Root) take(result render.Result) {
	r.Objects, r.findings, r.unchecked = result.Objects, nil, slices.Clone(result.Unchecked)
	r.addFindings(result.Findings)
}

func (r *Root) addFindings(findings []finding.Finding) {
	for _, found := range findings {
		r.findings = append(r.findings, Finding{Finding: found})
	}
}

// Entry returns the local file at which the root starts, for what has no nearer place.
func (r *Root) Entry() manifest.Position {
	switch {
	case r.Kind == Release && r.DeployedBy.At.Known() && r.DeployedBy.At.Source.Origin == "":
		return r.DeployedBy.At
	case r.Kind == Release:
		return r.parent.Entry()
	case len(r.Files) > 0:
		return manifest.WholeFile(r.Files[0])
	}
	return manifest.WholeFile(cmp.Or(fileIn(r.Path, append(kustomize.FileNames(), "Chart.yaml")), r.Path))
}

// fileIn returns the path of the first of some names that a folder has, or "".
func fileIn(dir string, names []string) string {
	for _, name := range names {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); err == nil {
			return path
		}
	}
	return ""
}

// isUnread tells what could not be rendered here from what cannot be rendered at all.
func isUnread(err error) bool {
	return errors.Is(err, remote.ErrUnavailable) || errors.Is(err, kustomize.ErrNeedsPlugin) ||
		errors.Is(err, kustomize.ErrOutsideRepository) || errors.Is(err, errFault)
}

// recordFailure notes why the root gave no objects or no pods, if it did not.
func (r *Root) recordFailure(err error) {
	if err == nil {
		return
	}
	fault, ok := errors.AsType[*manifest.Error](err)
	if !ok {
		fault = &manifest.Error{Message: err.Error()}
	}
	at := fault.At
	if !at.Known() {
		at = r.Entry()
	}
	switch {
	case isUnread(err):
		r.unchecked = append(r.unchecked, finding.Unchecked{At: at, Reason: fault.Message, Blocking: true})
	case r.Kind == render.Component:
		r.unchecked = append(r.unchecked, finding.Unchecked{At: at, Reason: "a component that nothing includes, and that does not build alone"})
	default:
		r.addFindings([]finding.Finding{{
			Rule: finding.BuildFailed, Severity: finding.Error, Object: fault.Object,
			Message: fault.Message, At: at, Because: fault.Notes, Fix: fault.Hint,
		}})
	}
}
