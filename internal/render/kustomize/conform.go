package kustomize

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"landfall/internal/manifest"
	"landfall/internal/once"
)

// strictness says what conform lets pass. kustomize reads each kind of file in its own way.
type strictness struct {
	unknownKeys bool // are ignored
	anyScalar   bool // may stand for a string
}

var (
	kustomizationRules = strictness{}
	configurationRules = strictness{anyScalar: true}
	pluginRules        = strictness{anyScalar: true, unknownKeys: true}
)

// conform checks a tree against the Go type T, as encoding/json would on decoding
// it, and returns it with its keys spelt as in T and its null fields removed.
// The engine then reads the tree itself, which unlike a T knows its positions.
func conform[T any](node *manifest.Node, rules strictness) (*manifest.Node, error) {
	return rules.conform(node, reflect.TypeFor[T](), "the document")
}

func (s strictness) conform(node *manifest.Node, shape reflect.Type, name string) (*manifest.Node, error) {
	if node.IsNull() {
		return node, nil
	}
	var want manifest.Kind
	switch shape.Kind() {
	case reflect.Pointer:
		return s.conform(node, shape.Elem(), name)
	case reflect.Interface:
		return node, nil
	case reflect.String:
		want = manifest.String
		if node.Is(manifest.Timestamp) || s.anyScalar && node.IsScalar() && !node.Is(manifest.String) {
			return manifest.NewString(strings.Trim(string(node.JSON()), `"`), node.At), nil
		}
	case reflect.Bool:
		want = manifest.Bool
	case reflect.Slice:
		want = manifest.List
	case reflect.Map, reflect.Struct:
		want = manifest.Map
	default:
		want = manifest.Int
	}
	if node.Kind != want {
		return nil, manifest.Errorf(node.At, "%s must be %s, not %s", name, want, node.Kind).WithHint("%s", remedyForKind(node, shape))
	}
	if shape.Kind() == reflect.Struct {
		return s.conformFields(node, shape)
	}
	return mapChildren(node, func(child *manifest.Node) (*manifest.Node, error) {
		return s.conform(child, shape.Elem(), "each entry of "+name)
	})
}

// remedyForKind says how to give a node the shape that it lacks.
func remedyForKind(node *manifest.Node, shape reflect.Type) string {
	switch {
	case !node.IsScalar():
	case shape.Kind() == reflect.String:
		return "put the value in quotes"
	case shape == reflect.TypeFor[types.Patch]() && isInline(node):
		return `kustomize 5 dropped this form: start the entry with "- patch: |"`
	case shape == reflect.TypeFor[types.Patch]():
		return `kustomize 5 dropped this form: write "- path: ` + node.Text + `"`
	}
	return "check the indentation and the dashes"
}

func (s strictness) conformFields(node *manifest.Node, shape reflect.Type) (*manifest.Node, error) {
	known := fieldsOf(shape)
	conformed := node.WithChildren(make([]*manifest.Node, 0, len(node.Children)))
	for _, field := range node.Children {
		match, ok := known[strings.ToLower(field.Key)]
		if !ok && !s.unknownKeys {
			var names []string
			for _, candidate := range slices.Sorted(maps.Keys(known)) {
				names = append(names, known[candidate].name)
			}
			return nil, manifest.Errorf(field.At, "unknown field %s", field.Key).
				WithHint("the fields here are %s", strings.Join(names, ", ")).Suggest(field.Key, names)
		}
		if !ok || field.IsNull() {
			continue
		}
		value, err := s.conform(field, match.shape, match.name)
		if err != nil {
			return nil, err
		}
		conformed = conformed.Without(match.name) // of two spellings the last counts
		conformed.Children = append(conformed.Children, value.Named(match.name))
	}
	return conformed, nil
}

type structField struct {
	name  string
	shape reflect.Type
}

var structFields once.Map[reflect.Type, map[string]structField]

// fieldsOf returns a struct's JSON fields by their names in lower case.
func fieldsOf(shape reflect.Type) map[string]structField {
	fields, _ := structFields.Do(shape, func() (map[string]structField, error) {
		fields := map[string]structField{}
		for field := range shape.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.Anonymous && name == "" {
				maps.Copy(fields, fieldsOf(field.Type))
			} else if name != "" {
				fields[strings.ToLower(name)] = structField{name: name, shape: field.Type}
			}
		}
		if shape == reflect.TypeFor[types.Label]() {
			fields[strings.ToLower(IncludeClaimTemplates)] = structField{name: IncludeClaimTemplates, shape: reflect.TypeFor[bool]()}
		}
		return fields, nil
	})
	return fields
}
