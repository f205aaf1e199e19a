package trial

import (
	"slices"
	"time"

	"landfall/internal/finding"
	"landfall/internal/node"
	"landfall/internal/trial/sandbox"
	"landfall/internal/workload"
)

// An init container that has tried the network so often and for so long is waiting for it.
const (
	enoughTries = 3
	enoughWait  = 8 * time.Second
)

// onlyWaits reports whether an init container is held up by the lack of a network, and by no denial.
func (w *waiter) onlyWaits(state sandbox.State) bool {
	run := w.run
	if run.role() != workload.Init || state.NetworkTries == 0 || state.Limit != "" || state.Ended && state.ExitCode == 0 {
		return false
	}
	complaint := lastLines(state.Log, symptomLines)
	if slices.ContainsFunc(state.Events, func(e sandbox.Event) bool { return !e.Suspected && (e.Final || e.Fatal && mentionsError(complaint, e)) }) {
		return false
	}
	switch waited := time.Since(w.began); {
	case w.waiting[run.process.Container]:
		return true
	case state.Ended: // one that tries once leaves the retries to the kubelet, unless it has a volume to fill
		return state.NetworkTries >= enoughTries || len(writableVolumes(run.process)) == 0
	case waited > w.Timeout:
		return state.NetworkTries > 1
	default:
		return state.NetworkTries >= enoughTries && waited > enoughWait
	}
}

func writableVolumes(process *node.Process) (names []string) {
	for _, mount := range process.Mounts {
		if !mount.ReadOnly && mount.Volume.Name != "" {
			names = append(names, mount.Volume.Name)
		}
	}
	return names
}

// unprepared returns an init container that was passed over and might have lifted a finding's denials, or nil.
func (u *podGroup) unprepared(process *node.Process, found finding.Finding) *node.Process {
	for _, earlier := range process.Pod.Processes {
		if u.waiting[earlier.Container] && slices.ContainsFunc(found.Denials, func(d finding.Denial) bool { return slices.Contains(writableVolumes(earlier), d.Volume) }) {
			return earlier
		}
	}
	return nil
}
