package check

import (
	"slices"

	"landfall/internal/finding"
	"landfall/internal/links"
	"landfall/internal/manifest"
)

// link adds what lies between a unit's objects and others. Evidence replaces a deployer's mere need of an object.
func (v *verdict) link(report links.Report) {
	proven := map[manifest.Position]bool{}
	for _, found := range report.Findings {
		proven[found.At] = found.Rule == finding.SourceMissing
	}
	v.findings = slices.DeleteFunc(v.findings, func(found Finding) bool { return found.Needs != nil && proven[found.At] })
	v.unchecked = slices.DeleteFunc(v.unchecked, func(item finding.Unchecked) bool { return item.Needs != nil && proven[item.At] })
	v.add(report.Findings, report.Unchecked)
	v.needs = append(v.needs, report.Needs...)
}

// link adds what the batch's pods need of other objects.
func (b *batch) link(linked *links.Unit) {
	for _, pod := range b.pods {
		report := linked.Pod(pod.Workload)
		// The node may have met the same fault, and knows what comes of it.
		report.Findings = slices.DeleteFunc(report.Findings, func(found finding.Finding) bool {
			return pod.OnNode != nil && len(found.Edits) == 0 && slices.ContainsFunc(pod.OnNode.Findings, func(met finding.Finding) bool {
				return met.Key != "" && met.Rule == found.Rule && met.Key == found.Key
			})
		})
		b.record(pod, report.Findings, report.Unchecked)
	}
}
