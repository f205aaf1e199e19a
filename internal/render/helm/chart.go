package helm

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"sigs.k8s.io/yaml"

	"landfall/internal/manifest"
)

// Limits on one chart with all its subcharts. The size is Helm's own.
const (
	maxChartSize  = 100 << 20
	maxChartDepth = 20
	maxSubcharts  = 2000
)

// A Chart is a loaded chart with its subcharts. It is never changed.
type Chart struct {
	metadata  metadata
	at        manifest.Position // of Chart.yaml
	values    *manifest.Source
	defaults  []*manifest.Node // the documents of values
	schema    *manifest.Source
	locked    []dependency
	templates sources
	files     sources // what .Files holds
	subcharts []*Chart

	compiledSchema func() (valuesSchema, error)
}

// sources holds files by their slash-separated paths in a chart.
type sources map[string]*manifest.Source

// Name returns the name in Chart.yaml.
func (c *Chart) Name() string { return c.metadata.Name }

// Values returns the chart's values.yaml, or nil if it has none.
func (c *Chart) Values() *manifest.Source { return c.values }

// Defaults returns the documents of the chart's values.yaml.
func (c *Chart) Defaults() []*manifest.Node { return c.defaults }

// Default returns the node that gives a key its default, here or in a subchart, or nil.
func (c *Chart) Default(key []string) *manifest.Node {
	if node := lastSet(c.defaults, key); node != nil || len(key) < 2 {
		return node
	}
	name := key[0]
	if i := slices.IndexFunc(c.metadata.Dependencies, func(d dependency) bool { return d.Alias == name }); i >= 0 {
		name = c.metadata.Dependencies[i].Name
	}
	if i := slices.IndexFunc(c.subcharts, func(subchart *Chart) bool { return subchart.Name() == name }); i >= 0 {
		return c.subcharts[i].Default(key[1:])
	}
	return nil
}

// IsLibrary reports whether the chart only lends templates to others.
func (c *Chart) IsLibrary() bool { return c.metadata.Type == "library" }

// File returns a file of the chart that is not a template, or nil.
func (c *Chart) File(name string) *manifest.Source {
	if name = path.Clean(name); name == "values.yaml" {
		return c.values
	}
	return c.files[name]
}

// metadata is Chart.yaml. Templates see its fields under these names.
type metadata struct {
	Name, Home, Version, Description, Icon, APIVersion string
	Condition, Tags, AppVersion, KubeVersion, Type     string
	Sources, Keywords                                  []string
	Maintainers                                        []struct{ Name, Email, URL string }
	Deprecated                                         bool
	Annotations                                        map[string]string
	Dependencies                                       []dependency
}

// sanitize makes one printable line of each text that Helm does this to.
func (m *metadata) sanitize() {
	texts := []*string{&m.Name, &m.Description, &m.Home, &m.Icon, &m.AppVersion, &m.KubeVersion}
	for i := range m.Dependencies {
		texts = append(texts, &m.Dependencies[i].Version, &m.Dependencies[i].Repository, &m.Dependencies[i].Condition)
	}
	for _, text := range texts {
		*text = strings.Map(func(c rune) rune {
			if unicode.IsSpace(c) {
				return ' '
			} else if !unicode.IsPrint(c) {
				return -1
			}
			return c
		}, *text)
	}
}

type dependency struct {
	Name, Version, Repository, Condition, Alias string
	Tags                                        []string
	Enabled                                     bool
	ImportValues                                []any `json:"import-values"`
}

// key is the name that the dependency has in the parent's values.
func (d dependency) key() string { return cmp.Or(d.Alias, d.Name) }

// An assembler makes charts of files, within the limits.
type assembler struct {
	size int
}

// unpack reads a packaged chart. Its files are named after the package.
func (a *assembler) unpack(pack *manifest.Source, depth int) (*Chart, error) {
	unpacked, err := archive.LoadArchiveFiles(bytes.NewReader(pack.Text))
	if err != nil {
		return nil, manifest.Errorf(manifest.WholeFile(pack.Name), "not a packaged chart: %w", err).WithHint("package or download it again")
	}
	files := sources{}
	for _, file := range unpacked {
		source := manifest.NewSource(pack.Name+"/"+file.Name, file.Data)
		source.Origin = cmp.Or(pack.Origin, "chart "+path.Base(pack.Name))
		files[file.Name] = source
		if err := a.count(source); err != nil {
			return nil, err
		}
	}
	return a.assemble(pack.Name, files, depth)
}

func (a *assembler) count(file *manifest.Source) error {
	const perFile = 512 // so that empty files count too
	if a.size += perFile + len(file.Text); a.size > maxChartSize {
		return manifest.Errorf(file.At(0, 0), "the chart is larger than %d MiB", maxChartSize>>20).WithHint("list what it does not need in .helmignore")
	}
	return nil
}

