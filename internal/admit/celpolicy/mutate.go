package celpolicy

import (
	"context"
	"strings"
	"sync"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/admission"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	"k8s.io/apiserver/pkg/cel/mutation"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"

	"landfall/internal/admit"
	"landfall/internal/manifest"
	"landfall/internal/secret"
)

// Mutate applies one of the mutations to the input's object. The changes, which are none if it is the same, are by a policy of some title.
// It does not look at the conditions.
func (p *Program) Mutate(i int, in Input, title string) (manifest.Object, []admit.Change, *Fault) {
	at, before := p.Mutations[i].At, concealed(in.object)
	after, fault := evaluate(p, in, at, func(e *evaluation) (*manifest.Node, *Fault) {
		value, fault := e.result(p.mutations[i])
		if fault != nil {
			return nil, fault
		}
		if why := obstacle(value, in.Hide(before) != before); why != "" {
			return nil, unknownAt(at, why)
		}
		return apply(e.ctx, p.Mutations[i], value, before)
	})
	if fault != nil {
		return in.object, nil, fault
	}
	after, changes := admit.Changed(before.Node, after, manifest.Note{At: at, Text: title})
	if len(changes) == 0 {
		return in.object, nil, nil
	}
	if before.Node != in.object.Node {
		after = revealed(after, in.object)
	}
	return manifest.Object{Node: after}, changes, nil
}

// revealed gives a Secret back the values that no patch has replaced.
func revealed(patched *manifest.Node, original manifest.Object) *manifest.Node {
	for _, part := range secretParts {
		for _, value := range original.Get(part).Fields() {
			if patched.Get(part, value.Key).String() == secret.Placeholder {
				patched = patched.With(value, part, value.Key)
			}
		}
	}
	return patched
}

// obstacle says why a patch is not tried, or returns "".
func obstacle(result ref.Val, holdsSecret bool) string {
	const maxCopies = 8 // each may double the object
	if weigh(result, maxWeight) > maxWeight {
		return "its patch is larger than the API server takes"
	}
	operations := map[string]int{}
	if list, isList := result.(traits.Lister); isList {
		for items := list.Iterator(); items.HasNext() == types.True; {
			if operation, is := items.Next().(*mutation.JSONPatchVal); is {
				operations[operation.Op]++
			}
		}
	}
	switch {
	case operations["copy"] > maxCopies:
		return "its patch makes too many copies"
	case operations["copy"]+operations["move"]+operations["test"] > 0 && holdsSecret:
		return "its patch may read a secret value"
	}
	return ""
}

// builtInSchemas takes 60 ms.
var builtInSchemas = sync.OnceValue(func() managedfields.TypeConverter { return applyconfigurations.NewTypeConverter(scheme.Scheme) })

func apply(ctx context.Context, m Mutation, value ref.Val, object manifest.Object) (*manifest.Node, *Fault) {
	kind := schema.FromAPIVersionAndKind(object.APIVersion(), object.Kind())
	content, _ := object.Value().(map[string]any)
	target := &unstructured.Unstructured{Object: content}
	request := patch.Request{
		ObjectInterfaces: admission.NewObjectInterfacesFromScheme(scheme.Scheme),
		VersionedAttributes: &admission.VersionedAttributes{
			Attributes:    admission.NewAttributesRecord(target, nil, kind, object.Namespace(), object.Name(), schema.GroupVersionResource{}, "", admission.Create, nil, false, nil),
			VersionedKind: kind, VersionedObject: admission.NewLazyObject(target),
		},
	}
	patcher, hasSchema := patch.NewJSONPatcher(evaluated{value}), true
	if !m.IsJSONPatch {
		patcher, hasSchema = patch.NewApplyConfigurationPatcher(evaluated{value}), scheme.Scheme.Recognizes(kind)
		request.TypeConverter = managedfields.NewDeducedTypeConverter()
		if hasSchema {
			request.TypeConverter = builtInSchemas()
		}
	}
	patched, err := patcher.Patch(ctx, request, 0)
	if err == nil {
		var tree *manifest.Node
		tree, err = manifest.FromValue(patched, m.At)
		if err == nil {
			return tree, nil
		}
	}
	// The object's own faults are for validation to tell.
	unknown := !hasSchema || strings.Contains(err.Error(), "failed to convert original object")
	return nil, &Fault{At: m.At, Message: shorten(err.Error()), Unknown: unknown}
}

// evaluated hands the server's patchers a result that is at hand.
type evaluated struct{ value ref.Val }

func (e evaluated) CompilationErrors() []error { return nil }

func (e evaluated) ForInput(_ context.Context, _ *admission.VersionedAttributes, _ *admissionv1.AdmissionRequest,
	_ plugincel.OptionalVariableBindings, _ *corev1.Namespace, budget int64,
) (plugincel.EvaluationResult, int64, error) {
	return plugincel.EvaluationResult{EvalResult: e.value}, budget, nil
}
