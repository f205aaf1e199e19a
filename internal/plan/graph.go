package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/parallel"
	"landfall/internal/render"
)

// Limits on what deployers may declare. A Kustomization that deploys itself under a new name has no end.
const (
	maxDepth = 32
	maxUnits = 100_000
)

// A graph is one plan in the making. Work is done side by side in rounds, and joined in
// order between them, so the outcome is the same on any number of cores.
type graph struct {
	*Planner
	*survey
	ctx context.Context //nolint:containedctx // a graph lives for one call

	units        []*Unit
	declarations []*declaration
	// loose has the units that no deployer reaches, and those whose destination is not known.
	loose    *Cluster
	clusters map[string]*Cluster
	// reached has the files and folders that deployed units read or exclude.
	reached map[string]bool
	started map[*candidate]bool
	// declared has the deployers that have been followed, and guessed the units that are only guesses.
	declared map[declaredKey]bool
	guessed  map[string]bool
	shared   *once.Map[any, any]
	lookups
}

// A declaration is an object that a deployer has yet to be asked about, or has been.
type declaration struct {
	holder   *Unit
	object   manifest.Object
	deployer Deployer
	origin   *origin
	done     bool
	units    []*Unit
}

type declaredKey struct {
	entry *Unit
	id    manifest.ID
	spec  string
}

func (p *Planner) newGraph(ctx context.Context, found *survey) *graph {
	g := &graph{
		Planner: p, survey: found, ctx: ctx, loose: newCluster(""), clusters: map[string]*Cluster{}, reached: map[string]bool{},
		started: map[*candidate]bool{}, declared: map[declaredKey]bool{}, guessed: map[string]bool{}, lookups: newLookups(),
		shared: new(once.Map[any, any]),
	}
	g.loose.open = true
	return g
}

// start adds the unit of a candidate.
func (g *graph) start(c *candidate, recipe render.Recipe, home *Cluster) (*Unit, error) {
	unit := g.newUnit(Order{Recipe: recipe}, nil, home)
	unit.candidate, unit.top, g.started[c] = c, c.top, true
	unit.IsBase = c.named() && slices.ContainsFunc(g.candidates, func(other *candidate) bool {
		return other != c && slices.Contains(other.inputs().Kustomizations, recipe.Path)
	})
	if c.own { // it is rendered as if it were named
		unit.Recipe.Certainty = render.Deployed
	}
	err := g.configure(g.ctx, unit)
	if err != nil && !c.asked {
		return unit, g.ctx.Err() // what is broken outside the paths is no part of this check
	}
	for _, deployer := range g.options.Deployers {
		if presumer, ok := deployer.(Presumer); ok {
			presumer.Presume(g.Files(), unit)
		}
	}
	g.units = append(g.units, unit)
	return unit, err
}

// run works until every wanted unit is rendered, and all that they declare has been added.
func (g *graph) run() error {
	for {
		rendered, waitingUnits, err := g.renderWanted()
		if err != nil {
			return err
		}
		declared, waitingObjects, err := g.declareNew()
		if err != nil {
			return err
		}
		waiting := slices.Concat(waitingUnits, waitingObjects)
		switch {
		case rendered+declared > 0:
		case len(waiting) == 0:
			return nil
		default:
			if err := g.unblock(waiting); err != nil {
				return err
			}
		}
	}
}

func (g *graph) renderWanted() (done int, waiting []*Site, err error) {
	pending := slices.DeleteFunc(slices.Clone(g.units), func(unit *Unit) bool { return !unit.wanted || unit.rendered })
	attempts, err := parallel.Map(g.ctx, pending, func(unit *Unit) *Site { return g.attempt(unit, unit.Recipe.Setting) })
	if err != nil {
		return 0, nil, err
	}
	for i, site := range attempts {
		if site.IsWaiting() {
			waiting = append(waiting, site)
			continue
		}
		unit := pending[i]
		*unit = *site.unit
		g.join(unit)
	}
	return len(pending) - len(waiting), waiting, nil
}

// join makes a rendered unit's objects known.
func (g *graph) join(unit *Unit) {
	unit.rendered, unit.member = true, unit.asMember()
	unit.Cluster.state.Add(unit.member)
	g.everything.Add(unit.member)
	if g.isAnywhere(unit) {
		g.anywhere.Add(unit.member)
	}
	unit.Cluster.gaps = unit.Cluster.gaps || unit.Partial && unit.Kind != render.Release
	for _, object := range unit.Objects {
		for _, deployer := range g.options.Deployers {
			if role := deployer.Role(object); role != Foreign {
				g.note(&declaration{holder: unit, object: object, deployer: deployer, origin: unit.origin}, role)
			}
		}
	}
}

func (u *Unit) asMember() *cluster.Member {
	return &cluster.Member{Objects: append(slices.Clip(u.Objects), u.siblings...), Implied: u.Implied, Namespace: u.Namespace, Given: u.given, TektonVersion: u.Flags.TektonVersion}
}

// isAnywhere reports whether a unit's objects may be in any cluster. A chart that nothing deploys has values that we do not know.
func (g *graph) isAnywhere(unit *Unit) bool {
	return (unit.Cluster == g.loose || unit.home.ByHand) && unit.Kind != render.Chart && unit.Kind != render.Release
}

