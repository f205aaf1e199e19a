package fix

import (
	"slices"
	"strings"

	"landfall/internal/admit/policy"
	"landfall/internal/node"
	"landfall/internal/workload"
)

// This file has what fix never does, whatever a check says of the result.

// changesUser reports whether the cure gives a container another uid or gid.
func (c cure) changesUser() bool {
	return slices.ContainsFunc(c.changes, func(c change) bool {
		return slices.Contains(c.path, "runAsUser") || slices.Contains(c.path, "runAsGroup")
	})
}

// takesRightUnseen reports whether meeting a policy would take a right from a container whose image cannot be read.
func (t *target) takesRightUnseen(v policy.Violation) bool {
	ofPod := len(v.Path) > 1 && v.Path[1] == securityContext
	return slices.ContainsFunc(t.workload.Containers, func(c workload.Container) bool {
		if c.Role == workload.Injected || c.Name != v.Container && !ofPod {
			return false
		}
		uid, known := userOf(t.pod, c.Name)
		return takesRight(v, !known || uid == 0) && !t.canExamine(c.Name)
	})
}

func takesRight(v policy.Violation, mayBeRoot bool) bool {
	switch field, _, _ := strings.Cut(v.Field, "."); field {
	case "capabilities", "privileged", "allowPrivilegeEscalation", "readOnlyRootFilesystem", "procMount":
		return true
	case "runAsUser", "runAsNonRoot":
		return mayBeRoot
	}
	return strings.EqualFold(v.Value, "Unconfined")
}

// harm says why a process must not become another, or returns "" if it may. Either may be nil.
func harm(before, after *node.Process) string {
	switch {
	case before == nil || after == nil || before.Container.Role == workload.Injected:
	case before.Image == nil && before.User.Value == 0 && after.User.Value != 0:
		return "its image could not be read, so fix cannot tell whether it needs root"
	case home(before) != home(after) && before.KeepsDataIn(home(before)):
		return "another HOME would take its data off the volume that is mounted there"
	case before.Dir != after.Dir && before.KeepsDataIn(before.Dir):
		return "another working directory would take its data off the volume that is mounted there"
	}
	return ""
}

func processOf(pod *node.Pod, container string) *node.Process {
	if pod == nil {
		return nil
	}
	return pod.Process(container)
}

func home(process *node.Process) string {
	folder, _ := process.Getenv("HOME")
	return folder
}
