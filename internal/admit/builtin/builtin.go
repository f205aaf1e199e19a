// Package builtin judges the objects of Kubernetes' own kinds, in Kubernetes' own code:
// strict decoding, defaults, and the validation of a create and of an update.
package builtin

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"landfall/internal/admit"
	"landfall/internal/admit/fault"
	"landfall/internal/admit/gates"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
	"landfall/internal/once"
)

// Plugin is an admit.Plugin.
func Plugin(view *cluster.View) []admit.Step {
	s := server{view.Kubernetes}
	return []admit.Step{{Phase: admit.Decoding, Run: s.decode}, {Phase: admit.Defaulting, Run: s.setDefaults}, {Phase: admit.Validation, Run: s.validate}}
}

// A server is that of Kubernetes 1.minor.
type server struct{ minor int }

// A reading is what every copy of an object has in common.
type reading struct {
	// typed has no defaults, and is nil if the object cannot be decoded. Nobody may change it.
	typed  runtime.Object
	strays []fault.Fault
	// blanks are the values of a Secret that typed has a stand-in for.
	blanks []fault.Fault
	// invalid has the faults of a create, for each release and namespace.
	invalid once.Map[place, []fault.Fault]
}

type place struct {
	minor     int
	namespace string
}

// readings goes by content, since overlays repeat most of their objects.
var readings once.Map[manifest.Digest, *reading]

func kindOf(object manifest.Object) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(object.APIVersion(), object.Kind())
}

// read returns nil for a kind that is not built in, or that the linked release has no type for.
func read(object manifest.Object) *reading {
	kind := kindOf(object)
	if kind.Version == runtime.APIVersionInternal || !legacyscheme.Scheme.Recognizes(kind) {
		return nil
	}
	r, _ := readings.Do(object.Digest(), func() (*reading, error) { return newReading(object, kind), nil })
	if slices.ContainsFunc(r.strays, func(f fault.Fault) bool { return f.Class == fault.Unknown || f.Class == fault.Mistyped }) {
		return newReading(object, kind) // how such a fault is mended depends on how it was written
	}
	return r
}

func newReading(object manifest.Object, kind schema.GroupVersionKind) *reading {
	r := &reading{}
	typed, _ := legacyscheme.Scheme.New(kind) // it is recognised
	tree := r.withStandIns(object)
	tree, r.strays = fault.Strays(manifest.Object{Node: tree}, ShapeOf(reflect.TypeOf(typed)))
	if tree.Decode(typed) == nil {
		r.typed = typed
	} else if !slices.ContainsFunc(r.strays, func(f fault.Fault) bool { return f.Class == fault.Mistyped }) { // its message may quote a secret
		r.strays = append(r.strays, fault.Fault{Class: fault.Mistyped, Text: "it cannot be decoded", Entry: "cannot unmarshal a value", Fix: "check the types of its values"})
	}
	return r
}

// withStandIns gives a Secret's unknown values one that every type of Secret takes.
func (r *reading) withStandIns(object manifest.Object) *manifest.Node {
	data := object.Get("data")
	if object.Kind() != "Secret" || !data.Is(manifest.Map) {
		return object.Node
	}
	return object.With(data.MapChildren(func(value *manifest.Node) *manifest.Node {
		if !fault.IsUnfilled(value) && !strings.ContainsAny(value.Text, "$<") {
			return value
		}
		r.blanks = append(r.blanks, fault.Fault{Class: fault.Unfilled, Path: []string{"data", value.Key}})
		return manifest.NewString("e30=", value.At).Named(value.Key) // {}
	}), "data")
}

// Typed returns a request's object in its Go type and with its defaults, if its kind is built in. The caller may change it.
func Typed(request *admit.Request) (runtime.Object, bool) {
	if request.Pod != nil {
		return request.Pod.DeepCopy(), true
	}
	return TypedObject(request.Object())
}

// TypedObject is Typed for any object.
func TypedObject(object manifest.Object) (runtime.Object, bool) {
	r := read(object)
	if r == nil || r.typed == nil {
		return nil, false
	}
	return defaulted(r.typed), true
}

func defaulted(typed runtime.Object) runtime.Object {
	typed = typed.DeepCopyObject()
	legacyscheme.Scheme.Default(typed)
	return typed
}

// decode goes on to validate an object that it refuses, so that all its faults come at once.
func (s server) decode(request *admit.Request) admit.Response {
	object := request.Object()
	r := read(object)
	if r == nil {
		return admit.Response{}
	}
	// A Pod is validated once admission has filled it in, if it gets that far.
	isPod := object.Is("", "Pod")
	response := fault.Respond(request, r.strays)
	switch {
	case response.Refusal != "", isPod && object.Get("spec", "containers").IsEmpty():
		return fault.Respond(request, s.faultsOf(request, r))
	case isPod:
		return response
	}
	return admit.Response{}
}

func (s server) validate(request *admit.Request) admit.Response {
	if request.Source != nil {
		return s.validatePod(request)
	}
	r := read(request.Object())
	if r == nil {
		return admit.Response{}
	}
	return fault.Respond(request, s.faultsOf(request, r))
}

func (s server) faultsOf(request *admit.Request, r *reading) []fault.Fault {
	if r.typed == nil {
		return r.strays
	}
	object, namespace := request.Object(), cmp.Or(request.Namespace, "default")
	invalid, _ := r.invalid.Do(place{s.minor, namespace}, func() ([]fault.Fault, error) {
		return gates.As(s.minor, func() []fault.Fault {
			_, errs := create(defaulted(r.typed), namespace)
			return s.weighed(object, fault.Invalid(object, errs, r.strays...))
		}), nil
	})
	faults := fault.Merged(r.strays, invalid)
	if len(r.strays) == 0 {
		faults = append(faults, s.faultsOfUpdate(request, r.typed, invalid)...)
	}
	return append(faults, r.blanks...)
}
