package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/parallel"
	"landfall/internal/placeholder"
	"landfall/internal/render"
	"landfall/internal/render/helm"
	"landfall/internal/render/kustomize"
	"landfall/internal/render/remote"
	"landfall/internal/settings"
	"landfall/internal/source"
)

// A rendering is what came of a recipe. Units share it.
type rendering struct {
	render.Result
	recipe render.Recipe
	// err is the fault that stops the deployer. Faults may have more.
	err error
	// restricted is kustomize's refusal of a recipe that reads files outside its folder, and that was built all the same.
	restricted error
}

// render renders as much of a recipe as can be. top is the folder that its files may not leave.
func (p *Planner) render(ctx context.Context, recipe render.Recipe, top string) *rendering {
	return p.memo.get(p.renderer, recipe, func() *rendering {
		r := &rendering{recipe: recipe, Result: p.renderer.Salvage(ctx, recipe)}
		// Flux always builds with the load restriction lifted, and many set up Argo CD or a Makefile so.
		if i := slices.IndexFunc(r.Faults, func(err error) bool { return errors.Is(err, kustomize.ErrOutsideFolder) }); i >= 0 && recipe.Reach == "" {
			r.restricted, recipe.Reach = r.Faults[i], top
			r.Result = p.renderer.Salvage(ctx, recipe)
		}
		r.Faults = once.DropRepeatsBy(slices.Clone(r.Faults), error.Error)
		r.err = cmp.Or(r.Faults...)
		return r
	})
}

// attempt renders a copy of a unit, which is that of the site that it returns. If the site waits, the copy is of no use.
func (g *graph) attempt(original *Unit, setting render.Setting) *Site {
	unit := new(*original)
	unit.Objects, unit.Findings, unit.Unchecked, unit.Partial, unit.rendering = nil, nil, nil, false, &rendering{}
	unit.Recipe.Setting = unit.describeCluster(setting)
	site := g.siteOf(unit, cmp.Or(unit.Parent, unit))
	site.about = unit.By
	err := parallel.Guard(func() error { return g.produce(site, unit) })
	if err != nil {
		unit.Objects, unit.Partial = nil, true
		unit.record(g.Files(), err)
	}
	for _, fault := range unit.rendering.Faults {
		unit.Partial = true
		unit.record(g.Files(), fault)
	}
	unit.warnOfRestriction()
	unit.Findings, unit.Unchecked = append(unit.Findings, site.findings...), append(unit.Unchecked, site.unchecked...)
	return site
}

func (g *graph) produce(site *Site, unit *Unit) error {
	declared := unit.Recipe
	defer func() { unit.Recipe = declared }() // the next attempt starts from it too
	if unit.Kind == render.Chart {
		unit.Recipe.Options.SkipTests = true // an install does not run them, and their names are often random
		unit.Recipe.Options.Namespace = cmp.Or(unit.Namespace, unit.chartNamespace)
		if unit.Recipe.Options.Repository == "" && source.Within(unit.top, filepath.Dir(unit.Path)) { // with or without git
			unit.Recipe.Options.Repository = unit.top
		}
	}
	if unit.Complete != nil {
		if err := unit.Complete(site, unit); err != nil || site.IsWaiting() {
			return err
		}
	}
	unit.Recipe.Release.Values = g.withoutSecretKeys(unit.Recipe.Release.Values)
	if !g.mayRenderCharts(unit) { // it then shares its bases with the units of all other clusters
		unit.Recipe.Setting = render.Setting{Versions: unit.Recipe.Versions}
	}
	unit.rendering = g.render(g.ctx, unit.Recipe, g.reachOf(unit))
	result := unit.rendering.Result
	unit.Objects, unit.Findings, unit.Unchecked = result.Objects, slices.Clone(result.Findings), slices.Clone(result.Unchecked)
	if unit.Finish != nil {
		if err := unit.Finish(site, unit); err != nil {
			return err
		}
	}
	unit.Objects = g.markUnknowns(unit.Objects, unit.Unknowns)
	return nil
}

func (g *graph) mayRenderCharts(unit *Unit) bool {
	if unit.Recipe.Kind == render.Manifests {
		return false
	}
	inputs := unit.Inputs()
	return inputs.Remote || len(inputs.Charts) > 0 || g.renderer.Mention(inputs, "HelmChartInflationGenerator")
}

// renderAgain replaces a unit's objects. What they declare stays as it was followed.
func (g *graph) renderAgain(unit *Unit, setting render.Setting) {
	g.final = true
	*unit = *g.attempt(unit, setting).unit
}

// HasCharts reports whether a chart took part in the unit's objects. It is for Finish.
func (u *Unit) HasCharts() bool { return u.rendering.HasCharts }

// reachOf returns the folder that a unit's kustomizations may not leave.
func (g *graph) reachOf(unit *Unit) string {
	_, inRepository := g.Files().Repository(unit.Path)
	if !inRepository && unit.Settings != nil {
		return unit.Settings.Dir
	}
	return unit.top
}

