package manifest

import (
	"slices"
	"strings"
)

// Object is a Kubernetes object: a map with a kind.
type Object struct{ *Node }

// APIVersion returns the object's apiVersion.
func (o Object) APIVersion() string { return o.Get("apiVersion").String() }

// Group returns the API group, which is "" for the core group.
func (o Object) Group() string {
	group, _ := SplitAPIVersion(o.APIVersion())
	return group
}

// Kind returns the object's kind.
func (o Object) Kind() string { return o.Get("kind").String() }

// Name returns metadata.name.
func (o Object) Name() string { return o.Get("metadata", "name").String() }

// Namespace returns metadata.namespace.
func (o Object) Namespace() string { return o.Get("metadata", "namespace").String() }

// Labels returns metadata.labels.
func (o Object) Labels() map[string]string { return o.Get("metadata", "labels").StringMap() }

// Annotations returns metadata.annotations.
func (o Object) Annotations() map[string]string {
	return o.Get("metadata", "annotations").StringMap()
}

// Annotation returns one annotation, or "".
func (o Object) Annotation(key string) string {
	return o.Get("metadata", "annotations", key).String()
}

// Ref names the object to the user, by its generateName if it has no name.
func (o Object) Ref() string {
	name := o.Name()
	if name == "" {
		name = o.Get("metadata", "generateName").String()
	}
	return Ref(o.Kind(), o.Namespace(), name)
}

// Ref returns "Kind/namespace/name", or "Kind/name" without a namespace.
func Ref(kind, namespace, name string) string {
	if namespace == "" {
		return kind + "/" + name
	}
	return kind + "/" + namespace + "/" + name
}

// SplitAPIVersion splits "apps/v1" into its group and version.
func SplitAPIVersion(apiVersion string) (group, version string) {
	if group, version, ok := strings.Cut(apiVersion, "/"); ok {
		return group, version
	}
	return "", apiVersion
}

// ReadObjects reads a source as kubectl does. See Objects.
func ReadObjects(source *Source) ([]Object, error) {
	documents, err := Parse(source)
	if err != nil {
		return nil, err
	}
	return Objects(documents)
}

// Objects takes parsed documents as kubectl and Helm do: a List stands for its
// items, and scalars follow YAML 1.1. A document without an apiVersion and a kind is an error.
func Objects(documents []*Node) ([]Object, error) {
	var objects []Object
	for _, document := range documents {
		var err error
		if objects, err = appendObjects(objects, document.AsYAML11()); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

func appendObjects(objects []Object, document *Node) ([]Object, error) {
	object := Object{document}
	if document.Is(Map) && document.IsEmpty() {
		return objects, nil
	}
	if !document.Is(Map) {
		return nil, Errorf(document.At, "not a Kubernetes object: the document is %s", document.Kind).
			WithHint("an object is a map with apiVersion, kind and metadata")
	}
	if items := document.Get("items"); items != nil && strings.HasSuffix(object.Kind(), "List") {
		for _, item := range items.Items() {
			var err error
			if objects, err = appendObjects(objects, withItemType(item, object)); err != nil {
				return nil, err
			}
		}
		return objects, nil
	}
	for _, key := range []string{"kind", "apiVersion"} {
		if document.Get(key).String() == "" {
			return nil, Errorf(document.At, "not a Kubernetes object: it has no %s", key).WithHint("add the field %s", key)
		}
	}
	return append(objects, object), nil
}

// withItemType types an item of a list such as PodList, whose items the API server sends bare.
func withItemType(item *Node, list Object) *Node {
	if !item.Is(Map) || item.Get("kind") != nil || list.Kind() == "List" {
		return item
	}
	return item.With(NewString(strings.TrimSuffix(list.Kind(), "List"), item.At), "kind").
		With(NewString(list.APIVersion(), item.At), "apiVersion")
}

// AsYAML11 returns the tree as tools on YAML 1.1 read it: an unquoted yes or
// off is a boolean, also as a key, and of repeated keys the last counts.
func (n *Node) AsYAML11() *Node { return n.Rewrite(asYAML11) }

func asYAML11(node *Node) *Node {
	if node.Kind == String && node.Style&Quoted == 0 {
		if value := oldBoolean(node.Text); value != "" {
			return &Node{Key: node.Key, Kind: Bool, Text: value, At: node.At, Style: node.Style & KeyStyles}
		}
	}
	return withKeysAsJSON(node).WithoutRepeatedKeys()
}

// WithoutRepeatedKeys returns a map with only the last of the fields that share a key.
func (n *Node) WithoutRepeatedKeys() *Node {
	var last map[string]*Node
	for _, field := range n.Fields() {
		if field.Style&RepeatedKey != 0 {
			if last == nil {
				last = map[string]*Node{}
			}
			last[field.Key] = field
		}
	}
	if last == nil {
		return n
	}
	return n.MapChildren(func(field *Node) *Node {
		if winner := last[field.Key]; winner != nil && winner != field {
			return nil
		}
		return field
	})
}

// oldBoolean returns "true" or "false" for a word that only YAML 1.1 takes for a boolean.
func oldBoolean(text string) string {
	switch text {
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
		return "true"
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
		return "false"
	}
	return ""
}

// AmbiguousUnquoted reports whether some YAML reader would not take the text for a string.
func AmbiguousUnquoted(text string) bool {
	return oldBoolean(text) != "" || ScalarKind(text) != String
}

// withKeysAsJSON gives each key that is not a string the name that it has once the map is JSON.
func withKeysAsJSON(node *Node) *Node {
	if !slices.ContainsFunc(node.Fields(), func(field *Node) bool { return field.Style&(OddKey|OldBooleanKey) != 0 }) {
		return node
	}
	fields, seen := make([]*Node, len(node.Children)), map[string]bool{}
	for i, field := range node.Children {
		renamed := *field
		if field.Style&OldBooleanKey != 0 {
			renamed.Key = oldBoolean(field.Key)
		} else if kind := ScalarKind(field.Key); field.Style&OddKey != 0 && (kind == Bool || kind == Int || kind == Float) {
			renamed.Key = strings.Trim(string((&Node{Kind: kind, Text: field.Key}).JSON()), `"`)
		}
		if renamed.Style &^= KeyStyles; seen[renamed.Key] {
			renamed.Style |= RepeatedKey
		}
		fields[i], seen[renamed.Key] = &renamed, true
	}
	return node.WithChildren(fields)
}
