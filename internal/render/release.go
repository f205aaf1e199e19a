package render

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render/helm"
	"landfall/internal/render/remote"
	"landfall/internal/settings"
)

// A Release is a chart that a Flux HelmRelease or an Argo CD Application has a controller install.
type Release struct {
	Object    manifest.Object
	Namespace string // for the objects that name none
	ChartDir  string // the chart's folder, if it is in the user's repository
	Result
	Err error // as from Render
}

// A Site is what surrounds the objects of one root.
type Site struct {
	Catalog   *Catalog // the objects of all roots; may be nil
	Namespace string   // for objects that name none
	Top       string   // a folder above the root, taken for the top of the repository where git does not say
}

// Releases renders the charts that objects ask a controller for. What only the
// cluster knows, such as a source or values that are not in the input, makes a release unchecked.
func (r *Renderer) Releases(ctx context.Context, objects []manifest.Object, site Site) []Release {
	var releases []Release
	var own *Catalog
	for _, object := range objects {
		var plans []func(*installation) error
		switch kind := object.Kind(); {
		case kind == "HelmRelease" && strings.HasSuffix(object.Group(), "fluxcd.io"):
			plans = append(plans, (*installation).planFlux)
		case (kind == "Application" || kind == "ApplicationSet") && object.Group() == "argoproj.io":
			plans = argoPlans(object)
		}
		for _, plan := range plans {
			if own == nil {
				own = NewCatalog(objects)
			}
			one := &installation{Renderer: r, ctx: ctx, site: site, own: own, object: object}
			if release, isChart := one.run(plan); isChart {
				releases = append(releases, release)
			}
		}
	}
	return releases
}

// An installation works out and renders one release.
type installation struct {
	*Renderer
	ctx    context.Context
	site   Site
	own    *Catalog
	object manifest.Object

	// What planning finds:
	chart    *helm.Chart
	chartDir string
	release  helm.Release
	patches  []*manifest.Node // kustomizations to apply to the result
}

// An unknown is something that only the cluster knows.
type unknown string

func (u unknown) Error() string { return string(u) }

func unknownf(format string, args ...any) error { return unknown(fmt.Sprintf(format, args...)) }

var errNotAChart = errors.New("the source is not a chart")

func (i *installation) run(plan func(*installation) error) (Release, bool) {
	i.release.At = i.object.Nearest("metadata", "name")
	err := plan(i)
	if errors.Is(err, errNotAChart) {
		return Release{}, false
	}
	result := Release{Object: i.object, Namespace: i.release.Namespace, ChartDir: i.chartDir}
	if err == nil {
		result.Result, err = i.chartObjects(i.ctx, i.chart, i.release)
	}
	for _, kustomization := range i.patches {
		if err == nil {
			result.Objects, err = i.builder.PostRender(i.ctx, result.Objects, kustomization)
		}
	}
	if err == nil {
		return result, true
	}
	failure, placed := errors.AsType[*manifest.Error](err)
	if !placed {
		failure = manifest.Errorf(i.release.At, "%w", err)
	}
	result.Objects = nil
	if reason, undecided := i.undecided(failure); undecided {
		result.Unchecked = []finding.Unchecked{{
			Object: i.object.Ref(), At: i.release.At, Reason: "its chart was not rendered: " + reason, Blocking: errors.Is(err, remote.ErrUnavailable),
		}}
		return result, true
	}
	blamed := *failure // a pulled chart's error is shared
	blamed.Object = i.object.Ref()
	if blamed.At != i.release.At {
		blamed.Notes = append(slices.Clip(blamed.Notes), manifest.Note{At: i.release.At, Text: "the release is declared here"})
	}
	result.Err = &blamed
	return result, true
}

