package engine

import (
	"slices"

	"landfall/internal/admit"
	"landfall/internal/admit/celpolicy"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// newTemplate returns the template that a pod is made of. Whoever applies its controller sends it.
func newTemplate(view *cluster.View, pod *admit.Request, template *manifest.Node) *Subject {
	controller := pod.Source.Owner
	text := func(text string) *manifest.Node {
		return manifest.NewString(text, controller.Nearest("metadata", "name"))
	}
	template = template.With(text("v1"), "apiVersion").With(text("Pod"), "kind").With(text(controller.Name()), "metadata", "name")
	request := pod.For(manifest.Object{Node: template})
	request.User.Assumed = true
	s := newSubject(view, request)
	s.Controller, s.Complete = controller, func(template manifest.Object) manifest.Object {
		return withTemplateDefaults(template, controller, slices.Concat(pod.Source.TemplatePath, []string{"spec"}))
	}
	return s
}

// withTemplateDefaults leaves out the defaults that only a pod gets, such as requests from limits.
func withTemplateDefaults(pod, controller manifest.Object, path []string) manifest.Object {
	if controller.Get(path...) != pod.Get("spec") || controller.Group() != "apps" && controller.Group() != "batch" { // else it has been decoded already
		controller.Node = pod.Only("apiVersion").With(manifest.NewString("PodTemplate", pod.At), "kind").With(pod.Only("spec"), "template")
		path = []string{"template", "spec"}
	}
	if spec := celpolicy.WithDefaults(controller).Get(path...); spec != nil {
		pod.Node = pod.With(spec, "spec")
	}
	return pod
}

// AsController returns a template's controller, to be matched by its kind and its labels.
func (s *Subject) AsController() *Subject { return newSubject(s.View, s.Request.For(s.Controller)) }

// withoutInjected returns a pod without the containers that its controller adds, or nil if there are none.
func (s *Subject) withoutInjected() *Subject {
	source := s.Request.Source
	if source == nil || !slices.ContainsFunc(source.Containers, func(c workload.Container) bool { return c.Role == workload.Injected }) {
		return nil
	}
	pod := s.Written
	for _, list := range []string{"initContainers", "containers"} {
		if containers := pod.Get("spec", list); containers != nil {
			pod.Node = pod.With(containers.MapChildren(func(container *manifest.Node) *manifest.Node {
				if known := source.Container(container.Get("name").String()); known != nil && known.Role == workload.Injected {
					return nil
				}
				return container
			}), "spec", list)
		}
	}
	own := newSubject(s.View, *s.Request)
	own.Set(pod)
	return own
}
