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
	pod.Spec.Volumes = slices.Clone(pod.Spec.Volumes)
	for i := range pod.Spec.Volumes {
		if volume := &pod.Spec.Volumes[i]; volume.VolumeSource == (corev1.VolumeSource{}) {
			volume.EmptyDir = &corev1.EmptyDirVolumeSource{}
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
// and on an old one makes seccomp fields of annotations.
func (r *review) prepareForStorage() {
	version, spec := r.cluster.Kubernetes, &r.Pod.Spec
	if version >= sinceUserNamespaces {
		return
	}
	spec.HostUsers, spec.SecurityContext.SupplementalGroupsPolicy = nil, nil
	if version < sinceAppArmorField {
		spec.SecurityContext.AppArmorProfile = nil
	}
	annotated := func(key string) *corev1.SeccompProfile {
		if version > untilSeccompAnnotations {
			return nil
		}
		return policy.SeccompField(r.Pod.Annotations[key])
	}
	spec.SecurityContext.SeccompProfile = cmp.Or(spec.SecurityContext.SeccompProfile, annotated(corev1.SeccompPodAnnotationKey))
	for _, c := range policy.Containers(r.Pod) {
		context := c.Context()
		context.SeccompProfile = cmp.Or(context.SeccompProfile, annotated(corev1.SeccompContainerAnnotationKeyPrefix+c.Name))
		if context.ProcMount != nil {
			context.ProcMount = new(corev1.DefaultProcMount)
		}
		if version < sinceAppArmorField {
			context.AppArmorProfile = nil
		}
		if context.SeccompProfile != nil {
			c.SecurityContext = context
		}
	}
}

func (r *review) isWindows() bool {
	return r.Pod.Spec.OS != nil && r.Pod.Spec.OS.Name == corev1.Windows
}
