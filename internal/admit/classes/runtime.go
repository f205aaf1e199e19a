package classes

import (
	"context"
	"strings"

	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/kubernetes/plugin/pkg/admission/runtimeclass"

	"landfall/internal/admit"
	"landfall/internal/admit/ruling"
	"landfall/internal/finding"
)

var runtimeKind = kind{group: nodev1.GroupName, name: "RuntimeClass", field: "runtimeClassName", notFound: "pod rejected: RuntimeClass %q not found"}

func (c classes) setRuntime(request *admit.Request) admit.Response {
	if request.Source == nil || ruling.IsStoredPod(request) || request.Pod.Spec.RuntimeClassName == nil && request.Pod.Spec.Overhead == nil {
		return admit.Response{}
	}
	j := judgement{kind: runtimeKind, culprit: func(reason string) string {
		if strings.Contains(reason, "nodeSelector[") {
			return "nodeSelector"
		}
		return "overhead"
	}}
	factory, plugin := newFactory(), runtimeclass.NewRuntimeClass()
	if name := request.Pod.Spec.RuntimeClassName; name != nil {
		if *name == "" { // validation refuses that
			return admit.Response{}
		}
		entry, found := c.find(runtimeKind, *name)
		if !found {
			return c.missing(runtimeKind, request, *name)
		}
		class, ok := ruling.Typed[*nodev1.RuntimeClass](entry.Object)
		if !ok {
			return admit.Response{Unchecked: []finding.Unchecked{ruling.Unreadable(entry)}}
		}
		j.class, class.Namespace = entry, ""
		_ = factory.Node().V1().RuntimeClasses().Informer().GetStore().Add(class) // it has a name
	}
	plugin.SetExternalKubeInformerFactory(factory)
	j.run = func(a admission.Attributes) error {
		if err := plugin.Admit(context.Background(), a, nil); err != nil {
			return err
		}
		return plugin.Validate(context.Background(), a, nil)
	}
	return c.apply(request, j)
}
