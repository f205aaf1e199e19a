// Package plan says what goes to which cluster. Paths go in; out come units, each
// with its objects and its cluster. Every command that renders starts here.
//
// A search gives the folders that could be deployed (survey.go). Those that declare
// Kustomizations or Applications, and that none of these reaches, are entry points
// (entries.go). From there a work list renders each unit and asks the deployers what
// its objects declare, until nothing is new (graph.go). The folders that are left come last.
// Only the clusters that the paths bear on are rendered in full (scope.go).
package plan

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/plan/roots"
	"landfall/internal/render"
	"landfall/internal/secret"
	"landfall/internal/settings"
	"landfall/internal/source"
)

// Options hold for every plan of one Planner.
type Options struct {
	Render render.Options
	// Flags are the command line's. They win over the settings files.
	Flags settings.Flags
	// Dir is the absolute path whose settings apply to standard input and to given objects.
	Dir string
	// Connect is called if Flags name the live cluster.
	Connect func() (*cluster.Connection, error)
	// Deployers are followed. With none, every folder is judged by itself.
	Deployers []Deployer
	// Hide, if set, is given each text that was made of a secret value, and that a report must not show.
	Hide func(texts ...string)
	// HidesPlainSecrets also gives Hide what deployers make of Secrets that are not encrypted. That may cost a second render.
	HidesPlainSecrets bool
}

// A Planner keeps what it has read and rendered for later plans. It is safe for concurrent use.
type Planner struct {
	options  Options
	renderer *render.Renderer
	memo     *memo
	*lasting
	// present is set in the planner of an earlier commit.
	present *Planner
	// isTwin is true in the result of Masked. secretKeys are the places of the values that it masks in releases.
	isTwin     bool
	secretKeys map[string]bool
	// wide is true in the result of Widened.
	wide bool
}

// lasting is what edits to manifests do not change.
type lasting struct {
	settings *settings.Finder
	givens   once.Map[string, *cluster.Given]
	surveys  once.Map[string, *survey]
	// readsPlainSecret is true once a deployer has looked one up.
	readsPlainSecret atomic.Bool
}

// New returns a Planner.
func New(options Options) *Planner {
	renderer := render.New(options.Render)
	options.Render = renderer.Options
	return &Planner{options: options, renderer: renderer, memo: newMemo(renderer.Files), lasting: &lasting{settings: settings.NewFinder(renderer.Files)}}
}

// Files returns what the planner reads.
func (p *Planner) Files() *source.FS { return p.renderer.Files }

// WithEdits returns a Planner that sees other contents, by absolute path, in place of some manifests or beside them.
// It renders again only the units that read those.
func (p *Planner) WithEdits(contents map[string][]byte) *Planner {
	edited := *p
	edited.options.Render.Files = p.Files().WithEdits(contents)
	edited.renderer, edited.memo = render.New(edited.options.Render), p.memo.on(edited.options.Render.Files)
	return &edited
}

// Widened returns a Planner whose plans have every unit of each cluster that the paths bear on.
func (p *Planner) Widened() *Planner {
	wide := *p
	wide.wide = true
	return &wide
}

// At returns a Planner for the files of an earlier commit. What is broken there is no error, since the change may be what mends it.
func (p *Planner) At(commit *source.FS) *Planner {
	options := p.options
	options.Render.Files = commit
	existed := func(path string) bool {
		return options.Render.Streams[source.Resolved(path)] != nil || path == render.StdinPath || commit.Exists(source.Resolved(path))
	}
	options.Render.Chart.ValuesFiles = slices.DeleteFunc(slices.Clone(options.Render.Chart.ValuesFiles), func(path string) bool { return !existed(path) })
	earlier := New(options)
	earlier.present = p
	// A plugin, and the ciphertext that stands behind a path, are inputs that no recipe names.
	if !options.Render.Plugins.Enabled && options.Render.Secrets.Mode() != secret.Decrypt {
		earlier.memo.inherit(p.memo, p.renderer)
	}
	return earlier
}

// A Plan is what some paths bear on.
type Plan struct {
	// Units are in the order of their paths, and a release follows the unit that declares it.
	Units []*Unit
	// Clusters are all that the tree has, also those that no unit here goes to.
	Clusters []*Cluster
	// context has Units, and the others that were rendered for their clusters.
	context []*Unit
	// tree has every unit that was found.
	tree []*Unit

	indexed      sync.Once
	counterparts counterparts
	// held has the ids of each cluster's objects.
	held once.Map[string, map[manifest.ID]bool]
}

// Make returns the units that paths bear on, as they are in the whole of their repositories. A unit
// that the user named and that does not render is an error. Of any other that is a finding.
func (p *Planner) Make(ctx context.Context, paths []string) (*Plan, error) {
	plan, err := p.make(ctx, paths)
	if err != nil {
		return nil, err
	}
	return plan, p.hideDerived(ctx, paths, plan)
}

func (p *Planner) make(ctx context.Context, paths []string) (*Plan, error) {
	found, err := p.surveys.Do(strings.Join(paths, "\x00"), func() (*survey, error) { return p.survey(ctx, paths) })
	if err != nil {
		return nil, err
	}
	g := p.newGraph(ctx, found)
	for _, step := range []func() error{g.followEntries, g.addLoose, g.renderScope, g.dropReached, g.dropOverridden, g.meetSiblings, g.settle, g.verify, g.refuseNamed} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	plan := g.plan()
	if len(plan.Units) == 0 {
		return nil, manifest.Errorf(manifest.Position{}, "%w in %s", roots.ErrNoObjects, roots.Names(paths)).
			WithHint("name a kustomization, a chart, a manifest file, or a folder that holds some")
	}
	return plan, nil
}

// Of returns a plan whose one unit is objects that are rendered already.
func (p *Planner) Of(ctx context.Context, objects []manifest.Object) (*Plan, error) {
	unit := p.newUnit(Order{Recipe: render.Recipe{Kind: render.Manifests, Path: filepath.Clean(p.options.Dir), Certainty: render.Listed}}, nil, newCluster(""))
	if err := p.configure(ctx, unit); err != nil {
		return nil, err
	}
	unit.Objects, unit.Judged = objects, objects
	unit.member = unit.asMember()
	unit.Cluster.state.Add(unit.member)
	unit.see(unit.Cluster.state)
	return &Plan{Units: []*Unit{unit}}, nil
}

// Rendered returns Units, and the others that were rendered for their clusters.
func (p *Plan) Rendered() []*Unit { return p.context }

// Has reports whether the cluster of that name has an object. An id with no namespace stands for any.
func (p *Plan) Has(clusterName string, id manifest.ID) bool {
	held, _ := p.held.Do(clusterName, func() (map[manifest.ID]bool, error) {
		ids := map[manifest.ID]bool{}
		for _, unit := range p.context {
			if unit.Cluster.Name != clusterName {
				continue
			}
			for _, object := range unit.Objects {
				own := object.ID(unit.Namespace)
				ids[own] = true
				own.Namespace = ""
				ids[own] = true
			}
		}
		return ids, nil
	})
	return held[id]
}
