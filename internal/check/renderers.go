package check

import (
	"cmp"
	"fmt"
	"slices"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/render"
)

// renderers are those of one pass over the files.
type renderers struct {
	checker *Checker
	shared  once.Map[rendering, *render.Renderer]
}

// rendering is how the options of one root's renderer may differ from another's.
type rendering struct {
	kubernetes     int // the minor version of the cluster that the user named, or 0
	psp, openShift bool
	reach          string
}

func (r rendering) over(options render.Options) render.Options {
	options.Confined, options.Reach = true, r.reach // the repository may be a stranger's
	if r.kubernetes > 0 {
		options.Charts.KubeVersion = cmp.Or(options.Charts.KubeVersion, fmt.Sprintf("v1.%d.0", r.kubernetes))
	}
	options.Charts.APIVersions = slices.Concat(options.Charts.APIVersions, r.policyAPIs())
	return options
}

// policyAPIs lists what charts ask about before they grant their pods a policy. An install,
// Argo CD and Flux tell a chart of each kind that the cluster serves; `helm template` names none.
func (r rendering) policyAPIs() (apis []string) {
	if r.psp {
		apis = append(apis, "policy/v1beta1/"+cluster.PSP)
	}
	if r.openShift {
		apis = append(apis, "security.openshift.io/v1", "security.openshift.io/v1/"+cluster.SCC, "route.openshift.io/v1", "route.openshift.io/v1/Route")
	}
	return apis
}

// of returns the renderer of a root. Roots that are rendered alike share their parsed files and bases.
func (r *renderers) of(root *Root) *render.Renderer {
	options := r.checker.options.Render
	profile, named := root.given.Named()
	way := rendering{
		kubernetes: profile.Kubernetes, reach: root.reach,
		psp: named && profile.PolicyKind() == cluster.PSP, openShift: profile.Platform == cluster.OpenShift || root.assumedOpenShift,
	}
	renderer, _ := r.shared.Do(way, func() (*render.Renderer, error) { return render.New(way.over(options)), nil })
	if root.Kind != render.Chart {
		return renderer
	}
	chart := options.Chart
	chart.SkipTests = true // an install does not run them, and their names are often random
	if !root.Named {
		chart.ValuesFiles, chart.Set = nil, nil // the command line's are for the chart that it names
	}
	chart = chart.WithSettings(root.Settings, root.Path)
	chart.Namespace = root.defaultNamespace()
	return renderer.WithChart(chart)
}

// defaultNamespace is for use before the root has its cluster.
func (r *Root) defaultNamespace() string {
	if r.Namespace != "" {
		return r.Namespace
	}
	if r.assumedOpenShift && !slices.Contains(r.Flags.Cluster, cluster.Live) {
		return cluster.StandInProject
	}
	return r.given.With(cluster.Root{}).DefaultNamespace
}

// staleRoots returns the roots that were rendered without something that is known only now:
// a deployer's additions, a release's namespace, or that the objects of the tree point at OpenShift.
func staleRoots(roots []*Root) []*Root {
	assumeOpenShift(roots)
	holdsChart := func(root *Root) bool {
		return slices.ContainsFunc(root.Objects, func(object manifest.Object) bool {
			return object.At.Known() && object.At.Source.Chart != nil
		})
	}
	return slices.DeleteFunc(slices.Clone(roots), func(root *Root) bool {
		stale := root.Additions != nil || root.assumedOpenShift && holdsChart(root) || root.Kind == render.Chart && root.DeployedBy.Text != ""
		return !stale
	})
}
