package helm

import (
	"maps"
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/render/versions"
)

// nulls says what a null does while defaults are filled in.
type nulls bool

const (
	nullDeletes nulls = false // it removes the default, and itself
	nullStays   nulls = true  // a later pass will act on it
)

// coalesce returns a copy of values with the defaults of the chart and its subcharts beneath them.
func (i *instance) coalesce(values table, mode nulls) (table, error) {
	values = cloned(values)
	return values, i.coalesceInto(values, mode)
}

func (i *instance) coalesceInto(values table, mode nulls) error {
	i.fillDefaults(values, mode)
	for _, child := range i.children {
		if _, given := values[child.name]; !given {
			values[child.name] = table{}
		}
		own, ok := values[child.name].(table)
		if !ok {
			return manifest.Errorf(i.at, "the values of subchart %s must be a map", child.name).WithHint("remove the key %s from the values, or make it a map", child.name)
		}
		i.handDownGlobals(own, values)
		if err := child.coalesceInto(own, mode); err != nil {
			return err
		}
	}
	return nil
}

func (i *instance) fillDefaults(values table, mode nulls) {
	dropsNulls := mode == nullDeletes && i.has(versions.DefaultNullsDropped)
	for key, fallback := range cloned(i.defaultValues) {
		value, given := values[key]
		upper, _ := value.(table)
		lower, _ := fallback.(table)
		switch {
		case !given && !dropsNulls:
			values[key] = fallback
		case !given && fallback != nil:
			dropNulls(lower)
			values[key] = fallback
		case given && value == nil && mode == nullDeletes:
			delete(values, key)
		case upper == nil || lower == nil:
		case i.has(versions.NullsReachSubcharts) && slices.ContainsFunc(i.children, func(child *instance) bool { return child.name == key }):
			i.underlay(upper, lower, nullStays) // a subchart's nulls wait for its own defaults
		default:
			if dropsNulls {
				dropNulls(lower)
			}
			i.underlay(upper, lower, mode)
		}
	}
}

// underlay gives upper the keys of lower that it lacks, at every depth.
func (e *edition) underlay(upper, lower table, mode nulls) {
	if mode == nullDeletes && e.has(versions.StrayNullsDropped) {
		maps.DeleteFunc(upper, func(key string, value any) bool {
			_, hasDefault := lower[key]
			return value == nil && !hasDefault
		})
	}
	for key, fallback := range lower {
		value, given := upper[key]
		above, _ := value.(table)
		below, _ := fallback.(table)
		switch {
		case !given:
			upper[key] = fallback
		case value == nil && mode == nullDeletes && (fallback != nil || !e.has(versions.NullOverNullKept)):
			delete(upper, key)
		case above != nil && below != nil:
			e.underlay(above, below, mode)
		}
	}
}

func dropNulls(values table) {
	for key, value := range values {
		if nested, ok := value.(table); ok {
			dropNulls(nested)
		} else if value == nil {
			delete(values, key)
		}
	}
}

// handDownGlobals puts the parent's globals over the child's. Where only one of
// the two has a table, the child's value stays.
func (e *edition) handDownGlobals(child, parent table) {
	own, ownOK := globals(child)
	inherited, inheritedOK := globals(parent)
	if !ownOK || !inheritedOK {
		return
	}
	for key, value := range inherited {
		existing, present := own[key]
		below, wasTable := existing.(table)
		above, isTable := value.(table)
		switch {
		case present && isTable != wasTable:
		case isTable:
			above = maps.Clone(above)
			e.underlay(above, below, nullStays)
			own[key] = above
		default:
			own[key] = value
		}
	}
	child["global"] = own
}

func globals(values table) (table, bool) {
	value, present := values["global"]
	if !present {
		return table{}, true
	}
	found, ok := value.(table)
	return found, ok
}
