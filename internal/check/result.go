package check

import (
	"slices"

	"landfall/internal/admit"
	"landfall/internal/finding"
	"landfall/internal/image"
	"landfall/internal/manifest"
	"landfall/internal/node"
	"landfall/internal/plan"
	"landfall/internal/predict"
	"landfall/internal/settings"
	"landfall/internal/workload"
)

// Result is all that one check found out. Every list is in a fixed order. It is never changed once it is made.
type Result struct {
	// Plan also has the units of other shards.
	Plan  *plan.Plan
	Units []*plan.Unit
	// Pods follows the order of the units and their objects. The pods of a Tekton run are adjacent.
	Pods []*Pod
	// Findings has the errors first, then goes by file, line and rule.
	Findings []Finding
	// Accepted holds the findings that the settings accept.
	Accepted []Finding
	// Baselined holds the findings that a baseline has.
	Baselined []Finding
	Unchecked []Unchecked
	// Notices are about the run itself, such as an acceptance that matches nothing.
	Notices []manifest.Note

	// Since is nil unless the result was compared with an earlier one.
	Since *Comparison

	verdicts []*verdict
}

// A verdict is all that was found of one unit, before it is merged with that of the others.
type verdict struct {
	updates updates
	// amongDeployers is true if Flux or Argo CD deploys some part of the tree.
	amongDeployers bool
	unit           *plan.Unit
	images         *image.Store
	findings       []Finding
	unchecked      []finding.Unchecked
	notices        []manifest.Note
	// refused has the objects that admission has refused, by their Ref.
	refused map[string]bool
	// invalid is true of the objects that admission finds so, also where that is only a warning.
	invalid map[string]bool
	// faulted has the places at which admission has found fault with the unit's objects.
	faulted map[positionKey]bool
	// templated has the objects that only processing an OpenShift Template gives, by their Ref.
	templated map[string]bool
	// needs are absent objects that the report does not list.
	needs []finding.Need
}

func (v *verdict) add(findings []finding.Finding, unchecked []finding.Unchecked) {
	for _, found := range findings {
		v.findings = append(v.findings, Finding{Finding: found})
	}
	v.unchecked = append(v.unchecked, unchecked...)
}

// Pod is a pod at each stage that it reached.
type Pod struct {
	Workload *workload.Pod
	Verdict  *admit.Verdict
	// OnNode is nil unless the pod is admitted.
	OnNode *node.Pod
	// Followed says how far each container of OnNode was followed.
	Followed []predict.Followed
	// Units are those that hold this very pod.
	Units []*plan.Unit
}

// Task returns the name of the pod's Tekton task, or "".
func (p *Pod) Task() string { return p.Workload.TaskName() }

// Processes returns those of the user's own containers, without the ones that Tekton injects.
func (p *Pod) Processes() []*node.Process {
	if p.OnNode == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.OnNode.Processes), func(process *node.Process) bool {
		return process.Container.Role == workload.Injected
	})
}

// Finding is a finding, reported once however many units it affects.
type Finding struct {
	finding.Finding
	Units []*plan.Unit
	// Also has the other names that overlays give to Object.
	Also []string
	// Sightings has the finding as each of Units has it.
	Sightings []Sighting
	// Pod is the pod that the finding is about, in the first of Units. It is nil for one about rendering.
	Pod *Pod
	// Acceptance is set in Result.Accepted.
	Acceptance *settings.Acceptance
}

// A Sighting is a finding in one unit, under the name that the object has there.
type Sighting struct {
	Unit            *plan.Unit
	Object, Message string
}

// Unchecked is something that could not be examined, listed once however many units it affects.
type Unchecked struct {
	finding.Unchecked
	Units []*plan.Unit
}

// Count returns the number of findings of one severity.
func (r *Result) Count(severity finding.Severity) int {
	count := 0
	for _, found := range r.Findings {
		if found.Severity == severity {
			count++
		}
	}
	return count
}

// Failed reports whether something will fail.
func (r *Result) Failed() bool { return r.Count(finding.Error) > 0 }

// Incomplete reports whether something that the verdict needs could not be read.
func (r *Result) Incomplete() bool {
	return slices.ContainsFunc(r.Unchecked, func(item Unchecked) bool { return item.Blocking })
}

// Comparison is what a change does besides its new findings.
type Comparison struct {
	// Ref names the earlier state.
	Ref string
	// Known counts the findings that were there before, and Cleared those that are gone.
	Known, Cleared int
	Changes        []Change
}

// Change is a container whose identity differs between two results.
type Change struct {
	Object, Task, Container string
	At                      manifest.Position
	// Text says what differs, such as "now runs as uid 0, not 1001".
	Text string
}
