package manifest

import (
	"cmp"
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

// ID is what tells an object from all others in a cluster.
type ID struct{ Group, Kind, Namespace, Name string }

// Ref names the object to the user.
func (id ID) Ref() string { return Ref(id.Kind, id.Namespace, id.Name) }

// ID returns the object's identity, in a namespace that is for an object which names none.
func (o Object) ID(namespace string) ID {
	return ID{o.Group(), o.Kind(), cmp.Or(o.Namespace(), namespace), o.Name()}
}

// Is reports whether the object is of a kind in a group.
func (o Object) Is(group, kind string) bool { return o.Kind() == kind && o.Group() == group }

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
		if document.Style&AfterBareReturn != 0 {
			return nil, Errorf(document.At, "kubectl drops this document, because the line before its --- ends in a bare carriage return").
				WithHint("save the file with LF or CRLF line endings")
		}
		var err error
		objects, err = appendObjects(objects, document.AsKubectl())
		if err != nil {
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
			objects, err = appendObjects(objects, withItemType(item, object))
			if err != nil {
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
