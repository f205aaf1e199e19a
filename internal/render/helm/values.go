package helm

import (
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

// ParseValues reads the documents of a values file. The text is the source's own, or its plaintext.
func ParseValues(source *manifest.Source, text []byte) ([]*manifest.Node, error) {
	documents, err := manifest.ParseAs(source, text)
	if err != nil {
		return nil, err
	}
	for _, document := range documents {
		if !document.Is(manifest.Map) {
			return nil, manifest.Errorf(document.At, "values must be a map, not %s", document.Kind).WithHint("write them as key: value")
		}
	}
	return documents, nil
}

// userValues merges the release's values. It also returns them as layers, from which to tell who set a key.
func (r Release) userValues() (table, []*manifest.Node, error) {
	values, layers := mergeLayers(r.Values), r.Values[:len(r.Values):len(r.Values)]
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
func mergeLayers(layers []*manifest.Node) table {
	merged := table{}
	for _, layer := range layers {
		if upper, ok := toValue(layer).(table); ok {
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

// toValue reads a node as Helm reads values: by YAML 1.1, and with every number a float64.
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
	case node.Kind == manifest.Int || node.Kind == manifest.Float:
		if number, err := strconv.ParseFloat(string(node.JSON()), 64); err == nil {
			return number
		}
	}
	if truth, ok := Boolean(node); ok {
		return truth
	}
	return node.Text
}

// Boolean returns the truth of a node that is a boolean in YAML 1.1, such as an unquoted yes.
func Boolean(node *manifest.Node) (truth, ok bool) {
	if !node.Is(manifest.String) || node.Style&manifest.Quoted != 0 {
		return node.True(), node.Is(manifest.Bool)
	}
	switch node.Text {
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
		return true, true
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
		return false, true
	}
	return false, false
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
			if found = err == nil && i >= 0 && i < len(container); found {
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
