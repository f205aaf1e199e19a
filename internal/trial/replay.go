package trial

import (
	"strings"

	"landfall/internal/finding"
	"landfall/internal/image"
	"landfall/internal/node/kernel"
	"landfall/internal/trial/sandbox"
)

// mirror makes the model's entries on a path what they really were, and returns a task that may look at them.
func (r *containerRun) mirror(way []sandbox.Entry) *kernel.Task {
	admin := r.task.Forced()
	admin.Actor = r.process
	for _, entry := range way {
		info, denial := admin.Lstat(entry.Path)
		if denial == nil && info.UID == entry.UID && info.GID == entry.GID && info.Mode == entry.Mode {
			continue
		}
		if denial != nil && entry.Kind == image.Dir {
			admin.Mkdir(entry.Path, 0)
		} else if denial != nil {
			admin.WriteFile(entry.Path, kernel.Content{Unknown: true})
		}
		admin.Lchown(entry.Path, entry.UID, entry.GID)
		admin.Chmod(entry.Path, entry.Mode)
	}
	return admin
}

// replay makes a denied call again in the model, which says what was in the way and what would cure it.
// It returns no denial if the model allows the call: then it is the user namespace that refused it.
func (r *containerRun) replay(event sandbox.Event) (finding.Operation, *kernel.Denial) {
	r.mirror(event.Way)
	task := *r.task
	task.Credentials = event.By
	operation := event.Operation
	exists := len(event.Way) > 0 && event.Way[len(event.Way)-1].Path == event.Path
	if (operation == finding.OpWrite || event.Call == "utimensat") && !exists {
		operation = finding.OpCreate
	}
	if operation == finding.OpEscalate {
		return operation, &kernel.Denial{Path: event.Path}
	}
	denial := call(&task, operation, event)
	if !denial.Refused() || privileged(r.process) && isKernelFile(event.Path) {
		return operation, nil
	}
	return operation, denial
}

func isKernelFile(name string) bool {
	return strings.HasPrefix(name, "/proc/") || strings.HasPrefix(name, "/sys/") || strings.HasPrefix(name, "/dev/")
}

func call(task *kernel.Task, operation finding.Operation, event sandbox.Event) *kernel.Denial {
	switch name := event.Path; operation {
	case finding.OpRead:
		return task.Access(name, event.Access)
	case finding.OpWrite:
		return task.Access(name, event.Access|kernel.Write)
	case finding.OpCreate:
		denial := task.Mkdir(name+"\x00", 0) // a name that nothing can have made since
		if denial != nil {
			denial.Path = name
		}
		return denial
	case finding.OpRemove:
		return task.Remove(name)
	case finding.OpEnter:
		return task.Chdir(name)
	case finding.OpExecute:
		_, denial := task.Exec(name)
		return denial
	case finding.OpChmod:
		return task.Chmod(name, 0)
	case finding.OpChown:
		return task.Lchown(name, event.UID, event.GID)
	case finding.OpBind:
		return task.Bind(event.Port)
	case finding.OpSetUser:
		return task.Require(kernel.SetUID)
	case finding.OpSetGroups:
		return task.Require(kernel.SetGID)
	default:
		return task.Require(event.Needs)
	}
}
