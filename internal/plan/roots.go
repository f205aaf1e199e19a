package plan

import (
	"context"
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/plan/roots"
	"landfall/internal/render"
)

// This file serves build and apply. They render what a path holds as it stands, with no deployer and no cluster.

func (p *Planner) roots() roots.Finder {
	return roots.Finder{Renderer: p.renderer, Settings: p.settingsOf}
}

// Root returns the recipe of the one root that a path stands for.
func (p *Planner) Root(ctx context.Context, path string) (render.Recipe, error) {
	return p.roots().Root(ctx, path)
}

// Roots returns the recipes under a folder.
func (p *Planner) Roots(ctx context.Context, dir string) ([]render.Recipe, error) {
	return p.roots().Roots(ctx, dir)
}

// Follows reports whether an object is one of the planner's deployers'.
func (p *Planner) Follows(object manifest.Object) bool {
	return slices.ContainsFunc(p.options.Deployers, func(deployer Deployer) bool { return deployer.Role(object) != Foreign })
}

// Renderer renders the recipes of Root and Roots.
func (p *Planner) Renderer() *render.Renderer { return p.renderer }
