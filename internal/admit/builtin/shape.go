package builtin

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"landfall/internal/admit/fault"
	"landfall/internal/manifest"
)

// A goShape is the fault.Shape of a Go type, as JSON decodes into it.
type goShape struct {
	of   reflect.Type
	kind fault.Type
	// mergeKey is the tag of the field that holds a list.
	mergeKey string
	fields   func() map[string]*goShape
	item     func() *goShape
}

var shapes sync.Map // shapeKey to *goShape

type shapeKey struct {
	of       reflect.Type
	mergeKey string
}

// ShapeOf returns the shape of a Go type with JSON tags.
func ShapeOf(t reflect.Type) fault.Shape { return shapeOf(t, "") }

func shapeOf(t reflect.Type, mergeKey string) *goShape {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if known, ok := shapes.Load(shapeKey{t, mergeKey}); ok {
		return known.(*goShape)
	}
	s := &goShape{of: t, kind: typeOf(t), mergeKey: mergeKey}
	s.fields = sync.OnceValue(func() map[string]*goShape { return fieldsOf(t) })
	s.item = sync.OnceValue(func() *goShape { return shapeOf(t.Elem(), "") })
	shapes.Store(shapeKey{t, mergeKey}, s)
	return s
}

func typeOf(t reflect.Type) fault.Type {
	switch t {
	case reflect.TypeFor[resource.Quantity]():
		return fault.NumberOrText
	case reflect.TypeFor[intstr.IntOrString]():
		return fault.WholeOrText
	case reflect.TypeFor[metav1.Time](), reflect.TypeFor[metav1.MicroTime](), reflect.TypeFor[metav1.Duration](), reflect.TypeFor[[]byte]():
		return fault.Text
	}
	switch kind := t.Kind(); {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()), kind == reflect.Interface:
		return fault.Any
	case kind == reflect.String:
		return fault.Text
	case kind == reflect.Bool:
		return fault.Boolean
	case kind == reflect.Slice:
		return fault.List
	case kind == reflect.Map, kind == reflect.Struct:
		return fault.Map
	case kind == reflect.Float32, kind == reflect.Float64:
		return fault.Number
	}
	return fault.Whole
}

func fieldsOf(t reflect.Type) map[string]*goShape {
	fields := map[string]*goShape{}
	if t.Kind() != reflect.Struct {
		return fields
	}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			maps.Copy(fields, shapeOf(field.Type, "").fields())
		case name != "-" && name != "":
			fields[name] = shapeOf(field.Type, field.Tag.Get("patchMergeKey"))
		}
	}
	return fields
}

func (s *goShape) Type() fault.Type  { return s.kind }
func (s *goShape) Item() fault.Shape { return s.item() }
func (s *goShape) Fields() []string  { return slices.Sorted(maps.Keys(s.fields())) }

func (s *goShape) Field(key string) fault.Shape {
	if s.of.Kind() == reflect.Map {
		return s.item()
	}
	if field := s.fields()[key]; field != nil {
		return field
	}
	return nil
}

// Keys adds what the types say only in comments: https://kubernetes.io/docs/reference/using-api/server-side-apply/#merge-strategy.
func (s *goShape) Keys() map[string]string {
	switch s.mergeKey {
	case "":
		return nil
	case "port", "containerPort":
		return map[string]string{s.mergeKey: "", "protocol": "TCP"}
	case "topologyKey":
		return map[string]string{s.mergeKey: "", "whenUnsatisfiable": ""}
	}
	return map[string]string{s.mergeKey: ""}
}

func (s *goShape) Check(node *manifest.Node) *fault.Misfit {
	switch {
	case s.of == reflect.TypeFor[resource.Quantity]():
		return checkQuantity(node)
	case s.of == reflect.TypeFor[[]byte]():
		if _, err := base64.StdEncoding.DecodeString(node.Text); err != nil {
			return &fault.Misfit{Problem: "is not base64", Refusal: err.Error(), Fix: "encode it with base64, or in a Secret move it to stringData"}
		}
	case s.of.Kind() == reflect.Int32, s.kind == fault.WholeOrText:
		if number, ok := node.Int(); ok && (number > math.MaxInt32 || number < math.MinInt32) {
			return &fault.Misfit{Problem: "is too large for the field", Fix: "write a number up to 2147483647"}
		}
	case s.kind == fault.Text && s.of.Kind() == reflect.Struct:
		if node.Decode(reflect.New(s.of).Interface()) != nil {
			return &fault.Misfit{Problem: "is no " + strings.ToLower(s.of.Name()), Fix: "write a time as 2026-01-31T12:00:00Z, and a duration as 90s"}
		}
	}
	return nil
}

var bytesOf = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^([0-9.]+) ?([kmgtpe])(i?)b?$`) })

func checkQuantity(node *manifest.Node) *fault.Misfit {
	const longest = 64 // the parser takes long over many digits
	misfit := &fault.Misfit{Problem: "is no quantity", Fix: "write a number, with a suffix such as m, M or Mi"}
	if len(node.Text) <= longest {
		err := node.Decode(new(resource.Quantity))
		if err == nil {
			return nil
		}
		misfit.Refusal = resource.ErrFormatWrong.Error()
		if errors.Is(err, resource.ErrSuffix) {
			misfit.Refusal = resource.ErrSuffix.Error()
		}
	}
	parts := bytesOf().FindStringSubmatch(node.Text)
	if parts == nil {
		return misfit
	}
	binary := parts[1] + strings.ToUpper(parts[2]) + "i"
	if parts[3] != "" {
		misfit.Fix, misfit.Mended = "write "+binary, binary
	} else {
		misfit.Fix = "write " + parts[1] + strings.Replace(strings.ToUpper(parts[2]), "K", "k", 1) + " or " + binary
	}
	return misfit
}
