package helm

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/BurntSushi/toml"
	"github.com/Masterminds/sprig/v3"
	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// functions returns what any release of Helm offers templates, less include and tpl, which belong to one rendering.
var functions = sync.OnceValue(func() template.FuncMap {
	all := sprig.TxtFuncMap()
	delete(all, "env")
	delete(all, "expandenv")
	maps.Copy(all, template.FuncMap{
		"getHostByName": func(string) string { return "" },
		"lookup":        func(_, _, _, _ string) table { return table{} }, // there is no cluster
		"fail":          func(message string) (string, error) { return "", refusal(message) },
		"required":      required,
		"keys":          sortedKeys,
		"values":        sortedValues,

		"toYaml":       toYAML,
		"mustToYaml":   mustToYAML,
		"toYamlPretty": toPrettyYAML,
		"toJson":       func(value any) string { text, _ := mustToJSON(value); return text },
		"mustToJson":   mustToJSON,
		"toToml":       toTOML,
		"mustToToml":   mustToTOML,

		"fromYaml":      tableReader(unmarshalYAML),
		"fromJson":      tableReader(json.Unmarshal),
		"fromToml":      tableReader(toml.Unmarshal),
		"fromYamlArray": listReader(unmarshalYAML),
		"fromJsonArray": listReader(json.Unmarshal),
	})
	addGuards(all)
	maps.Copy(all, durationFunctions())
	return all
})

// sortedKeys and sortedValues choose one of the orders that sprig leaves to chance, so that two renderings agree.
func sortedKeys(tables ...table) []string {
	keys := []string{}
	for _, one := range tables {
		keys = append(keys, slices.Sorted(maps.Keys(one))...)
	}
	return keys
}

func sortedValues(one table) []any {
	values := []any{}
	for _, key := range sortedKeys(one) {
		values = append(values, one[key])
	}
	return values
}

// A refusal is a message of the chart's author, from fail or required.
type refusal string

func (r refusal) Error() string { return string(r) }

func required(message string, value any) (any, error) {
	if text, isText := value.(string); value == nil || isText && text == "" {
		return nil, refusal(message)
	}
	return value, nil
}

func mustToYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(text), "\n"), err
}

// toYAML gives "" for what cannot be written.
func toYAML(value any) string {
	text, _ := mustToYAML(value)
	return text
}

// toPrettyYAML indents lists.
func toPrettyYAML(value any) string {
	var text strings.Builder
	encoder := yamlv3.NewEncoder(&text)
	encoder.SetIndent(2)
	if errors.Join(encoder.Encode(value), encoder.Close()) != nil {
		return ""
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func mustToJSON(value any) (string, error) {
	text, err := json.Marshal(value)
	return string(text), err
}

func mustToTOML(value any) (string, error) {
	text, err := toml.Marshal(value)
	return string(text), err
}

// toTOML gives the error's text for what cannot be written.
func toTOML(value any) string {
	text, err := mustToTOML(value)
	if err != nil {
		return err.Error()
	}
	return text
}

func unmarshalYAML(text []byte, into any) error { return yaml.Unmarshal(text, into) }

// tableReader returns a function that reports bad input under the key Error.
func tableReader(unmarshal func([]byte, any) error) func(string) table {
	return func(text string) table {
		result := table{}
		if err := unmarshal([]byte(text), &result); err != nil {
			result["Error"] = err.Error()
		}
		return result
	}
}

// listReader returns a function that reports bad input as the only item.
func listReader(unmarshal func([]byte, any) error) func(string) []any {
	return func(text string) []any {
		result := []any{}
		if err := unmarshal([]byte(text), &result); err != nil {
			return []any{err.Error()}
		}
		return result
	}
}
