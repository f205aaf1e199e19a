package plan

import (
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/render"
	"landfall/internal/source"
)

// An origin is a deployer as it is written in a folder that nothing else was known to deploy.
type origin struct {
	entry    *Unit
	id       manifest.ID
	file     string
	deployer Deployer
	// reads has the files and folders that its descendants read.
	reads map[string]bool
	// nests is true if it deploys itself, or a deployer that leads further.
	nests bool
}

// An entry is a candidate at which a chain of deployers starts.
type entry struct {
	*candidate
	live, superseded []*origin
	home             Home
}

// followEntries renders the entry points, and from there on whatever may declare more.
func (g *graph) followEntries() error {
	entries, err := g.findEntries()
	if err != nil {
		return err
	}
	sure := map[Deployer]bool{}
	for _, e := range entries {
		sure[e.live[0].deployer] = sure[e.live[0].deployer] || e.home.Sure
	}
	for _, e := range entries {
		home := g.cluster(e.home.Key, e.home.Name)
		home.open, home.entry = !e.home.Sure, e.recipe.Path
		unit, err := g.start(e.candidate, e.recipe, home)
		if err != nil {
			return err
		}
		unit.wanted, unit.home, unit.dormant = true, e.home, !e.home.Sure && sure[e.live[0].deployer]
		if unit.dormant {
			home.Name = "" // nothing is deployed there
		}
		unit.superseded = map[manifest.ID]bool{}
		for _, o := range e.superseded {
			unit.superseded[o.id] = true
		}
	}
	for _, e := range entries {
		if home := g.clusters[e.home.Key]; home.entry != e.recipe.Path || e.home.ByHand {
			home.entry = ""
		}
	}
	return g.run()
}

// findEntries follows every deployer that is written anywhere, each folder as a cluster of
// its own, and keeps those that no other leads to.
func (g *graph) findEntries() ([]*entry, error) {
	trial := g.newGraph(g.ctx, g.survey)
	trial.shared = g.shared
	for _, c := range g.candidates {
		if !c.declares {
			continue
		}
		home := trial.cluster(c.recipe.Path, c.recipe.Path)
		home.open = true
		unit, err := trial.start(c, c.recipe, home)
		if err != nil {
			return nil, err
		}
		unit.wanted = true
	}
	if err := trial.run(); err != nil {
		return nil, err
	}
	origins := trial.origins()
	live := sources(origins)
	var entries []*entry
	for _, o := range origins {
		if len(entries) == 0 || entries[len(entries)-1].candidate != o.entry.candidate {
			entries = append(entries, &entry{candidate: o.entry.candidate})
		}
		e := entries[len(entries)-1]
		if live[o] {
			e.live = append(e.live, o)
		} else {
			e.superseded = append(e.superseded, o)
		}
	}
	entries = slices.DeleteFunc(entries, func(e *entry) bool { return len(e.live) == 0 })
	giveHomes(entries)
	return entries, nil
}

// origins returns those of the entry points in order, each with what it leads to.
func (g *graph) origins() []*origin {
	var origins []*origin
	for _, d := range g.declarations {
		leads := d.deployer.Role(d.object) == Leads
		if leads && d.holder.Parent == nil {
			d.origin.reads = map[string]bool{}
			origins = append(origins, d.origin)
		} else if leads && d.origin != nil {
			d.origin.nests = true
		}
	}
	for _, unit := range g.units {
		if unit.origin != nil {
			for _, path := range slices.Concat(unit.Inputs().All(), unit.Excluded) {
				unit.origin.reads[path] = true
			}
		}
	}
	return origins
}

// place is the file or folder that a deployer must read to deploy the origin.
func (o *origin) place() string {
	if o.entry.Kind == render.Manifests {
		return o.file
	}
	return o.entry.Path
}

