package cluster

// A kindRow is a version of a group, with the kinds that came to it in Kubernetes 1.since and left in 1.until.
type kindRow struct {
	apiVersion string
	// since is 0 for what 1.20 had, and until is 0 for what the newest release has.
	since, until int
	// A kind that has no namespace ends in "!".
	kinds string
}

const (
	rbacKinds       = "ClusterRole! ClusterRoleBinding! Role RoleBinding"
	webhookKinds    = "MutatingWebhookConfiguration! ValidatingWebhookConfiguration!"
	validatingKinds = "ValidatingAdmissionPolicy! ValidatingAdmissionPolicyBinding!"
	mutatingKinds   = "MutatingAdmissionPolicy! MutatingAdmissionPolicyBinding!"
	appsKinds       = "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet"
	reviewKinds     = "LocalSubjectAccessReview SelfSubjectAccessReview! SelfSubjectRulesReview! SubjectAccessReview!"
	flowKinds       = "FlowSchema! PriorityLevelConfiguration!"
	deviceKinds     = "DeviceClass! ResourceClaim ResourceClaimTemplate ResourceSlice!"
	storageKinds    = "CSIDriver! CSINode! StorageClass! VolumeAttachment!"
)

// From k8s.io/api v0.20 to v0.37: the releases that have each type, and its APILifecycleRemoved. The rows of a
// group go from the most stable version to the least.
var kindRows = []kindRow{
	{"v1", 0, 0, "Binding ComponentStatus! ConfigMap Endpoints Event LimitRange Namespace! Node! PersistentVolume! PersistentVolumeClaim Pod PodTemplate " +
		"ReplicationController ResourceQuota Secret Service ServiceAccount"},
	{"admissionregistration.k8s.io/v1", 0, 0, webhookKinds},
	{"admissionregistration.k8s.io/v1", 30, 0, validatingKinds},
	{"admissionregistration.k8s.io/v1", 36, 0, mutatingKinds},
	{"admissionregistration.k8s.io/v1beta1", 0, 22, webhookKinds},
	{"admissionregistration.k8s.io/v1beta1", 28, 34, validatingKinds},
	{"admissionregistration.k8s.io/v1beta1", 34, 0, mutatingKinds},
	{"admissionregistration.k8s.io/v1alpha1", 26, 32, validatingKinds},
	{"admissionregistration.k8s.io/v1alpha1", 32, 0, mutatingKinds},
	{"apiextensions.k8s.io/v1", 0, 0, "CustomResourceDefinition!"},
	{"apiextensions.k8s.io/v1beta1", 0, 22, "CustomResourceDefinition!"},
	{"apiregistration.k8s.io/v1", 0, 0, "APIService!"},
	{"apiregistration.k8s.io/v1beta1", 0, 22, "APIService!"},
	{"apps/v1", 0, 0, appsKinds},
	{"apps/v1beta2", 0, 16, appsKinds},
	{"apps/v1beta1", 0, 16, "ControllerRevision Deployment StatefulSet"},
	{"authentication.k8s.io/v1", 0, 0, "TokenReview!"},
	{"authentication.k8s.io/v1", 28, 0, "SelfSubjectReview!"},
	{"authentication.k8s.io/v1beta1", 0, 22, "TokenReview!"},
	{"authentication.k8s.io/v1beta1", 27, 33, "SelfSubjectReview!"},
	{"authentication.k8s.io/v1alpha1", 26, 32, "SelfSubjectReview!"},
	{"authorization.k8s.io/v1", 0, 0, reviewKinds},
	{"authorization.k8s.io/v1beta1", 0, 22, reviewKinds},
	{"autoscaling/v2", 23, 0, "HorizontalPodAutoscaler"},
	{"autoscaling/v2beta2", 0, 26, "HorizontalPodAutoscaler"},
	{"autoscaling/v2beta1", 0, 25, "HorizontalPodAutoscaler"},
	{"autoscaling/v1", 0, 0, "HorizontalPodAutoscaler"}, // last, since it has no metrics
	{"batch/v1", 0, 0, "Job"},
	{"batch/v1", 21, 0, "CronJob"},
	{"batch/v1beta1", 0, 25, "CronJob"},
	{"batch/v2alpha1", 0, 21, "CronJob"},
	{"certificates.k8s.io/v1", 0, 0, "CertificateSigningRequest!"},
	{"certificates.k8s.io/v1", 37, 0, "ClusterTrustBundle! PodCertificateRequest"},
	{"certificates.k8s.io/v1beta1", 0, 22, "CertificateSigningRequest!"},
	{"certificates.k8s.io/v1beta1", 33, 0, "ClusterTrustBundle!"},
	{"certificates.k8s.io/v1beta1", 35, 0, "PodCertificateRequest"},
	{"certificates.k8s.io/v1alpha1", 27, 37, "ClusterTrustBundle!"},
	{"certificates.k8s.io/v1alpha1", 34, 35, "PodCertificateRequest"},
	{"coordination.k8s.io/v1", 0, 0, "Lease"},
	{"coordination.k8s.io/v1beta1", 0, 22, "Lease"},
	{"coordination.k8s.io/v1beta1", 33, 0, "LeaseCandidate"},
	{"coordination.k8s.io/v1alpha2", 32, 0, "LeaseCandidate"},
	{"coordination.k8s.io/v1alpha1", 31, 32, "LeaseCandidate"},
	{"discovery.k8s.io/v1", 21, 0, "EndpointSlice"},
	{"discovery.k8s.io/v1beta1", 0, 25, "EndpointSlice"},
	{"discovery.k8s.io/v1alpha1", 0, 21, "EndpointSlice"},
	{"events.k8s.io/v1", 0, 0, "Event"},
	{"events.k8s.io/v1beta1", 0, 25, "Event"},
	{"flowcontrol.apiserver.k8s.io/v1", 29, 0, flowKinds},
	{"flowcontrol.apiserver.k8s.io/v1beta3", 26, 32, flowKinds},
	{"flowcontrol.apiserver.k8s.io/v1beta2", 23, 29, flowKinds},
	{"flowcontrol.apiserver.k8s.io/v1beta1", 0, 26, flowKinds},
	{"flowcontrol.apiserver.k8s.io/v1alpha1", 0, 21, flowKinds},
	{"internal.apiserver.k8s.io/v1alpha1", 0, 0, "StorageVersion!"},
	{"lifecycle.k8s.io/v1alpha1", 37, 0, "Eviction EvictionRequest"},
	{"networking.k8s.io/v1", 0, 0, "Ingress IngressClass! NetworkPolicy"},
	{"networking.k8s.io/v1", 33, 0, "IPAddress! ServiceCIDR!"},
	{"networking.k8s.io/v1beta1", 0, 22, "Ingress IngressClass!"},
	{"networking.k8s.io/v1beta1", 31, 37, "IPAddress! ServiceCIDR!"},
	{"networking.k8s.io/v1alpha1", 25, 29, "ClusterCIDR!"},
	{"networking.k8s.io/v1alpha1", 27, 33, "IPAddress!"},
	{"networking.k8s.io/v1alpha1", 29, 33, "ServiceCIDR!"},
	{"node.k8s.io/v1", 0, 0, "RuntimeClass!"},
	{"node.k8s.io/v1beta1", 0, 25, "RuntimeClass!"},
	{"node.k8s.io/v1alpha1", 0, 24, "RuntimeClass!"},
	{"policy/v1", 21, 0, "PodDisruptionBudget"},
	{"policy/v1beta1", 0, 25, "PodDisruptionBudget PodSecurityPolicy!"},
	{"rbac.authorization.k8s.io/v1", 0, 0, rbacKinds},
	{"rbac.authorization.k8s.io/v1beta1", 0, 22, rbacKinds},
	{"rbac.authorization.k8s.io/v1alpha1", 0, 23, rbacKinds},
	{"resource.k8s.io/v1", 34, 0, deviceKinds},
	{"resource.k8s.io/v1", 37, 0, "DeviceTaintRule!"},
	{"resource.k8s.io/v1beta2", 33, 0, deviceKinds},
	{"resource.k8s.io/v1beta2", 36, 0, "DeviceTaintRule!"},
	{"resource.k8s.io/v1beta1", 32, 0, deviceKinds},
	{"resource.k8s.io/v1alpha3", 31, 34, deviceKinds},
	{"resource.k8s.io/v1alpha3", 31, 32, "PodSchedulingContext"},
	{"resource.k8s.io/v1alpha3", 33, 0, "DeviceTaintRule!"},
	{"resource.k8s.io/v1alpha3", 36, 0, "ResourcePoolStatusRequest!"},
	{"resource.k8s.io/v1alpha2", 27, 31, "PodSchedulingContext ResourceClaim ResourceClaimTemplate ResourceClass!"},
	{"resource.k8s.io/v1alpha2", 30, 31, "ResourceClaimParameters ResourceClassParameters ResourceSlice!"},
	{"resource.k8s.io/v1alpha1", 26, 27, "PodScheduling ResourceClaim ResourceClaimTemplate ResourceClass!"},
	{"scheduling.k8s.io/v1", 0, 0, "PriorityClass!"},
	{"scheduling.k8s.io/v1beta1", 0, 22, "PriorityClass!"},
	{"scheduling.k8s.io/v1beta1", 37, 0, "PodGroup Workload"},
	{"scheduling.k8s.io/v1alpha3", 37, 0, "CompositePodGroup PodGroup Workload"},
	{"scheduling.k8s.io/v1alpha2", 36, 37, "PodGroup Workload"},
	{"scheduling.k8s.io/v1alpha1", 0, 23, "PriorityClass!"},
	{"scheduling.k8s.io/v1alpha1", 35, 36, "Workload"},
	{"storage.k8s.io/v1", 0, 0, storageKinds},
	{"storage.k8s.io/v1", 24, 0, "CSIStorageCapacity"},
	{"storage.k8s.io/v1", 34, 0, "VolumeAttributesClass!"},
	{"storage.k8s.io/v1beta1", 0, 22, storageKinds},
	{"storage.k8s.io/v1beta1", 21, 27, "CSIStorageCapacity"},
	{"storage.k8s.io/v1beta1", 31, 37, "VolumeAttributesClass!"},
	{"storage.k8s.io/v1alpha1", 0, 24, "CSIStorageCapacity VolumeAttachment!"},
	{"storage.k8s.io/v1alpha1", 29, 35, "VolumeAttributesClass!"},
	{"storagemigration.k8s.io/v1", 37, 0, "StorageVersionMigration!"},
	{"storagemigration.k8s.io/v1beta1", 35, 0, "StorageVersionMigration!"},
	{"storagemigration.k8s.io/v1alpha1", 30, 35, "StorageVersionMigration!"},
	// Its kinds have all moved to other groups.
	{"extensions/v1beta1", 0, 16, "DaemonSet Deployment NetworkPolicy PodSecurityPolicy! ReplicaSet"},
	{"extensions/v1beta1", 0, 22, "Ingress"},
}

// openShiftRows has the kinds that charts tell OpenShift by.
var openShiftRows = []kindRow{
	{"route.openshift.io/v1", 0, 0, "Route"},
	{"security.openshift.io/v1", 0, 0, "SecurityContextConstraints!"},
}
