package celpolicy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"landfall/internal/manifest"
	"landfall/internal/placeholder"
	"landfall/internal/secret"
	"landfall/internal/secret/sops"
)

// Unknown returns a value that cannot be known offline. Its name follows "it needs".
func Unknown(name string) ref.Val { return types.NewUnknown(0, types.NewAttributeTrail(name)) }

func nameOf(unknown *types.Unknown) string {
	trails, _ := unknown.GetAttributeTrails(0)
	if len(trails) == 0 {
		return "what only the cluster knows"
	}
	return trails[0].Variable()
}

// ValueOf returns an object as expressions see it: a Secret's values, encrypted ones and unfilled variables are Unknown.
func ValueOf(object manifest.Object) any { return valueOf(folded(object).Node) }

// folded returns a Secret as the server has it, with placeholders for its values.
func folded(object manifest.Object) manifest.Object {
	object = concealed(object)
	if object.Is("", "Secret") && object.Get("stringData").Is(manifest.Map) {
		object.Node = object.With(object.Get("data").Merged(object.Get("stringData")), "data").Without("stringData")
	}
	return object
}

// Show returns an object for a policy that is not CEL to read: each secret value is a placeholder.
func (in Input) Show(object manifest.Object) manifest.Object { return folded(in.Hide(object)) }

// Shown is Show for the object that is judged.
func (in Input) Shown() manifest.Object {
	return in.Show(manifest.Object{Node: withBlanks(in.object.Node, in.written)})
}

// IsBlank reports whether a value is secret, or is filled in later.
func IsBlank(node *manifest.Node) bool {
	return node.Is(manifest.String) && (placeholder.In(node.Text) || secret.IsMasked(node.Text))
}

// WithNulls returns the input as a webhook has it: with the fields that are null, such as the rules of an empty Role.
func (in Input) WithNulls() Input {
	if in.object.Find((*manifest.Node).IsNull) != nil {
		in = in.With(in.object)
		addNulls(in.value(), in.object.Node)
	}
	return in
}

func addNulls(value any, tree *manifest.Node) {
	switch value := value.(type) {
	case map[string]any:
		for _, field := range tree.Fields() {
			if inner, has := value[field.Key]; has {
				addNulls(inner, field)
			} else if field.IsNull() {
				value[field.Key] = nil
			}
		}
	case []any:
		for i, item := range value {
			addNulls(item, tree.Index(i))
		}
	}
}

func valueOf(node *manifest.Node) any {
	switch {
	case node == nil:
		return nil
	case node.Kind == manifest.Map:
		fields := make(map[string]any, len(node.Children))
		for _, field := range node.Children {
			if field.Key == secret.Placeholder {
				return Unknown("the keys of an encrypted file")
			}
			if !field.IsNull() {
				fields[field.Key] = valueOf(field)
			}
		}
		return fields
	case node.Kind == manifest.List:
		items := make([]any, len(node.Children))
		for i, item := range node.Children {
			items[i] = valueOf(item)
			if unknown, is := items[i].(*types.Unknown); is { // the operator "in" would pass over it
				return unknown
			}
		}
		return items
	case node.Kind == manifest.String && secret.IsMasked(node.Text):
		return Unknown("a secret value")
	case node.Kind == manifest.String && placeholder.In(node.Text):
		return Unknown("a value that is filled in later")
	}
	return node.Value()
}

// secretParts are the maps of a Secret that hold its values. kubectl copies those into an annotation.
var secretParts = []string{"data", "stringData"}

// concealed returns a Secret with placeholders for its values.
func concealed(object manifest.Object) manifest.Object {
	if object.Kind() != "Secret" {
		return object
	}
	node := object.Without("metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
	for _, part := range secretParts {
		if values := node.Get(part); values != nil {
			node = node.With(values.MapChildren(func(value *manifest.Node) *manifest.Node { return manifest.NewString(secret.Placeholder, value.At) }), part)
		}
	}
	return manifest.Object{Node: node}
}

// Hide returns an object with placeholders for what has been decrypted. A value that is too short to tell is known by its line.
func (in Input) Hide(object manifest.Object) manifest.Object {
	if in.isSecret == nil {
		return object
	}
	return manifest.Object{Node: object.Rewrite(func(node *manifest.Node) *manifest.Node {
		if node.IsScalar() && (in.isSecret(node.Text) || strings.Contains(node.At.Source.Line(node.At.Line), sops.Marker)) {
			return manifest.NewString(secret.Placeholder, node.At)
		}
		return node
	})}
}

// withBlanks puts back the values that are filled in later, where decoding has dropped them or put others.
func withBlanks(tree, written *manifest.Node) *manifest.Node {
	switch {
	case written.Find(IsBlank) == nil:
	case written.IsScalar(), tree == nil:
		return written
	case written.Is(manifest.Map):
		for _, field := range written.Children {
			if restored := withBlanks(tree.Get(field.Key), field); restored != tree.Get(field.Key) {
				tree = tree.With(restored, field.Key)
			}
		}
	case tree.Is(manifest.List):
		for i, item := range written.Children {
			if name := item.Get("name"); name != nil {
				i = slices.IndexFunc(tree.Children, func(other *manifest.Node) bool { return other.Get("name").String() == name.Text })
			}
			if tree.Index(i) != nil {
				tree = tree.WithChild(i, withBlanks(tree.Children[i], item))
			}
		}
	}
	return tree
}

// serverFields are those that the server or a controller fills in, by kind, with values that cannot be foretold.
var serverFields = map[string][]string{
	"":        {"metadata.uid", "metadata.creationTimestamp", "metadata.generation", "metadata.managedFields"},
	"Service": {"spec.clusterIP", "spec.clusterIPs", "spec.ipFamilies", "spec.ipFamilyPolicy"},
	"Job":     {"spec.selector"},
	"Pod":     {"spec.priority", "spec.preemptionPolicy"},
}

func addServerFields(value map[string]any, object manifest.Object, generated bool) {
	paths := slices.Concat(serverFields[""], serverFields[cmp.Or(object.Kind(), "Pod")])
	if generated {
		paths = append(paths, "metadata.ownerReferences")
	}
	for _, path := range paths {
		section, key, _ := strings.Cut(path, ".")
		if fields, isMap := value[section].(map[string]any); isMap && fields[key] == nil {
			fields[key] = Unknown(path + ", which the cluster fills in")
		}
	}
}
