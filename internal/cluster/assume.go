package cluster

import (
	"cmp"
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// StandInProject is the default namespace of an offline OpenShift, whose
// namespace "default" is exempt from admission and so would prove nothing.
const StandInProject = "my-project"

// Root is one deployable unit of the input.
type Root struct {
	Objects []manifest.Object
	// Namespace is for objects that name none. If empty, the cluster chooses.
	Namespace string
}

// With returns the cluster for a root that has no others beside it.
func (g *Given) With(root Root) *Cluster { return g.Assume([]Root{root})[0] }

// Assume returns the cluster of each root, in order. Each sees the objects of all.
func (g *Given) Assume(roots []Root) []*Cluster {
	tree := newLayer(OtherRoot)
	objects, own, all := g.survey(roots)
	clusters := make([]*Cluster, len(roots))
	for i, root := range roots {
		c := &Cluster{given: g, withTekton: all.tekton}
		c.Profile, c.Why = g.choose(own[i], all)
		c.Runtime = cmp.Or(g.runtime, c.Runtime)
		c.DefaultNamespace = cmp.Or(root.Namespace, g.defaultNamespace(c.Profile))
		c.layers = [...]*layer{g.stock(c.Profile, all.tekton), g.stored, tree, newLayer(OwnRoot)}
		for _, object := range objects[i] {
			k := keyOf(object, c.DefaultNamespace)
			c.layers[OwnRoot].put(k, object)
			tree.put(k, object)
		}
		clusters[i] = c
	}
	return clusters
}

// Platforms returns the platform that Assume would choose for each root, at a fraction of its cost.
func (g *Given) Platforms(roots []Root) []Platform {
	_, own, all := g.survey(roots)
	platforms := make([]Platform, len(roots))
	for i := range roots {
		profile, _ := g.choose(own[i], all)
		platforms[i] = profile.Platform
	}
	return platforms
}

// survey returns each root's objects and clues, and the clues of everything together.
func (g *Given) survey(roots []Root) (objects [][]manifest.Object, own []clues, all clues) {
	all = g.clues
	for i, root := range roots {
		objects = append(objects, withoutSnapshots(root.Objects))
		own = append(own, findClues(objects[i]))
		all = all.or(own[i])
	}
	return objects, own, all
}

// withoutSnapshots leaves out a snapshot that is kept in the tree. It tells of
// some cluster, and counts only where it is named as this one.
func withoutSnapshots(objects []manifest.Object) []manifest.Object {
	for {
		i := slices.IndexFunc(objects, isHeader)
		if i < 0 {
			return objects
		}
		file := objects[i].At.Source
		objects = slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool { return object.At.Source == file })
	}
}

// Named returns the profile that the user named or that a snapshot records.
func (g *Given) Named() (Profile, bool) { return g.profile, g.profile.Name != "" }

func (g *Given) defaultNamespace(profile Profile) string {
	if g.namespace == "" && profile.Platform == OpenShift {
		return StandInProject
	}
	return cmp.Or(g.namespace, "default")
}

// choose goes by the cluster files before the root, and by the root before the
// tree, which matters only where they point at different platforms.
func (g *Given) choose(own, all clues) (Profile, manifest.Note) {
	if profile, ok := g.Named(); ok {
		return profile, g.why
	}
	for _, found := range []clues{g.clues, own, all} {
		// OpenShift ignores the PodSecurityPolicies that upstream projects ship, so in a tree the majority decides.
		if found.psp.Node != nil && found.pspRoots >= found.openShiftRoots {
			return newProfile(Kubernetes, lastWithPSP), because(found.psp, "no later release has")
		}
		if found.openShift.Node != nil {
			return newProfile(OpenShift, newestOpenShift), because(found.openShift, "only OpenShift has")
		}
	}
	return newProfile(Kubernetes, newestKubernetes), manifest.Note{Text: "no cluster was named, and nothing in the input points at another"}
}

func because(object manifest.Object, why string) manifest.Note {
	return manifest.Note{At: object.Nearest("kind"), Text: why + " " + object.Kind()}
}

// clues are the first objects that tell what the cluster must be.
type clues struct {
	psp, openShift manifest.Object
	tekton         bool
	// pspRoots and openShiftRoots count the roots that have such an object.
	pspRoots, openShiftRoots int
}

func findClues(objects []manifest.Object) clues {
	var found clues
	for _, object := range objects {
		group := object.Group()
		switch kind := object.Kind(); {
		case kind == PSP:
			found.psp, found.pspRoots = cmp.Or(found.psp, object), 1
		case kind == SCC || kind == "DeploymentConfig" || strings.HasSuffix(group, ".openshift.io"):
			found.openShift, found.openShiftRoots = cmp.Or(found.openShift, object), 1
		case group == "tekton.dev" || strings.HasSuffix(group, ".tekton.dev"):
			found.tekton = true
		}
	}
	return found
}

func (c clues) or(other clues) clues {
	return clues{
		cmp.Or(c.psp, other.psp), cmp.Or(c.openShift, other.openShift), c.tekton || other.tekton,
		c.pspRoots + other.pspRoots, c.openShiftRoots + other.openShiftRoots,
	}
}
