package celpolicy

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"landfall/internal/admit"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// An Input is what expressions see. Its values are those of ValueOf, or nil for null. One serves many programs.
type Input struct {
	Old, Params, Namespace any
	Request                map[string]any
	// Extra has the variables that a Dialect declares.
	Extra map[string]any

	object manifest.Object
	// value is made when an expression first runs.
	value func() any
	// written has the values that are filled in later, which an object with defaults may lack.
	written *manifest.Node
	// generated is true of a pod that a controller makes.
	generated bool
	isSecret  func(string) bool
}

// NewInput returns a request as policies see it. The object is the request's, with its defaults.
func NewInput(view *cluster.View, request *admit.Request, object manifest.Object) Input {
	resource, namespaced := ResourceOf(view, object)
	namespace := ""
	if namespaced {
		namespace = request.Namespace
		object.Node = object.With(manifest.NewString(namespace, object.Nearest("metadata", "namespace")), "metadata", "namespace")
	}
	kind := map[string]any{"group": resource.Group, "version": resource.Version, "kind": object.Kind()}
	plural := map[string]any{"group": resource.Group, "version": resource.Version, "resource": resource.Resource}
	in := Input{isSecret: request.IsSecret, Request: map[string]any{
		"kind": kind, "requestKind": kind, "resource": plural, "requestResource": plural,
		"operation": "CREATE", "dryRun": false, "userInfo": userInfo(request.User), "options": Unknown("the request's options"),
	}}
	// The server leaves out what is empty.
	if object.Name() != "" {
		in.Request["name"] = object.Name()
	}
	if request.Old.Node != nil {
		in.Old, in.Request["operation"] = ValueOf(in.Hide(request.Old)), "UPDATE"
	}
	if namespaced {
		in.Request["namespace"], in.Namespace = namespace, in.namespaceValue(view, namespace)
	} else if object.Is("", "Namespace") {
		in.Request["namespace"] = object.Name()
	}
	in.written = request.Object().Node
	if source := request.Source; source != nil {
		in.written, in.generated = source.Tree, !source.Owner.Is("", "Pod")
	}
	return in.With(object)
}

// With returns the input with another object.
func (in Input) With(object manifest.Object) Input {
	in.object = object
	in.value = sync.OnceValue(func() any {
		value := ValueOf(in.Hide(manifest.Object{Node: withBlanks(object.Node, in.written)}))
		if fields, isMap := value.(map[string]any); isMap {
			addServerFields(fields, object, in.generated)
		}
		return value
	})
	return in
}

// Object returns the object that is judged.
func (in Input) Object() manifest.Object { return in.object }

// ResourceOf returns the plural name of an object's kind, and whether it has a namespace. Both are guessed for a kind that nothing defines.
func ResourceOf(view *cluster.View, object manifest.Object) (resource schema.GroupVersionResource, namespaced bool) {
	resource, _ = meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(object.APIVersion(), object.Kind()))
	// That guess makes "gatewaies".
	if stem, found := strings.CutSuffix(resource.Resource, "ies"); found && stem != "" && strings.ContainsAny(stem[len(stem)-1:], "aeiou") {
		resource.Resource = stem + "ys"
	}
	resource.Resource = cmp.Or(view.State().Plural(resource.Group, object.Kind()), resource.Resource)
	namespaced, known := view.State().Scopes().Namespaced(object)
	return resource, namespaced || !known && (object.Namespace() != "" || !strings.HasPrefix(object.Kind(), "Cluster"))
}

func userInfo(user workload.Requester) any {
	if user.Assumed || user.User == "" {
		return Unknown("the requester, which --as names")
	}
	return map[string]any{"username": user.User, "groups": GroupsOf(user), "uid": Unknown("the requester's uid"), "extra": Unknown("the requester's extra fields")}
}

// GroupsOf returns a requester's groups, with the one that the server adds.
func GroupsOf(user workload.Requester) []string {
	if slices.Contains(user.Groups, "system:authenticated") {
		return user.Groups
	}
	return append(slices.Clip(user.Groups), "system:authenticated")
}

const nameLabel = "kubernetes.io/metadata.name"

// NamespaceOf returns a namespace with the label that the server adds, and false if no more than that is known of it.
func NamespaceOf(view *cluster.View, name string) (namespace manifest.Object, known bool) {
	entry := view.Namespace(name).Entry
	if entry.Node != nil {
		// Find takes definitions for one that differ only in labels.
		all, _ := view.Get(manifest.ID{Kind: "Namespace", Name: name})
		known = len(entry.Rivals) == 0 && !view.IsForeign(entry) && !slices.ContainsFunc(all.Copies, func(other manifest.Object) bool {
			return !other.Get("metadata", "labels").Equal(all.Get("metadata", "labels"))
		})
	}
	if known {
		namespace = entry.Object
	}
	text := manifest.NewString(name, namespace.Position())
	return manifest.Object{Node: namespace.With(text, "metadata", "name").With(text, "metadata", "labels", nameLabel)}, known
}

func (in Input) namespaceValue(view *cluster.View, name string) any {
	if namespace, known := NamespaceOf(view, name); known {
		value := ValueOf(in.Hide(manifest.Object{Node: namespace.With(manifest.NewString("Active", namespace.At), "status", "phase")}))
		fields, _ := value.(map[string]any)
		if metadata, isMap := fields["metadata"].(map[string]any); isMap && view.Complete("Namespace", name) && view.Namespace(name).From == cluster.Stored {
			metadata["annotations"] = Unknown("the annotations of namespace " + name + ", which a snapshot does not hold")
		}
		return value
	}
	unknown := Unknown("Namespace " + name + ", which is not in sight")
	return map[string]any{"spec": unknown, "status": unknown, "metadata": map[string]any{"name": name, "labels": unknown, "annotations": unknown}}
}
