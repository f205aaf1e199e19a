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
	"landfall/internal/render"
	"landfall/internal/render/helm"
)

// Release is the kind of a root that is the chart of a Flux HelmRelease or an
// Argo CD Application. Its Path is that of the root that holds that object.
const Release render.Kind = "release"

// renderers are those of one pass over the files, by the cluster that their charts see.
type renderers struct {
	checker *Checker
	shared  memo[cluster.Profile, *render.Renderer]
}

// of returns the renderer of a root. Roots of one profile share their parsed files and bases.
func (r *renderers) of(root *Root) *render.Renderer {
	options := r.checker.options.Render
	profile, named := root.given.Named()
	if named {
		options.Charts.KubeVersion = cmp.Or(options.Charts.KubeVersion, fmt.Sprintf("v1.%d.0", profile.Kubernetes))
	}
	if profile.Platform == cluster.OpenShift {
		options.Charts.APIVersions = slices.Concat(options.Charts.APIVersions, []string{"security.openshift.io/v1", "route.openshift.io/v1"})
	}
	renderer, _ := r.shared.get(profile, func() (*render.Renderer, error) { return render.New(options), nil })
	if root.Kind != render.Chart {
		return renderer
	}
	chart := options.Chart
	if !root.Named {
		chart.ValuesFiles, chart.Set = nil, nil // the command line's are for the chart that it names
	}
	var set []helm.Setting
	for _, text := range root.Flags.Set {
		set = append(set, helm.Setting{Text: text, At: root.Settings.PositionOf(text)})
	}
	chart.ValuesFiles, chart.Set = slices.Concat(root.Flags.Values, chart.ValuesFiles), append(set, chart.Set...)
	chart.Namespace = root.defaultNamespace()
	return renderer.WithChart(chart)
}

// defaultNamespace is for use before the root has its cluster.
func (r *Root) defaultNamespace() string {
	if r.Namespace != "" {
		return r.Namespace
	}
	return r.given.With(cluster.Root{}).DefaultNamespace
}

// withReleases adds a root for each chart that the roots' objects have a controller
// install. A chart that a search found gives way to the releases that are made of it.
func withReleases(ctx context.Context, renderers *renderers, roots []*Root) []*Root {
	catalog := catalogOf(roots)
	releases := make([][]*Root, len(roots))
	inParallel(ctx, len(roots), fetchers(), func(i int) { releases[i] = releasesOf(ctx, renderers, roots[i], catalog) })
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
	if !slices.ContainsFunc(parent.Objects, func(object manifest.Object) bool {
		return slices.Contains([]string{"HelmRelease", "Application", "ApplicationSet"}, object.Kind())
	}) {
		return nil
	}
	site := render.Site{Catalog: catalog, Namespace: parent.defaultNamespace(), Top: renderers.checker.options.Dir}
	if _, ok := within(site.Top, parent.Path); !ok || site.Top == parent.Path && parent.Named {
		site.Top = filepath.Dir(parent.Path)
	}
	var roots []*Root
	err := guarded(func() error {
		for i, release := range renderers.of(parent).Releases(ctx, parent.Objects, site) {
			root := &Root{
				Target: render.Target{Kind: Release, Path: parent.Path}, Settings: parent.Settings, Flags: parent.Flags, given: parent.given,
				Namespace: release.Namespace, DeployedBy: manifest.Note{At: release.Object.Nearest("metadata", "name"), Text: release.Object.Ref()},
				parent: parent, nth: i, chartDir: release.ChartDir,
			}
			root.take(release.Result)
			root.recordFailure(release.Err)
			roots = append(roots, root)
		}
		return nil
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
