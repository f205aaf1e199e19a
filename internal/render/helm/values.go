package helm

import (
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/strvals"

	"landfall/internal/manifest"
)

// A table is a map of values, as templates see it.
type table = map[string]any

// A Setting is one --set argument, such as "a.b=1,c[0]=x".
type Setting struct {
	Text     string
	AsString bool // as with --set-string
	At       manifest.Position
}

// SettingText returns the text that sets one key. As in Argo CD, a comma in the
// value is text, except in a list such as {a,b}.
func SettingText(key, value string) string {
	if !strings.HasPrefix(value, "{") || !strings.HasSuffix(value, "}") {
		value = strings.NewReplacer(`\\`, `\\`, `\,`, `\,`, ",", `\,`).Replace(value)
	}
	return key + "=" + value
}

func requireMaps(layers []*manifest.Node) error {
	for _, layer := range layers {
		if !layer.Is(manifest.Map) {
			return manifest.Errorf(layer.At, "values must be a map, not %s", layer.Kind).WithHint("write them as key: value")
		}
		if layer.Style&manifest.Unseparated != 0 {
			return manifest.Errorf(layer.At, "Helm does not read this document").WithHint("save the file as UTF-8, with a line that holds --- between documents")
		}
	}
	return nil
}

// userValues merges the release's values. It also returns them as layers, from which to tell who set a key.
func (r Release) userValues(e *edition, chart *Chart) (table, []*manifest.Node, error) {
	if err := requireMaps(r.Values); err != nil {
		return nil, nil, err
	}
	values, layers := e.mergeLayers(r.Values, slices.Concat(r.laterValues, chart.laterDefaults())), slices.Clip(r.Values)
	for _, setting := range r.Set {
		parseInto, alone := strvals.ParseInto, table{}
		if setting.AsString {
			parseInto = strvals.ParseIntoString
		}
		for _, into := range []table{values, alone} {
			if err := parseInto(setting.Text, into); err != nil {
				return nil, nil, manifest.Errorf(setting.At, "%w", err).WithHint(`write key=value, with "\," for a comma in the value`)
			}
		}
		layer, err := manifest.FromValue(alone, setting.At)
		if err != nil {
			return nil, nil, err
		}
		layers = append(layers, layer)
	}
	return values, layers, nil
}

// mergeLayers merges maps key by key. Anything else, null included, replaces what came before.
// Those in later are not the first document of their file.
func (e *edition) mergeLayers(layers, later []*manifest.Node) table {
	merged := table{}
	for _, layer := range layers {
		isLater := slices.ContainsFunc(later, func(other *manifest.Node) bool { return other.At == layer.At })
		if upper, ok := toValue(e.readLayer(layer, !isLater)).(table); ok {
			overlay(merged, upper)
		}
	}
	return merged
}

func overlay(lower, upper table) {
	for key, value := range upper {
		below, wasTable := lower[key].(table)
		if above, isTable := value.(table); isTable && wasTable {
			overlay(below, above)
		} else {
			lower[key] = value
		}
	}
}

// toValue reads a node as Helm reads values: every number is a float64.
func toValue(node *manifest.Node) any {
	switch {
	case node.IsNull():
		return nil
	case node.Kind == manifest.Map:
		fields := make(table, len(node.Children))
		for _, field := range node.Children {
			fields[field.Key] = toValue(field)
		}
		return fields
	case node.Kind == manifest.List:
		items := make([]any, len(node.Children))
		for i, item := range node.Children {
			items[i] = toValue(item)
		}
		return items
	case node.Kind == manifest.Bool:
		return node.True()
	case node.Kind == manifest.Int || node.Kind == manifest.Float:
		if number, err := strconv.ParseFloat(string(node.JSON()), 64); err == nil {
			return number
		}
	}
	return node.Text
}

// valueAt follows a path of keys and list indexes.
func valueAt(value any, path []string) (any, bool) {
	for _, step := range path {
		var found bool
		switch container := value.(type) {
		case table:
			value, found = container[step]
		case []any:
			i, err := strconv.Atoi(step)
			found = err == nil && i >= 0 && i < len(container)
			if found {
				value = container[i]
			}
		}
		if !found {
			return nil, false
		}
	}
	return value, true
}

// typedAt returns the value of type T at a dotted path.
func typedAt[T any](values table, path string) (T, bool) {
	value, _ := valueAt(values, strings.Split(path, "."))
	typed, ok := value.(T)
	return typed, ok
}

// cloned copies the tables and lists of a value. Templates can change both.
func cloned[T any](value T) T {
	switch original := any(value).(type) {
	case table:
		fields := make(table, len(original))
		for key, field := range original {
			fields[key] = cloned(field)
		}
		return any(fields).(T)
	case []any:
		items := make([]any, len(original))
		for i, item := range original {
			items[i] = cloned(item)
		}
		return any(items).(T)
	}
	return value
}

// lastSet returns the node for a key in the last layer that has it, or nil.
func lastSet(layers []*manifest.Node, key []string) *manifest.Node {
	for _, layer := range slices.Backward(layers) {
		if node := layer.Get(key...); node != nil {
			return node
		}
	}
	return nil
}
