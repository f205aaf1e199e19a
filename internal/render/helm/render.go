package helm

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/render/remote"
	"landfall/internal/render/versions"
)

// ErrValuesRefused is the cause of an error that the chart raised about its values: through its schema, fail or required.
var ErrValuesRefused = errors.New("the chart refuses its values")

// errWhileRunning is the cause of an error in a template that parses, which other values may avoid.
var errWhileRunning = errors.New("a template fails with these values")

// NeedsValues reports whether a failure with the chart's defaults shows only that it is meant to get more.
// It says so itself, has files of values for its environments, or reads what a parent or an installer gives it.
func (c *Chart) NeedsValues(failure *manifest.Error) bool {
	if !errors.Is(failure, errWhileRunning) {
		return errors.Is(failure, ErrValuesRefused)
	}
	for name := range c.files {
		if strings.HasPrefix(name, "values") && (path.Ext(name) == ".yaml" || path.Ext(name) == ".yml") {
			return true
		}
	}
	return strings.Contains(failure.Message, ".Values.global.") || strings.Contains(failure.Message, ".Values._")
}

// Rendered is what a release gives.
type Rendered struct {
	Documents []*manifest.Node // in Helm's order
	// Findings tell of values that have no effect.
	Findings  []finding.Finding
	Unchecked []finding.Unchecked
	// Differences are where another release of Helm may give other documents.
	Differences []versions.Difference
}

// Render runs the chart's templates for a release. If it fails on values that hold placeholders,
// the error matches remote.ErrUnavailable: the real ones may do. No error shows a decrypted value.
func (c *Chart) Render(ctx context.Context, release Release) (Rendered, error) {
	if release.Defaults != nil {
		if err := requireMaps(release.Defaults); err != nil {
			return Rendered{}, err
		}
		replaced := *c
		replaced.defaults, replaced.defaultsReplaced = release.Defaults, true
		c = &replaced
	}
	masked := release.holdsPlaceholders()
	release.SkipSchema = release.SkipSchema || masked
	rendered, err := c.render(ctx, release)
	failure, ok := errors.AsType[*manifest.Error](err)
	if !ok {
		return rendered, err
	}
	if c.dependsOnSecrets(ctx, release, failure) {
		failure = withheld(failure)
	}
	if masked {
		cause := remote.Unavailable("chart %s does not render with placeholders for its encrypted values: %s", c.Name(), failure.Message)
		failure = manifest.Errorf(failure.At, "%w", cause).WithHint("pass --secrets decrypt")
	}
	return Rendered{}, failure
}

func (c *Chart) render(ctx context.Context, release Release) (Rendered, error) {
	return blamingOnlyItself(func(turn sync.Locker) (Rendered, error) { return c.renderInTurn(ctx, release, turn) })
}

func (c *Chart) renderInTurn(ctx context.Context, release Release, turn sync.Locker) (Rendered, error) {
	shared, installation, err := c.sharedObjects(ctx, release, turn)
	if err != nil {
		return Rendered{}, err
	}
	helm := &edition{version: release.Version, chart: c.at}
	resolved, err := c.resolveValues(release, helm)
	if err != nil {
		return Rendered{}, err
	}
	c.noteNulls(release, resolved, helm)
	var rendered Rendered
	if !release.SkipSchema {
		rendered.Unchecked, err = resolved.validate(ctx, resolved.root, resolved.values, nil)
		if err != nil {
			return Rendered{}, err
		}
	}
	var files []*templateFile
	resolved.root.collect(&files, shared, resolved.values, c.Name(), nil)
	ctx, cancel := limited(ctx, turn)
	defer cancel()
	templates := newRun(ctx, helm)
	if release.Cluster != nil {
		templates.connect(release.Cluster, installation)
	}
	documents, err := templates.documents(files)
	if err != nil {
		return Rendered{}, err
	}
	place := c.newPlacer(resolved, &manifest.ChartRelease{
		Name: c.Name(), Values: release.Editable, Defaults: last(c.defaults), Random: templates.random || release.NameTemplate != "",
		Installation: installation.ID, Historic: templates.historic, Layers: resolved.layers,
	})
	for _, one := range documents {
		if err := place.read(one); err != nil {
			return Rendered{}, err
		}
		helm.noteEnd(one)
	}
	documents, err = release.arrange(documents, place)
	if err != nil {
		return Rendered{}, err
	}
	if release.IncludeCRDs {
		rendered.Documents, err = place.crds(resolved.root)
		if err != nil {
			return Rendered{}, err
		}
	}
	for _, one := range documents {
		if one.node != nil {
			rendered.Documents = append(rendered.Documents, one.node)
		}
	}
	rendered.Findings = c.unreadValues(resolved.layers, rendered.Documents)
	rendered.Differences = once.DropRepeats(helm.differences)
	return rendered, nil
}

// resolvedValues are the values of a release, and the charts that they turn on.
type resolvedValues struct {
	root   *instance
	values table            // as the templates see them
	layers []*manifest.Node // the user's, which tell who set a key
}

func (c *Chart) resolveValues(release Release, e *edition) (resolvedValues, error) {
	given, layers, err := release.userValues(e, c)
	if err != nil {
		return resolvedValues{}, err
	}
	root, err := e.instantiate(c, given)
	if err != nil {
		return resolvedValues{}, err
	}
	values, err := root.coalesce(given, nullDeletes)
	return resolvedValues{root: root, values: values, layers: layers}, err
}

func last(nodes []*manifest.Node) *manifest.Node {
	if len(nodes) == 0 {
		return nil
	}
	return nodes[len(nodes)-1]
}

// collect adds the templates of the instance and its children to files, and returns its top-level dot.
func (i *instance) collect(files *[]*templateFile, shared, values table, dir string, prefix []string) table {
	contents, subcharts := make(chartFiles, len(i.files)), table{}
	for name, file := range i.files {
		contents[name] = file.Text
	}
	dot := table{"Chart": i.chartObject(prefix == nil), "Files": contents, "Values": rootValues(values), "Subcharts": subcharts}
	maps.Copy(dot, shared)
	for _, child := range i.children {
		own, _ := values[child.name].(table)
		subcharts[child.name] = child.collect(files, shared, own, dir+"/charts/"+child.name, slices.Concat(prefix, []string{child.name}))
	}
	for name, source := range i.templates {
		file := &templateFile{name: dir + "/" + name, basePath: dir + "/templates", source: source, dot: dot, prefix: prefix}
		if file.isPartial() || !i.IsLibrary() {
			*files = append(*files, file)
		}
	}
	return dot
}

// documents runs the files, and returns what they wrote in the order of their names.
func (r *run) documents(files []*templateFile) ([]*document, error) {
	set, err := r.parse(files)
	if err != nil {
		return nil, err
	}
	var documents []*document
	for _, file := range slices.CompactFunc(files, func(a, b *templateFile) bool { return a.name == b.name }) {
		if file.isPartial() {
			continue
		}
		written, err := set.execute(file)
		if err != nil {
			return nil, err
		}
		if !strings.HasSuffix(file.name, "NOTES.txt") { // it runs because it may refuse the values
			documents = append(documents, r.split(file, strings.ReplaceAll(written.text.String(), noValue, ""), written.origins())...)
		}
	}
	slices.SortStableFunc(documents, func(a, b *document) int { return strings.Compare(a.file.name, b.file.name) })
	return documents, nil
}
