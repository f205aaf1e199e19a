package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/render"
	"landfall/internal/settings"
)

// renderedFile is what build --all writes for each root, in the root's own folder under the output.
const renderedFile = "rendered.yaml"

// all renders each root of a tree. One that fails gets no file, and the others go on.
func (b building) all(ctx context.Context, tree string) error {
	targets, err := b.renderer.Search(tree)
	if err != nil {
		return exitError{exitFailed, err}
	}
	top, out := settings.Resolved(tree), settings.Resolved(b.output)
	targets = slices.DeleteFunc(targets, func(target render.Target) bool {
		_, inOutput := settings.Within(out, target.Path)
		return inOutput && target.Kind == render.Manifests || target.Kind == render.Component
	})
	if len(targets) == 0 {
		return exitError{exitFailed, fmt.Errorf("no kustomization, chart or manifest under %s", tree)}
	}
	failures := make([]error, len(targets))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, target := range targets {
		group.Go(func() error {
			folder, err := filepath.Rel(top, target.Path)
			if err == nil {
				err = b.root(ctx, target, filepath.Join(b.output, folder))
			}
			failures[i] = err
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return exitError{exitFailed, err}
	}
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	for _, failure := range once.EachBy(slices.Clone(failures), error.Error) { // overlays of one broken base fail alike
		b.printError(failure)
	}
	if len(failures) > 0 {
		return exitError{exitFailed, fmt.Errorf("%d of %d roots did not build; the others are in %s", len(failures), len(targets), b.output)}
	}
	return nil
}

func (b building) root(ctx context.Context, target render.Target, folder string) error {
	result, err := b.renderer.Render(ctx, target)
	if err != nil {
		return err
	}
	text, err := manifest.EmitYAML(result.Objects)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	return b.write(filepath.Join(folder, renderedFile), text)
}
