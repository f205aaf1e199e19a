package admit

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/admit/policy"
)

// The Kubernetes releases, N of 1.N, from which a field is kept under the default feature gates.
const (
	sinceAppArmorField  = 30
	sinceUserNamespaces = 33 // hostUsers, procMount and supplementalGroupsPolicy
	// untilSeccompAnnotations is the last release that fills the fields from the annotations.
	untilSeccompAnnotations = 26
)

// prepareForStorage drops the fields that the cluster's version does not keep,
// and fills fields from the annotations that came before them. The linked release has lost the gates and the code for most of that.
func (r *review) prepareForStorage() {
	version, spec := r.cluster.Kubernetes, &r.Pod.Spec
	if version < sinceUserNamespaces {
		spec.HostUsers, spec.SecurityContext.SupplementalGroupsPolicy = nil, nil
	}
	if version < sinceAppArmorField {
		spec.SecurityContext.AppArmorProfile = nil
	}
	spec.SecurityContext.SeccompProfile = cmp.Or(spec.SecurityContext.SeccompProfile, r.annotatedSeccomp(corev1.SeccompPodAnnotationKey))
	for _, c := range policy.Containers(r.Pod) {
		context := *c.Context()
		context.SeccompProfile = cmp.Or(context.SeccompProfile, r.annotatedSeccomp(corev1.SeccompContainerAnnotationKeyPrefix+c.Name))
		context.AppArmorProfile = cmp.Or(context.AppArmorProfile, appArmorField(r.Pod.Annotations[appArmorAnnotation(c)]))
		if version < sinceAppArmorField {
			context.AppArmorProfile = nil
		}
		if version < sinceUserNamespaces && context.ProcMount != nil {
			context.ProcMount = new(corev1.DefaultProcMount)
		}
		if context != *c.Context() {
			c.SecurityContext = new(context)
		}
	}
}

func (r *review) annotatedSeccomp(key string) *corev1.SeccompProfile {
	if r.cluster.Kubernetes > untilSeccompAnnotations {
		return nil
	}
	return policy.SeccompField(r.Pod.Annotations[key])
}

func appArmorAnnotation(c *policy.Container) string {
	return corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix + c.Name
}

// appArmorField reads an annotation, which names profiles as seccomp's does.
func appArmorField(annotation string) *corev1.AppArmorProfile {
	profile := policy.SeccompField(annotation)
	if profile == nil {
		return nil
	}
	return &corev1.AppArmorProfile{Type: corev1.AppArmorProfileType(profile.Type), LocalhostProfile: profile.LocalhostProfile}
}

func (r *review) isWindows() bool {
	return r.Pod.Spec.OS != nil && r.Pod.Spec.OS.Name == corev1.Windows
}
