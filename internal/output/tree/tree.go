// Package tree writes every root under a folder, and what deployers give each cluster, for build --all.
package tree

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/output"
	"landfall/internal/parallel"
	"landfall/internal/plan"
	"landfall/internal/render"
	"landfall/internal/source"
)

// RenderedFile is what Write writes for each unit, in the unit's own folder under the target.
const RenderedFile = "rendered.yaml"

// A Result is what came of Write.
type Result struct {
	// Units counts those that were found, and Failures has an error for each that got no file.
	Units    int
	Failures []error
	Notices  []manifest.Note
}

// Write renders each unit under a folder. One that fails gets no file, and the others go on.
// If any holds an object of the planner's deployers, it also writes what those deploy.
func Write(ctx context.Context, o output.Target, planner *plan.Planner, dir string) (Result, error) {
	recipes, err := planner.Roots(ctx, dir)
	if err != nil {
		return Result{}, err
	}
	top, out := source.Resolved(dir), source.Resolved(o.Path)
	recipes = slices.DeleteFunc(recipes, func(recipe render.Recipe) bool {
		return source.Within(out, recipe.Path) && recipe.Kind == render.Manifests || recipe.Kind == render.Component
	})
	if len(recipes) == 0 {
		return Result{}, fmt.Errorf("no kustomization, chart or manifest under %s", dir)
	}
	failures, written := make([]error, len(recipes)), make([]string, len(recipes))
	declares := make([]bool, len(recipes))
	err = parallel.NewPool(runtime.GOMAXPROCS(0)).Each(ctx, len(recipes), func(i int) error {
		file := filepath.Join(o.Path, source.Relative(top, recipes[i].Path), RenderedFile)
		result, err := planner.Renderer().Render(ctx, recipes[i])
		if err == nil {
			err = o.WriteUnit(file, result.Objects)
		}
		failures[i], declares[i] = err, slices.ContainsFunc(result.Objects, planner.Follows)
		if err == nil {
			written[i] = file
		}
		return ctx.Err()
	})
	if err != nil {
		return Result{}, err
	}
	var deployed []string
	var notices []manifest.Note
	if slices.Contains(declares, true) {
		deployed, notices, err = writeClusters(ctx, o, planner, dir)
	}
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	return Result{len(recipes), failures, append(notices, otherUnits(o, append(written, deployed...))...)}, err
}

// otherUnits returns notices of the units' files that are not among those just written.
func otherUnits(o output.Target, written []string) []manifest.Note {
	slices.Sort(written)
	var notices []manifest.Note
	_ = filepath.WalkDir(o.Path+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if _, current := slices.BinarySearch(written, path); err == nil && !current && entry.Name() == RenderedFile {
			notices = append(notices, output.LeftOver(path, "this file's root is gone, or did not build"))
		}
		return nil
	})
	return notices
}
