package fix

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/fix/yamledit"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/render"
)

// maxProbes bounds the renderings of a chart for one change.
const maxProbes = 48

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

// editValues makes a change through a chart's values. Charts name their keys as they
// please, so it keeps the first probe with which the rendered object has the change.
func (f *fixer) editValues(ctx context.Context, from *state, e edits, c change) (edits, error) {
	if c.verb == create {
		return nil, errNoPlace
	}
	chart := c.chartOf()
	write, err := f.inValuesFile(e, c, chart)
	if errors.Is(err, errNoPlace) && c.units[0].Kind == render.Release {
		write, err = f.inRelease(ctx, from, e, c, chart)
	}
	if err != nil {
		return nil, err
	}
	rendered := func(attempt edits) (manifest.Object, bool) {
		result, err := f.recheck(ctx, attempt, map[string]bool{c.units[0].Path: true})
		if err != nil {
			return manifest.Object{}, false
		}
		return c.objectIn(result)
	}
	if len(e.since(from.edits)) > 0 {
		if now, found := rendered(e); found && c.isIn(now) {
			return e, nil // an earlier change of the cure went to a key that feeds this field too
		} else if found {
			c.object = now
		}
	}
	var failure error = manifest.Errorf(c.object.Nearest(c.path...), "fix found no value of chart %s that %s", chart.Name, c.effect())
	probes := probesFor(c, chart)
	for _, guess := range probes[:min(len(probes), maxProbes)] {
		attempt, err := write(guess)
		if errors.Is(err, yamledit.ErrLayout) {
			failure = err
		}
		if err != nil || len(attempt.since(e)) == 0 {
			continue
		}
		if now, found := rendered(attempt); found && c.isIn(now) && c.keepsTheRest(now) {
			return attempt, nil
		}
	}
	return nil, failure
}

func (c change) effect() string {
	if c.verb == switchOff {
		return fmt.Sprint("turns off just init container ", c.value)
	}
	return "sets " + strings.Join(c.path, ".")
}

// keepsTheRest reports whether an object, rendered with other values, has not lost what lay beside the change.
func (c change) keepsTheRest(now manifest.Object) bool {
	if c.verb == switchOff {
		spec := c.up().up()
		before, after := spec.node(), now.Get(spec.path...)
		return len(after.Get("initContainers").Items()) == len(c.up().node().Items())-1 && before.Get("containers").Equal(after.Get("containers")) &&
			!slices.ContainsFunc(after.Get("volumes").Items(), func(volume *manifest.Node) bool {
				return !slices.ContainsFunc(before.Get("volumes").Items(), volume.Equal)
			})
	}
	for depth := len(c.path) - 1; depth >= 0 && !isIndex(c.path[depth]); depth-- {
		for _, sibling := range c.object.Get(c.path[:depth]...).Fields() {
			if sibling.Key != c.path[depth] && !sibling.IsNull() && now.Get(c.path[:depth]...).Get(sibling.Key) == nil {
				return false
			}
		}
	}
	return true
}

// A valueWriter makes the edits of a probe in a chart's values.
type valueWriter func(probe) (edits, error)

// inValuesFile writes to the values that win, if no other unit uses their file.
func (f *fixer) inValuesFile(e edits, c change, chart *manifest.ChartOrigin) (valueWriter, error) {
	values, defaults := chart.Values, chart.Defaults
	if values == nil && c.units[0].Kind == render.Chart {
		values, defaults = defaults, nil
	}
	if !values.Position().Known() || f.othersUse(values.At.File(), c.units) {
		return nil, errNoPlace
	}
	name := values.At.File()
	file, err := f.disk.open(e, name)
	if err != nil {
		return nil, err
	}
	top := yamledit.Path{"0"}
	if values.Key != "" {
		top = pathIn(file, values)
		if top == nil {
			return nil, errNoPlace
		}
	}
	return func(guess probe) (edits, error) {
		edited := file
		for _, edit := range guess {
			var err error
			edited, err = setValue(edited, top.Join(edit.key...), defaults.Get(edit.key...), change{verb: edit.verb, value: edit.value})
			if err != nil {
				return nil, manifest.Errorf(manifest.WholeFile(name), "%w", err)
			}
		}
		if edited == file {
			return e, nil
		}
		return e.with(name, edited), nil
	}, nil
}

// inRelease changes the HelmRelease or Application itself, like any other
// object. So it can give it its first value, or patch it in an overlay.
func (f *fixer) inRelease(ctx context.Context, from *state, e edits, c change, chart *manifest.ChartOrigin) (valueWriter, error) {
	values := valuesOfRelease(from.views[c.units[0].Path].units, c.units[0])
	if !values.found() {
		return nil, errNoPlace
	}
	values.units = append(values.units, c.units...)
	return func(guess probe) (edits, error) {
		changes := make([]change, len(guess))
		for i, edit := range guess {
			changes[i] = overDefault(change{values.at(edit.key...), edit.verb, edit.value}, chart.Defaults.Get(edit.key...))
		}
		edited, _, err := f.land(ctx, from, e, changes, false)
		return edited, err
	}, nil
}

// overDefault returns the change of a release's values that has an effect on top of the chart's default.
func overDefault(c change, inherited *manifest.Node) change {
	switch {
	case c.verb == unset && (inherited != nil || c.node() == nil):
		return c.set(nil)
	case c.verb == addItem && c.node() == nil && len(inherited.Items()) > 0:
		return c.set(inherited.Appended(asNode(c.value)).Value())
	case c.verb == removeItem && c.node() == nil:
		return c.set(slices.DeleteFunc(inherited.Strings(), func(item string) bool { return item == c.value }))
	}
	return c
}

// valuesOfRelease returns the place, in one of units, for the values that win in a release.
func valuesOfRelease(units []*plan.Unit, release *plan.Unit) place {
	for _, unit := range units {
		for _, object := range unit.Objects {
			if unit.Kind == render.Release || object.Ref() != release.DeployedBy.Text {
				continue
			}
			spec := place{[]*plan.Unit{unit}, object, []string{"spec"}}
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

// setValue makes the change in a values file, over what the chart's defaults have at that key.
func setValue(file *yamledit.File, path yamledit.Path, inherited *manifest.Node, c change) (*yamledit.File, error) {
	var err error
	if file.Len(nil) == 0 {
		file, err = file.Set(yamledit.Path{"-"}, yamledit.Map{path[1], nil})
		if err != nil {
			return nil, err
		}
	}
	if c.verb != set && c.verb != unset && !file.Has(path) && len(inherited.Items()) > 0 {
		// A list replaces the default, so it must repeat the items.
		file, err = file.Set(path, inherited.Value())
		if err != nil {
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
