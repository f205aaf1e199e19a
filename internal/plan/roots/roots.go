// Package roots gives the recipes of what a path holds, under the settings, with no deployer and no cluster.
package roots

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/render/helm"
	"landfall/internal/render/versions"
	"landfall/internal/settings"
)

// ErrNoObjects is the cause of the error for paths that hold nothing to check.
var ErrNoObjects = errors.New("found no Kubernetes object")

// A Finder finds recipes for a renderer.
type Finder struct {
	Renderer *render.Renderer
	// Settings returns the file that applies to a path, or nil.
	Settings func(path string) (*settings.File, error)
}

// Root returns the recipe of the one root that a path stands for. All of it must render, since
// what a search passes over would here be left out, and then pruned.
func (f Finder) Root(ctx context.Context, path string) (render.Recipe, error) {
	recipes, err := f.Renderer.Find(ctx, path)
	switch {
	case err != nil:
		return render.Recipe{}, err
	case len(recipes) == 0:
		return render.Recipe{}, NoObjects(path)
	case len(recipes) > 1:
		return render.Recipe{}, severalRoots(path, recipes)
	}
	recipe := recipes[0]
	recipe.Certainty = max(recipe.Certainty, render.Deployed)
	return f.withSettings(recipe)
}

// Roots returns the recipes under a folder.
func (f Finder) Roots(ctx context.Context, dir string) ([]render.Recipe, error) {
	recipes, err := f.Renderer.Search(ctx, dir)
	for i := 0; i < len(recipes) && err == nil; i++ {
		recipes[i], err = f.withSettings(recipes[i])
	}
	return recipes, err
}

func (f Finder) withSettings(recipe render.Recipe) (render.Recipe, error) {
	if recipe.Kind == render.Manifests {
		return recipe, nil
	}
	file, err := f.Settings(recipe.Path)
	if err != nil {
		return recipe, err
	}
	if recipe.Kind == render.Chart {
		recipe.Options = ChartOptions(f.Renderer.Chart, file, recipe)
		if len(recipe.Options.ValuesFiles)+len(recipe.Options.Set) > 0 {
			recipe.Certainty = render.Deployed
		}
	}
	recipe.Versions, err = versions.FromFlags(file.For(recipe.Path), file)
	return recipe, err
}

// NoObjects is the error for a path that gives nothing to deploy.
func NoObjects(path string) error {
	return &manifest.Error{Message: Names([]string{path}) + " has no objects", Hint: "check the path; an empty render never prunes anything", Err: ErrNoObjects}
}

func severalRoots(path string, recipes []render.Recipe) error {
	const shown = 3
	var names []string
	for _, recipe := range recipes[:min(len(recipes), shown)] {
		names = append(names, recipe.Path)
	}
	return &manifest.Error{
		Message: fmt.Sprintf("%s holds %d roots, which may be meant for different clusters", path, len(recipes)),
		Hint:    "name each one, such as " + strings.Join(names, " or "),
	}
}

// ChartOptions returns those of a chart that no controller installs: the settings' values, and then the
// command line's, which are only for a chart that it names.
func ChartOptions(given render.ChartOptions, file *settings.File, recipe render.Recipe) render.ChartOptions {
	options := given
	if recipe.Certainty == render.Found {
		options.ValuesFiles, options.Set = nil, nil
	}
	flags := file.For(recipe.Path)
	var set []helm.Setting
	for _, text := range flags.Set {
		set = append(set, helm.Setting{Text: text, At: file.PositionOf(text)})
	}
	options.ValuesFiles, options.Set = slices.Concat(flags.Values, options.ValuesFiles), append(set, options.Set...)
	options.Namespace = cmp.Or(options.Namespace, flags.Namespace)
	return options
}

// Names lists paths as a message calls them.
func Names(paths []string) string {
	names := slices.Clone(paths)
	if i := slices.Index(names, render.StdinPath); i >= 0 {
		names[i] = "standard input"
	}
	return strings.Join(names, ", ")
}
