// Package classes applies PriorityClasses and RuntimeClasses to pods, and StorageClasses to claims that grow, in Kubernetes' own code.
package classes

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/client-go/informers"

	"landfall/internal/admit"
	"landfall/internal/admit/fault"
	"landfall/internal/admit/gates"
	"landfall/internal/admit/ruling"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// Plugin is an admit.Plugin.
func Plugin(view *cluster.View) []admit.Step {
	c := classes{view}
	return []admit.Step{
		{Phase: admit.Defaulting, Run: c.setPriority}, {Phase: admit.Defaulting, Run: c.setRuntime},
		{Phase: admit.Enforcement, Run: c.keepOneDefault}, {Phase: admit.Enforcement, Run: c.allowResize},
	}
}

type classes struct{ view *cluster.View }

// A kind is a kind of class, and the field of a pod's spec that names one.
type kind struct {
	group, name, field string
	// notFound is the server's refusal, as a format for the name.
	notFound string
	// stock are the names that every cluster has.
	stock []string
}

// newFactory returns informers that are filled by hand, and never started.
func newFactory() informers.SharedInformerFactory { return informers.NewSharedInformerFactory(nil, 0) }

func (c classes) list(k kind) []cluster.Entry {
	return slices.DeleteFunc(c.view.List(k.name, ""), func(entry cluster.Entry) bool { return entry.Group() != k.group })
}

func (c classes) find(k kind, name string) (cluster.Entry, bool) {
	entry, found := c.view.Find(k.name, "", name)
	return entry, found && entry.Group() == k.group
}

// missing is for a class that is not in sight. That is an error only if a snapshot or a near miss shows it.
func (c classes) missing(k kind, request *admit.Request, name string) (response admit.Response) {
	at := request.Source.At("spec", k.field)
	if fault.IsUnfilled(manifest.NewString(name, at)) {
		return admit.Response{Unchecked: []finding.Unchecked{{At: at, Reason: "its " + k.field + " is filled in later, so the pod is judged without it"}}}
	}
	found := finding.Finding{
		Rule: finding.ClassRefused, Severity: finding.Error, Object: request.Ref, Task: request.Source.TaskName(), Key: k.field, At: at, Label: "no such class",
		Message: fmt.Sprintf("the API server will refuse the pod: there is no %s %s", k.name, name),
		Symptom: fmt.Sprintf("pods %q is forbidden: "+k.notFound, request.Pod.Name, name), Fix: "add the " + k.name + ", or name one that exists",
	}
	isSlip := func(meant string) bool { return manifest.IsSlip(name, meant) }
	known, certain := c.list(k), c.view.Complete(k.name, "")
	var doubt *manifest.Note
	if i := slices.IndexFunc(k.stock, isSlip); i >= 0 {
		found.Fix, certain = "did you mean "+k.stock[i]+"?", true
	} else if i := slices.IndexFunc(known, func(entry cluster.Entry) bool { return isSlip(entry.Name()) }); i >= 0 {
		found.Fix, found.Because = "did you mean "+known[i].Name()+"?", []manifest.Note{{At: known[i].Nearest("metadata", "name"), Text: "this one is nearly of that name"}}
		if !certain {
			doubt, certain = ruling.Doubt(c.view, known[i]), true
		}
	}
	if certain {
		ruling.Refuse(&response, request, found, doubt)
		return response
	}
	id := manifest.ID{Group: k.group, Kind: k.name, Name: name}
	return admit.Response{Unchecked: []finding.Unchecked{{At: at, Reason: "the cluster must already have " + id.Ref(), Needs: &finding.Need{ID: id, IfAbsent: found}}}}
}

// A judgement is what one of Kubernetes' plugins does to a pod, by one class or none.
type judgement struct {
	kind
	class cluster.Entry
	doubt *manifest.Note
	run   func(admission.Attributes) error
	// culprit returns the field of the spec that a refusal is about.
	culprit func(reason string) string
}

// apply leaves the pod unchanged by a class that may not be in force, so that no later error rests on it.
func (c classes) apply(request *admit.Request, j judgement) (response admit.Response) {
	by := manifest.Note{Text: "the API server"}
	if j.class.Node != nil {
		by, j.doubt = manifest.Note{At: j.class.Nearest("metadata", "name"), Text: ruling.Title(j.class)}, ruling.Doubt(c.view, j.class)
	}
	var refusal error
	pod := gates.As(c.view.Kubernetes, func() (pod *corev1.Pod) {
		pod, refusal = ruling.OnPod(request.Pod, j.run)
		return pod
	})
	if refusal == nil {
		if j.doubt == nil {
			response.Pod, response.Changes = pod, ruling.Changes(request.Pod, pod, by)
		}
		return response
	}
	field := j.culprit(refusal.Error())
	found := finding.Finding{
		Rule: finding.ClassRefused, Key: field, At: request.Source.At("spec", field), Label: "the class decides this", Symptom: refusal.Error(),
		Message: fmt.Sprintf("the API server will refuse the pod: its %s is not that of its %s", field, j.name),
		Fix:     fmt.Sprintf("remove it, or name a class that has it in %s", j.field),
	}
	if j.class.Node != nil {
		found.Because = []manifest.Note{{At: by.At, Text: "the pod has this class"}}
	}
	ruling.Refuse(&response, request, found, j.doubt)
	return response
}
