package node

import (
	"cmp"
	"fmt"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

func (p *Pod) taskName() string {
	if p.Workload.Task == nil {
		return ""
	}
	return p.Workload.Task.Name
}

// stop reports something that keeps the whole pod from starting, or as a warning that it may.
// It is filed under the first container.
func (p *Pod) stop(f finding.Finding) {
	f.Severity, f.Object, f.Task = cmp.Or(f.Severity, finding.Error), p.Workload.Ref, p.taskName()
	for _, container := range p.Workload.Containers {
		if f.Container == "" && len(p.Spec.Containers) > 0 && container.Name == p.Spec.Containers[0].Name {
			f.Container = container.OwnName
		}
	}
	p.Findings, p.stopped = append(p.Findings, f), p.stopped || f.Severity == finding.Error
}

// report files a finding about the container. Its message goes on from "container NAME".
// An error, which is the default, keeps the container from starting.
func (p *Process) report(f finding.Finding) {
	if f.Severity == "" {
		f.Severity = finding.Error
	}
	f.Object, f.Task, f.Container = p.Pod.Workload.Ref, p.Pod.taskName(), p.Container.OwnName
	f.Message = p.Title() + " " + f.Message
	p.Pod.Findings = append(p.Pod.Findings, f)
	p.Starts = p.Starts && f.Severity != finding.Error
}

// Title names the container in a sentence, such as "step clone" or "init container setup".
func (p *Process) Title() string {
	switch role, name := p.Container.Role, p.Container.OwnName; role {
	case workload.Init:
		return "init container " + name
	case workload.Step, workload.Sidecar:
		return string(role) + " " + name
	default:
		return "container " + name
	}
}

// Unchecked returns the record that the container could not be examined.
func (p *Process) Unchecked(at manifest.Position, blocking bool, format string, args ...any) finding.Unchecked {
	return finding.Unchecked{
		Object: p.Pod.Workload.Ref, Task: p.Pod.taskName(), Container: p.Container.OwnName,
		At: at, Reason: fmt.Sprintf(format, args...), Blocking: blocking,
	}
}

// giveUp leaves the container without an image, and says why.
func (p *Process) giveUp(blocking bool, format string, args ...any) {
	p.Image = nil
	p.Pod.Unchecked = append(p.Pod.Unchecked, p.Unchecked(p.Container.At("image"), blocking, format, args...))
}

func (p *Process) unreadable(err error) {
	p.giveUp(true, "image %s could not be read: %v", p.Spec.Image, err)
}
