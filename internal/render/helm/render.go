package helm

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render/remote"
	"landfall/internal/secret"
	"landfall/internal/secret/sops"
)

// A Release is what `helm template` takes besides the chart.
type Release struct {
	At           manifest.Position // where it is declared, for errors that have no better place
	Name         string            // default: release-name
	NameTemplate string
	Namespace    string // default: default

	Values []*manifest.Node // maps; a later one wins
	Set    []Setting        // these win over Values
	// Editable is the user's map of values in which a change would take effect.
	Editable *manifest.Node

	KubeVersion string // default: DefaultKubeVersion
	APIVersions []string
	ClockAhead  time.Duration // added to the time that templates see

	IncludeCRDs, SkipHooks, SkipTests, SkipSchema bool
}

// ErrValuesRefused is the cause of an error that the chart raised about its values: through its schema, fail or required.
var ErrValuesRefused = errors.New("the chart refuses its values")

// Rendered is what a release gives.
type Rendered struct {
	Documents []*manifest.Node // in Helm's order
	Unchecked []finding.Unchecked
}

// Render runs the chart's templates for a release. If it fails on values
// that hold placeholders, the error matches remote.ErrUnavailable: the real ones may do.
func (c *Chart) Render(ctx context.Context, release Release) (Rendered, error) {
	masked := slices.ContainsFunc(release.Values, isMasked) || slices.ContainsFunc(release.Set, func(s Setting) bool { return secret.IsMasked(s.Text) })
	release.SkipSchema = release.SkipSchema || masked
	rendered, err := c.render(ctx, release)
	if failure, ok := errors.AsType[*manifest.Error](err); ok && masked {
		return Rendered{}, manifest.Errorf(failure.At, "%w", remote.Unavailable("chart %s does not render with placeholders for its encrypted values: %s", c.Name(), failure.Message)).
			WithHint("pass --secrets decrypt")
	}
	return rendered, err
}

func isMasked(node *manifest.Node) bool {
	return secret.IsMasked(node.Text) || slices.ContainsFunc(node.Children, isMasked)
}

// AddValues puts the documents of a file, which may be encrypted, above the values so far.
func (r *Release) AddValues(ctx context.Context, secrets *secret.Reader, file *manifest.Source) error {
	documents, _, err := secrets.Documents(ctx, file)
	r.Values = append(r.Values, documents...)
	if len(documents) > 0 && file.Origin == "" && !sops.MayBeEncrypted(file.Text) {
		r.Editable = last(documents)
	}
	return err
}

func (c *Chart) render(ctx context.Context, release Release) (Rendered, error) {
	ctx, cancel := limited(ctx)
	defer cancel()
	shared, err := c.sharedObjects(ctx, release)
	if err != nil {
		return Rendered{}, err
	}
	place, err := c.resolveValues(release)
	if err != nil {
		return Rendered{}, err
	}
	var files []*templateFile
	place.root.collect(&files, shared, place.values, c.Name(), nil)
	templates := newRun(ctx)
	templates.clockAhead = release.ClockAhead
	documents, err := templates.documents(files)
	if err != nil {
		return Rendered{}, err
	}
	if documents, err = release.arrange(documents); err != nil {
		return Rendered{}, err
	}
	place.release.Random = templates.random || release.NameTemplate != ""
	var nodes []*manifest.Node
	if release.IncludeCRDs {
		if nodes, err = place.crds(place.root); err != nil {
			return Rendered{}, err
		}
	}
	for _, one := range documents {
		if one.node != nil {
			place.file, place.lines = one.file, one.lines
			place.place(one.node, nil, false)
			nodes = append(nodes, one.node)
		}
	}
	return Rendered{Documents: nodes, Unchecked: place.unchecked}, nil
}

func newRun(ctx context.Context) *run {
	return &run{ctx: ctx, files: map[string]*templateFile{}, sites: map[*byte]*site{}}
}

