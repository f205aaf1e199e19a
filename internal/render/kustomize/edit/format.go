package edit

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// fieldOrder is the order in which new fields are written.
const fieldOrder = `apiVersion kind metadata sortOptions resources bases namePrefix nameSuffix namespace crds
commonLabels labels commonAnnotations patchesStrategicMerge patchesJson6902 patches configMapGenerator
secretGenerator helmCharts helmChartInflationGenerator helmGlobals generatorOptions vars images imageTags
replacements replicas configurations generators transformers validators components openapi buildMetadata`

const byteOrderMark = "\ufeff"

// format returns the file's new text, with the line ends and byte-order mark that it had.
func (f *File) format() ([]byte, error) {
	var values map[string]any
	asJSON, err := json.Marshal(f.fields)
	err = errors.Join(err, json.Unmarshal(asJSON, &values))
	if err != nil {
		return nil, err
	}
	f.restoreClaims(values)
	order, comments := f.layout()
	text, err := formatFields(values, order, comments)
	if err == nil && !holds(text, values) {
		// A blank line or an indented comment has joined the block of text that it now follows.
		for name, lines := range comments {
			comments[name] = bareComments(lines)
		}
		text, err = formatFields(values, order, comments)
	}
	text = bytes.ReplaceAll(text, []byte("\n"), []byte(f.lineEnd()))
	if strings.HasPrefix(f.text, byteOrderMark) {
		text = append([]byte(byteOrderMark), text...)
	}
	return text, err
}

func formatFields(values map[string]any, order []string, comments map[string]string) ([]byte, error) {
	var text []byte
	for _, name := range order {
		text = append(text, comments[name]...)
		if value, isSet := values[name]; isSet {
			field, err := yaml.Marshal(map[string]any{name: value})
			if err != nil {
				return nil, err
			}
			text = append(text, field...)
		}
	}
	return append(text, comments[""]...), nil
}

func holds(text []byte, values map[string]any) bool {
	var read map[string]any
	return yaml.Unmarshal(text, &read) == nil && reflect.DeepEqual(read, values)
}

// bareComments drops blank lines and indentation.
func bareComments(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(strings.TrimLeft(line, " \n"))
	}
	return out.String()
}

func (f *File) lineEnd() string {
	for _, end := range []string{"\r\n", "\n", "\r"} {
		if strings.Contains(f.text, end) {
			return end
		}
	}
	return "\n"
}

// layout returns the order of all fields, and the comments and blank lines that
// stood above or inside each. Comments that end the file are under "".
func (f *File) layout() (order []string, comments map[string]string) {
	comments = map[string]string{}
	var pending strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(strings.TrimPrefix(f.text, byteOrderMark), f.lineEnd(), "\n")) {
		line = strings.TrimRight(line, "\r\n")
		if content := strings.TrimLeft(line, " "); content == "" || content[0] == '#' {
			pending.WriteString(line + "\n")
			continue
		}
		key, _, _ := strings.Cut(line, ":")
		if name, known := canonical(key); known && !slices.Contains(order, name) {
			order = append(order, name)
		}
		if len(order) > 0 && pending.Len() > 0 {
			comments[order[len(order)-1]] += pending.String()
			pending.Reset()
		}
	}
	if strings.Contains(pending.String(), "#") {
		comments[""] = pending.String()
	}
	for name := range strings.FieldsSeq(fieldOrder) {
		if !slices.Contains(order, name) {
			order = append(order, name)
		}
	}
	return order, comments
}

// canonical returns the spelling of a field. Kustomize reads any case.
func canonical(key string) (string, bool) {
	for name := range strings.FieldsSeq(fieldOrder) {
		if strings.EqualFold(name, key) {
			return name, true
		}
	}
	return "", false
}
