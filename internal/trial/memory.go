package trial

import (
	"fmt"
	"slices"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/node"
)

// memoryLimit returns the container's own limit in bytes, or else its pod's, or 0.
func memoryLimit(process *node.Process) (bytes int64, at manifest.Position) {
	if own := process.Spec.Resources.Limits.Memory(); !own.IsZero() {
		return own.Value(), process.Container.At("resources", "limits", "memory")
	}
	if shared := process.Pod.Spec.Resources; shared != nil {
		return shared.Limits.Memory().Value(), process.Pod.Workload.At("spec", "resources", "limits", "memory")
	}
	return 0, at
}

// sizesItself is true of the runtimes that choose their heap by the limit of their cgroup, which they do not find here.
func sizesItself(program string) bool {
	return slices.Contains([]string{"java", "node", "MainThread", "dotnet", "mongod"}, program) // Node.js has both names
}

// wouldBeKilled reports whether the run went past a memory limit, as it would on a node.
func (r *containerRun) wouldBeKilled() bool {
	return r.state.Excess.Bytes > 0 && !sizesItself(r.state.Excess.Program)
}

// outOfMemory is the finding for a run that went past its limit.
func (u *podGroup) outOfMemory(run *containerRun) finding.Finding {
	f, excess := findingAbout(run.process), run.state.Excess
	_, f.At = memoryLimit(run.process)
	f.Rule, f.Message = finding.OutOfMemory, run.process.Title()+" will be admitted, then be killed: it goes past its memory limit"
	f.Label = fmt.Sprintf("it used at least %d MiB here, most of it in %s", excess.Bytes>>20, u.redact(excess.Program))
	f.Symptom, f.Fix = "OOMKilled, with exit code 137", "raise the limit, or have the program use less"
	if !run.wouldBeKilled() {
		f.Severity, f.Message = finding.Warning, run.process.Title()+" may be killed: it goes past its memory limit"
		f.Because = []manifest.Note{{Text: "it depends on an unknown: how much less " + excess.Program + " takes on a node, where it sees the limit"}}
	}
	return f
}
