package served

import (
	"slices"
	"strings"

	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// inOtherVersion gives a miss the version that the cluster does serve the kind in, if there is one.
func (s server) inOtherVersion(object manifest.Object, m *miss) *miss {
	served := slices.DeleteFunc(slices.Clone(versionsOf()[object.Kind()]), func(api cluster.API) bool {
		seen := s.Serves(api.APIVersion, api.Kind)
		return seen == cluster.Absent || seen == cluster.Unknown && (!api.In(s.Kubernetes) || api.IsOptIn())
	})
	if len(served) == 0 {
		if object.Kind() == cluster.PSP {
			m.fix = "remove it, and label its namespaces with pod-security.kubernetes.io/enforce"
		}
		return m
	}
	next := served[max(0, slices.IndexFunc(served, func(api cluster.API) bool { return api.Group() == object.Group() }))]
	if object.Get("spec", "targetCPUUtilizationPercentage") != nil { // only the oldest version of an autoscaler has it
		next = served[len(served)-1]
	}
	m.fix = "use " + next.APIVersion
	if more := otherChanges(object, next); more != "" {
		m.fix += ", and " + more
		return m
	}
	m.edits = []finding.Edit{set(next.APIVersion, "apiVersion")}
	if labels := object.Get("spec", "template", "metadata", "labels"); lacksSelector(object, next) {
		m.fix += ", and give it the pod's labels as spec.selector.matchLabels"
		for _, label := range labels.Fields() {
			m.edits = append(m.edits, set(label.Text, "spec", "selector", "matchLabels", label.Key))
		}
	}
	return m
}

// lacksSelector is true of a workload that left its selector to the default of the old versions.
func lacksSelector(object manifest.Object, next cluster.API) bool {
	return next.Group() == "apps" && object.Get("spec", "selector").IsNull() && !object.Get("spec", "template", "metadata", "labels").IsEmpty()
}

// otherChanges says what must change beside the apiVersion, or "" if nothing. The facts are those of
// https://kubernetes.io/docs/reference/using-api/deprecation-guide/.
func otherChanges(object manifest.Object, next cluster.API) string {
	_, from := manifest.SplitAPIVersion(object.APIVersion())
	spec := object.Get("spec")
	if !strings.Contains(from, "alpha") && !strings.Contains(from, "beta") {
		if strings.Contains(next.APIVersion, "beta") {
			return "check that it has each field"
		}
		return ""
	}
	switch kind := object.Kind(); {
	case kind == "Ingress":
		return "give each path a pathType, write each backend as service.name and service.port, and rename spec.backend to defaultBackend"
	case kind == "CustomResourceDefinition":
		return "move validation, subresources and additionalPrinterColumns into each item of spec.versions, with a structural schema"
	case strings.HasSuffix(kind, "WebhookConfiguration"):
		return "give each webhook sideEffects and admissionReviewVersions; failurePolicy then defaults to Fail"
	case kind == "HorizontalPodAutoscaler" && from == "v2beta1":
		return "write each metric's goal as target.type with averageUtilization, averageValue or value"
	case kind == "PodDisruptionBudget" && spec.Get("selector") != nil && spec.Get("selector").IsEmpty():
		return "fill in the selector: an empty one then selects every pod of the namespace"
	case kind == "PriorityLevelConfiguration" && spec.Get("limited", "assuredConcurrencyShares") != nil:
		return "rename assuredConcurrencyShares to nominalConcurrencyShares"
	case kind == "CertificateSigningRequest":
		return "give it signerName and usages"
	case kind == "EndpointSlice":
		return "replace each endpoint's topology with nodeName and zone"
	case spec.Get("rollbackTo") != nil || spec.Get("templateGeneration") != nil:
		return "remove rollbackTo and templateGeneration"
	case kind == "Event" || next.Group() == "resource.k8s.io" && from != "v1beta2" || strings.Contains(from, "alpha"):
		return "check its fields, which differ in that version"
	}
	return ""
}
