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

// With returns the cluster for objects that have no others beside them.
func (g *Given) With(objects []manifest.Object, namespace string) *View {
	state, member := NewState(), &Member{Objects: objects, Namespace: namespace, Given: g}
	state.Add(member)
	return state.View(member)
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

// DefaultNamespace returns the namespace of objects that name none, and for which nobody else does.
func (g *Given) DefaultNamespace(profile Profile) string {
	if g.namespace == "" && profile.Platform == OpenShift {
		return StandInProject
	}
	return cmp.Or(g.namespace, "default")
}

// choose goes by the cluster files before the unit, and by the unit before the
// rest, which matters only where they point at different platforms.
func (g *Given) choose(own, cluster, nearby clues) (Profile, manifest.Note) {
	if profile, ok := g.Named(); ok {
		return profile, g.why
	}
	for _, found := range []clues{g.clues, own, cluster, nearby} {
		// OpenShift ignores the PodSecurityPolicies that upstream projects ship, so in a tree the majority decides.
		if found.psp.Node != nil && found.pspRoots >= found.openShiftRoots {
			return newProfile(Kubernetes, lastWithPSP), because(found.psp, "no later release has")
		}
		if found.openShift.Node != nil {
			return newProfile(OpenShift, newestOpenShift), because(found.openShift, "only OpenShift has")
		}
	}
	return DefaultProfile(), manifest.Note{Text: "no cluster was named, and nothing in the input points at another"}
}

func because(object manifest.Object, why string) manifest.Note {
	return manifest.Note{At: object.Nearest("kind"), Text: why + " " + object.Kind()}
}

// clues are the first objects that tell what the cluster must be.
type clues struct {
	psp, openShift manifest.Object
	tekton         bool
	// roots counts all that are not empty, and the others those that have such an object.
	roots, pspRoots, openShiftRoots int
}

// PlatformDoubt is set if OpenShift is assumed only for the sake of a few other roots, which may be for other clusters.
// Many a project that runs anywhere has some files for OpenShift.
func (c *View) PlatformDoubt() *manifest.Note {
	const rootsForEachClue = 5
	others := c.state.clues()
	isShown := c.given.clues.openShift.Node != nil || c.member.clues.openShift.Node != nil || c.state.Named && others.openShift.Node != nil
	if others.openShift.Node == nil {
		others = c.state.nearbyClues()
	}
	if _, named := c.given.Named(); named || isShown || c.Platform != OpenShift || others.openShiftRoots*rootsForEachClue >= others.roots {
		return nil
	}
	return &manifest.Note{At: c.Why.At, Text: "few roots point at OpenShift, as this one does; name your cluster with --cluster"}
}

// portableGroups are those of operators that run on any Kubernetes: CSI-Addons, Ramen, Hive and SR-IOV.
var portableGroups = []string{"csiaddons.openshift.io", "replication.storage.openshift.io", "ramendr.openshift.io", "hive.openshift.io", "sriovnetwork.openshift.io"}

func findClues(objects []manifest.Object) clues {
	found := clues{roots: min(len(objects), 1)}
	for _, object := range objects {
		group := object.Group()
		switch kind := object.Kind(); {
		case object.Get("$patch") != nil: // it is there to take the object away
		case kind == PSP:
			found.psp, found.pspRoots = cmp.Or(found.psp, object), 1
		case kind == SCC || kind == "DeploymentConfig" || strings.HasSuffix(group, ".openshift.io") && !slices.Contains(portableGroups, group):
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
		c.roots + other.roots, c.pspRoots + other.pspRoots, c.openShiftRoots + other.openShiftRoots,
	}
}
