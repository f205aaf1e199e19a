package policy

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// Container is a container with its place in a pod.
type Container struct {
	*corev1.Container
	list  string
	index int
	pod   *corev1.PodSecurityContext
}

// Containers returns the init containers and then the others.
func Containers(pod *corev1.Pod) []*Container {
	all := make([]*Container, 0, len(pod.Spec.InitContainers)+len(pod.Spec.Containers))
	context := cmp.Or(pod.Spec.SecurityContext, &corev1.PodSecurityContext{})
	for i := range pod.Spec.InitContainers {
		all = append(all, &Container{&pod.Spec.InitContainers[i], "initContainers", i, context})
	}
	for i := range pod.Spec.Containers {
		all = append(all, &Container{&pod.Spec.Containers[i], "containers", i, context})
	}
	return all
}

// Path leads from the pod to a field of the container.
func (c *Container) Path(keys ...string) []string {
	return slices.Concat([]string{"spec", c.list, strconv.Itoa(c.index)}, keys)
}

func (c *Container) indexed() string { return c.list + "[" + strconv.Itoa(c.index) + "]" }

// Context returns the container's own security context, or an empty one.
func (c *Container) Context() *corev1.SecurityContext {
	return cmp.Or(c.SecurityContext, &corev1.SecurityContext{})
}

// RunAsUser returns the container's value, else the pod's.
func (c *Container) RunAsUser() *int64 { return cmp.Or(c.Context().RunAsUser, c.pod.RunAsUser) }

// RunAsGroup returns the container's value, else the pod's.
func (c *Container) RunAsGroup() *int64 { return cmp.Or(c.Context().RunAsGroup, c.pod.RunAsGroup) }

// RunAsNonRoot returns the container's value, else the pod's.
func (c *Container) RunAsNonRoot() *bool { return cmp.Or(c.Context().RunAsNonRoot, c.pod.RunAsNonRoot) }

// SELinuxOptions returns the container's value, else the pod's.
func (c *Container) SELinuxOptions() *corev1.SELinuxOptions {
	return cmp.Or(c.Context().SELinuxOptions, c.pod.SELinuxOptions)
}

// Adds returns the capabilities that the container adds.
func (c *Container) Adds() []corev1.Capability {
	if capabilities := c.Context().Capabilities; capabilities != nil {
		return capabilities.Add
	}
	return nil
}

// FieldPath leads to a field of the security context: to the pod's where c is
// nil or inherits the value, else to the container's.
func (c *Container) FieldPath(field string, below ...string) []string {
	if c == nil || c.inherits(field) {
		return slices.Concat([]string{"spec", "securityContext", field}, below)
	}
	return slices.Concat(c.Path("securityContext", field), below)
}

func (c *Container) inherits(field string) bool {
	switch own := c.Context(); field {
	case "runAsUser":
		return own.RunAsUser == nil && c.pod.RunAsUser != nil
	case "runAsGroup":
		return own.RunAsGroup == nil && c.pod.RunAsGroup != nil
	case "runAsNonRoot":
		return own.RunAsNonRoot == nil && c.pod.RunAsNonRoot != nil
	case "seLinuxOptions":
		return own.SELinuxOptions == nil && c.pod.SELinuxOptions != nil
	case "seccompProfile":
		return own.SeccompProfile == nil && c.pod.SeccompProfile != nil
	}
	return false
}

// name returns the container's name, or "" for nil, which stands for the pod.
func (c *Container) name() string {
	if c == nil {
		return ""
	}
	return c.Name
}

// Copy returns a pod whose own fields, and those of its containers and
// security contexts, can be changed without touching the original.
func Copy(pod *corev1.Pod) *corev1.Pod {
	result := *pod
	result.Spec.SecurityContext = new(*cmp.Or(pod.Spec.SecurityContext, &corev1.PodSecurityContext{}))
	result.Spec.InitContainers, result.Spec.Containers = slices.Clone(pod.Spec.InitContainers), slices.Clone(pod.Spec.Containers)
	for _, list := range [][]corev1.Container{result.Spec.InitContainers, result.Spec.Containers} {
		for i := range list {
			if context := list[i].SecurityContext; context != nil {
				list[i].SecurityContext = new(*context)
			}
		}
	}
	return &result
}

// Annotate sets an annotation of a copied pod.
func Annotate(pod *corev1.Pod, key, value string) {
	annotations := make(map[string]string, len(pod.Annotations)+1)
	maps.Copy(annotations, pod.Annotations)
	annotations[key] = value
	pod.Annotations = annotations
}
