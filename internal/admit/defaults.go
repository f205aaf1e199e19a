package admit

import (
	"cmp"
	"slices"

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

// withDefaults returns a copy of the pod with those of the API's defaults that admission reads.
func withDefaults(pod *corev1.Pod) *corev1.Pod {
	pod = policy.Copy(pod)
	pod.Spec.ServiceAccountName = cmp.Or(pod.Spec.ServiceAccountName, pod.Spec.DeprecatedServiceAccount, "default")
	for i, volume := range pod.Spec.Volumes {
		if volume.VolumeSource == (corev1.VolumeSource{}) {
			pod.Spec.Volumes = slices.Clone(pod.Spec.Volumes)
			pod.Spec.Volumes[i].EmptyDir = &corev1.EmptyDirVolumeSource{}
		}
	}
	if pod.Spec.HostNetwork {
		for _, c := range policy.Containers(pod) {
			c.Ports = slices.Clone(c.Ports)
			for i, port := range c.Ports {
				c.Ports[i].HostPort = cmp.Or(port.HostPort, port.ContainerPort)
			}
		}
	}
	return pod
}

// prepareForStorage drops the fields that the cluster's version does not keep,
// and fills fields from the annotations that came before them.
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
