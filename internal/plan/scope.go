package plan

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/source"
)

// A scope says how much of a unit the user's paths bear on.
type scope int

const (
	outside scope = iota
	// touched is a unit that reads some of them. Only the objects that they give or change are judged.
	touched
	inside
)

func (s *survey) isAsked(path string) bool {
	return slices.ContainsFunc(s.paths, func(asked string) bool { return source.Within(asked, path) })
}

func (s *survey) isNamed(path string) bool { return slices.Contains(s.paths, path) }

// A focus is all that the user's paths read.
type focus struct {
	*survey
	files  map[string]bool
	remote bool
}

func (s *survey) focus() focus {
	f := focus{survey: s, files: map[string]bool{}}
	for _, c := range s.candidates {
		if c.asked {
			f.remote = f.remote || c.inputs().Remote
			for _, file := range c.inputs().Files {
				f.files[file] = true
			}
		}
	}
	return f
}

func (f focus) holds(at manifest.Position) bool {
	if !at.Known() || at.Source.Origin != "" {
		return f.remote
	}
	return f.files[at.File()] || f.isAsked(at.File())
}

// bearsOn reports whether the paths give an object, or change it.
func (f focus) bearsOn(object manifest.Object) bool {
	var last *manifest.Source
	return f.holds(object.At) || object.Find(func(node *manifest.Node) bool {
		seen := node.At.Source == last
		last = node.At.Source
		return !seen && f.isAsked(node.At.File())
	}) != nil
}

// scopeOf goes by the unit's own place, and by that of the object which declares it.
func (g *graph) scopeOf(unit *Unit, f func() focus) scope {
	own := unit.candidate
	switch parent := unit.Parent; {
	case unit.ignored:
		return outside
	case own != nil && own.asked:
		return inside
	case own != nil && unit.Cluster == g.loose:
		return outside // a base that the user named is judged by itself, unless a deployer reaches it
	case own != nil:
	case parent.scope == inside, parent.scope == touched && f().bearsOn(unit.By):
		return inside
	case unit.Kind != render.Release && g.isAsked(unit.Path):
		return inside
	}
	asked := slices.DeleteFunc(unit.Inputs().All(), func(path string) bool { return !g.isAsked(path) })
	switch {
	case len(asked) == 0 || unit.Kind == render.Release && g.hasOwnValues(unit.Recipe.Path):
		return outside
	case unit.Kind == render.Release:
		return inside
	}
	return touched
}

// hasOwnValues reports whether the user named a chart with values, and so does not ask about its releases.
func (g *graph) hasOwnValues(chart string) bool {
	return g.isNamed(chart) && slices.ContainsFunc(g.candidates, func(c *candidate) bool { return c.own && c.recipe.Path == chart })
}

func (g *graph) clustersInScope() map[*Cluster]bool {
	clusters := map[*Cluster]bool{}
	for _, unit := range g.units {
		if unit.scope != outside {
			clusters[unit.Cluster] = true
		}
	}
	return clusters
}

// renderScope renders the units that the paths bear on, and all that their pods can meet.
func (g *graph) renderScope() error {
	f := sync.OnceValue(g.focus)
	for {
		for _, unit := range g.units { // a parent comes before its children
			unit.scope = g.scopeOf(unit, f)
		}
		clusters, open := g.clustersInScope(), false
		for home := range clusters {
			open = open || home.open
		}
		more := false
		for _, unit := range g.units {
			if !unit.wanted && (open || clusters[unit.Cluster] || g.isAnywhere(unit)) {
				unit.wanted, more = true, true
			}
		}
		before := len(g.units)
		if err := g.run(); err != nil {
			return err
		}
		if !more && len(g.units) == before {
			g.widen(clusters)
			return nil
		}
	}
}

// widen takes in all that a policy of the clusters in scope may judge, if the planner is for that.
func (g *graph) widen(clusters map[*Cluster]bool) {
	for _, unit := range g.units {
		if g.wide && unit.rendered && !unit.ignored && (clusters[unit.Cluster] || clusters[g.loose]) {
			unit.scope = inside
		}
	}
}

// refuseNamed returns the fault of a unit that the user named and whose own files do not render.
func (g *graph) refuseNamed() error {
	for _, unit := range g.units {
		named := unit.candidate != nil && unit.candidate.named() || unit.Kind == render.Kustomization && g.isNamed(unit.Path)
		if !named || unit.dropped || unit.scope == outside || g.present != nil {
			continue
		}
		err := cmp.Or(unit.rendering.err, unit.restriction())
		if slices.ContainsFunc(unit.Variants, func(variant Variant) bool { return variant.rendering.err == nil }) {
			err = unit.restriction() // another release builds it
		}
		fault, placed := errors.AsType[*manifest.Error](err)
		if err != nil && !isUnread(err) && (unit.candidate != nil || placed && slices.Contains(unit.Inputs().Files, fault.At.File())) {
			return err
		}
	}
	return nil
}

// plan gathers the units in scope that have something to say.
func (g *graph) plan() *Plan {
	plan := &Plan{tree: g.units}
	f := sync.OnceValue(g.focus)
	for _, unit := range g.units {
		if unit.rendered && !unit.dropped {
			plan.context = append(plan.context, unit)
		}
		if unit.scope == outside || unit.dropped && unit.origin != nil {
			continue
		}
		unit.narrow(f)
		if len(unit.Judged)+len(unit.Findings)+len(unit.Unchecked) > 0 {
			plan.Units = append(plan.Units, unit)
		}
	}
	isRelease := func(unit *Unit) int {
		if unit.Kind == render.Release {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(plan.Units, func(a, b *Unit) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), isRelease(a)-isRelease(b), strings.Compare(a.Cluster.Name, b.Cluster.Name))
	})
	plan.Clusters = g.namedClusters()
	return plan
}

// narrow leaves a unit with what the paths bear on.
func (u *Unit) narrow(f func() focus) {
	switch {
	case u.dropped: // all that is left is what the deployers had to say of its objects
		u.Judged, u.Findings, u.Unchecked = nil, nil, nil
	case !u.rendering.Unsound:
		u.Judged = u.Objects
	}
	u.Findings, u.Unchecked = slices.Concat(u.Findings, u.remarks.findings), slices.Concat(u.Unchecked, u.remarks.unchecked)
	if u.scope != touched {
		return
	}
	u.Judged = slices.DeleteFunc(slices.Clone(u.Judged), func(object manifest.Object) bool { return !f().bearsOn(object) })
	// A fault that keeps all its objects from being judged bears on every path.
	stopsAll := u.Partial && (u.rendering.Unsound || len(u.Objects) == 0)
	u.Findings = slices.DeleteFunc(u.Findings, func(found finding.Finding) bool {
		return !f().holds(found.At) && (!stopsAll || found.Rule != finding.BuildFailed)
	})
	u.Unchecked = slices.DeleteFunc(u.Unchecked, func(item finding.Unchecked) bool { return !f().holds(item.At) && (!stopsAll || !item.Blocking) })
}
