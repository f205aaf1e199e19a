package trial

import (
	"context"
	"slices"

	"landfall/internal/finding"
	"landfall/internal/node"
	"landfall/internal/node/kernel"
	"landfall/internal/predict"
	"landfall/internal/predict/dryrun"
	"landfall/internal/workload"
)

// readResults does on the model what a step's entry point does once the command has ended.
func (r *containerRun) readResults() {
	if !r.works || r.role() != workload.Step {
		return
	}
	reader := *r.task
	reader.Credentials = reader.AfterExec()
	for _, file := range r.process.Pod.Workload.Task.Results {
		if denial := reader.Access(file, kernel.Read); denial.Refused() && denial.Unknown == "" {
			r.works, r.detail = false, r.detail+", but may not read the result "+file
			r.unreadResult = &dryrun.Denial{Denial: node.Describe(finding.OpRead, denial, reader.Credentials), Blocker: denial.Blocker}
			r.unreadResult.Program = "entrypoint"
			return
		}
	}
}

// unwrittenResults returns check's findings about the results that later tasks need. A run with no network
// may leave out a result that a real one writes, so it cannot tell.
func (u *podGroup) unwrittenResults(ctx context.Context) (found []finding.Finding) {
	if !slices.ContainsFunc(u.checked, func(pod *node.Pod) bool { return pod.Workload.Task != nil && len(pod.Workload.Task.Needed) > 0 }) {
		return nil
	}
	for _, result := range predict.Run(ctx, u.checked) {
		found = append(found, filter(result.Findings, func(f finding.Finding) bool { return f.Rule == finding.MissingReference })...)
	}
	return found
}
