package flux

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/placeholder"
	"landfall/internal/plan"
	"landfall/internal/render"
	"landfall/internal/render/helm"
)

// A chartSource is where a HelmRelease takes its chart from.
type chartSource struct {
	// owner holds spec, which is that of a HelmChart. Without one, reference names the chart's source.
	owner           manifest.Object
	spec, reference *manifest.Node
	// image is the spec of an OCIRepository that is written in the release, as helm-controller 1.7 allows.
	image *manifest.Node
	// from is set for a chart in a folder. If that is in the working copy, root is its top and dir the chart.
	from      *artifact
	root, dir string
}

// chartOf reports false if it has told the site why there is no chart.
func chartOf(site *plan.Site, release manifest.Object) (chartSource, bool) {
	spec := release.Get("spec")
	c := chartSource{owner: release, spec: spec.Get("chart", "spec"), reference: spec.Get("chartRef")}
	if spec.Get("chart", "kind").String() == "OCIRepository" {
		return chartSource{image: c.spec}, true
	}
	if c.reference.Get("kind").String() == "HelmChart" {
		if chart, _ := site.Get(referent(site, release, c.reference)); chart.Node != nil {
			c = chartSource{owner: chart, spec: chart.Get("spec")}
		}
	}
	kind, written := c.spec.Get("sourceRef", "kind").String(), c.spec.Get("chart")
	if kind != "GitRepository" && kind != "Bucket" || written.String() == "" {
		return c, true
	}
	c.from = new(artifactOf(site, c.owner, c.spec.Get("sourceRef")))
	place := site.Place(c.from.Source, written.Text)
	_, isSlip := site.NearestPath(place.Root, place.Path)
	switch {
	case c.from.IsPinned() || place.Where != plan.Here && c.from.includes():
	case place.Where == plan.Here:
		c.root, c.dir = place.Root, place.Path
	case place.Where == plan.Lacking, place.Where == plan.Unsure && isSlip:
		site.ReportLacking(c.from.Source, place, written, "invalid chart reference: stat "+written.Text+": no such file or directory", nil)
		return c, false
	}
	return c, true
}

func (c chartSource) valuesFiles() []*manifest.Node {
	if one := c.spec.Get("valuesFile"); one != nil { // before v2, it came first
		return append([]*manifest.Node{one}, c.spec.Get("valuesFiles").Items()...)
	}
	return c.spec.Get("valuesFiles").Items()
}

func (c chartSource) localValuesFiles() (files []string) {
	for _, name := range c.valuesFiles() {
		if c.root != "" {
			files = append(files, filepath.Join(c.root, name.Text))
		}
	}
	return files
}

// load gives a recipe its chart, and the values files that take the place of the chart's own.
func (c chartSource) load(site *plan.Site, recipe *render.Recipe) (err error) {
	if c.from != nil {
		c.root, err = c.loadFolder(site, recipe)
	} else {
		err = c.pull(site, recipe)
	}
	if err != nil {
		return err
	}
	var defaults helm.Release
	for _, name := range c.valuesFiles() {
		file, err := plan.FileOfChart(recipe.Chart, path.Clean(name.Text), name)
		if c.from != nil {
			file, err = site.ReadIn(c.root, filepath.Join(c.root, name.Text), name)
		}
		if errors.Is(err, fs.ErrNotExist) && c.spec.Get("ignoreMissingValuesFiles").True() {
			continue
		}
		if err == nil {
			err = defaults.AddValues(site.Context(), site.Secrets, file)
		}
		if err != nil {
			return err
		}
		recipe.Release.Defaults = append([]*manifest.Node{}, defaults.Values...) // an empty file replaces them too
	}
	recipe.Release.Decrypted = append(recipe.Release.Decrypted, defaults.Decrypted...)
	recipe.Release.Editable = cmp.Or(recipe.Release.Editable, defaults.Editable)
	return nil
}

func (c chartSource) loadFolder(site *plan.Site, recipe *render.Recipe) (root string, err error) {
	root = c.root
	if root == "" {
		name := c.spec.Get("chart").String()
		if placeholder.In(name) || isUnknownVersion(c.from.Revision) {
			return "", plan.Unknownf("the place of its chart has a variable whose value is not known")
		}
		if ref := c.from.object.Get("spec", "ref"); c.from.Revision != "" && c.from.Revision == ref.Get("semver").String() {
			return "", plan.Unknownf("its GitRepository follows a range of tags")
		}
		root, err = site.Checkout(c.from.Source, name)
		if err != nil {
			return "", err
		}
		recipe.Path = filepath.Join(root, filepath.FromSlash(name))
	}
	recipe.Chart, err = site.LoadChart(site.Context(), recipe.Path, root)
	return root, err
}

func (c chartSource) pull(site *plan.Site, recipe *render.Recipe) error {
	reference, err := c.address(site)
	if err != nil {
		return err
	}
	if placeholder.In(reference.Repository) || placeholder.In(reference.Name) || isUnknownVersion(reference.Version) {
		return plan.Unknownf("the address of its chart has a variable whose value is not known")
	}
	recipe.Path = reference.String()
	recipe.Chart, err = site.Pull(reference)
	return err
}

// isUnknownVersion tells a placeholder from a range such as <2.0.0.
func isUnknownVersion(version string) bool {
	return placeholder.In(strings.TrimLeft(version, "<"))
}

func (c chartSource) address(site *plan.Site) (helm.Reference, error) {
	if c.image != nil {
		return imageAddress(site, c.image), nil
	}
	if c.reference == nil && c.spec.Get("chart").String() == "" {
		return helm.Reference{}, plan.Unknownf("it names no chart")
	}
	id := referent(site, c.owner, cmp.Or(c.reference, c.spec.Get("sourceRef")))
	holder, err := need(site, id)
	switch {
	case id.Kind != "OCIRepository" && id.Kind != "HelmRepository" && id.Kind != "HelmChart":
		return helm.Reference{}, plan.Unknownf("its chart is in a source of the kind %q, which is not followed", id.Kind)
	case err != nil:
		return helm.Reference{}, err
	case id.Kind == "OCIRepository":
		return imageAddress(site, holder.Get("spec")), nil
	}
	return helm.Reference{Repository: holder.Get("spec", "url").String(), Name: c.spec.Get("chart").String(), Version: c.spec.Get("version").String()}, nil
}

// imageAddress reads the spec of an OCIRepository.
func imageAddress(site *plan.Site, spec *manifest.Node) helm.Reference {
	repository, name := path.Split(spec.Get("url").String())
	ref := spec.Get("ref")
	site.LeaveOthers(ref, "digest semver tag")
	tag := strings.ReplaceAll(ref.Get("tag").String(), "_", "+") // as Helm spells it
	return helm.Reference{Repository: repository, Name: name, Version: cmp.Or(ref.Get("digest").String(), ref.Get("semver").String(), tag, "latest")}
}
