package builtin

import (
	"cmp"
	"slices"

	"k8s.io/kubernetes/pkg/apis/core"

	"landfall/internal/manifest"
)

// This file does what the storage of Services does before their strategy sees them. Its code is not exported:
// https://github.com/kubernetes/kubernetes/tree/master/pkg/registry/core/service/storage.

// These stand for a node port and an address that the cluster allocates.
const (
	somePort    = 65535
	someAddress = "192.0.2.1"
)

// pinsAddress reports whether a Service names an address, where an old manifest left that to the cluster.
func pinsAddress(service, old manifest.Object) bool {
	address := service.Get("spec", "clusterIP").String()
	return service.Is("", "Service") && address != "" && address != core.ClusterIPNone && old.Get("spec", "clusterIP").String() == ""
}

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
	if old.ClusterIP == "" && spec.ClusterIP != "" {
		old.ClusterIP, old.ClusterIPs = someAddress, []string{someAddress}
	}
	spec.ClusterIP = cmp.Or(spec.ClusterIP, old.ClusterIP)
	if spec.ClusterIP != "" && (len(spec.ClusterIPs) == 0 || spec.ClusterIP != old.ClusterIP && slices.Equal(spec.ClusterIPs, old.ClusterIPs)) {
		spec.ClusterIPs = []string{spec.ClusterIP}
	}
}
