package kustomize

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"landfall/internal/manifest"
	"landfall/internal/render/helm"
	"landfall/internal/render/versions"
)

// Charts says how Helm charts are rendered.
type Charts struct {
	// Engine pulls charts. Without one, only local charts can be rendered.
	Engine *helm.Engine
	// Disabled makes a chart an error, as kustomize does without --enable-helm.
	Disabled bool
	// UseConfigHome takes logins from helmGlobals.configHome. A file of logins can
	// name programs to run, so this is only for a repository that the user trusts.
	UseConfigHome bool

	// Version is the release of Helm for the releases that name none.
	Version versions.Version

	// These describe the cluster to the releases that do not say otherwise.
	KubeVersion string
	APIVersions []string
	// ExactAPIs says that APIVersions is the cluster's whole list, and not an addition to Helm's own.
	ExactAPIs bool
	// Cluster is the live cluster that the releases are rendered for. It may be nil.
	Cluster helm.Cluster
}

// Complete returns the release with what it does not say about the cluster filled in.
func (c Charts) Complete(release helm.Release) helm.Release {
	release.Version = cmp.Or(release.Version, c.Version)
	release.Cluster = c.Cluster
	release.KubeVersion = cmp.Or(release.KubeVersion, c.KubeVersion)
	if len(release.APIVersions) == 0 {
		release.APIVersions, release.ExactAPIs = c.APIVersions, c.ExactAPIs
	}
	return release
}

// chartEntries returns the kustomization's charts in today's form, each with the fields of helmGlobals.
func chartEntries(k *kustomization) []*manifest.Node {
	renamed := map[string]string{
		"chartName": "name", "chartVersion": "version", "chartRepoUrl": "repo", "values": "valuesFile",
		"valuesLocal": "valuesInline", "valuesMerge": "valuesMerge", "releaseName": "releaseName",
	}
	entries, oldGlobals := k.list("helmCharts"), manifest.NewMap(k.At)
	for _, old := range k.list("helmChartInflationGenerator") {
		entry := manifest.NewMap(old.At)
		for _, field := range old.Fields() { // kustomize drops the others
			if name := renamed[field.Key]; name != "" {
				entry = entry.With(field, name)
			} else if name := map[string]string{"chartHome": "chartHome", "helmHome": "configHome"}[field.Key]; name != "" && field.Text != "" {
				oldGlobals = oldGlobals.With(field, name)
			}
		}
		entries = append(slices.Clip(entries), entry)
	}
	complete := make([]*manifest.Node, len(entries))
	for i, entry := range entries {
		complete[i] = entry.Appended(cmp.Or(k.Get("helmGlobals"), oldGlobals).Fields()...)
	}
	return complete
}

// chartGenerators returns a generator for each of the kustomization's charts.
func (l *layer) chartGenerators() []generator {
	var generators []generator
	for _, entry := range chartEntries(l.spec) {
		generators = append(generators, generator{l.builtinOrigin("HelmChartInflationGenerator"), func(a *assembly) ([]generated, error) {
			if !versions.NamespaceLeftToCharts.In(a.version) {
				return l.inflate(a, entry, "")
			}
			return l.inflate(a, entry, l.chartNamespace())
		}})
	}
	return generators
}

// inflateConfigured renders the chart of a HelmChartInflationGenerator under generators. It inherits no namespace.
func (l *layer) inflateConfigured(a *assembly, config *resource) ([]generated, error) {
	type settings struct {
		types.HelmGlobals
		types.HelmChart
	}
	entry, err := conform[settings](config.node, pluginRules)
	if err != nil {
		return nil, err
	}
	return l.inflate(a, entry.Rewrite(pinnedAsYAML12), "")
}

// chartFolders returns the local folders of a kustomization's charts, relative to it.
func chartFolders(k *kustomization) []string {
	var folders []string
	for _, entry := range chartEntries(k) {
		folders = append(folders, chartFolder(entry))
	}
	return folders
}

// chartFolder is where kustomize looks for a chart, and where it would put one that it pulled.
func chartFolder(entry *manifest.Node) string {
	home, name := cmp.Or(entry.Get("chartHome").String(), types.HelmDefaultHome), entry.Get("name").String()
	if version := entry.Get("version").String(); version != "" && entry.Get("repo").String() != "" {
		home = filepath.Join(home, name+"-"+version)
	}
	return filepath.Join(home, name)
}

