package plan

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/render/versions"
	"landfall/internal/settings"
)

// progress is what the graph knows of a unit while the plan is made.
type progress struct {
	// candidate is set for a unit that no deployer has declared.
	candidate *candidate
	// origin is the object of an entry point that the unit descends from.
	origin *origin
	depth  int
	top    string // of its repository
	given  *cluster.Given
	// dormant is true under a deployer that nothing deploys, in a tree that shows what is deployed.
	dormant bool

	// declaredAs is the object that the user wrote for it.
	declaredAs manifest.ID
	// These are for an entry point: its cluster, and those of its objects that another deployer deploys.
	home       Home
	superseded map[manifest.ID]bool

	wanted, rendered, dropped, ignored bool
	scope                              scope
	member                             *cluster.Member
	rendering                          *rendering
	// siblings are the objects beside files that the user named.
	siblings []manifest.Object
	// chartNamespace is that of a chart for which nobody names one.
	chartNamespace string
	// tools are those that its deployer is known to have.
	tools versions.Set
	// remarks are what deployers have to say of its objects.
	remarks remarks
}

func (p *Planner) newUnit(order Order, parent *Unit, home *Cluster) *Unit {
	unit := &Unit{Order: order, Kind: order.Recipe.Kind, Path: order.Recipe.Path, Parent: parent, Cluster: home}
	unit.Inputs = sync.OnceValue(func() render.Inputs { return p.renderer.Inputs(order.Recipe) })
	if parent == nil {
		return unit
	}
	unit.depth, unit.top, unit.dormant = parent.depth+1, parent.top, parent.dormant
	unit.Unknowns = slices.Concat(parent.Unknowns, order.Unknowns)
	if unit.Kind == render.Release {
		unit.Path = parent.Path
	} else if order.Recipe.Kustomization != nil && p.renderer.KindOf(unit.Path) != render.Kustomization {
		unit.Kind = render.Manifests
	}
	return unit
}

// configure gives a unit its settings, and all that follows from them.
func (p *Planner) configure(ctx context.Context, unit *Unit) (err error) {
	place := unit.Path
	if place == render.StdinPath {
		place = p.options.Dir
	}
	unit.Settings, err = p.settingsOf(place)
	if err != nil {
		return err
	}
	unit.Flags = p.options.Flags.Over(unit.Settings.ForDeployed(place, unit.Cluster.Name, unit.Cluster.entry))
	if unit.Flags.Namespace != "" && unit.Kind != render.Release {
		unit.Namespace = unit.Flags.Namespace
	}
	unit.Recipe.Versions, err = versions.FromFlags(unit.Flags, unit.Settings)
	if err != nil {
		return err
	}
	unit.given, err = p.givenOf(ctx, unit)
	if err != nil && p.present != nil { // the change may be what adds or mends the cluster's file
		unit.given, err = p.present.givenOf(ctx, unit)
	}
	return err
}

func (p *Planner) settingsOf(path string) (*settings.File, error) {
	if path == render.StdinPath {
		path = p.options.Dir
	}
	if !filepath.IsAbs(path) {
		return nil, nil
	}
	file, err := p.settings.Find(path)
	if err != nil && p.present != nil {
		return nil, nil //nolint:nilerr // the change may be what mends the file
	}
	return file, err
}

// givenOf reads what a unit's flags say of the cluster, once for all units that say the same.
func (p *Planner) givenOf(ctx context.Context, unit *Unit) (*cluster.Given, error) {
	flags := unit.Flags
	if p.present != nil && slices.ContainsFunc(flags.Cluster, p.isReadOnce) {
		return p.present.givenOf(ctx, unit)
	}
	return p.givens.Do(fmt.Sprintf("%q %q", flags.Cluster, flags.Runtime), func() (*cluster.Given, error) {
		runtime, err := cluster.ParseRuntime(flags.Runtime)
		if err != nil {
			return nil, unit.Settings.Locate(err, flags.Runtime)
		}
		given, err := cluster.Load(ctx, cluster.Options{
			Sources: flags.Cluster, Files: p.Files(), Runtime: runtime, Connect: p.options.Connect,
			Render: func(dir string) ([]manifest.Object, error) { return p.wholeObjects(ctx, dir) },
		})
		return given, unit.Settings.Locate(err, flags.Cluster...)
	})
}

// wholeObjects renders a folder that stands for a cluster. A part of it would give wrong verdicts, so that is an error.
func (p *Planner) wholeObjects(ctx context.Context, dir string) ([]manifest.Object, error) {
	recipe, err := p.Root(ctx, dir)
	if err != nil {
		return nil, err
	}
	result, err := p.renderer.Render(ctx, recipe)
	if err != nil {
		return nil, err
	}
	return result.Objects, result.Fault()
}

func (p *Planner) isReadOnce(clusterSource string) bool {
	return clusterSource == cluster.Live || manifest.IsPipe(clusterSource)
}
