package workload

import (
	"slices"
	"strings"

	"landfall/internal/manifest"
)

const operatorReason = "an operator makes its pods, so they are not known"

// operatorNote says why an object gives pods that cannot be known, or returns ""
// for an object that gives none.
func operatorNote(object manifest.Object) string {
	group := object.Group()
	switch object.Kind() + "." + group {
	case "BuildConfig.build.openshift.io":
		return "OpenShift makes the pods of its builds"
	case "Subscription.operators.coreos.com":
		return "the pods of the operator that it installs are not known"
	case "ArgoCD.argoproj.io", "Prometheus.monitoring.coreos.com", "Alertmanager.monitoring.coreos.com",
		"ThanosRuler.monitoring.coreos.com", "Cluster.postgresql.cnpg.io", "postgresql.acid.zalan.do",
		"Kafka.kafka.strimzi.io", "RabbitmqCluster.rabbitmq.com", "Elasticsearch.elasticsearch.k8s.elastic.co",
		"Kibana.kibana.k8s.elastic.co", "OpenTelemetryCollector.opentelemetry.io", "Jaeger.jaegertracing.io",
		"IstioOperator.install.istio.io", "Grafana.grafana.integreatly.org", "CephCluster.ceph.rook.io",
		"InferenceService.serving.kserve.io", "VirtualMachine.kubevirt.io", "EventListener.triggers.tekton.dev":
		return operatorReason
	}
	if isCustom(group) && !DescribesRuns(object) && !describesMachines(group) && !strings.HasSuffix(group, "fluxcd.io") && object.Kind() != "Application" &&
		object.Kind() != "ApplicationSet" && !strings.HasSuffix(group, "kyverno.io") && describesPods(object.Get("spec")) {
		return operatorReason
	}
	return ""
}

// describesMachines is true of the groups in which an image is a machine's, and a container is a cloud's.
func describesMachines(group string) bool {
	return slices.ContainsFunc([]string{"cluster.x-k8s.io", "machine.openshift.io", "metal3.io", "cnrm.cloud.google.com", "upbound.io", "azure.com"},
		func(suffix string) bool { return strings.HasSuffix(group, suffix) })
}

// isCustom reports whether a group is not Kubernetes' own.
func isCustom(group string) bool {
	return strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io")
}

// describesPods reports whether a custom resource has a field that only makes
// sense if something turns it into pods.
func describesPods(node *manifest.Node) bool {
	if node == nil {
		return false
	}
	for _, child := range node.Children {
		switch child.Key {
		case "containers", "podTemplate", "podSpec", "securityContext", "podSecurityContext":
			return true
		}
		if child.Key == "image" && (child.IsScalar() || len(child.Only("repository", "registry", "name", "tag").Fields()) > 0) {
			return true
		}
		if describesPods(child) {
			return true
		}
	}
	return false
}
