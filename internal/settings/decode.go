package settings

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// flagOnly names what a user may expect here, and only the command line may turn on.
var flagOnly = map[string]string{
	"secrets":            "--secrets",
	"enableAlphaPlugins": "--enable-alpha-plugins",
	"enableExec":         "--enable-exec",
	"kubeconfig":         "--kubeconfig",
	"context":            "--context",
}

// decode fills a value by its json tags. Unlike a JSON decoder it refuses an
// unknown key at its position, takes one item for a list of one, records a
// struct's position in its field At, and calls its method Validate.
func decode(node *manifest.Node, into reflect.Value) error {
	switch {
	case node.IsNull():
		return nil
	case into.Addr().Type().Implements(reflect.TypeFor[interface{ UnmarshalJSON([]byte) error }]()):
		return node.Decode(into.Addr().Interface())
	case into.Kind() == reflect.Struct:
		return decodeStruct(node, into)
	case into.Kind() == reflect.Slice:
		return decodeList(node, into)
	case into.Kind() == reflect.Bool && node.Is(manifest.String) && slices.Contains([]string{"yes", "on", "no", "off"}, node.Text):
		into.SetBool(node.Text == "yes" || node.Text == "on") // as kubectl reads them
		return nil
	case into.Kind() == reflect.String && node.IsScalar():
		into.SetString(node.Text)
		return nil
	}
	return node.Decode(into.Addr().Interface())
}

func decodeList(node *manifest.Node, into reflect.Value) error {
	items := node.Items()
	if !node.Is(manifest.List) {
		items = []*manifest.Node{node}
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		if err := decode(item, into.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func decodeStruct(node *manifest.Node, into reflect.Value) error {
	fields := keysOf(into.Type())
	known := slices.Sorted(maps.Keys(fields))
	if !node.Is(manifest.Map) {
		return manifest.Errorf(node.At, "expected a map, found %s", node.Kind).WithHint("its keys are %s", strings.Join(known, ", "))
	}
	for _, child := range node.Fields() {
		field, ok := fields[child.Key]
		switch {
		case child.Style&manifest.RepeatedKey != 0:
			return manifest.Errorf(child.At, "setting %q is given twice", child.Key).WithHint("keep one")
		case !ok && flagOnly[child.Key] != "":
			return manifest.Errorf(child.At, "a repository may not set %q", child.Key).WithHint("give %s on the command line", flagOnly[child.Key])
		case !ok:
			return manifest.Errorf(child.At, "unknown setting %q", child.Key).
				WithHint("the settings here are %s", strings.Join(known, ", ")).Suggest(child.Key, known)
		}
		if err := decode(child, into.FieldByIndex(field.Index)); err != nil {
			return err
		}
	}
	if at := into.FieldByName("At"); at.IsValid() {
		at.Set(reflect.ValueOf(node.At))
	}
	if value, ok := into.Addr().Interface().(interface{ Validate() error }); ok {
		return placed(value.Validate(), node.At)
	}
	return nil
}

// placed gives a position to an error that has none.
func placed(err error, at manifest.Position) error {
	if _, ok := errors.AsType[*manifest.Error](err); ok || err == nil {
		return err
	}
	return manifest.Errorf(at, "%w", err)
}

// keysOf returns a struct's fields by their keys, with those of embedded structs.
func keysOf(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			fields[key] = field
		}
	}
	return fields
}
