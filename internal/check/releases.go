package check

import (
	"context"
	"path/filepath"
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/settings"
)

// Release is the kind of a root that is the chart of a Flux HelmRelease or an
// Argo CD Application. Its Path is that of the root that holds that object.
const Release render.Kind = "release"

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
