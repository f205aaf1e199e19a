package render

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/render/helm"
	"landfall/internal/render/remote"
)

// argoPlans returns a plan for each source of an Application or ApplicationSet that may be a chart.
func argoPlans(object manifest.Object) []func(*installation) error {
	var plans []func(*installation) error
	for _, source := range argoSources(cmp.Or(object.Get("spec", "template", "spec"), object.Get("spec"))) {
		plans = append(plans, func(i *installation) error {
			switch {
			case object.Kind() == "Application":
				return i.planArgo(source)
			case source.Get("chart") != nil || source.Get("helm") != nil:
				return unknown("an ApplicationSet's generators fill in its template in the cluster")
			}
			return errNotAChart
		})
	}
	return plans
}

func argoSources(spec *manifest.Node) []*manifest.Node {
	if sources := spec.Get("sources").Items(); len(sources) > 0 || spec.Get("source") == nil {
		return sources
	}
	return []*manifest.Node{spec.Get("source")}
}

// planArgo follows one source of an Application. Argo CD never runs test hooks.
func (i *installation) planArgo(source *manifest.Node) error {
	settings := source.Get("helm")
	i.release.Name = cmp.Or(settings.Get("releaseName").String(), i.object.Name())
	i.release.Namespace = cmp.Or(settings.Get("namespace").String(), i.object.Get("spec", "destination", "namespace").String())
	i.release.KubeVersion, i.release.APIVersions = settings.Get("kubeVersion").String(), settings.Get("apiVersions").Strings()
	i.release.SkipTests, i.release.SkipSchema = true, settings.Get("skipSchemaValidation").True()

	read, err := i.findArgoChart(source)
	if err != nil {
		return err
	}
	for _, name := range settings.Get("valueFiles").Strings() {
		file, err := i.argoFile(name, read)
		if err == nil {
			err = i.release.AddValues(i.ctx, i.options.Secrets, file)
		}
		if err != nil && (!errors.Is(err, fs.ErrNotExist) || !settings.Get("ignoreMissingValueFiles").True()) {
			return err
		}
	}
	if err := i.addInlineValues(cmp.Or(settings.Get("valuesObject"), settings.Get("values"))); err != nil {
		return err
	}
	for _, parameter := range settings.Get("parameters").Items() {
		i.addArgoParameter(parameter, parameter.Get("value").String(), parameter.Get("forceString").True())
	}
	for _, parameter := range settings.Get("fileParameters").Items() {
		file, err := i.argoFile(parameter.Get("path").String(), read)
		if err != nil {
			return err
		}
		i.addArgoParameter(parameter, strings.NewReplacer(`\`, `\\`, "{", `\{`).Replace(string(file.Text)), true)
	}
	return nil
}

func (i *installation) addArgoParameter(parameter *manifest.Node, value string, asString bool) {
	text := helm.SettingText(parameter.Get("name").String(), value)
	i.release.Set = append(i.release.Set, helm.Setting{Text: text, AsString: asString, At: parameter.At})
}

// findArgoChart gets the chart, and returns a reader of the files beside it.
func (i *installation) findArgoChart(source *manifest.Node) (fileReader, error) {
	url, revision := source.Get("repoURL").String(), source.Get("targetRevision").String()
	name, dir := source.Get("chart").String(), source.Get("path").String()
	if name == "" && strings.HasPrefix(url, "oci://") && source.Get("helm") != nil {
		url, name = path.Split(url)
	}
	if name != "" {
		if !strings.Contains(url, "://") {
			url = "oci://" + url
		}
		return i.fileOfChart, i.pull(helm.Reference{Repository: url, Name: name, Version: strings.TrimSuffix(revision, "HEAD")})
	}
	otherTool := slices.ContainsFunc([]string{"kustomize", "directory", "plugin"}, func(key string) bool { return source.Get(key) != nil })
	_, isHere := i.localRepositoryWith(path.Join(dir, chartFile), url, revision)
	if source.Get("helm") == nil && (dir == "" || otherTool || !isHere) {
		return nil, errNotAChart
	}
	tree, err := i.repositoryWith(path.Join(dir, chartFile), url, revision)
	if err != nil {
		return nil, err
	}
	return func(name string) (*manifest.Source, error) {
		if !path.IsAbs(name) { // which would start at the top of the repository
			name = path.Join(dir, name)
		}
		return i.fileIn(tree, name)
	}, i.load(tree, dir)
}

// argoFile reads a file that the helm settings name: beside the chart, at a URL, or as $REF/PATH in another source.
func (i *installation) argoFile(name string, read fileReader) (*manifest.Source, error) {
	first, rest, _ := strings.Cut(name, "/")
	for _, source := range argoSources(i.object.Get("spec")) {
		if ref := source.Get("ref").String(); ref != "" && first == "$"+ref {
			tree, err := i.repositoryWith(rest, source.Get("repoURL").String(), source.Get("targetRevision").String())
			if err != nil {
				return nil, err
			}
			return i.fileIn(tree, rest)
		}
	}
	switch {
	case remote.IsURL(name):
		text, err := i.options.Remotes.Get(i.ctx, name)
		file := manifest.NewSource(remote.Redacted(name), text)
		file.Origin = file.Name
		return file, err
	case strings.ContainsAny(name, "$*") || strings.Contains(name, "://"):
		return nil, unknownf("Argo CD resolves the name of the file %s", name)
	}
	return read(name)
}
