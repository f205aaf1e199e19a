package custom

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"landfall/internal/admit/builtin"
	"landfall/internal/admit/fault"
	"landfall/internal/manifest"
	"landfall/internal/once"
)

var types = map[string]fault.Type{
	"string": fault.Text, "integer": fault.Whole, "number": fault.Number, "boolean": fault.Boolean, "array": fault.List, "object": fault.Map,
}

// A shape is the fault.Shape of a JSON schema. It reads the tree as it goes, so it costs nothing to make.
type shape struct {
	tree *manifest.Node
	// linked is the same place in the kind's Go type, if it has one. A field is known if either has it.
	linked fault.Shape
	// isResource is true of the top of an object, and of one that is embedded.
	isResource bool
	// isOpen is true of the items of a list that keeps unknown fields.
	isOpen  bool
	isExact bool
}

func (s *schema) shape() shape {
	top := shape{tree: s.tree, isResource: true, isExact: s.isExact}
	if s.goType != nil {
		top.linked = builtin.ShapeOf(s.goType)
		if s.tree == anything {
			top.tree = nil
		}
	}
	return top
}

func (s shape) Type() fault.Type {
	name, _ := typeOf(s.tree)
	switch {
	case s.isResource:
		return fault.Map
	case s.tree == nil && s.linked != nil:
		return s.linked.Type()
	case isIntOrString(s.tree):
		return fault.WholeOrText
	}
	return types[name]
}

func (s shape) below(tree *manifest.Node, linked fault.Shape) shape {
	return shape{tree: tree, linked: linked, isResource: tree.Get(embeddedKey).True(), isExact: s.isExact}
}

func (s shape) Item() fault.Shape {
	var linked fault.Shape
	if s.linked != nil && s.linked.Type() == fault.List {
		linked = s.linked.Item()
	}
	item := s.below(s.tree.Get("items"), linked)
	item.isOpen = s.keepsUnknown()
	return item
}

func (s shape) Field(key string) fault.Shape {
	var linked fault.Shape
	if s.linked != nil && s.linked.Type() == fault.Map {
		linked = s.linked.Field(key)
	}
	property, others := s.tree.Get("properties", key), s.tree.Get("additionalProperties")
	switch {
	case s.isResource && key == "metadata":
		return builtin.ShapeOf(reflect.TypeFor[metav1.ObjectMeta]())
	case s.isResource && (key == "apiVersion" || key == "kind"):
		return builtin.ShapeOf(reflect.TypeFor[string]())
	case property.Is(manifest.Map):
		return s.below(property, linked)
	case others.Is(manifest.Map):
		return s.below(others, linked)
	case linked != nil:
		return s.below(nil, linked)
	case others.True() || s.keepsUnknown():
		return shape{}
	}
	return nil
}

// keepsUnknown is also true of a bare map in a schema that may be from before the time of pruning.
func (s shape) keepsUnknown() bool {
	if s.tree == nil {
		return s.linked == nil
	}
	return s.isOpen || s.tree.Get(preserveKey).True() || s.tree.Get("patternProperties") != nil ||
		!s.isExact && s.tree.Get("type").String() != "array" && s.tree.Get("properties").IsEmpty()
}

func (s shape) Fields() []string {
	var names []string
	for _, property := range s.tree.Get("properties").Fields() {
		if property.Is(manifest.Map) {
			names = append(names, property.Key)
		}
	}
	if s.linked != nil && s.linked.Type() == fault.Map {
		names = append(names, s.linked.Fields()...)
	}
	if s.isResource {
		names = append(names, "apiVersion", "kind", "metadata")
	}
	return once.DropRepeats(names)
}

// Check has the formats of a Go type, such as a duration, where no schema speaks.
func (s shape) Check(node *manifest.Node) *fault.Misfit {
	if format, ok := s.linked.(fault.Format); ok && s.tree == nil {
		return format.Check(node)
	}
	return nil
}
