package custom

import (
	"slices"

	"landfall/internal/manifest"
)

// A thinner takes out of a definition each property whose schema it has met before, since large definitions say little that is new.
// What is left is refused if the whole is, though not always at the same place.
type thinner map[likeness]bool

type likeness struct {
	manifest.Digest
	// isLenient is true under items and additionalProperties, where the server drops unknown keys.
	isLenient bool
}

func thinned(definition *manifest.Node) *manifest.Node {
	t := thinner{}
	return withSchemas(definition, func(schema *manifest.Node) *manifest.Node { return t.thin(schema, nil, false) })
}

// looksBelow has the keys of a schema that are judged by the properties under them.
var looksBelow = []string{rulesKey, "default", "allOf", "anyOf", "oneOf", "not"}

// thin leaves the properties that are named as keys of a list.
func (t thinner) thin(schema *manifest.Node, keys []string, isLenient bool) *manifest.Node {
	if !schema.Is(manifest.Map) {
		return schema
	}
	if slices.ContainsFunc(schema.Children, func(field *manifest.Node) bool { return slices.Contains(looksBelow, field.Key) }) {
		return schema
	}
	return schema.MapChildren(func(field *manifest.Node) *manifest.Node {
		switch {
		case field.Key == "description" && field.Is(manifest.String):
			return nil
		case field.Key == "items" || field.Key == "additionalProperties":
			return t.thin(field, schema.Get("x-kubernetes-list-map-keys").Strings(), true)
		case field.Key == "properties" && len(field.Fields()) > 0:
			return t.thinProperties(field, keys, isLenient)
		}
		return field
	})
}

func (t thinner) thinProperties(properties *manifest.Node, keys []string, isLenient bool) *manifest.Node {
	left := properties.MapChildren(func(property *manifest.Node) *manifest.Node {
		if slices.Contains(keys, property.Key) || slices.Contains([]string{"apiVersion", "kind", "metadata"}, property.Key) {
			return property
		}
		property = t.thin(property, nil, isLenient)
		like := likeness{property.Named("").Digest(), isLenient}
		// The cost of a rule depends on the lists above it.
		if t[like] && property.Find(func(node *manifest.Node) bool { return node.Key == rulesKey }) == nil {
			return nil
		}
		t[like] = true
		return property
	})
	if left.IsEmpty() { // it matters whether there are any
		return left.With(manifest.NewString("string", left.At), "property", "type")
	}
	return left
}
