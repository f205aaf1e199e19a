package fix

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"landfall/internal/check"
	"landfall/internal/fix/yamledit"
	"landfall/internal/manifest"
	"landfall/internal/render"
)

// maxProbes bounds the keys of a chart's values that are tried for one change.
const maxProbes = 12

// chartOf returns how a chart came to write the field or its nearest
// parent, or nil for an object that is not from a chart.
func (p place) chartOf() *manifest.ChartOrigin {
	for _, at := range []manifest.Position{p.object.Nearest(p.path...), p.object.Nearest("kind")} {
		if at.Known() && at.Source.Chart != nil {
			return at.Source.Chart
		}
	}
	return nil
}

// editValues makes a change through a chart's values. Charts name their keys as
// they please, so it tries those that resemble the field, and keeps the first
// with which the rendered object has the change.
func (f *fixer) editValues(ctx context.Context, from *state, e edits, c change) (edits, error) {
	if c.verb == create {
		return nil, errNoPlace
	}
	chart := c.chartOf()
	write, err := f.inValuesFile(e, c, chart)
	if errors.Is(err, errNoPlace) && c.roots[0].Kind == check.Release {
		write, err = f.inRelease(ctx, from, e, c, chart)
	}
	if err != nil {
		return nil, err
	}
	shows := func(attempt edits) bool {
		result, err := f.recheck(ctx, from, attempt, map[string]bool{c.roots[0].Path: true})
		return err == nil && c.shownBy(result)
	}
	if len(e.since(from.edits)) > 0 && shows(e) {
		return e, nil // an earlier change of the cure went to a key that feeds this field too
	}
	keys := valueKeys(c, chart)
	for _, key := range keys[:min(len(keys), maxProbes)] {
		if attempt, err := write(key); err == nil && len(attempt.since(e)) > 0 && shows(attempt) {
			return attempt, nil
		}
	}
	return nil, manifest.Errorf(c.object.Nearest(c.path...), "chart %s has no value that sets %s", chart.Name, strings.Join(c.path, "."))
}

// A valueWriter makes one change at a key of a chart's values.
type valueWriter func(key yamledit.Path) (edits, error)

// inValuesFile writes to the values that win, if no other root uses their file.
func (f *fixer) inValuesFile(e edits, c change, chart *manifest.ChartOrigin) (valueWriter, error) {
	values, defaults := chart.Values, chart.Defaults
	if values == nil && c.roots[0].Kind == render.Chart {
		values, defaults = defaults, nil
	}
	if !values.Position().Known() || f.othersUse(values.At.File(), c.roots) {
		return nil, errNoPlace
	}
	name := values.At.File()
	file, err := f.disk.open(e, name)
	if err != nil {
		return nil, err
	}
	top := yamledit.Path{"0"}
	if values.Key != "" {
		if top = pathIn(file, values); top == nil {
			return nil, errNoPlace
		}
	}
	return func(key yamledit.Path) (edits, error) {
		edited, err := setValue(file, top.Join(key...), defaults.Get(key...), c)
		if edited == file {
			return e, err
		}
		return e.with(name, edited), err
	}, nil
}

// inRelease changes the HelmRelease or Application itself, like any other
// object. So it can give it its first value, or patch it in an overlay.
func (f *fixer) inRelease(ctx context.Context, from *state, e edits, c change, chart *manifest.ChartOrigin) (valueWriter, error) {
	values := valuesOfRelease(from.views[c.roots[0].Path].roots, c.roots[0])
	if !values.found() {
		return nil, errNoPlace
	}
	values.roots = append(values.roots, c.roots...)
	return func(key yamledit.Path) (edits, error) {
		field, inherited := values.at(key...), chart.Defaults.Get(key...)
		made := change{field, c.verb, c.value}
		switch items := inherited.Items(); {
		case c.verb == unset && inherited != nil:
			made = field.set(nil)
		case c.verb == addItem && field.node() == nil && len(items) > 0:
			made = field.set(inherited.Appended(asNode(c.value)).Value())
		case c.verb == removeItem && field.node() == nil:
			made = field.set(slices.DeleteFunc(inherited.Strings(), func(item string) bool { return item == c.value }))
		case c.verb == unset && field.node() == nil:
			return nil, errNoPlace
		}
		edited, _, err := f.land(ctx, from, e, []change{made}, false)
		return edited, err
	}, nil
}

