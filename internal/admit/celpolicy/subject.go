package celpolicy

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
	"landfall/internal/admit/ruling"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
	"landfall/internal/once"
)

// A Subject is an object on its way in. One goroutine has it.
type Subject struct {
	View    *cluster.View
	Request *admit.Request
	// Written is the object as the earlier steps have left it. The object of Input has the server's defaults too.
	Written    manifest.Object
	Input      func() Input
	Attributes admission.Attributes
	// Complete gives an object those defaults.
	Complete func(manifest.Object) manifest.Object
}

// NewSubject returns the object of a request.
func NewSubject(view *cluster.View, request *admit.Request) *Subject {
	s := &Subject{View: view, Request: request, Complete: WithDefaults}
	object := request.Object()
	if request.Source != nil {
		object.Node = object.With(manifest.NewString("v1", object.At), "apiVersion").With(manifest.NewString("Pod", object.At), "kind")
	}
	if request.Pod != nil {
		spec := object.Get("spec")
		s.Complete = func(pod manifest.Object) manifest.Object {
			if pod.Get("spec") != spec {
				return WithDefaults(pod)
			}
			// As long as it is the request's, it has all its defaults but these.
			tolerant := withTolerations(&corev1.Pod{Spec: corev1.PodSpec{Tolerations: request.Pod.Spec.Tolerations}}).(*corev1.Pod)
			tolerations, _ := manifest.FromValue(tolerant.Spec.Tolerations, spec.Position()) // one of the API's own types
			return manifest.Object{Node: pod.With(tolerations.PlacedLike(cmp.Or(spec.Get("tolerations"), spec)), "spec", "tolerations")}
		}
	}
	resource, namespaced := ResourceOf(view, object)
	namespace, operation := "", admission.Create
	if namespaced {
		namespace = cmp.Or(request.Namespace, view.DefaultNamespace)
	}
	if request.Old.Is(object.Group(), object.Kind()) {
		operation = admission.Update
	}
	kind := schema.FromAPIVersionAndKind(object.APIVersion(), object.Kind())
	s.Attributes = admission.NewAttributesRecord(nil, nil, kind, namespace, object.Name(), resource, "", operation, nil, false, nil)
	s.Set(object)
	return s
}

// Set replaces the object.
func (s *Subject) Set(object manifest.Object) {
	s.Written = object
	s.Input = sync.OnceValue(func() Input {
		request := *s.Request
		request.Namespace, request.Old = s.Attributes.GetNamespace(), manifest.Object{}
		if s.Attributes.GetOperation() == admission.Update {
			request.Old = s.Complete(s.Request.Old)
		}
		return NewInput(s.View, &request, s.Complete(object))
	})
}

// IsExempt is true of the objects that configure admission, which no policy may lock.
func (s *Subject) IsExempt() bool {
	return s.Attributes.GetKind().Group == registration.GroupName && rules.IsExemptAdmissionConfigurationResource(s.Attributes)
}

// defaulted has trees without positions, by the content that they were made of.
var defaulted once.Map[manifest.Digest, *manifest.Node]

// WithDefaults returns an object of a built-in kind as the server has it by the time that policies see it.
func WithDefaults(object manifest.Object) manifest.Object {
	if object.Node == nil || object.Kind() == "Secret" { // its values must stay as they are
		return withSecretDefaults(object)
	}
	tree, _ := defaulted.Do(object.Digest(), func() (*manifest.Node, error) {
		typed, ok := builtin.TypedObject(object)
		if !ok {
			return nil, nil
		}
		return manifest.FromValue(withTolerations(typed), manifest.Position{})
	})
	if tree == nil {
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
