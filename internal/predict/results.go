package predict

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/node"
	"landfall/internal/placeholder"
	"landfall/internal/predict/dryrun"
	"landfall/internal/workload"
)

// readResults is the last act of a step's entry point: it reads each result that is there, as the step's user.
func (c *container) readResults(run *dryrun.Container, status dryrun.Status) dryrun.Status {
	if c.Container.Role != workload.Step || status.Failed() {
		return status
	}
	reader := &dryrun.Process{Container: run, Task: *c.task, Args: []string{"entrypoint"}}
	reader.Task.Credentials = c.Running
	reader.Wording.Remedy = "make the result readable by all in the step that writes it, as with chmod a+r"
	for _, file := range c.Pod.Workload.Task.Results {
		if !reader.Exists(file) {
			continue
		}
		if read := reader.Open(file); read.Failed() {
			return status.And(read)
		}
	}
	return status
}

// unwrittenResults reports the results that a later task needs, where every step was followed and none names their folder.
func unwrittenResults(pod *node.Pod, result Result) (found []finding.Finding) {
	task := pod.Workload.Task
	if task == nil || len(result.Findings) > 0 || slices.ContainsFunc(result.Followed, func(f Followed) bool { return f.Extent != ToEnd }) {
		return nil
	}
	for _, needed := range task.Needed {
		mayWrite := func(p *node.Process) bool {
			script := p.Container.Script
			return p.Container.Role != workload.Injected && (script == nil || placeholder.HasUnknown(script.Text) ||
				strings.Contains(fmt.Sprint(script.Text, p.Argv[min(1, len(p.Argv)):], p.Env, p.Dir), path.Dir(path.Dir(needed.Path))))
		}
		if !slices.ContainsFunc(pod.Processes, mayWrite) {
			found = append(found, finding.Finding{
				Rule: finding.MissingReference, Severity: finding.Error, Object: pod.Workload.Ref, Task: task.Name, Key: needed.Path,
				Message: fmt.Sprintf("the run will fail: task %s needs the result %s, which no step of task %s writes", needed.By, path.Base(needed.Path), task.Name),
				At:      needed.At, Because: []manifest.Note{{At: task.At, Text: "this task only declares it"}}, Fix: "write it to " + needed.Path + " in a step",
			})
		}
	}
	return found
}
