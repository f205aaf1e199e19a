package predict

import (
	"path"
	"slices"
	"strings"

	"landfall/internal/node"
	"landfall/internal/node/kernel"
)

// noteLost keeps the names of the files that a task leaves in workspaces that end with its pod.
func (t *timeline) noteLost(sandbox *node.Sandbox) {
	task := sandbox.Pod.Workload.Task
	if task == nil {
		return
	}
	for _, name := range task.Scratch {
		if _, attached := sandbox.Attachment(name); attached != nil {
			attached.Files.Walk(func(file string, entry *kernel.Attributes, _ kernel.Content) {
				if entry.Origin == kernel.Written {
					t.lost[path.Join("/", file)] = task.Name
				}
			})
		}
	}
}

// whyAbsent returns the remedy for a file that a step had reason to expect and does not get, or "" for any other.
func (c *container) whyAbsent(file string, mount *kernel.Mount) string {
	if slices.Contains(c.absent, file) {
		return "set HOME to a folder that this user may write, such as " + c.Pod.Workload.ScratchHome() + ": the account's credentials cannot be copied to this one"
	}
	writer := c.lost[path.Join("/", mount.SubPath, strings.TrimPrefix(file, mount.Path))]
	if writer != "" && slices.Contains(c.Pod.Workload.Task.Scratch, mount.Name) {
		return "bind the workspace to a claim: an emptyDir is new for each task, so what task " + writer + " wrote is gone"
	}
	return ""
}
