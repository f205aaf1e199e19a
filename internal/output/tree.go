package output

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/parallel"
	"landfall/internal/plan"
	"landfall/internal/render"
	"landfall/internal/source"
)

// RenderedFile is what WriteTree writes for each unit, in the unit's own folder under the target.
const RenderedFile = "rendered.yaml"

// A Tree is what came of WriteTree.
type Tree struct {
	// Units counts those that were found, and Failures has an error for each that got no file.
	Units    int
	Failures []error
	Notices  []manifest.Note
}

// WriteTree renders each unit under a folder. One that fails gets no file, and the others go on.
// If any holds an object of the planner's deployers, it also writes what those deploy.
func (o Target) WriteTree(ctx context.Context, planner *plan.Planner, dir string) (Tree, error) {
	recipes, err := planner.Roots(ctx, dir)
	if err != nil {
		return Tree{}, err
	}
	top, out := source.Resolved(dir), source.Resolved(o.Path)
	recipes = slices.DeleteFunc(recipes, func(recipe render.Recipe) bool {
		return source.Within(out, recipe.Path) && recipe.Kind == render.Manifests || recipe.Kind == render.Component
	})
	if len(recipes) == 0 {
		return Tree{}, fmt.Errorf("no kustomization, chart or manifest under %s", dir)
	}
	failures, written := make([]error, len(recipes)), make([]string, len(recipes))
	declares := make([]bool, len(recipes))
	err = parallel.NewPool(runtime.GOMAXPROCS(0)).Each(ctx, len(recipes), func(i int) error {
		file := filepath.Join(o.Path, source.Relative(top, recipes[i].Path), RenderedFile)
		result, err := planner.Renderer().Render(ctx, recipes[i])
		if err == nil {
			err = o.writeUnit(file, result.Objects)
		}
		failures[i], declares[i] = err, slices.ContainsFunc(result.Objects, planner.Follows)
		if err == nil {
			written[i] = file
		}
		return ctx.Err()
	})
	if err != nil {
		return Tree{}, err
	}
	var deployed []string
	var notices []manifest.Note
	if slices.Contains(declares, true) {
		deployed, notices, err = o.writeClusters(ctx, planner, dir)
	}
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	return Tree{len(recipes), failures, append(notices, o.otherUnits(append(written, deployed...))...)}, err
}
