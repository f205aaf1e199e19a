package classes

import (
	"context"
	"slices"
	"strings"

	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/kubernetes/pkg/apis/scheduling"
	systemclasses "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	"k8s.io/kubernetes/plugin/pkg/admission/priority"

	"landfall/internal/admit"
	"landfall/internal/admit/ruling"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

var priorityKind = kind{
	group: schedulingv1.GroupName, name: "PriorityClass", field: "priorityClassName", notFound: "no PriorityClass with name %s was found",
	stock: []string{scheduling.SystemClusterCritical, scheduling.SystemNodeCritical},
}

func priorityPlugin(class *schedulingv1.PriorityClass) *priority.Plugin {
	factory, plugin := newFactory(), priority.NewPlugin()
	if class != nil {
		class.Namespace = ""                                                             // kustomize and charts may give it one
		_ = factory.Scheduling().V1().PriorityClasses().Informer().GetStore().Add(class) // it has a name
	}
	plugin.SetExternalKubeInformerFactory(factory)
	return plugin
}

func systemClass(name string) *schedulingv1.PriorityClass {
	all := systemclasses.SystemPriorityClasses()
	class := all[slices.IndexFunc(all, func(one *schedulingv1.PriorityClass) bool { return one.Name == name })].DeepCopy()
	systemclasses.SetDefaults_PriorityClass(class)
	return class
}

// defaultsBut returns the classes that are marked as the default, but for one. Those that are surely in force come first.
func (c classes) defaultsBut(name string) []cluster.Entry {
	var sure, unsure []cluster.Entry
	for _, entry := range c.list(priorityKind) {
		switch {
		case !entry.Get("globalDefault").True() || entry.Name() == name:
		case ruling.Doubt(c.view, entry) == nil:
			sure = append(sure, entry)
		default:
			unsure = append(unsure, entry)
		}
	}
	return append(sure, unsure...)
}

func (c classes) setPriority(request *admit.Request) admit.Response {
	if request.Source == nil || ruling.IsStoredPod(request) {
		return admit.Response{}
	}
	spec := &request.Pod.Spec
	j := judgement{kind: priorityKind, culprit: func(reason string) string {
		if strings.Contains(reason, "PreemptionPolicy") {
			return "preemptionPolicy"
		}
		return "priority"
	}}
	var class *schedulingv1.PriorityClass
	switch name := spec.PriorityClassName; {
	case slices.Contains(priorityKind.stock, name):
		class = systemClass(name)
	case name != "":
		entry, found := c.find(priorityKind, name)
		if !found {
			return c.missing(priorityKind, request, name)
		}
		j.class = entry
	default:
		if defaults := c.defaultsBut(""); len(defaults) > 0 {
			j.class = defaults[0]
		} else if spec.Priority == nil && spec.PreemptionPolicy == nil {
			return admit.Response{}
		} else if !c.view.Complete(priorityKind.name, "") {
			j.doubt = &manifest.Note{Text: "the cluster may have a default PriorityClass that is just so"}
		}
	}
	if j.class.Node != nil {
		typed, ok := ruling.Typed[*schedulingv1.PriorityClass](j.class.Object)
		if !ok {
			return admit.Response{Unchecked: []finding.Unchecked{ruling.Unreadable(j.class)}}
		}
		class = typed
	}
	j.run = func(a admission.Attributes) error { return priorityPlugin(class).Admit(context.Background(), a, nil) }
	return c.apply(request, j)
}

// keepOneDefault refuses a second default class: of two in one root, the later.
func (c classes) keepOneDefault(request *admit.Request) (response admit.Response) {
	if request.Source != nil || !request.Object().Is(priorityKind.group, priorityKind.name) || !request.Object().Get("globalDefault").True() {
		return response
	}
	object := request.Object()
	others := slices.DeleteFunc(c.defaultsBut(object.Name()), func(other cluster.Entry) bool {
		return other.From == cluster.OwnRoot && other.At.Compare(object.At) > 0
	})
	if len(others) == 0 || request.Old.Get("globalDefault").True() {
		return response
	}
	first, _ := ruling.Typed[*schedulingv1.PriorityClass](others[0].Object)
	resource := schedulingv1.SchemeGroupVersion.WithResource("priorityclasses")
	attributes := ruling.Attributes(&scheduling.PriorityClass{GlobalDefault: true}, nil, resource, "", object.Name())
	if refusal := priorityPlugin(first).Validate(context.Background(), attributes, nil); refusal != nil {
		ruling.Refuse(&response, request, finding.Finding{
			Rule: finding.ClassRefused, Key: "globalDefault", At: object.Nearest("globalDefault"), Label: "a second default", Symptom: refusal.Error(),
			Message: "the API server will refuse the PriorityClass: " + first.Name + " is the default already",
			Because: []manifest.Note{{At: others[0].Nearest("globalDefault"), Text: "only one class may have this"}},
			Fix:     "set globalDefault in one of them only",
		}, ruling.Doubt(c.view, others[0]))
	}
	return response
}
