package plan

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"unique"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
	"landfall/internal/parallel"
	"landfall/internal/render"
	"landfall/internal/render/versions"
)

// describeCluster completes a setting with what the user has said of the unit's cluster, unless it says more already.
func (u *Unit) describeCluster(setting render.Setting) render.Setting {
	profile, named := u.given.Named()
	if u.chartNamespace == "" {
		u.chartNamespace = u.given.DefaultNamespace(profile)
	}
	if setting.APIs != "" {
		return setting
	}
	if !named {
		profile = cluster.DefaultProfile()
	} else {
		setting.KubeVersion = fmt.Sprintf("v1.%d.0", profile.Kubernetes)
	}
	return u.withAPIs(setting, profile, named)
}

// withAPIs adds what charts ask about. An install, Argo CD and Flux tell a chart of each kind that the cluster
// serves. `helm template` names none, but without its policy a chart's pods would be refused.
func (u *Unit) withAPIs(setting render.Setting, profile cluster.Profile, named bool) render.Setting {
	apis := profile.OpenShiftAPIs()
	if u.SeesAPIs != HelmsAPIs {
		apis = profile.APIs()
	} else if named && profile.PolicyKind() == cluster.PSP {
		apis = append(apis, "policy/v1beta1/"+cluster.PSP)
	}
	// The list is long, and most units have the same one.
	setting.APIs, setting.ExactAPIs = unique.Make(strings.Join(apis, ",")).Value(), u.SeesAPIs == ClustersAPIs
	return setting
}

// settle renders again what depended on facts that only the whole of a cluster shows, and gives each unit its view.
func (g *graph) settle() error {
	g.final = true
	units := slices.DeleteFunc(slices.Clone(g.units), func(unit *Unit) bool { return !unit.rendered || unit.dropped })
	states := g.states(units)
	again, err := parallel.Map(g.ctx, units, func(unit *Unit) *Unit { return g.refreshed(unit, states[unit]) })
	if err != nil {
		return err
	}
	if !slices.Equal(again, units) {
		for i, unit := range units {
			*unit = *again[i]
		}
		states = g.states(units)
	}
	views := slices.DeleteFunc(slices.Clone(g.units), func(unit *Unit) bool { return unit.scope == outside })
	variants := make([][]Variant, len(views))
	err = parallel.Each(g.ctx, len(views), func(i int) error {
		if !views[i].dropped {
			variants[i] = g.variants(views[i], states[views[i]])
		}
		return nil
	})
	if err != nil {
		return err
	}
	return parallel.Each(g.ctx, len(views), func(i int) error {
		views[i].Variants = variants[i]
		views[i].see(cmp.Or(states[views[i]], cluster.NewState()))
		return nil
	})
}

func (u *Unit) see(state *cluster.State) {
	u.View = state.View(u.member)
	u.Namespace, u.Assumed = u.View.DefaultNamespace, u.View.Guessed()
}

// states returns the State of each unit. Units for which the user has named different clusters share none.
func (g *graph) states(units []*Unit) map[*Unit]*cluster.State {
	type key struct {
		cluster *Cluster
		given   *cluster.Given
	}
	anywhere, everything := newCluster(""), newCluster("")
	all := map[key]*cluster.State{}
	state := func(home *Cluster, given *cluster.Given) *cluster.State {
		if all[key{home, given}] == nil {
			all[key{home, given}] = cluster.NewState()
		}
		return all[key{home, given}]
	}
	several := len(g.namedClusters()) > 1
	states := map[*Unit]*cluster.State{}
	for _, unit := range units {
		own := state(unit.Cluster, unit.given)
		own.Named, own.OneOfMany, own.Nearby = unit.Cluster != g.loose, several, state(anywhere, unit.given)
		if unit.Cluster.open {
			own.Nearby = state(everything, unit.given)
		}
		unit.member = unit.asMember()
		own.Add(unit.member)
		if len(g.clusters) > 0 { // else all is loose, and sees all
			state(everything, unit.given).Add(unit.member)
		}
		if g.isAnywhere(unit) {
			state(anywhere, unit.given).Add(unit.member)
		}
		states[unit] = own
	}
	return states
}

