package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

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
	top, out := settings.Resolved(tree), settings.Resolved(b.output.path)
	targets = slices.DeleteFunc(targets, func(target render.Target) bool {
		_, inOutput := settings.Within(out, target.Path)
		return inOutput && target.Kind == render.Manifests || target.Kind == render.Component
	})
	if len(targets) == 0 {
		return exitError{exitFailed, fmt.Errorf("no kustomization, chart or manifest under %s", tree)}
	}
	failures, written := make([]error, len(targets)), make([]string, len(targets))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, target := range targets {
		group.Go(func() error {
			folder, err := filepath.Rel(top, target.Path)
			file := filepath.Join(b.output.path, folder, renderedFile)
			if err == nil {
				err = b.root(ctx, target, file)
			}
			if err == nil {
				written[i] = file
			}
			failures[i] = err
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return exitError{exitFailed, err}
	}
	b.printNotices(b.output.otherRoots(written))
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	for _, failure := range once.EachBy(slices.Clone(failures), error.Error) { // overlays of one broken base fail alike
		b.printError(failure)
	}
	if len(failures) > 0 {
		return exitError{exitFailed, fmt.Errorf("%d of %d roots did not build; the others are in %s", len(failures), len(targets), b.output.path)}
	}
	return nil
}

func (b building) root(ctx context.Context, target render.Target, file string) error {
	result, err := b.renderer.Render(ctx, target)
	if err != nil {
		return err
	}
	return b.output.writeRoot(file, result.Objects)
}
