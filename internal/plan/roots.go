package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/render/versions"
)

// This file serves build and apply. They render what a path holds as it stands, with no deployer and no cluster.

// Root returns the recipe of the one root that a path stands for. All of it must render, since
// what a search passes over would here be left out, and then pruned.
func (p *Planner) Root(ctx context.Context, path string) (render.Recipe, error) {
	recipes, err := p.renderer.Find(ctx, path)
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
	return p.withSettings(recipe)
}

// Roots returns the recipes under a folder.
func (p *Planner) Roots(ctx context.Context, dir string) ([]render.Recipe, error) {
	recipes, err := p.renderer.Search(ctx, dir)
	for i := 0; i < len(recipes) && err == nil; i++ {
		recipes[i], err = p.withSettings(recipes[i])
	}
	return recipes, err
}

// Follows reports whether an object is one of the planner's deployers'.
func (p *Planner) Follows(object manifest.Object) bool {
	return slices.ContainsFunc(p.options.Deployers, func(deployer Deployer) bool { return deployer.Role(object) != Foreign })
}

// Renderer renders the recipes of Root and Roots.
func (p *Planner) Renderer() *render.Renderer { return p.renderer }

func (p *Planner) withSettings(recipe render.Recipe) (render.Recipe, error) {
	if recipe.Kind == render.Manifests {
		return recipe, nil
	}
	file, err := p.settingsOf(recipe.Path)
	if err != nil {
		return recipe, err
	}
	if recipe.Kind == render.Chart {
		recipe.Options = p.chartOptions(file, recipe)
		if len(recipe.Options.ValuesFiles)+len(recipe.Options.Set) > 0 {
			recipe.Certainty = render.Deployed
		}
	}
	recipe.Versions, err = versions.FromFlags(file.For(recipe.Path), file)
	return recipe, err
}

// NoObjects is the error for a path that gives nothing to deploy.
func NoObjects(path string) error {
	return &manifest.Error{Message: placeNames([]string{path}) + " has no objects", Hint: "check the path; an empty render never prunes anything", Err: ErrNoObjects}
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
