package helm

import (
	"path"
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/once"
)

// A Chart is a loaded chart with its subcharts. It is never changed.
type Chart struct {
	metadata  metadata
	at        manifest.Position // of Chart.yaml
	values    *manifest.Source
	defaults  []*manifest.Node // the documents of values
	schema    *schemaFile
	locked    []dependency
	templates sources
	files     sources // what .Files holds
	subcharts []*Chart

	defaultsReplaced bool // by Release.Defaults
	placed           *once.Map[placedKey, placed]
	words            func() vocabulary
}

// sources holds files by their slash-separated paths in a chart.
type sources map[string]*manifest.Source

// Name returns the name in Chart.yaml.
func (c *Chart) Name() string { return c.metadata.Name }

// Values returns the chart's values.yaml, or nil if it has none.
func (c *Chart) Values() *manifest.Source { return c.values }

// Defaults returns the documents of the chart's values.yaml.
func (c *Chart) Defaults() []*manifest.Node { return c.defaults }

// laterDefaults returns the documents of values.yaml after its first.
func (c *Chart) laterDefaults() []*manifest.Node {
	if c.defaultsReplaced || len(c.defaults) == 0 {
		return nil
	}
	return c.defaults[1:]
}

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
	name = path.Clean(name)
	if name == "values.yaml" {
		return c.values
	}
	return c.files[name]
}
