package builtin

import (
	"cmp"
	"slices"

	"k8s.io/kubernetes/pkg/apis/core"
)

// This file does what the storage of Services does before their strategy sees them. Its code is not exported:
// https://github.com/kubernetes/kubernetes/tree/master/pkg/registry/core/service/storage.

// somePort stands for a node port that the cluster allocates.
const somePort = 65535

func healthCheckPortFor(spec *core.ServiceSpec) int32 {
	if spec.Type == core.ServiceTypeLoadBalancer && spec.ExternalTrafficPolicy == core.ServiceExternalTrafficPolicyLocal {
		return somePort
	}
	return 0
}

func allocate(spec *core.ServiceSpec) {
	if spec.ClusterIP != "" && len(spec.ClusterIPs) == 0 {
		spec.ClusterIPs = []string{spec.ClusterIP}
	}
	spec.HealthCheckNodePort = cmp.Or(spec.HealthCheckNodePort, healthCheckPortFor(spec))
}

func keepAddresses(spec, old *core.ServiceSpec) {
	if spec.Type == core.ServiceTypeExternalName || old.Type == core.ServiceTypeExternalName {
		return
	}
	if old.HealthCheckNodePort == somePort && spec.HealthCheckNodePort != 0 {
		old.HealthCheckNodePort = spec.HealthCheckNodePort // it may be the one that was allocated
	}
	spec.HealthCheckNodePort = cmp.Or(spec.HealthCheckNodePort, min(healthCheckPortFor(spec), cmp.Or(old.HealthCheckNodePort, somePort)))
	if old.ClusterIP == "" && spec.ClusterIP == core.ClusterIPNone {
		old.ClusterIP, old.ClusterIPs = "192.0.2.1", []string{"192.0.2.1"} // the cluster has given it some address
	}
	spec.ClusterIP = cmp.Or(spec.ClusterIP, old.ClusterIP)
	if spec.ClusterIP != "" && (len(spec.ClusterIPs) == 0 || spec.ClusterIP != old.ClusterIP && slices.Equal(spec.ClusterIPs, old.ClusterIPs)) {
		spec.ClusterIPs = []string{spec.ClusterIP}
	}
}