// sharedObjects returns .Release and .Capabilities, if the chart can be installed with them.
func (c *Chart) sharedObjects(ctx context.Context, release Release) (table, error) {
	at := cmp.Or(release.At, c.at)
	if c.IsLibrary() {
		return nil, manifest.Errorf(at, "%s is a library chart, which has no objects", c.Name()).WithHint("render a chart that depends on it")
	}
	name, err := release.name(ctx, at)
	if err != nil {
		return nil, err
	}
	cluster, err := newCapabilities(release.KubeVersion, release.APIVersions)
	if err != nil {
		return nil, manifest.Errorf(at, "%w", err)
	}
	if needed := c.metadata.KubeVersion; needed != "" && !satisfies(cluster.KubeVersion.String(), needed) {
		return nil, manifest.Errorf(at, "chart %s needs Kubernetes %s, not %s", c.Name(), needed, cluster.KubeVersion.Version).
			WithHint("name the cluster's version, or use another version of the chart")
	}
	return table{"Capabilities": cluster, "Release": table{
		"Name": name, "Namespace": cmp.Or(release.Namespace, "default"),
		"IsInstall": true, "IsUpgrade": false, "Revision": 1, "Service": "Helm",
	}}, nil
}

func (r Release) name(ctx context.Context, at manifest.Position) (string, error) {
	name := cmp.Or(r.Name, "release-name")
	if r.NameTemplate != "" {
		if r.Name != "" {
			return "", manifest.Errorf(at, "the release has both a name and a name template").WithHint("remove one of them")
		}
		set, err := newRun(ctx).parse(nil)
		if err == nil {
			name, err = set.tpl(r.NameTemplate, nil)
		}
		if err != nil {
			return "", manifest.Errorf(at, "name template: %w", err)
		}
	}
	const maxLength = 53
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || len(name) > maxLength || strings.Trim(label, "-") != label || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
			return "", manifest.Errorf(at, "%q is not a valid release name", name).WithHint("use at most %d lower-case letters, digits, dots and hyphens", maxLength)
		}
	}
	return name, nil
}

// resolveValues chooses the subcharts, and works out and validates the values that templates will see.
func (c *Chart) resolveValues(release Release) (*placer, error) {
	given, layers, err := release.userValues()
	if err != nil {
		return nil, err
	}
	root, err := instantiate(c, given)
	if err != nil {
		return nil, err
	}
	values, err := root.coalesce(given, nullDeletes)
	if err != nil {
		return nil, err
	}
	place := &placer{
		release: &manifest.ChartRelease{Name: c.Name(), Values: release.Editable, Defaults: last(c.defaults)},
		root:    root, values: values, layers: layers, keyless: map[*manifest.Source]*manifest.Source{},
	}
	if release.SkipSchema {
		return place, nil
	}
	return place, place.validate(root, values, nil)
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
			documents = append(documents, split(file, strings.ReplaceAll(written.text.String(), noValue, ""), written.origins())...)
		}
	}
	slices.SortStableFunc(documents, func(a, b *document) int { return strings.Compare(a.file.name, b.file.name) })
	for _, one := range documents {
		if err := one.parse(); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

// crds returns the documents in the crds folders of the instance and its children.
func (p *placer) crds(i *instance) ([]*manifest.Node, error) {
	var nodes []*manifest.Node
	for _, name := range slices.Sorted(maps.Keys(i.files)) {
		extension := strings.ToLower(path.Ext(name))
		if strings.HasPrefix(name, "crds/") && (extension == ".yaml" || extension == ".yml" || extension == ".json") {
			file := i.files[name]
			parsed, err := manifest.ParseAs(p.sourceFor(file, nil), slices.Concat(file.Text, []byte("\n")))
			if err != nil {
				return nil, err
			}
			nodes = append(nodes, parsed...)
		}
	}
	for _, child := range i.children {
		more, err := p.crds(child)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, more...)
	}
	return nodes, nil
}
