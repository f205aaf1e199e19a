package check

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/render"
	"landfall/internal/settings"
)

// Release is the kind of a root that is the chart of a Flux HelmRelease or an
// Argo CD Application. Its Path is that of the root that holds that object.
const Release render.Kind = "release"

// renderers are those of one pass over the files.
type renderers struct {
	checker *Checker
	shared  once.Map[rendering, *render.Renderer]
}

// rendering is how the options of one root's renderer may differ from another's.
type rendering struct {
	kubeVersion string
	openShift   bool
	reach       string
}

// of returns the renderer of a root. Roots that are rendered alike share their parsed files and bases.
func (r *renderers) of(root *Root) *render.Renderer {
	options := r.checker.options.Render
	options.Confined = true // the repository may be a stranger's
	profile, named := root.given.Named()
	if named {
		options.Charts.KubeVersion = cmp.Or(options.Charts.KubeVersion, fmt.Sprintf("v1.%d.0", profile.Kubernetes))
	}
	openShift := profile.Platform == cluster.OpenShift || root.assumedOpenShift
	if options.Reach = root.reach; openShift {
		options.Charts.APIVersions = slices.Concat(options.Charts.APIVersions, []string{"security.openshift.io/v1", "route.openshift.io/v1"})
	}
	renderer, _ := r.shared.Do(rendering{options.Charts.KubeVersion, openShift, root.reach}, func() (*render.Renderer, error) { return render.New(options), nil })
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

// staleCharts returns the roots whose charts were rendered without something that is known
// only now: the release's namespace, or that the objects of the tree point at OpenShift.
func staleCharts(roots []*Root) []*Root {
	holdsChart := func(root *Root) bool {
		return slices.ContainsFunc(root.Objects, func(object manifest.Object) bool {
			return object.At.Known() && object.At.Source.Chart != nil
		})
	}
	if !slices.ContainsFunc(roots, func(root *Root) bool { return holdsChart(root) || mayDeclareReleases(root) }) {
		return nil
	}
	assumeClusters(roots)
	var stale []*Root
	for _, root := range roots {
		root.assumedOpenShift = root.Assumed && root.Cluster.Platform == cluster.OpenShift
		if root.assumedOpenShift && holdsChart(root) || root.Kind == render.Chart && root.DeployedBy.Text != "" {
			stale = append(stale, root)
		}
	}
	return stale
}

func mayDeclareReleases(root *Root) bool {
	return slices.ContainsFunc(root.Objects, func(object manifest.Object) bool {
		return slices.Contains([]string{"HelmRelease", "Application", "ApplicationSet"}, object.Kind())
	})
}

// withReleases adds a root for each chart that the roots' objects have a controller
// install. A chart that a search found gives way to the releases that are made of it.
func withReleases(ctx context.Context, renderers *renderers, roots []*Root) []*Root {
	catalog := catalogOf(roots)
	releases := make([][]*Root, len(roots))
	inParallel(ctx, len(roots), func(i int) { releases[i] = releasesOf(ctx, renderers, roots[i], catalog) })
	installed := map[string]bool{}
	for _, release := range slices.Concat(releases...) {
		installed[release.chartDir] = installed[release.chartDir] || len(release.Objects) > 0
	}
	var all []*Root
	for i, root := range roots {
		if root.Kind != render.Chart || root.Named || !installed[root.Path] {
			all = append(all, root)
		}
		all = append(all, releases[i]...)
	}
	return all
}

func catalogOf(roots []*Root) *render.Catalog {
	objects := make([][]manifest.Object, len(roots))
	for i, root := range roots {
		objects[i] = root.Objects
	}
	return render.NewCatalog(objects...)
}

func releasesOf(ctx context.Context, renderers *renderers, parent *Root, catalog *render.Catalog) []*Root {
	if !mayDeclareReleases(parent) {
		return nil
	}
	site := render.Site{Catalog: catalog, Namespace: parent.defaultNamespace(), Top: renderers.checker.options.Dir}
	if _, ok := settings.Within(site.Top, parent.Path); !ok || site.Top == parent.Path && parent.Named {
		site.Top = filepath.Dir(parent.Path)
	}
	var roots []*Root
	err := guarded(func() {
		for i, release := range renderers.of(parent).Releases(ctx, parent.Objects, site) {
			root := &Root{
				Target: render.Target{Kind: Release, Path: parent.Path}, Settings: parent.Settings, Flags: parent.Flags, given: parent.given,
				Namespace: release.Namespace, DeployedBy: manifest.Note{At: release.Object.Nearest("metadata", "name"), Text: release.Object.Ref()},
				parent: parent, declaration: release.Object, nth: i, chartDir: release.ChartDir,
			}
			root.take(release.Result)
			root.recordFailure(release.Err)
			roots = append(roots, root)
		}
	})
	parent.recordFailure(err)
	return roots
}

// withValuesKeys returns a finding's causes, and after each place in a chart's template the value that it was filled with.
func withValuesKeys(found finding.Finding) []manifest.Note {
	var notes []manifest.Note
	explain := func(at manifest.Position) {
		if !at.Known() || at.Source.Chart == nil || at.Source.Chart.Key == nil {
			return
		}
		note := manifest.Note{At: at.Source.Chart.SetAt, Text: "from the values key " + strings.Join(at.Source.Chart.Key, ".")}
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	explain(found.At)
	for _, note := range found.Because {
		notes = append(notes, note)
		explain(note.At)
	}
	return notes
}
