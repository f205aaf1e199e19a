package plan

import (
	"slices"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/parallel"
	"landfall/internal/render"
)

// lookups decides when an object that a deployer asks for is not going to come.
// Until then the deployer waits, since any unit of its cluster may yet give the object.
type lookups struct {
	// anywhere has the objects that may be in any cluster, and everything those of all clusters too.
	anywhere, everything *cluster.State
	// consulted are the candidates that were rendered only to be looked at.
	consulted map[*candidate]bool
	givenUp   map[wish]bool
	// final is true once nothing more will be rendered.
	final bool
}

// A wish is an object that is looked for in a cluster.
type wish struct {
	cluster *Cluster
	id      manifest.ID
	// word must be in a file that holds it.
	word string
}

func newLookups() lookups {
	return lookups{anywhere: cluster.NewState(), everything: cluster.NewState(), consulted: map[*candidate]bool{}, givenUp: map[wish]bool{}}
}

// nearby returns the objects that may be in a cluster although no deployer says so.
func (l *lookups) nearby(home *Cluster) *cluster.State {
	if home.open {
		return l.everything
	}
	return l.anywhere
}

func (g *graph) mayHold(inputs render.Inputs, w wish) bool {
	// Without its first letter, a kind is in the name of its generator too.
	return g.renderer.Mention(inputs, w.id.Kind[1:]) && g.renderer.Mention(inputs, w.word)
}

// unblock is for a round in which all work waits. It renders more of what may hold the objects, or else gives some up.
func (g *graph) unblock(waiting []*Site) error {
	var wishes []wish
	for _, site := range waiting {
		wishes = append(wishes, site.wishes...)
	}
	wishes = once.DropRepeats(wishes)
	holders, err := parallel.Filter(g.ctx, g.units, func(unit *Unit) bool {
		return !unit.wanted && unit.Kind != render.Release && slices.ContainsFunc(wishes, func(w wish) bool {
			return (w.cluster == unit.Cluster || w.cluster.open || g.isAnywhere(unit)) && g.mayHold(unit.Inputs(), w)
		})
	})
	for _, unit := range holders {
		unit.wanted = true
	}
	if err != nil || len(holders) > 0 {
		return err
	}
	hopeless := g.hopeless(wishes, waiting)
	for _, w := range hopeless {
		g.givenUp[w] = true
	}
	return g.consult(hopeless)
}

// hopeless returns the wishes that no waiting unit could grant. In a cluster where there are none,
// it returns those nearest to the entry point.
func (g *graph) hopeless(wishes []wish, waiting []*Site) []wish {
	blocked, nearest := map[*Cluster][]*Unit{}, map[*Cluster]*Site{}
	for _, site := range waiting {
		if unit := site.unit; !unit.rendered && unit.Kind != render.Release {
			blocked[unit.Cluster] = append(blocked[unit.Cluster], unit)
		}
		if home := site.holder.Cluster; nearest[home] == nil || site.order() < nearest[home].order() {
			nearest[home] = site
		}
	}
	// A unit that is still to be declared may hold anything.
	hopeless := slices.DeleteFunc(slices.Clone(wishes), func(w wish) bool {
		return nearest[w.cluster].unit.rendered || slices.ContainsFunc(blocked[w.cluster], func(unit *Unit) bool { return g.mayHold(unit.Inputs(), w) })
	})
	helped := map[*Cluster]bool{}
	for _, w := range hopeless {
		helped[w.cluster] = true
	}
	for _, site := range waiting {
		if home := site.holder.Cluster; !helped[home] && site.order() == nearest[home].order() {
			hopeless = append(hopeless, site.wishes...)
		}
	}
	return once.DropRepeats(hopeless)
}

// order is lower for work that more may follow from.
func (s *Site) order() int {
	if s.unit.Kind == render.Release && !s.unit.rendered {
		return 2 * (maxDepth + 1)
	}
	if s.unit.rendered { // it is asked what an object of it declares
		return 2*s.unit.depth + 1
	}
	return 2 * s.unit.depth
}

// consult renders the folders that nothing has reached so far, and that may hold some objects.
func (g *graph) consult(wishes []wish) error {
	wishes = once.DropRepeatsBy(slices.Clone(wishes), func(w wish) [2]string { return [2]string{w.id.Kind, w.word} }) // many clusters wish the same
	candidates, err := parallel.Filter(g.ctx, g.candidates, func(c *candidate) bool {
		return !g.started[c] && !g.consulted[c] && c.recipe.Kind != render.Chart &&
			slices.ContainsFunc(wishes, func(w wish) bool { return g.mayHold(c.inputs(), w) })
	})
	if err != nil {
		return err
	}
	members, err := parallel.Map(g.ctx, candidates, func(c *candidate) *cluster.Member {
		recipe, left := g.unreached(c)
		if !left {
			return &cluster.Member{}
		}
		return &cluster.Member{Objects: g.render(g.ctx, recipe, c.top).Objects}
	})
	if err != nil {
		return err
	}
	for i, member := range members {
		g.consulted[candidates[i]] = true
		g.anywhere.Add(member)
		g.everything.Add(member)
	}
	return nil
}
