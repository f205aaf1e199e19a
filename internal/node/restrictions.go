package node

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/manifest"
)

// A Restriction is a field of a securityContext, written or filled in by admission, without which an image runs as it was built to.
type Restriction struct {
	Field string
	// Why says who set it.
	Why []manifest.Note

	lift func(*corev1.PodSecurityContext, *corev1.SecurityContext)
}

// The fields of the restrictions.
const (
	DroppedCaps  = "capabilities.drop"
	ReadOnlyRoot = "readOnlyRootFilesystem"
	NoEscalation = "allowPrivilegeEscalation"
	FSGroup      = "fsGroup"
	RunAsGroup   = "runAsGroup"
	RunAsUser    = "runAsUser"
)

// Restrictions lists those of the container.
func (p *Process) Restrictions() []Restriction {
	type (
		pod       = *corev1.PodSecurityContext
		container = *corev1.SecurityContext
	)
	var all []Restriction
	add := func(isSet bool, field string, why []manifest.Note, lift func(pod, container)) {
		if isSet {
			all = append(all, Restriction{field, why, lift})
		}
	}
	own, shared := p.security(), p.Pod.security()
	add(own.Capabilities != nil && len(own.Capabilities.Drop) > 0, DroppedCaps, p.CapsWhy, func(_ pod, c container) { c.Capabilities.Drop = nil })
	add(p.ReadOnlyRoot, ReadOnlyRoot, p.ReadOnlyRootWhy, func(_ pod, c container) { c.ReadOnlyRootFilesystem = nil })
	add(isFalse(own.AllowPrivilegeEscalation), NoEscalation, p.NoNewPrivsWhy, func(_ pod, c container) { c.AllowPrivilegeEscalation = nil })
	if p.Pod.FSGroup != nil {
		add(true, FSGroup, p.Pod.FSGroup.Why, func(s pod, _ container) { s.FSGroup = nil })
	}
	add(own.RunAsGroup != nil || shared.RunAsGroup != nil, RunAsGroup, p.Group.Why, func(_ pod, c container) { c.RunAsGroup = nil })
	add(own.RunAsUser != nil || shared.RunAsUser != nil, RunAsUser, p.User.Why, func(_ pod, c container) { c.RunAsUser, c.RunAsNonRoot = nil, new(false) })
	return all
}

// Without returns the process's pod as it would be if the container lacked some of its restrictions, whatever admission says to that.
func (p *Process) Without(ctx context.Context, lifted []Restriction) *Pod {
	verdict := *p.Pod.Verdict
	verdict.Pod = verdict.Pod.DeepCopy()
	spec := &verdict.Pod.Spec
	if spec.SecurityContext == nil {
		spec.SecurityContext = &corev1.PodSecurityContext{}
	}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		inheritIDs(containerNamed(spec, container.Name), spec.SecurityContext)
	}
	spec.SecurityContext.RunAsUser, spec.SecurityContext.RunAsGroup = nil, nil
	for _, restriction := range lifted {
		restriction.lift(spec.SecurityContext, containerNamed(spec, p.Container.Name).SecurityContext)
	}
	return p.Pod.node.prepare(ctx, p.Pod.Workload, &verdict, p.Pod.values)
}

// inheritIDs gives a container the pod's ids as its own, so that another can lose them alone.
func inheritIDs(container *corev1.Container, pod *corev1.PodSecurityContext) {
	own := cmp.Or(container.SecurityContext, &corev1.SecurityContext{})
	own.RunAsUser, own.RunAsGroup = cmp.Or(own.RunAsUser, pod.RunAsUser), cmp.Or(own.RunAsGroup, pod.RunAsGroup)
	container.SecurityContext = own
}
