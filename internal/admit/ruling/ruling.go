// Package ruling has what the plugins share that judge one object by another, such as a quota or a policy:
// whether that one is in force, how its refusal is reported, and the request as Kubernetes' own plugins take it.
package ruling

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/kubernetes/pkg/apis/core"
	conversions "k8s.io/kubernetes/pkg/apis/core/v1"

	"landfall/internal/admit"
	"landfall/internal/admit/builtin"
	"landfall/internal/admit/fault"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// Title names an object by its kind and name.
func Title(entry cluster.Entry) string { return entry.Kind() + " " + entry.Name() }

// Doubt says why an object may not be in force as it is, or returns nil.
func Doubt(view *cluster.View, entry cluster.Entry) *manifest.Note {
	switch {
	case view.MayBeElsewhere(entry):
		return &manifest.Note{At: entry.Nearest("metadata", "name"), Text: "nothing says that " + Title(entry) + " goes to this cluster"}
	case len(entry.Rivals) > 0:
		return &manifest.Note{At: entry.Rivals[0].At, Text: "another root defines " + Title(entry) + " otherwise"}
	}
	return nil
}

// Typed returns an object of a built-in kind with its defaults, unless a value that matters is filled in later.
func Typed[T runtime.Object](object manifest.Object) (typed T, ok bool) {
	if object.Without("metadata").Without("description").Find(fault.IsUnfilled) != nil {
		return typed, false
	}
	decoded, _ := builtin.TypedObject(object)
	typed, ok = decoded.(T)
	return typed, ok
}

// Unreadable is for an object that Typed does not return.
func Unreadable(entry cluster.Entry) finding.Unchecked {
	return finding.Unchecked{At: entry.At, Reason: Title(entry) + " may refuse it: that is invalid, or holds a value that is filled in later"}
}

// Subject is what a finding calls the request's object.
func Subject(request *admit.Request) string {
	if request.Source != nil {
		return "the pod"
	}
	return "the " + request.Object().Kind()
}

// OneLine bounds a text that a policy has made. The symptom has all of it.
func OneLine(text string) string {
	const longest = 300
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "..."
	}
	return text
}

// Refuse adds an error to a response, and refuses the object with its symptom. With a doubt it adds a warning.
func Refuse(response *admit.Response, request *admit.Request, found finding.Finding, doubt *manifest.Note) {
	found.Severity = finding.Error
	if request.Source != nil && request.Source.MayBePatch {
		doubt = cmp.Or(doubt, &manifest.Note{Text: "nothing is known to deploy it, and it may be a patch"})
	}
	if unknown := cmp.Or(doubt, request.Partial, request.Sample); unknown != nil {
		found = found.Doubted(*unknown)
	} else {
		response.Refusal = cmp.Or(response.Refusal, found.Symptom)
	}
	response.Findings = append(response.Findings, found)
}

// Attributes returns a request for one of Kubernetes' own plugins. Without an old object it is a create.
func Attributes(object, old runtime.Object, resource schema.GroupVersionResource, namespace, name string) admission.Attributes {
	operation := admission.Create
	if old != nil {
		operation = admission.Update
	}
	return admission.NewAttributesRecord(object, old, schema.GroupVersionKind{}, namespace, name, resource, "", operation, nil, false, nil)
}

// Resource returns a resource of the core group.
func Resource(plural string) schema.GroupVersionResource {
	return corev1.SchemeGroupVersion.WithResource(plural)
}

// Reason returns a plugin's refusal without the object's name.
func Reason(refusal error) string {
	_, reason, _ := strings.Cut(refusal.Error(), " is forbidden: ")
	return cmp.Or(reason, refusal.Error())
}

// OnPod runs one of Kubernetes' own plugins on a copy of a pod, and returns that copy.
func OnPod(pod *corev1.Pod, plugin func(admission.Attributes) error) (*corev1.Pod, error) {
	internal, changed := &core.Pod{}, &corev1.Pod{TypeMeta: pod.TypeMeta}
	if err := conversions.Convert_v1_Pod_To_core_Pod(pod.DeepCopy(), internal, nil); err != nil {
		return nil, err
	}
	if err := plugin(Attributes(internal, nil, Resource("pods"), pod.Namespace, pod.Name)); err != nil {
		return nil, err
	}
	if err := conversions.Convert_core_Pod_To_v1_Pod(internal, changed, nil); err != nil {
		return nil, err
	}
	changed.Spec.DeprecatedServiceAccount = pod.Spec.DeprecatedServiceAccount
	return changed, nil
}

// InternalClaim returns a claim as Kubernetes' own plugins take it.
func InternalClaim(claim *corev1.PersistentVolumeClaim) *core.PersistentVolumeClaim {
	internal := &core.PersistentVolumeClaim{}
	_ = conversions.Convert_v1_PersistentVolumeClaim_To_core_PersistentVolumeClaim(claim, internal, nil) // it only copies fields
	return internal
}

// Changes returns the fields of the spec in which two pods differ.
func Changes(before, after *corev1.Pod, by manifest.Note) []admit.Change {
	tree := func(pod *corev1.Pod) *manifest.Node {
		node, _ := manifest.FromValue(pod, by.At) // it was decoded from one
		return node.Only("spec")
	}
	_, changes := admit.Changed(tree(before), tree(after), by)
	return changes
}

// Written returns a pod as its owner has it, with the values that are filled in later.
func Written(request *admit.Request) *manifest.Node {
	if source := request.Source; source.Task == nil {
		return cmp.Or(source.Owner.Get(source.TemplatePath...), source.Tree)
	}
	return request.Source.Tree
}

// IsStoredPod reports whether a request is for a bare Pod that the cluster already has. Most plugins leave that alone.
func IsStoredPod(request *admit.Request) bool {
	return request.Source != nil && request.Source.Owner.Is("", "Pod") && request.Old.Node != nil
}
