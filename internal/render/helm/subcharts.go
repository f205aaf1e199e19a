package helm

import (
	"fmt"
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// An instance is a chart at one place in one release. With aliases a chart can have several.
type instance struct {
	*Chart
	*edition
	name          string // its alias, if it has one
	defaultValues table
	dependencies  []dependency
	children      []*instance
}

// instantiate returns the tree of the charts that the values turn on.
func (e *edition) instantiate(chart *Chart, values table) (*instance, error) {
	if chart.instances(maxSubcharts) > maxSubcharts {
		return nil, manifest.Errorf(chart.at, "the chart has more than %d subcharts, counting aliases", maxSubcharts)
	}
	root := e.newInstance(chart, chart.Name())
	if err := root.chooseChildren(values, ""); err != nil {
		return nil, err
	}
	return root, root.importValues()
}

// instances counts the chart and every use of a subchart, until it passes limit.
func (c *Chart) instances(limit int) int {
	count := 1
	for _, subchart := range c.subcharts {
		uses := 0
		for _, wanted := range c.metadata.Dependencies {
			if wanted.Name == subchart.Name() {
				uses++
			}
		}
		count += max(1, uses) * subchart.instances(limit)
		if count > limit {
			break
		}
	}
	return min(count, limit+1)
}

func (e *edition) newInstance(chart *Chart, name string) *instance {
	defaults := e.mergeLayers(chart.defaults, chart.laterDefaults())
	i := &instance{Chart: chart, edition: e, name: name, defaultValues: defaults, dependencies: slices.Clone(chart.metadata.Dependencies)}
	for _, subchart := range chart.subcharts {
		i.children = append(i.children, e.newInstance(subchart, subchart.Name()))
	}
	return i
}

// chooseChildren applies aliases, tags and conditions. The prefix is the instance's place in values.
func (i *instance) chooseChildren(values table, prefix string) error {
	if i.dependencies == nil {
		return nil
	}
	i.children = slices.DeleteFunc(i.children, func(child *instance) bool {
		return slices.ContainsFunc(i.dependencies, func(d dependency) bool { return d.matches(child.Chart) })
	})
	for _, wanted := range i.dependencies {
		if found := slices.IndexFunc(i.subcharts, wanted.matches); found >= 0 {
			i.children = append(i.children, i.newInstance(i.subcharts[found], wanted.key()))
		}
	}
	values, err := i.coalesce(values, nullDeletes)
	if err != nil {
		return err
	}
	i.dependencies = slices.DeleteFunc(i.dependencies, func(wanted dependency) bool {
		if wanted.enabledBy(values, prefix) {
			return false
		}
		i.children = slices.DeleteFunc(i.children, func(child *instance) bool { return child.name == wanted.key() })
		return true
	})
	for _, child := range i.children {
		if err := child.chooseChildren(values, prefix+child.name+"."); err != nil {
			return err
		}
	}
	return nil
}

// enabledBy goes by the first condition that is set, else by the tags: one true tag is enough.
func (d dependency) enabledBy(values table, prefix string) bool {
	for condition := range strings.SplitSeq(strings.TrimSpace(d.Condition), ",") {
		if enabled, ok := typedAt[bool](values, prefix+condition); ok {
			return enabled
		}
	}
	tags, _ := values["tags"].(table)
	enabled := true
	for _, tag := range d.Tags {
		if on, ok := tags[tag].(bool); on {
			return true
		} else if ok {
			enabled = false
		}
	}
	return enabled
}

// importValues folds into each chart's defaults those of its subcharts, and what it imports from them.
func (i *instance) importValues() error {
	for _, child := range i.children {
		if err := child.importValues(); err != nil {
			return err
		}
	}
	if len(i.dependencies) == 0 {
		return nil
	}
	defaults, err := i.coalesce(table{}, nullStays)
	if err != nil {
		return err
	}
	imported := table{}
	for _, wanted := range i.dependencies {
		for _, entry := range wanted.ImportValues {
			from, to := fmt.Sprint("exports.", entry), "."
			if pair, ok := entry.(table); ok {
				from, to = fmt.Sprint(pair["child"]), fmt.Sprint(pair["parent"])
			}
			if values, ok := typedAt[table](defaults, wanted.key()+"."+from); ok {
				i.underlay(imported, nestedUnder(to, cloned(values)), nullStays)
			}
		}
	}
	i.underlay(defaults, imported, nullStays)
	i.defaultValues = defaults
	return nil
}

func nestedUnder(path string, values table) table {
	if path != "." {
		for _, key := range slices.Backward(strings.Split(path, ".")) {
			values = table{key: values}
		}
	}
	return values
}