// undecided reports whether a failure here might not be one in the cluster.
func (i *installation) undecided(failure *manifest.Error) (reason string, ok bool) {
	if _, isUnknown := errors.AsType[unknown](failure); isUnknown || errors.Is(failure, remote.ErrUnavailable) {
		return failure.Message, true
	}
	if strings.Contains(string(i.object.Get("spec").JSON()), "${") {
		return "it has variables that are substituted in the cluster (" + failure.Message + ")", true
	}
	if source := failure.At.Source; source != nil && errors.Is(failure, helm.ErrValuesRefused) {
		if text := string(source.Text); strings.Contains(text, "lookup ") || strings.Contains(text, ".APIVersions") {
			return "it asks the cluster (" + failure.Message + ")", true
		}
	}
	return "", false
}

func (i *installation) pull(reference helm.Reference) (err error) {
	i.chart, err = i.options.Charts.Engine.Pull(i.ctx, reference)
	return err
}

// load reads the chart at a path in a repository.
func (i *installation) load(tree helm.Tree, path string) (err error) {
	dir := filepath.Join(tree.Root, filepath.FromSlash(path))
	if i.options.Remotes.Origin(dir) == "" {
		i.chartDir = dir
	}
	i.chart, err = i.loadChart(i.ctx, dir, tree)
	return err
}

// repositoryWith returns a repository that has a path. A release mostly follows a
// branch of the repository that holds it, and then the files here are what will be pushed.
func (i *installation) repositoryWith(path, url, revision string) (helm.Tree, error) {
	if tree, ok := i.localRepositoryWith(path, url, revision); ok {
		return tree, nil
	}
	if url == "" {
		return helm.Tree{}, unknownf("%s is not in this repository, and its source is not in the input", path)
	}
	if remote.IsLocal(url) {
		return helm.Tree{}, unknownf("%s is a folder in the cluster", url)
	}
	repository := remote.Repository{URL: url, Ref: revision, Submodules: true}
	dir, err := i.options.Remotes.Checkout(i.ctx, repository)
	return helm.Tree{Root: dir}, err
}

func (i *installation) localRepositoryWith(path, url, revision string) (helm.Tree, bool) {
	_, notVersion := semver.NewVersion(revision)
	file := i.object.At.File()
	if notVersion == nil || remote.IsCommit(revision) || !filepath.IsAbs(file) {
		return helm.Tree{}, false
	}
	top, known := settings.Repository(filepath.Dir(file))
	if !known {
		if top = filepath.Dir(top); i.site.Top != "" && len(i.site.Top) < len(top) {
			top = i.site.Top
		}
	}
	for dir := filepath.Dir(file); len(dir) >= len(top) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, filepath.FromSlash(path))); err == nil {
			isUnknown := url == "" || strings.ContainsAny(url, "${") || remote.IsLocal(url)
			return helm.Tree{Root: dir}, isUnknown || i.options.Remotes.MayBeCloneOf(i.ctx, top, url)
		}
	}
	return helm.Tree{}, false
}

// A fileReader reads a file that a release names.
type fileReader func(name string) (*manifest.Source, error)

func (i *installation) fileOfChart(name string) (*manifest.Source, error) {
	if file := i.chart.File(name); file != nil {
		return file, nil
	}
	return nil, fmt.Errorf("chart %s: %s: %w", i.chart.Name(), name, fs.ErrNotExist)
}

// fileIn reads a file of a repository, by its path from the top.
func (i *installation) fileIn(tree helm.Tree, path string) (*manifest.Source, error) {
	full := filepath.Join(tree.Root, filepath.FromSlash(path))
	if _, err := tree.Stat(full); err != nil {
		return nil, err
	}
	return i.builder.ReadFile(full)
}

// addInlineValues adds values that are written in the object, as a map or as the text of one.
func (i *installation) addInlineValues(values *manifest.Node) error {
	if values.IsNull() {
		return nil
	}
	if !values.IsScalar() {
		i.release.Values, i.release.Editable = append(i.release.Values, values), values
		return nil
	}
	documents, err := manifest.ParseAs(manifest.NewSource("", nil), []byte(values.Text))
	if failure, ok := errors.AsType[*manifest.Error](err); ok {
		return manifest.Errorf(values.At, "line %d of these values: %s", failure.At.Line, failure.Message).WithHint("%s", failure.Hint)
	}
	for _, document := range documents {
		i.release.Values = append(i.release.Values, document.Placed(values.At))
	}
	return err
}