// note adds a declaration to the work list, unless it has been followed already.
func (g *graph) note(d *declaration, role Role) {
	holder := d.holder
	id := d.object.ID(holder.Namespace)
	if role == Leads {
		if holder.superseded[id] {
			return
		}
		if holder.Parent == nil {
			d.origin = &origin{entry: holder, id: id, file: d.object.At.File(), deployer: d.deployer}
		}
		entry := holder
		for ; entry.Parent != nil; entry = entry.Parent {
			if own := entry.declaredAs; own == id || own.Namespace == "" && d.object.Is(own.Group, own.Kind) && own.Name == id.Name { // it deploys itself
				d.done = true
			}
		}
		key := declaredKey{entry, id, string(d.object.Get("spec").JSON())}
		d.done, g.declared[key] = d.done || g.declared[key], true
	}
	g.declarations = append(g.declarations, d)
}

func (g *graph) declareNew() (done int, waiting []*Site, err error) {
	pending := slices.DeleteFunc(slices.Clone(g.declarations), func(d *declaration) bool { return d.done })
	answers, err := parallel.Map(g.ctx, pending, g.ask)
	if err != nil {
		return 0, nil, err
	}
	var added []*Unit
	for i, answer := range answers {
		if answer.site.IsWaiting() {
			waiting = append(waiting, answer.site)
			continue
		}
		d := pending[i]
		d.done = true
		answer.site.commit()
		for _, order := range answer.orders {
			if err := g.add(d, order); err != nil {
				return 0, nil, err
			}
		}
		added = append(added, d.units...)
	}
	leads, err := parallel.Map(g.ctx, added, func(unit *Unit) bool { return g.mayDeclare(unit.Inputs()) })
	if err != nil {
		return 0, nil, err
	}
	for i, unit := range added {
		unit.wanted = leads[i]
		for _, path := range slices.Concat(unit.Inputs().All(), unit.Excluded) {
			g.reached[path] = true
		}
	}
	return len(pending) - len(waiting), waiting, nil
}

type answer struct {
	site   *Site
	orders []Order
}

func (g *graph) ask(d *declaration) (a answer) {
	a.site = g.siteOf(d.holder, d.holder)
	a.site.about = d.object
	err := parallel.Guard(func() error {
		if d.holder.depth >= maxDepth {
			return manifest.Errorf(d.object.Nearest("metadata", "name"), "deployers declare each other more than %d deep", maxDepth).
				WithHint("look for one that deploys itself under another name")
		}
		a.orders = d.deployer.Declare(a.site, d.object)
		return nil
	})
	a.site.Fail(err)
	return a
}

// add makes an order a unit, in the cluster that it names.
func (g *graph) add(d *declaration, order Order) error {
	if len(g.units) >= maxUnits {
		return manifest.Errorf(d.object.Nearest("metadata", "name"), "the deployers declare more than %d roots", maxUnits).
			WithHint("look for one that deploys itself under other names")
	}
	holder := d.holder
	home := holder.Cluster
	switch {
	case order.Anywhere:
		home = g.loose
	case order.Destination != "" && order.Destination != home.Name:
		home = g.cluster("destination "+order.Destination, order.Destination)
	}
	if order.Anywhere && !g.isNewGuess(order) {
		return nil
	}
	unit := g.newUnit(order, holder, home)
	unit.origin, unit.declaredAs, unit.Guess = d.origin, d.object.ID(holder.Namespace), cmp.Or(order.Guess, holder.doubt())
	if err := g.configure(g.ctx, unit); err != nil {
		return err
	}
	// What the settings ignore is not judged, whoever deploys it.
	unit.ignored = unit.Kind != render.Release && unit.Settings.Ignores(unit.Path) && !g.isNamed(unit.Path)
	g.units, d.units = append(g.units, unit), append(d.units, unit)
	return nil
}

// doubt says why what a unit declares may not be deployed as it is here.
func (u *Unit) doubt() *manifest.Note {
	switch {
	case u.Guess != nil:
		return u.Guess
	case u.rendering != nil && u.rendering.Unsound:
		return &manifest.Note{At: u.Entry(), Text: "the root that declares it does not build"}
	case u.Kind == render.Chart && u.Recipe.Certainty == render.Found:
		return &manifest.Note{At: u.Entry(), Text: "a chart declares it, whose values are not known"}
	}
	return nil
}

// isNewGuess keeps many guesses at one folder from each being judged.
func (g *graph) isNewGuess(order Order) bool {
	key := fmt.Sprint(order.Recipe.Key(), order.Namespace)
	if order.Complete != nil {
		key += order.By.Name() + string(order.By.Get("spec").JSON())
	}
	isNew := !g.guessed[key]
	g.guessed[key] = true
	return isNew
}

func (g *graph) cluster(key, name string) *Cluster {
	if g.clusters[key] == nil {
		g.clusters[key] = newCluster(name)
	}
	return g.clusters[key]
}

// verify has each deployer look at each cluster that the paths bear on.
func (g *graph) verify() error {
	g.final = true
	type batch struct {
		cluster  *Cluster
		deployer Deployer
	}
	inScope := g.clustersInScope()
	var order []batch
	batches := map[batch][]Declaration{}
	for _, d := range g.declarations {
		b := batch{d.holder.Cluster, d.deployer}
		if !inScope[b.cluster] && !slices.ContainsFunc(d.units, func(unit *Unit) bool { return unit.scope != outside }) {
			continue
		}
		if batches[b] == nil {
			order = append(order, b)
		}
		site := g.siteOf(d.holder, d.holder)
		site.about = d.object
		batches[b] = append(batches[b], Declaration{site, d.object, d.units})
	}
	err := parallel.Each(g.ctx, len(order), func(i int) error {
		order[i].deployer.Verify(batches[order[i]])
		return nil
	})
	for _, b := range order {
		for _, d := range batches[b] {
			d.commit()
		}
	}
	g.findRivalOwners(inScope)
	return err
}
