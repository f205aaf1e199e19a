package plan

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"landfall/internal/once"
	"landfall/internal/parallel"
	"landfall/internal/plan/roots"
	"landfall/internal/render"
	"landfall/internal/source"
)

// A survey lists what could be deployed: under the user's paths, and in the rest of their repositories.
type survey struct {
	// paths are the user's, resolved.
	paths      []string
	candidates []*candidate
}

// A candidate is a folder, or some files, as it is judged if no deployer reaches it.
type candidate struct {
	recipe render.Recipe
	// top is that of its repository, or without one the path that it was found under.
	top string
	// asked is true if it lies under the user's paths.
	asked bool
	// own is true for a chart that the user gave values. It is judged with those, whatever else is made of it.
	own bool
	// declares is true if it may hold a deployer that leads to more units.
	declares bool
	inputs   func() render.Inputs
}

// named reports whether the user named the candidate itself.
func (c *candidate) named() bool { return c.asked && c.recipe.Certainty != render.Found }

func (p *Planner) survey(ctx context.Context, paths []string) (*survey, error) {
	found := &survey{}
	recipes, err := p.renderer.Find(ctx, paths...)
	if err != nil {
		return nil, err
	}
	var unsearched []string
	for _, path := range paths {
		entry, _ := p.renderer.Locate(path) // Find has
		found.paths = append(found.paths, entry.Path)
		top, inRepository := p.Files().Repository(entry.Path)
		if inRepository && entry.Path != render.StdinPath && (top != entry.Path || p.renderer.KindOf(top) != render.Manifests) {
			unsearched = append(unsearched, top)
		}
	}
	if err := p.addCandidates(found, recipes, p.options.Dir, true); err != nil {
		return nil, err
	}
	for _, top := range once.DropRepeats(unsearched) {
		others, err := p.renderer.Search(ctx, top)
		if err == nil {
			err = p.addCandidates(found, beside(others, recipes), top, false)
		}
		// What cannot be read outside the paths is no part of this check.
		if err != nil && ctx.Err() != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(found.candidates, func(a, b *candidate) int { return strings.Compare(a.recipe.Path, b.recipe.Path) })
	return found, parallel.Each(ctx, len(found.candidates), func(i int) error {
		found.candidates[i].declares = p.mayDeclare(found.candidates[i].inputs())
		return nil
	})
}

// beside returns the recipes of a whole repository, less those that the user's paths have given.
func beside(all, asked []render.Recipe) []render.Recipe {
	taken := map[string]bool{}
	for _, recipe := range asked {
		taken[recipe.Path] = true
		for _, file := range recipe.Files {
			taken[file] = true
		}
	}
	for i := range all {
		all[i].Files = slices.DeleteFunc(all[i].Files, func(file string) bool { return taken[file] })
	}
	return slices.DeleteFunc(all, func(recipe render.Recipe) bool { return taken[recipe.Path] })
}

// addCandidates adds the recipes that neither their own settings ignore, nor those of a folder.
func (p *Planner) addCandidates(found *survey, recipes []render.Recipe, dir string, asked bool) error {
	usual, err := p.settingsOf(dir)
	if err != nil {
		return err
	}
	// A committed snapshot describes a cluster, and is deployed to none.
	clusterFiles := map[string]bool{}
	for _, name := range slices.Concat(p.options.Flags.Cluster, usual.ClusterSources()) {
		clusterFiles[source.Resolved(name)] = true
	}
	for _, recipe := range recipes {
		searched := recipe.Certainty == render.Found
		if searched && usual.Ignores(recipe.Path) { // although it may have settings of its own
			continue
		}
		file, err := p.settingsOf(recipe.Path)
		if err != nil && asked {
			return err
		}
		if searched {
			recipe.Files = slices.DeleteFunc(recipe.Files, func(path string) bool { return file.Ignores(path) || clusterFiles[path] })
		}
		if err != nil || searched && file.Ignores(recipe.Path) || recipe.Kind == render.Manifests && len(recipe.Files) == 0 {
			continue
		}
		c := &candidate{recipe: recipe, asked: asked, top: found.topOf(p.Files(), recipe.Path)}
		if recipe.Kind == render.Chart {
			c.recipe.Options = roots.ChartOptions(p.options.Render.Chart, file, recipe)
			c.own = len(c.recipe.Options.ValuesFiles)+len(c.recipe.Options.Set) > 0 || c.recipe.Options.ReleaseName != ""
		}
		c.inputs = sync.OnceValue(func() render.Inputs { return p.renderer.Inputs(c.recipe) })
		found.candidates = append(found.candidates, c)
	}
	return nil
}

func (s *survey) topOf(files *source.FS, path string) string {
	if top, inRepository := files.Repository(path); inRepository || path == render.StdinPath {
		return top
	}
	if i := slices.IndexFunc(s.paths, func(asked string) bool { return source.Within(asked, path) }); i >= 0 {
		path = s.paths[i]
	}
	if entry, _ := files.Resolve(path); !entry.IsDir() {
		return filepath.Dir(path)
	}
	return path
}

// mayDeclare reports whether some inputs have the mark of any deployer.
func (p *Planner) mayDeclare(inputs render.Inputs) bool {
	return slices.ContainsFunc(p.options.Deployers, func(deployer Deployer) bool {
		return slices.ContainsFunc(deployer.Marks(), func(mark string) bool { return p.renderer.Mention(inputs, mark) })
	})
}