func (l *layer) inflate(a *assembly, entry *manifest.Node, inheritedNamespace string) ([]generated, error) {
	a.hasCharts = true
	if name := entry.Get("name"); strings.HasPrefix(name.String(), "-") && a.meets(versions.ChartNameAsFlagRefused, name.At) {
		return nil, manifest.Errorf(name.At, "%s", versions.ChartNameAsFlagRefused.Text).WithHint("rename the chart")
	}
	chart, isLocal, err := l.chart(entry)
	if err != nil {
		return nil, err
	}
	release := l.options.Charts.Complete(helm.Release{
		At:   entry.At,
		Name: entry.Get("releaseName").String(), NameTemplate: entry.Get("nameTemplate").String(),
		Namespace:   cmp.Or(entry.Get("namespace").String(), inheritedNamespace),
		KubeVersion: entry.Get("kubeVersion").String(), APIVersions: entry.Get("apiVersions").Strings(),
		IncludeCRDs: entry.Get("includeCRDs").True(), SkipHooks: entry.Get("skipHooks").True(), SkipTests: entry.Get("skipTests").True(),
	})
	if err := l.addChartValues(a, &release, entry, chart, isLocal); err != nil {
		return nil, err
	}
	a.findings = append(a.findings, lostNulls(entry, chart, release.Values)...)
	rendered, err := chart.Render(l.ctx, release)
	if failure, ok := errors.AsType[*manifest.Error](err); ok && failure.At != entry.At {
		return nil, failure.WithNote(entry.At, "chart %s is rendered here", chart.Name())
	} else if err != nil {
		return nil, err
	}
	a.findings, a.unchecked = append(a.findings, rendered.Findings...), append(a.unchecked, rendered.Unchecked...)
	a.differences = append(a.differences, rendered.Differences...)
	nodes, err := objectsOf(rendered.Documents)
	objects := make([]generated, len(nodes))
	for i, node := range nodes {
		objects[i] = generated{resource: a.newResource(node).noted(func(h *history) { h.fromChart = true })}
	}
	return objects, err
}

// chart returns the chart in the entry's folder, whatever its version, or else pulls it.
func (l *layer) chart(entry *manifest.Node) (chart *helm.Chart, isLocal bool, err error) {
	name, repository, folder := entry.Get("name").String(), entry.Get("repo").String(), chartFolder(entry)
	switch {
	case l.options.Charts.Disabled:
		return nil, false, manifest.Errorf(entry.At, "must specify --enable-helm").WithHint("add --enable-helm to the build options")
	case name == "":
		return nil, false, manifest.Errorf(entry.At, "the chart has no name").WithHint("add a name")
	}
	found, err := l.locate(folder, entry.At)
	if err == nil && found.IsDir() {
		if err := l.confine(folder, found.Path, entry.At); err != nil {
			return nil, false, err
		}
		chart, err = l.options.Charts.Engine.Load(l.ctx, found.Path, helm.Tree{Root: l.checkout, Files: l.options.Files})
		return chart, true, err
	}
	if repository == "" {
		failure := manifest.Errorf(entry.At, "there is no chart in %s, and no repo to pull it from", folder).WithHint("add repo and version, or correct helmGlobals.chartHome")
		return nil, false, failure.Suggest(name, l.options.Files.Names(filepath.Dir(l.absolute(folder))))
	}
	reference := helm.Reference{Repository: repository, Name: name, Version: entry.Get("version").String(), Devel: entry.Get("devel").True()}
	if home := entry.Get("configHome").String(); home != "" && l.options.Charts.UseConfigHome && l.checkout == "" {
		reference.Logins = helm.Logins{Repositories: filepath.Join(home, "repositories.yaml"), Registries: filepath.Join(home, "registry", "config.json")}
	}
	chart, err = l.options.Charts.Engine.Pull(l.ctx, reference)
	if err != nil {
		return nil, false, manifest.Errorf(entry.At, "%w", err).WithHint("check the chart's repo, name and version, or put it in %s", folder)
	}
	return chart, false, nil
}

// PostRender applies a kustomization that names no file to a chart's objects, as Flux's post-renderers do.
func (b *Builder) PostRender(ctx context.Context, objects []manifest.Object, written *manifest.Node) ([]manifest.Object, error) {
	spec, err := b.kustomizationAs("", written)
	if err != nil {
		return nil, err
	}
	l := &layer{Builder: b, ctx: ctx, spec: spec}
	a := &assembly{version: b.options.Version}
	for _, object := range objects {
		a.resources = append(a.resources, a.newResource(object.Node))
	}
	if err := l.assemble(a); err != nil {
		return nil, err
	}
	return l.objects(a)
}
