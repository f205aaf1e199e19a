package links

import (
	"cmp"
	"fmt"
	"slices"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

const autoscaler kind = "HorizontalPodAutoscaler.autoscaling"

// scalerHoldings has the workload of an autoscaler. If two share one, neither scales it.
func scalerHoldings(one *item) []holding {
	target := one.Get("spec", "scaleTargetRef")
	if target.Get("name") == nil {
		return nil
	}
	return []holding{{
		what: "control of " + cmp.Or(target.Get("kind").String(), "Deployment") + " " + target.Get("name").Text, scope: cmp.Or(one.id.Namespace, one.unit.Path),
		at: target.Get("name").At, symptom: "AmbiguousSelector: pods are controlled by more than one HPA",
	}}
}

// utilized returns the resources that an autoscaler measures as a share of the pods' requests.
func utilized(one *item) []string {
	if one.Get("spec", "metrics").IsEmpty() && !hasMark(one.Object, "autoscaling.alpha.kubernetes.io/metrics") {
		return []string{"cpu"}
	}
	var names []string
	for _, metric := range collect(one.Node, "spec.metrics.*.resource") {
		if metric.Get("target", "type").String() == "Utilization" || metric.Get("targetAverageUtilization") != nil {
			names = append(names, metric.Get("name").String())
		}
	}
	return names
}

// checkRequests reports an autoscaler that goes by a request which a container lacks. A limit stands in for one.
func (u *Unit) checkRequests(one *item) []finding.Finding {
	if one.kind != autoscaler || u.mayHave(kind("LimitRange").id(one.id.Namespace, "")) {
		return nil
	}
	target := one.Get("spec", "scaleTargetRef")
	scaled := u.own.find(kindOf("apps", target.Get("kind").String()).id(one.id.Namespace, target.Get("name").String()))
	if len(scaled) != 1 || scaled[0].template().Get("spec", "resources") != nil {
		return nil
	}
	containers := scaled[0].template().Get("spec", "containers").Items()
	for _, name := range utilized(one) {
		i := slices.IndexFunc(containers, func(container *manifest.Node) bool {
			resources := container.Get("resources")
			return !isOpen(resources.String()) && resources.Get("requests", name).IsNull() && resources.Get("limits", name).IsNull()
		})
		if i < 0 || isOpen(name) {
			continue
		}
		container := containers[i].Get("name")
		found := one.subject().finding(finding.Miswired, target.At, "requests", fmt.Sprintf("will not scale by %s: container %s requests none", name, container))
		found.Label, found.Symptom = "its use is measured against its requests", "FailedGetResourceMetric: missing request for "+name
		found.Because, found.Fix = []manifest.Note{note(container.Position(), "this has no request for %s", name)}, "request it in each container, or use an AverageValue"
		return []finding.Finding{found.Doubted(remark("a LimitRange or a webhook of the cluster may add one"))}
	}
	return nil
}