// assemble sorts the files of the chart at a place into its parts.
func (a *assembler) assemble(place string, files sources, depth int) (*Chart, error) {
	if files["Chart.yaml"] == nil {
		return nil, manifest.Errorf(manifest.WholeFile(place), "Chart.yaml is missing").WithHint("name the folder that holds the chart")
	}
	chart := &Chart{at: files["Chart.yaml"].At(1, 1), templates: sources{}, files: sources{}}
	if depth > maxChartDepth {
		return nil, manifest.Errorf(chart.at, "subcharts are nested more than %d deep", maxChartDepth)
	}
	if err := chart.readMetadata(files); err != nil {
		return nil, err
	}
	nested := sources{}
	for name, file := range files {
		inCharts, isNested := strings.CutPrefix(name, "charts/")
		switch {
		case name == "Chart.yaml", name == "Chart.lock":
		case (name == "requirements.yaml" || name == "requirements.lock") && chart.metadata.APIVersion != "v1":
		case name == "values.yaml":
			chart.values = file
		case name == "values.schema.json":
			chart.schema = file
			chart.compiledSchema = sync.OnceValues(func() (valuesSchema, error) { return compileSchema(file) })
		case strings.HasPrefix(name, "templates/"):
			chart.templates[name] = file
		case isNested && path.Ext(name) != ".prov":
			nested[inCharts] = file
		default:
			chart.files[name] = file
		}
	}
	var err error
	if chart.values != nil {
		if chart.defaults, err = manifest.Parse(chart.values); err != nil {
			return nil, err
		}
		if err := requireMaps(chart.defaults); err != nil {
			return nil, err
		}
	}
	chart.subcharts, err = a.assembleSubcharts(place+"/charts/", nested, depth+1)
	return chart, err
}

func (a *assembler) assembleSubcharts(place string, files sources, depth int) ([]*Chart, error) {
	groups := map[string]sources{}
	for name, file := range files {
		first, rest, _ := strings.Cut(name, "/")
		if strings.IndexAny(first, "_.") == 0 {
			continue
		}
		if groups[first] == nil {
			groups[first] = sources{}
		}
		groups[first][rest] = file
	}
	var subcharts []*Chart
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		var subchart *Chart
		var err error
		if pack := groups[name][""]; pack != nil && path.Ext(name) == ".tgz" {
			subchart, err = a.unpack(pack, depth)
		} else {
			subchart, err = a.assemble(place+name, groups[name], depth)
		}
		if err != nil {
			return nil, err
		}
		subcharts = append(subcharts, subchart)
	}
	return subcharts, nil
}

func (c *Chart) readMetadata(files sources) error {
	var lock struct{ Dependencies []dependency }
	for _, part := range []struct {
		name string
		into any
	}{{"Chart.yaml", &c.metadata}, {"requirements.yaml", &c.metadata}, {"Chart.lock", &lock}, {"requirements.lock", &lock}} {
		file := files[part.name]
		if file == nil {
			continue
		}
		if err := yaml.Unmarshal(file.Text, part.into); err != nil {
			if _, syntax := manifest.Parse(file); syntax != nil {
				return syntax
			}
			return manifest.Errorf(file.At(0, 0), "%w", err)
		}
	}
	c.locked = lock.Dependencies
	c.metadata.APIVersion = cmp.Or(c.metadata.APIVersion, "v1")
	c.metadata.sanitize()
	return c.validateMetadata()
}

func (c *Chart) validateMetadata() error {
	if name := c.metadata.Name; name == ".." || name == "." || name != path.Base(name) {
		return manifest.Errorf(c.at, "%q is not a chart's name", name).WithHint("set name to a word without slashes")
	}
	if _, err := semver.NewVersion(c.metadata.Version); err != nil {
		return manifest.Errorf(c.at, "%q is not a chart's version", c.metadata.Version).WithHint("set version to one such as 1.0.0")
	}
	if kind := c.metadata.Type; kind != "" && kind != "application" && kind != "library" {
		return manifest.Errorf(c.at, "%q is not a type of chart", kind).WithHint("set type to application or library")
	}
	seen := map[string]bool{}
	for _, wanted := range c.metadata.Dependencies {
		if seen[wanted.key()] {
			return manifest.Errorf(c.at, "two dependencies are called %q", wanted.key()).WithHint("give one of them an alias")
		}
		if strings.Trim(strings.ToLower(wanted.Alias), "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
			return manifest.Errorf(c.at, "%q is not an alias", wanted.Alias).WithHint("use only letters, digits, hyphens and underscores")
		}
		seen[wanted.key()] = true
	}
	return nil
}

// satisfies reports whether a version lies in a range. Neither may be malformed.
func satisfies(version, versions string) bool {
	parsed, err := semver.NewVersion(version)
	if err != nil {
		return false
	}
	constraint, err := semver.NewConstraint(versions)
	return err == nil && constraint.Check(parsed)
}
