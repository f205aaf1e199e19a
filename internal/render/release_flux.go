package render

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/render/helm"
	"landfall/internal/secret"
	"landfall/internal/secret/sops"
)

// planFlux follows the HelmRelease API, helm.toolkit.fluxcd.io/v2.
func (i *installation) planFlux() error {
	if i.object.Group() != "helm.toolkit.fluxcd.io" {
		return unknown("it is for Flux 1")
	}
	spec := i.object.Get("spec")
	target := spec.Get("targetNamespace").String()
	i.release.Namespace = cmp.Or(target, i.object.Namespace(), i.site.Namespace)
	i.release.Name = shortened(cmp.Or(spec.Get("releaseName").String(), strings.TrimPrefix(target+"-"+i.object.Name(), "-")))
	i.release.SkipTests = !spec.Get("test", "enable").True()
	i.release.SkipHooks = spec.Get("install", "disableHooks").True()
	i.release.SkipSchema = spec.Get("install", "disableSchemaValidation").True()
	for _, renderer := range spec.Get("postRenderers").Items() {
		if kustomization := renderer.Get("kustomize"); !kustomization.IsEmpty() {
			i.patches = append(i.patches, kustomization)
		}
	}
	if err := i.findFluxChart(spec); err != nil {
		return err
	}
	for _, reference := range spec.Get("valuesFrom").Items() {
		if err := i.addFluxValues(reference); err != nil {
			return err
		}
	}
	return i.addInlineValues(spec.Get("values"))
}

// shortened fits a release's name into Helm's limit, as Flux does.
func shortened(name string) string {
	const limit, kept, hashBytes = 53, 40, 6
	if len(name) <= limit {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", name[:kept], sum[:hashBytes])
}

// referent returns the object that a reference in owner names.
func (i *installation) referent(owner manifest.Object, reference *manifest.Node) (manifest.Object, error) {
	namespace := cmp.Or(reference.Get("namespace").String(), owner.Namespace())
	return i.find(reference.Get("kind").String(), namespace, reference.Get("name").String())
}

func (i *installation) findFluxChart(spec *manifest.Node) error {
	if spec.Get("chartRef") == nil {
		return i.loadFluxChart(i.object, spec.Get("chart", "spec"))
	}
	source, err := i.referent(i.object, spec.Get("chartRef"))
	switch {
	case err != nil:
		return err
	case source.Kind() == "HelmChart":
		return i.loadFluxChart(source, source.Get("spec"))
	case source.Kind() != "OCIRepository":
		return unknownf("its chart is in a %s", source.Kind())
	}
	repository, name := path.Split(source.Get("spec", "url").String())
	ref := source.Get("spec", "ref")
	version := cmp.Or(ref.Get("digest").String(), ref.Get("semver").String(), ref.Get("tag").String(), "latest")
	return i.pull(helm.Reference{Repository: repository, Name: name, Version: version})
}

// loadFluxChart follows the spec of a HelmChart.
func (i *installation) loadFluxChart(owner manifest.Object, spec *manifest.Node) error {
	name, kind := spec.Get("chart").String(), spec.Get("sourceRef", "kind").String()
	source, err := i.referent(owner, spec.Get("sourceRef"))
	switch {
	case name == "":
		return unknown("it names no chart")
	case kind == "GitRepository": // `flux bootstrap` makes one that is often not in the input
		return i.loadFluxChartFromGit(source, spec)
	case kind != "HelmRepository":
		return unknownf("its chart is in a %s", cmp.Or(kind, "source that it does not name"))
	case err != nil:
		return err
	}
	if err := i.pull(helm.Reference{Repository: source.Get("spec", "url").String(), Name: name, Version: spec.Get("version").String()}); err != nil {
		return err
	}
	return i.addChartValuesFiles(spec, i.fileOfChart)
}

func (i *installation) loadFluxChartFromGit(source manifest.Object, spec *manifest.Node) error {
	dir, ref := spec.Get("chart").String(), source.Get("spec", "ref")
	if ref.Get("semver") != nil && ref.Get("commit") == nil && ref.Get("name") == nil {
		return unknown("its GitRepository follows a range of tags")
	}
	revision := cmp.Or(ref.Get("commit").String(), ref.Get("name").String(), ref.Get("tag").String(), ref.Get("branch").String(), "master")
	tree, err := i.repositoryWith(path.Join(dir, chartFile), source.Get("spec", "url").String(), revision)
	if err == nil {
		err = i.load(tree, dir)
	}
	if err != nil {
		return err
	}
	return i.addChartValuesFiles(spec, func(name string) (*manifest.Source, error) { return i.fileIn(tree, name) })
}

func (i *installation) addChartValuesFiles(spec *manifest.Node, read fileReader) error {
	for _, name := range spec.Get("valuesFiles").Strings() {
		file, err := read(name)
		if err == nil {
			err = i.release.AddValues(i.ctx, i.options.Secrets, file)
		} else if spec.Get("ignoreMissingValuesFiles").True() {
			continue
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addFluxValues adds one entry of valuesFrom. A single value that cannot be read
// becomes a placeholder; without a whole file the release cannot be judged.
func (i *installation) addFluxValues(reference *manifest.Node) error {
	value, err := i.fluxValue(reference)
	_, isAbsent := errors.AsType[absent](err)
	if isAbsent && reference.Get("optional").True() {
		return nil
	}
	if err == nil && reference.Get("kind").String() == "Secret" && i.options.Secrets.Used() {
		i.release.Decrypted = append(i.release.Decrypted, value.At, reference.At)
	}
	if target := reference.Get("targetPath").String(); target != "" {
		text, quoted := secret.Placeholder, false
		if err == nil {
			text, quoted = unquoted(value.Text)
		}
		if quoted {
			text = strings.NewReplacer(`\`, `\\`, ",", `\,`).Replace(text)
		}
		i.release.Set = append(i.release.Set, helm.Setting{Text: target + "=" + text, AsString: quoted, At: reference.At})
		return nil
	}
	if err != nil {
		return err
	}
	return i.addInlineValues(value)
}

func unquoted(text string) (string, bool) {
	if len(text) >= 2 && text[0] == text[len(text)-1] && strings.ContainsAny(text[:1], `"'`) {
		return text[1 : len(text)-1], true
	}
	return text, false
}

// fluxValue returns the text under the key of a ConfigMap or Secret.
func (i *installation) fluxValue(reference *manifest.Node) (*manifest.Node, error) {
	holder, err := i.referent(i.object, reference)
	if err != nil {
		return nil, err
	}
	key := cmp.Or(reference.Get("valuesKey").String(), "values.yaml")
	value := cmp.Or(holder.Get("stringData", key), holder.Get("data", key))
	text := value.String()
	if holder.Kind() == "Secret" && holder.Get("stringData", key) == nil && !secret.IsMasked(text) {
		if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
			text = string(decoded)
		}
	}
	switch {
	case value == nil:
		return nil, unknownf("%s has no key %s in the input", holder.Ref(), key)
	case strings.Contains(text, sops.Marker) || secret.IsMasked(text) && !strings.Contains(text, ":"):
		return nil, unknownf("its values in %s are encrypted; pass --secrets decrypt", holder.Ref())
	}
	return manifest.NewString(text, value.At), nil
}
