package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"

	"landfall/internal/once"
	"landfall/internal/parallel"
	"landfall/internal/render"
	"landfall/internal/source"
)

// renderedFile is what build --all writes for each root, in the root's own folder under the output.
const renderedFile = "rendered.yaml"

// all renders each root of a tree. One that fails gets no file, and the others go on.
func (b building) all(ctx context.Context, tree string) error {
	recipes, err := b.planner.Roots(ctx, tree)
	if err != nil {
		return exitError{exitFailed, err}
	}
	top, out := source.Resolved(tree), source.Resolved(b.output.path)
	recipes = slices.DeleteFunc(recipes, func(recipe render.Recipe) bool {
		return source.Within(out, recipe.Path) && recipe.Kind == render.Manifests || recipe.Kind == render.Component
	})
	if len(recipes) == 0 {
		return exitError{exitFailed, fmt.Errorf("no kustomization, chart or manifest under %s", tree)}
	}
	failures, written := make([]error, len(recipes)), make([]string, len(recipes))
	err = parallel.NewPool(runtime.GOMAXPROCS(0)).Each(ctx, len(recipes), func(i int) error {
		file := filepath.Join(b.output.path, source.Relative(top, recipes[i].Path), renderedFile)
		failures[i] = b.root(ctx, recipes[i], file)
		if failures[i] == nil {
			written[i] = file
		}
		return ctx.Err()
	})
	if err != nil {
		return exitError{exitFailed, err}
	}
	b.printNotices(b.output.otherRoots(written))
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	for _, failure := range once.EachBy(slices.Clone(failures), error.Error) { // overlays of one broken base fail alike
		b.printError(failure)
	}
	if len(failures) > 0 {
		return exitError{exitFailed, fmt.Errorf("%d of %d roots did not build; the others are in %s", len(failures), len(recipes), b.output.path)}
	}
	return nil
}

func (b building) root(ctx context.Context, recipe render.Recipe, file string) error {
	result, err := b.planner.Renderer().Render(ctx, recipe)
	if err != nil {
		return err
	}
	return b.output.writeRoot(file, result.Objects)
}