// namedClusters returns those that a deployer sends something to, by name.
func (g *graph) namedClusters() []*Cluster {
	used := map[*Cluster]bool{}
	for _, unit := range g.units {
		if unit.Cluster != g.loose && unit.By.Node != nil && !unit.dormant && unit.Parent.Parent == nil || unit.Destination != "" && !unit.Anywhere {
			used[unit.Cluster] = true
		}
	}
	return slices.SortedFunc(maps.Keys(used), func(a, b *Cluster) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.entry, b.entry))
	})
}

// refreshed returns a unit as it renders once its platform and its deployer's tools are known. That may be the unit itself.
func (g *graph) refreshed(unit *Unit, state *cluster.State) *Unit {
	r := unit.rendering
	setting, fresh := unit.Recipe.Setting, new(*unit)
	if r.HasCharts || r.err != nil && unit.Kind != render.Manifests && unit.Kind != render.Kustomization {
		_, named := unit.given.Named()
		if profile, _ := state.Profile(unit.member); !named && profile.Platform == cluster.OpenShift {
			setting, fresh.chartNamespace = unit.withAPIs(setting, profile, false), unit.given.DefaultNamespace(profile)
		}
	}
	if unit.Tools != nil && r.mayDependOnVersions() {
		tools := setting.Versions.Or(unit.Tools(g.siteOf(unit, unit.Parent)))
		if r.mayDiffer(setting.Versions, tools) {
			setting.Versions = tools
		}
		fresh.tools = tools
	}
	if setting != unit.Recipe.Setting {
		return g.attempt(fresh, setting).unit
	}
	if fresh.tools != unit.tools {
		return fresh
	}
	return unit
}

// mayDependOnVersions is true also of a failure, which reports no differences.
func (r *rendering) mayDependOnVersions() bool {
	return len(r.Differences) > 0 || r.err != nil && !isUnread(r.err) && !errors.Is(r.err, fs.ErrNotExist) && r.recipe.Kind != render.Manifests
}

func (r *rendering) mayDiffer(a, b versions.Set) bool {
	if a == b || !r.mayDependOnVersions() {
		return false
	}
	if r.err != nil {
		return a.Helm == b.Helm || r.HasCharts || r.recipe.Kind == render.Chart || r.recipe.Kind == render.Release
	}
	return slices.ContainsFunc(r.Differences, func(d versions.Difference) bool { return d.Between(a, b) })
}

// variants renders a unit with the other releases that its deployer may have, and keeps what differs.
func (g *graph) variants(unit *Unit, state *cluster.State) []Variant {
	known := versions.Set{Kustomize: g.renderer.Version, Helm: g.renderer.Charts.Version}.Or(unit.Recipe.Versions).Or(unit.tools)
	if isUnread(unit.rendering.err) { // it passes with none
		return nil
	}
	var variants []Variant
	for _, other := range known.Others() {
		if !unit.rendering.mayDiffer(known, other) {
			continue
		}
		setting := unit.Recipe.Setting
		setting.Versions = other
		variant := g.attempt(unit, setting).unit
		if sameOutcome(unit, variant) {
			continue
		}
		variant.member = variant.asMember()
		variant.see(state)
		if !variant.rendering.Unsound {
			variant.Judged = variant.Objects
		}
		variants = append(variants, Variant{variant, whichVersion(known, other, slices.Concat(unit.rendering.Differences, variant.rendering.Differences))})
	}
	return variants
}

func sameOutcome(a, b *Unit) bool {
	return (a.rendering.err == nil) == (b.rendering.err == nil) &&
		slices.EqualFunc(a.Objects, b.Objects, func(x, y manifest.Object) bool { return x.Equal(y.Node) })
}

func whichVersion(known, other versions.Set, differences []versions.Difference) manifest.Note {
	tool, version := versions.Helm, other.Helm
	if other.Helm == known.Helm {
		tool, version = versions.Kustomize, other.Kustomize
	}
	note := manifest.Note{Text: fmt.Sprintf("%s %s and %s differ here; say which one deploys it with %s in the settings", tool.Name, tool.Default, version, tool.Setting)}
	if i := slices.IndexFunc(differences, func(d versions.Difference) bool { return d.Between(known, other) }); i >= 0 {
		note.At, note.Text = differences[i].At, note.Text+": "+differences[i].Change.Text
	}
	return note
}
