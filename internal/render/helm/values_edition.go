package helm

import (
	"maps"
	"reflect"
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/render/versions"
)

// readLayer returns a document of values as the edition reads it, or nil if it does not.
func (e *edition) readLayer(layer *manifest.Node, isFirstOfFile bool) *manifest.Node {
	switch {
	case !isFirstOfFile && !e.meets(versions.ValuesReadAsStream, layer.At):
		return nil
	case e.endsLastLine(layer):
		return layer.AsKubectl()
	}
	return layer.AsYAML11()
}

func (e *edition) endsLastLine(layer *manifest.Node) bool {
	for len(layer.Children) > 0 {
		layer = last(layer.Children)
	}
	if layer.Style&manifest.Unterminated != 0 {
		return e.meets(versions.ValuesReadAsStream, layer.At)
	}
	return e.has(versions.ValuesReadAsStream)
}

// nullChanges are all that bear on nulls, the likeliest cause of a difference first.
func nullChanges(isUsers bool) []*versions.Change {
	if isUsers {
		return []*versions.Change{versions.NullOverNullKept, versions.StrayNullsDropped, versions.NullsReachSubcharts, versions.DefaultNullsDropped}
	}
	return []*versions.Change{versions.DefaultNullsDropped, versions.NullOverNullKept, versions.StrayNullsDropped, versions.NullsReachSubcharts}
}

func changeBetween(changes []*versions.Change, a, b versions.Version) *versions.Change {
	for _, change := range changes {
		if change.In(a) != change.In(b) {
			return change
		}
	}
	return nil
}

// noteNulls notes each null that leaves other values in another release that is in use. A null acts
// through imports, globals and subcharts, so the sure way to tell is to work the values out again.
func (c *Chart) noteNulls(release Release, resolved resolvedValues, e *edition) {
	if !slices.ContainsFunc(resolved.layers, holdsNull) && !c.holdsNull() {
		return
	}
	tried := []versions.Version{e.version}
	for _, version := range versions.Helm.InUse {
		if slices.ContainsFunc(tried, func(known versions.Version) bool { return changeBetween(nullChanges(false), known, version) == nil }) {
			continue
		}
		tried = append(tried, version)
		other, _ := c.resolveValues(release, &edition{version: version}) // a failure differs in every key
		differingKeys(resolved.values, other.values, nil, func(key []string) {
			given := lastSet(resolved.layers, key)
			at := c.Default(key).Position()
			if given != nil {
				at = given.At
			}
			e.meets(changeBetween(nullChanges(given != nil), e.version, version), at)
		})
	}
}

func holdsNull(node *manifest.Node) bool {
	return node.IsNull() || slices.ContainsFunc(node.Fields(), holdsNull)
}

func (c *Chart) holdsNull() bool {
	return slices.ContainsFunc(c.defaults, holdsNull) || slices.ContainsFunc(c.subcharts, (*Chart).holdsNull)
}

// differingKeys visits, in order, each key that only one table has, or that has another value in each.
func differingKeys(a, b table, prefix []string, visit func(key []string)) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		inA, hasA := a[key]
		inB, hasB := b[key]
		tableA, _ := inA.(table)
		tableB, _ := inB.(table)
		if tableA != nil && tableB != nil {
			differingKeys(tableA, tableB, append(slices.Clip(prefix), key), visit)
		} else if hasA != hasB || !reflect.DeepEqual(inA, inB) {
			visit(append(slices.Clip(prefix), key))
		}
	}
}