// valuesOfRelease returns the place, in one of roots, for the values that win in a release.
func valuesOfRelease(roots []*check.Root, release *check.Root) place {
	for _, root := range roots {
		for _, object := range root.Objects {
			if root.Kind == check.Release || object.Ref() != release.DeployedBy.Text {
				continue
			}
			spec := place{[]*check.Root{root}, object, []string{"spec"}}
			switch helm := spec.at("source", "helm"); {
			case object.Kind() == "HelmRelease":
				return spec.at("values")
			case spec.node().Get("source") != nil && helm.node().Get("values") == nil: // valuesObject would take their place
				return helm.at("valuesObject")
			}
		}
	}
	return place{}
}

var valueReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.Values((?:\.\w+)+)`) })

// valueKeys lists where in the values the change's field might be, likeliest first: the key that gave
// the field, those that its template names from the field's line on, then those that have values.
func valueKeys(c change, chart *manifest.ChartOrigin) []yamledit.Path {
	var keys []yamledit.Path
	at := c.object.Nearest(c.path...)
	if c.node().IsScalar() && len(chart.Key) == 0 && at.Known() && isLiteral(at.Source.Line(at.Line), c.node()) {
		return nil
	}
	if at.Known() {
		lines := strings.SplitAfter(string(at.Source.Text), "\n")
		split := min(max(0, at.Line-2), len(lines))
		text := strings.Join(slices.Concat(lines[split:], lines[:split]), "")
		for _, match := range valueReference().FindAllStringSubmatch(text, -1) {
			keys = append(keys, subchartOf(at.File(), c.roots[0]).Join(strings.Split(match[1], ".")[1:]...))
		}
	}
	keys = slices.Concat(keys, keysIn(chart.Values, nil), keysIn(chart.Defaults, nil))
	var paths []yamledit.Path
	if len(chart.Key) > 0 && c.node() != nil {
		paths = append(paths, chart.Key)
	}
	for _, key := range keys {
		for depth, field := range slices.Backward(c.path) {
			if _, err := strconv.Atoi(field); err == nil {
				break
			}
			path := key.Join(c.path[depth+1:]...)
			if resembles(key[len(key)-1], field) && !slices.ContainsFunc(paths, func(p yamledit.Path) bool { return slices.Equal(p, path) }) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// isLiteral reports whether a template's line spells a field out, so that no value bears on it.
func isLiteral(line string, field *manifest.Node) bool {
	return strings.Contains(line, field.Key) && !strings.Contains(line, "{{")
}

func keysIn(values *manifest.Node, path yamledit.Path) []yamledit.Path {
	var keys []yamledit.Path
	for _, field := range values.Fields() {
		keys = append(append(keys, path.Join(field.Key)), keysIn(field, path.Join(field.Key))...)
	}
	return keys
}

// resembles matches containerSecurityContext to securityContext, and extraEnvVars to env.
func resembles(key, field string) bool {
	return strings.Contains(strings.ToLower(key), strings.ToLower(field))
}

// subchartOf returns the path of the values that a template sees.
func subchartOf(template string, root *check.Root) yamledit.Path {
	var path yamledit.Path
	folders := strings.Split(filepath.ToSlash(strings.TrimPrefix(template, root.Path)), "/")
	for i, folder := range folders[:len(folders)-1] {
		if folder == "charts" {
			path = path.Join(folders[i+1])
		}
	}
	return path
}

// setValue makes the change in a values file, over what the chart's defaults have at that key.
func setValue(file *yamledit.File, path yamledit.Path, inherited *manifest.Node, c change) (*yamledit.File, error) {
	var err error
	if file.Len(nil) == 0 {
		if file, err = file.Set(yamledit.Path{"-"}, yamledit.Map{path[1], nil}); err != nil {
			return nil, err
		}
	}
	if c.verb != set && c.verb != unset && !file.Has(path) && len(inherited.Items()) > 0 {
		// A list replaces the default, so it must repeat the items.
		if file, err = file.Set(path, inherited.Value()); err != nil {
			return nil, err
		}
	}
	switch {
	case c.verb == unset && inherited != nil:
		return file.Set(path, nil) // Helm deletes a default that is set to null
	case c.verb == unset:
		return file.Remove(path) // and no more, since a template may read the map around it
	case c.verb == removeItem && file.Len(path) == 1 && file.Find(path, fmt.Sprint(c.value)) != nil:
		return file.Set(path, yamledit.Words{})
	}
	return c.editAt(file, path)
}
