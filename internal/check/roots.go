package check

import (
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/render/kustomize"
	"landfall/internal/render/remote"
	"landfall/internal/settings"
)

// ErrNoObjects is the cause of the error for paths that hold nothing to check.
var ErrNoObjects = errors.New("found no Kubernetes object")

// load finds the roots under paths and renders them.
func (c *Checker) load(ctx context.Context, paths []string) ([]*Root, error) {
	renderer := render.New(c.options.Render)
	targets, err := renderer.Find(paths...)
	if err != nil {
		return nil, err
	}
	var roots []*Root
	for _, target := range targets {
		root, err := c.newRoot(target)
		if err != nil {
			return nil, err
		}
		if target.Named || !root.Settings.Ignores(target.Path) {
			root.Files = slices.DeleteFunc(root.Files, func(file string) bool { return !target.Named && root.Settings.Ignores(file) })
			roots = append(roots, root)
		}
	}
	if err := c.renderAll(ctx, renderer, roots); err != nil {
		return nil, err
	}
	roots = slices.DeleteFunc(roots, func(root *Root) bool { return len(root.Objects)+len(root.findings)+len(root.unchecked) == 0 })
	if len(roots) == 0 {
		return nil, manifest.Errorf(manifest.Position{}, "%w in %s", ErrNoObjects, strings.Join(paths, ", ")).
			WithHint("name a kustomization, a chart, a manifest file, or a folder that holds some")
	}
	return roots, nil
}

func (c *Checker) renderAll(ctx context.Context, renderer *render.Renderer, roots []*Root) error {
	failures := make([]error, len(roots))
	inParallel(ctx, len(roots), runtime.GOMAXPROCS(0)+2, func(i int) {
		failures[i] = guarded(func() error { return c.render(ctx, renderer, roots[i]) })
	})
	for i, root := range roots {
		if err := root.failed(failures[i], c.historic); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (c *Checker) newRoot(target render.Target) (*Root, error) {
	place := target.Path
	if place == render.StdinPath {
		place = c.options.Dir
	}
	file, err := c.settingsOf(place)
	if err != nil {
		return nil, err
	}
	return &Root{Target: target, Settings: file, Flags: c.options.Flags.Over(file.For(place))}, nil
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

func (c *Checker) render(ctx context.Context, renderer *render.Renderer, root *Root) error {
	result, err := renderer.Render(ctx, root.Target)
	if err != nil {
		return err
	}
	root.Objects, root.unchecked = result.Objects, result.Unchecked
	for _, found := range result.Findings {
		root.findings = append(root.findings, Finding{Finding: found})
	}
	return nil
}

// failed records why a root did not render. It returns the error if that ends the
// run, as it does for a root that the user named, unless lenient is set.
func (r *Root) failed(err error, lenient bool) error {
	if err == nil {
		return nil
	}
	fault, ok := errors.AsType[*manifest.Error](err)
	if !ok {
		fault = &manifest.Error{Message: err.Error()}
	}
	at := fault.At
	if !at.Known() {
		at = manifest.NewSource(r.Path, nil).At(0, 0)
	}
	switch {
	case errors.Is(err, remote.ErrUnavailable) || errors.Is(err, kustomize.ErrNeedsPlugin) || errors.Is(err, errFault):
		r.unchecked = append(r.unchecked, finding.Unchecked{At: at, Reason: fault.Message, Blocking: true})
	case r.Named && !lenient:
		return err
	case r.Kind == render.Component:
		r.unchecked = append(r.unchecked, finding.Unchecked{At: at, Reason: "a component that nothing includes, and that does not build alone"})
	default:
		r.findings = append(r.findings, Finding{Finding: finding.Finding{
			Rule: finding.BuildFailed, Severity: finding.Error, Object: fault.Object,
			Message: fault.Message, At: at, Because: fault.Notes, Fix: fault.Hint,
		}})
	}
	return nil
}