// isUnread tells what could not be rendered here from what cannot be rendered at all.
func isUnread(err error) bool {
	return errors.Is(err, remote.ErrUnavailable) || errors.Is(err, kustomize.ErrNeedsPlugin) ||
		errors.Is(err, kustomize.ErrOutsideRepository) || errors.Is(err, parallel.ErrFault)
}

// record notes a fault that has kept objects out of the unit.
func (u *Unit) record(files *source.FS, err error) {
	found := finding.FromError(finding.BuildFailed, err, u.Entry())
	item := finding.Unchecked{At: found.At, Reason: found.Message, Blocking: isUnread(err)}
	if u.Kind == render.Release {
		declared := u.By.Nearest("metadata", "name")
		found.Object, item.Object, item.At = u.By.Ref(), u.By.Ref(), declared
		if found.At != declared {
			found.Because = append(slices.Clip(found.Because), manifest.Note{At: declared, Text: "the release is declared here"})
		}
	}
	switch reason := u.undecided(files, err, found); {
	case reason != "" && u.Kind == render.Release:
		item.Reason = "its chart was not rendered: " + reason
	case reason != "":
		item.Reason = reason
	default:
		u.Findings = append(u.Findings, found)
		return
	}
	u.Unchecked = append(u.Unchecked, item)
}

// undecided says why a failure here might not be one in the cluster, or returns "".
func (u *Unit) undecided(files *source.FS, err error, found finding.Finding) string {
	_, isUnknown := errors.AsType[unknown](err)
	isOnlyFound := u.By.Node == nil && u.Recipe.Certainty == render.Found
	isOwn := u.Kind != render.Release && slices.Contains(u.Inputs().Files, found.At.File())
	switch {
	case isUnknown || isUnread(err) || errors.Is(err, manifest.ErrLocked):
		return found.Message
	case u.Kind == render.Component:
		return "a component that nothing includes, and that does not build alone"
	case isOnlyFound && render.IsSkeleton(found.At.Source):
		return "a template for another tool, which is not YAML as it stands"
	case isOnlyFound && errors.Is(err, fs.ErrNotExist) && placeholder.In(found.Message):
		return "a template for another tool (" + found.Message + ")"
	case isOnlyFound && u.lacksIgnoredFile(files, err):
		return found.Message + ", and git ignores it, so it is taken to be written before a build"
	case u.Guess != nil && !isOwn && (u.Kind == render.Release || found.At.Source == u.By.At.Source):
		return u.Guess.Text + " (" + found.Message + ")"
	case u.Kind != render.Release:
		return ""
	case len(u.Unknowns) > 0 && u.hasVariables() || u.Parent.By.Node == nil && u.hasVariables():
		return "it has variables that are substituted in the cluster (" + found.Message + ")"
	case errors.Is(err, helm.ErrValuesRefused) && found.At.Known():
		if text := string(found.At.Source.Text); strings.Contains(text, "lookup ") || strings.Contains(text, ".APIVersions") {
			return "it asks the cluster (" + found.Message + ")"
		}
	}
	return ""
}

func (u *Unit) hasVariables() bool {
	trees := append([]*manifest.Node{u.By.Get("spec")}, u.rendering.recipe.Release.Values...)
	return slices.ContainsFunc(trees, func(tree *manifest.Node) bool {
		return tree.Find(func(node *manifest.Node) bool {
			return strings.Contains(node.Text, "${") || placeholder.HasUnknown(node.Text)
		}) != nil
	})
}

// An unknown is something that only the cluster knows.
type unknown string

func (u unknown) Error() string { return string(u) }

// Unknownf returns an error that makes a unit unchecked, and no finding.
func Unknownf(format string, args ...any) error { return unknown(fmt.Sprintf(format, args...)) }

// restriction returns kustomize's refusal of a unit that builds only with the
// restriction lifted, unless it is known to be lifted where the unit is deployed.
func (u *Unit) restriction() error {
	if len(u.Objects) == 0 || u.home.Unrestricted || u.Flags.LoadRestrictor == settings.NoRestrictions {
		return nil
	}
	return u.rendering.restricted
}

// RestrictionKey is that of the warning about the load restriction, which one setting answers for all units.
const RestrictionKey = "load restriction"

func (u *Unit) warnOfRestriction() {
	if fault, ok := errors.AsType[*manifest.Error](u.restriction()); ok {
		u.Findings = append(u.Findings, finding.Finding{
			Rule: finding.BuildFailed, Severity: finding.Warning, Key: RestrictionKey, At: fault.At,
			Message: "it builds only where kustomize's load restriction is lifted", Label: fault.Message,
			Fix: "move the file in, or include its folder as a base; if you do build with " + settings.NoRestrictions +
				", say so with loadRestrictor in " + settings.Name,
		})
	}
}