// sources returns the origins that no other leads to, and one of each cycle that none leads to.
func sources(origins []*origin) map[*origin]bool {
	at := map[string][]*origin{}
	for _, o := range origins {
		if !o.entry.candidate.own {
			at[o.place()] = append(at[o.place()], o)
		}
	}
	// A folder that the user named may be a mere base of another.
	included := map[*Unit]bool{}
	for _, entry := range once.DropRepeats(entryUnits(origins)) {
		for _, path := range entry.Inputs().All() {
			for _, o := range at[path] {
				included[o.entry] = included[o.entry] || o.entry != entry
			}
		}
	}
	live, led := map[*origin]bool{}, map[*origin]bool{}
	var follow func(start, from *origin)
	follow = func(start, from *origin) {
		for path := range from.reads {
			for _, o := range at[path] {
				if o != start && !led[o] {
					led[o] = true
					delete(live, o)
					follow(start, o)
				}
			}
		}
	}
	for _, o := range origins {
		if !led[o] && !included[o.entry] {
			live[o] = true
			follow(o, o)
		}
	}
	return live
}

func entryUnits(origins []*origin) []*Unit {
	units := make([]*Unit, len(origins))
	for i, o := range origins {
		units[i] = o.entry
	}
	return units
}

// giveHomes parts the entry points that would share a cluster, but declare deployers of one name.
func giveHomes(entries []*entry) {
	type claim struct {
		home string
		id   manifest.ID
	}
	claims := map[claim]*entry{}
	apart := map[*entry]bool{}
	for _, e := range entries {
		e.home = e.live[0].deployer.Home(source.Relative(e.top, e.recipe.Path))
		e.home.Sure = e.home.Sure || slices.ContainsFunc(e.live, func(o *origin) bool { return o.nests })
		for _, o := range e.live {
			c := claim{e.home.Key, o.id}
			if e.recipe.Kind == render.Kustomization { // overlays of one base often differ in their namespace
				c.id.Namespace = ""
			}
			if other := claims[c]; other != nil && other != e {
				apart[e], apart[other] = true, true
			}
			claims[c] = e
		}
	}
	for e := range apart {
		e.home.Key, e.home.Name = "entry "+e.recipe.Path, e.home.OwnName
	}
}

// unreached returns what is left of a candidate without the files that deployed units read, if anything is.
func (g *graph) unreached(c *candidate) (render.Recipe, bool) {
	recipe := c.recipe
	if recipe.Kind != render.Manifests {
		return recipe, c.own || !g.reached[recipe.Path]
	}
	recipe.Files = slices.DeleteFunc(slices.Clone(recipe.Files), func(file string) bool {
		target, _ := g.Files().Resolve(file)
		return g.reached[file] || g.reached[target.Path]
	})
	return recipe, len(recipe.Files) > 0
}

// addLoose adds the candidates that no deployer has reached.
func (g *graph) addLoose() error {
	installed := map[string]*Unit{}
	for _, unit := range slices.Backward(g.units) {
		if unit.Kind == render.Release {
			installed[unit.Recipe.Path] = unit
		}
	}
	for _, c := range g.candidates {
		recipe, left := g.unreached(c)
		if g.started[c] || !left {
			continue
		}
		release, home := installed[recipe.Path], g.loose
		if release != nil {
			home = release.Cluster
		}
		unit, err := g.start(c, recipe, home)
		if err != nil {
			return err
		}
		unit.dormant = c.declares                   // what was to deploy it does not
		if release != nil && unit.Namespace == "" { // the user has other values for it, and the same place in mind
			unit.Namespace, unit.DeployedBy = release.Namespace, release.DeployedBy
		}
	}
	return nil
}

// dropReached takes out what was started as a candidate, and has turned out to be deployed.
func (g *graph) dropReached() error {
	for _, unit := range g.units {
		if unit.candidate == nil {
			unit.dropped = unit.Parent.dropped && (unit.origin == nil || unit.Parent.Parent != nil)
			continue
		}
		recipe, left := g.unreached(unit.candidate)
		switch {
		case !left:
			unit.dropped = true
		case len(recipe.Files) < len(unit.Recipe.Files) && unit.rendered:
			unit.Recipe.Files = recipe.Files
			g.renderAgain(unit, unit.Recipe.Setting)
		}
	}
	return g.ctx.Err()
}
