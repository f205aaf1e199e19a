package cluster

import (
	"slices"
	"strings"
	"sync"

	"landfall/internal/manifest"
)

// A servedAPI is a version of a group, with the kinds that came to it in Kubernetes 1.since and left in 1.until.
type servedAPI struct {
	apiVersion   string
	since, until int
	// A kind that has no namespace ends in "!".
	kinds string
}

// From https://kubernetes.io/docs/reference/using-api/deprecation-guide/ and the API reference of each release.
var servedAPIs = []servedAPI{
	{"v1", 0, 0, "ConfigMap Endpoints Event LimitRange Namespace! Node! PersistentVolume! PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount"},
	{"admissionregistration.k8s.io/v1", 0, 0, "MutatingWebhookConfiguration! ValidatingWebhookConfiguration!"},
	{"admissionregistration.k8s.io/v1", 30, 0, "ValidatingAdmissionPolicy! ValidatingAdmissionPolicyBinding!"},
	{"admissionregistration.k8s.io/v1", 36, 0, "MutatingAdmissionPolicy! MutatingAdmissionPolicyBinding!"},
	{"apiextensions.k8s.io/v1", 0, 0, "CustomResourceDefinition!"},
	{"apiregistration.k8s.io/v1", 0, 0, "APIService!"},
	{"apps/v1", 0, 0, "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet"},
	{"authentication.k8s.io/v1", 0, 0, "TokenReview!"},
	{"authorization.k8s.io/v1", 0, 0, "SubjectAccessReview!"},
	{"autoscaling/v1", 0, 0, "HorizontalPodAutoscaler"},
	{"autoscaling/v2", 23, 0, "HorizontalPodAutoscaler"},
	{"autoscaling/v2beta1", 0, 25, "HorizontalPodAutoscaler"},
	{"autoscaling/v2beta2", 0, 26, "HorizontalPodAutoscaler"},
	{"batch/v1", 0, 0, "Job"},
	{"batch/v1", 21, 0, "CronJob"},
	{"batch/v1beta1", 0, 25, "CronJob"},
	{"certificates.k8s.io/v1", 0, 0, "CertificateSigningRequest!"},
	{"coordination.k8s.io/v1", 0, 0, "Lease"},
	{"discovery.k8s.io/v1", 21, 0, "EndpointSlice"},
	{"events.k8s.io/v1", 0, 0, "Event"},
	{"flowcontrol.apiserver.k8s.io/v1", 29, 0, "FlowSchema! PriorityLevelConfiguration!"},
	{"flowcontrol.apiserver.k8s.io/v1beta2", 23, 29, "FlowSchema! PriorityLevelConfiguration!"},
	{"flowcontrol.apiserver.k8s.io/v1beta3", 26, 32, "FlowSchema! PriorityLevelConfiguration!"},
	{"networking.k8s.io/v1", 0, 0, "Ingress IngressClass! NetworkPolicy"},
	{"networking.k8s.io/v1", 33, 0, "IPAddress! ServiceCIDR!"},
	{"networking.k8s.io/v1beta1", 0, 22, "Ingress IngressClass!"},
	{"node.k8s.io/v1", 0, 0, "RuntimeClass!"},
	{"policy/v1", 21, 0, "PodDisruptionBudget"},
	{"policy/v1beta1", 0, 25, "PodDisruptionBudget PodSecurityPolicy!"},
	{"rbac.authorization.k8s.io/v1", 0, 0, "ClusterRole! ClusterRoleBinding! Role RoleBinding"},
	{"resource.k8s.io/v1", 34, 0, "DeviceClass! ResourceClaim ResourceClaimTemplate ResourceSlice!"},
	{"scheduling.k8s.io/v1", 0, 0, "PriorityClass!"},
	{"storage.k8s.io/v1", 0, 0, "CSIDriver! CSINode! StorageClass! VolumeAttachment!"},
	{"storage.k8s.io/v1", 24, 0, "CSIStorageCapacity"},
	{"storage.k8s.io/v1", 34, 0, "VolumeAttributesClass!"},
}

var openShiftAPIs = []servedAPI{
	{"route.openshift.io/v1", 0, 0, "Route"},
	{"security.openshift.io/v1", 0, 0, "SecurityContextConstraints!"},
}

// APIs lists what the cluster serves as charts ask for it: each version of a group, and each VERSION/KIND.
func (p Profile) APIs() []string {
	return append(names(servedAPIs, p.Kubernetes), p.OpenShiftAPIs()...)
}

// OpenShiftAPIs is the part of APIs that charts tell OpenShift by.
func (p Profile) OpenShiftAPIs() []string {
	if p.Platform != OpenShift {
		return nil
	}
	return names(openShiftAPIs, p.Kubernetes)
}

func names(apis []servedAPI, minor int) []string {
	var all []string
	for _, api := range apis {
		if minor < api.since || api.until > 0 && minor >= api.until {
			continue
		}
		if !slices.Contains(all, api.apiVersion) {
			all = append(all, api.apiVersion)
		}
		for kind := range strings.FieldsSeq(api.kinds) {
			all = append(all, api.apiVersion+"/"+strings.TrimSuffix(kind, "!"))
		}
	}
	return all
}

var builtInScopes = sync.OnceValue(func() map[[2]string]bool {
	namespaced := map[[2]string]bool{}
	for _, api := range slices.Concat(servedAPIs, openShiftAPIs) {
		group, _ := manifest.SplitAPIVersion(api.apiVersion)
		for kind := range strings.FieldsSeq(api.kinds) {
			name, clusterWide := strings.CutSuffix(kind, "!")
			namespaced[[2]string{group, name}] = !clusterWide
		}
	}
	return namespaced
})

// Scopes says which kinds have a namespace.
type Scopes map[[2]string]bool

// Scopes reads the CustomResourceDefinitions of the members that have been added by its first call.
func (s *State) Scopes() Scopes { return s.scopes() }

func (s *State) readScopes() Scopes {
	scopes := Scopes{}
	for _, definition := range s.All("apiextensions.k8s.io", "CustomResourceDefinition") {
		spec := definition.Get("spec")
		scopes[[2]string{spec.Get("group").String(), spec.Get("names", "kind").String()}] = spec.Get("scope").String() != "Cluster"
	}
	return scopes
}

// Namespaced reports whether an object has a namespace, if its kind is built in or defined.
func (s Scopes) Namespaced(object manifest.Object) (namespaced, known bool) {
	k := [2]string{object.Group(), object.Kind()}
	namespaced, known = builtInScopes()[k]
	if !known {
		namespaced, known = s[k]
	}
	return namespaced, known
}

// IsBuiltInGroup reports whether an API group is one of Kubernetes' own, in any release.
func IsBuiltInGroup(group string) bool {
	return group == "extensions" || slices.ContainsFunc(servedAPIs, func(api servedAPI) bool {
		own, _ := manifest.SplitAPIVersion(api.apiVersion)
		return own == group
	})
}
