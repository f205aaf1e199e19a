package admissionpolicy

import (
	"cmp"
	"context"
	"sync"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
	"k8s.io/kubernetes/plugin/pkg/admission/defaulttolerationseconds"

	"landfall/internal/admit"
	"landfall/internal/admit/builtin"
	"landfall/internal/admit/celpolicy"
	"landfall/internal/admit/ruling"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

// A subject is an object on its way in. One goroutine has it.
type subject struct {
	view    *cluster.View
	request *admit.Request
	// written is the object as the earlier steps have left it. The object of input has the server's defaults too.
	written    manifest.Object
	input      func() celpolicy.Input
	attributes admission.Attributes
}

func newSubject(view *cluster.View, request *admit.Request) *subject {
	s := &subject{view: view, request: request}
	object := request.Object()
	if request.Source != nil {
		object.Node = object.With(manifest.NewString("v1", object.At), "apiVersion").With(manifest.NewString("Pod", object.At), "kind")
	}
	resource, namespaced := celpolicy.ResourceOf(view, object)
	namespace, operation := "", admission.Create
	if namespaced {
		namespace = cmp.Or(request.Namespace, view.DefaultNamespace)
	}
	if request.Old.Is(object.Group(), object.Kind()) {
		operation = admission.Update
	}
	kind := schema.FromAPIVersionAndKind(object.APIVersion(), object.Kind())
	s.attributes = admission.NewAttributesRecord(nil, nil, kind, namespace, object.Name(), resource, "", operation, nil, false, nil)
	s.set(object)
	return s
}

func (s *subject) set(object manifest.Object) {
	s.written = object
	s.input = sync.OnceValue(func() celpolicy.Input {
		request := *s.request
		request.Namespace, request.Old = s.attributes.GetNamespace(), manifest.Object{}
		if s.attributes.GetOperation() == admission.Update {
			request.Old = withDefaults(s.request.Old)
		}
		return celpolicy.NewInput(s.view, &request, withDefaults(object))
	})
}

// isExempt is true of the objects that configure admission, which no policy may lock.
func (s *subject) isExempt() bool {
	return s.attributes.GetKind().Group == registration.GroupName && rules.IsExemptAdmissionConfigurationResource(s.attributes)
}

// withDefaults returns an object of a built-in kind as the server has it by the time that policies see it.
func withDefaults(object manifest.Object) manifest.Object {
	typed, ok := builtin.TypedObject(object)
	if !ok || object.Kind() == "Secret" { // its values must stay as they are
		return withSecretDefaults(object)
	}
	tree, err := manifest.FromValue(withTolerations(typed), object.At)
	if err != nil {
		return object
	}
	return manifest.Object{Node: tree.PlacedLike(object.Node)}
}

func withSecretDefaults(object manifest.Object) manifest.Object {
	if object.Is("", "Secret") && object.Get("type").String() == "" {
		object.Node = object.With(manifest.NewString(string(corev1.SecretTypeOpaque), object.At), "type")
	}
	return object
}

func withTolerations(typed runtime.Object) runtime.Object {
	pod, isPod := typed.(*corev1.Pod)
	if !isPod {
		return typed
	}
	tolerant, _ := ruling.OnPod(pod, func(a admission.Attributes) error {
		plugin := defaulttolerationseconds.NewDefaultTolerationSeconds()
		plugin.InspectFeatureGates(nil) // it reads none, and sets the tolerations
		return plugin.Admit(context.Background(), a, nil)
	})
	return cmp.Or(tolerant, pod)
}
