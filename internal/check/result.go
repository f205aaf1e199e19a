package check

import (
	"slices"

	"landfall/internal/admit"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/image"
	"landfall/internal/manifest"
	"landfall/internal/node"
	"landfall/internal/predict"
	"landfall/internal/render"
	"landfall/internal/settings"
	"landfall/internal/workload"
)

// Result is all that one check found out. Every list is in a fixed order.
type Result struct {
	Roots []*Root
	// Pods follows the order of the roots and their objects. The pods of a Tekton run are adjacent.
	Pods []*Pod
	// Findings has the errors first, then goes by file, line and rule.
	Findings []Finding
	// Accepted holds the findings that the settings accept.
	Accepted  []Finding
	Unchecked []Unchecked
	// Notices are about the run itself, such as an acceptance that matches nothing.
	Notices []manifest.Note

	// Since is nil unless the result was compared with an earlier one.
	Since *Comparison

	elsewhere []string // the paths of the roots that other shards check
}

// Root is something that is deployed as a whole, to one namespace by default.
type Root struct {
	render.Target
	// Objects is empty if the root did not render.
	Objects []manifest.Object
	// Settings is the nearest settings file, or nil.
	Settings *settings.File
	// Flags are the command line's over those of Settings.
	Flags settings.Flags
	// Namespace is for objects that name none.
	Namespace string
	// DeployedBy names the Argo CD Application or Flux Kustomization that gave Namespace, if one did.
	DeployedBy manifest.Note
	Cluster    *cluster.Cluster
	// Assumed is true where the user named no profile, and no snapshot gave one. Cluster.Why then gives the reason.
	Assumed bool
	Images  *image.Store

	// deployer is the Application or Kustomization that deploys the root, if one is known.
	// It may add patches and images, and force a namespace on every object.
	deployer          manifest.Object
	additions, forced *manifest.Node

	// A release is the nth that its parent declares, and may be made of a chart in the repository.
	parent      *Root
	nth         int
	declaration manifest.Object
	chartDir    string

	// restricted is kustomize's refusal of a root that reads files outside its folder.
	// reach is then the repository, which it may not leave.
	restricted error
	reach      string

	given            *cluster.Given
	assumedOpenShift bool

	findings  []Finding
	unchecked []finding.Unchecked
}

// Pod is a pod at each stage that it reached.
type Pod struct {
	Workload *workload.Pod
	Verdict  *admit.Verdict
	// Node is nil unless the pod is admitted.
	Node *node.Pod
	// Followed says how far each container of Node was followed.
	Followed []predict.Followed
	// Roots are the roots that hold this very pod.
	Roots []*Root
}

// Task returns the name of the pod's Tekton task, or "".
func (p *Pod) Task() string {
	if p.Workload.Task == nil {
		return ""
	}
	return p.Workload.Task.Name
}

// Processes returns those of the user's own containers, without the ones that Tekton injects.
func (p *Pod) Processes() []*node.Process {
	if p.Node == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.Node.Processes), func(process *node.Process) bool {
		return process.Container.Role == workload.Injected
	})
}

// Finding is a finding, reported once however many roots it affects.
type Finding struct {
	finding.Finding
	Roots []*Root
	// Also has the other names that overlays give to Object.
	Also []string
	// Pod is the pod that the finding is about, in the first of Roots. It is nil for one about rendering.
	Pod *Pod
	// Acceptance is set in Result.Accepted.
	Acceptance *settings.Acceptance
}

// Unchecked is something that could not be examined, listed once however many roots it affects.
type Unchecked struct {
	finding.Unchecked
	Roots []*Root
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
