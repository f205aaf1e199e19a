// Package predict says what each container's processes will try, and what they
// will be denied. Pods as a node sets them up go in; findings come out.
//
// Containers are followed in the order of time on shared volumes. Within one,
// script stands in for the shell and programs for all else that is known, and
// both act through dryrun on the node's model of the kernel.
package predict

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/finding"
	"landfall/internal/node"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
	"landfall/internal/workload"
)

// A Result holds what Run has to say about one pod.
type Result struct {
	Findings  []finding.Finding
	Unchecked []finding.Unchecked
	// Followed has an item for each of the user's containers, in order.
	Followed []Followed
}

// Run follows the pods of one Tekton run, each after all that it waits for, or
// else a single pod. It returns a result for each. A nil pod is one that
// admission does not let run.
func Run(ctx context.Context, pods []*node.Pod) []Result {
	t := &timeline{
		ctx: ctx, disks: node.NewDisks(), history: &dryrun.History{},
		users: map[string][]*node.Pod{}, shared: map[*kernel.Volume]bool{}, lost: map[string]string{},
	}
	results := make([]Result, len(pods))
	for i, pod := range pods {
		if pod == nil || ctx.Err() != nil {
			t.gap = true
			continue
		}
		results[i] = t.runPod(pod, false)
		if len(results[i].Findings)+len(results[i].Unchecked)+len(pod.Findings) == 0 && isReplaced(pod) {
			results[i].Findings = t.runPod(pod, true).Findings
		}
	}
	return results
}

// A timeline is the state of the volumes as pods come and go.
type timeline struct {
	ctx     context.Context
	disks   *node.Disks
	history *dryrun.History
	// users has, for each volume that pods may share, those that no later user waited for.
	users  map[string][]*node.Pod
	shared map[*kernel.Volume]bool
	// lost names the task that wrote each file of a workspace that is no claim.
	lost map[string]string
	// gap says that an earlier pod was not followed, so that shared volumes may hold anything.
	gap bool
}

// isReplaced reports whether another pod will one day start on what this one leaves on a claim.
func isReplaced(pod *node.Pod) bool {
	return !pod.Workload.Job && pod.Spec.RestartPolicy != corev1.RestartPolicyNever &&
		slices.ContainsFunc(pod.Volumes, func(v *node.Volume) bool { return v.Kind == node.Claim && v.ID != "" })
}

func (t *timeline) runPod(pod *node.Pod, again bool) Result {
	holder := t.holder(pod)
	sandbox := t.disks.Mount(pod, holder != nil)
	for _, volume := range pod.Volumes {
		if volume.ID == "" {
			continue
		}
		if t.gap || pod.Workload.Task != nil && pod.Workload.Task.AfterUnread {
			putInDoubt(sandbox.Attached[volume].Files, "what an earlier task leaves on volume "+volume.Name+" is not known", false)
		}
		t.shared[sandbox.Attached[volume].Files] = true
	}
	t.history.Keep(t.shared)

	// The kubelet creates all steps at once, and Tekton has each wait its turn.
	containers := make([]*container, 0, len(pod.Processes))
	for _, process := range pod.Processes {
		if process.Container.Role != workload.Injected {
			containers = append(containers, &container{Process: process, timeline: t, sandbox: sandbox, holder: holder, again: again})
		}
	}
	for _, c := range containers {
		if c.Container.Role == workload.Step {
			c.create()
		}
	}
	var result Result
	// The steps wait for a sidecar until it is ready.
	for _, awaited := range []bool{true, false} {
		for _, c := range containers {
			if awaited == (pod.Workload.Task != nil && c.Container.Role == workload.Sidecar && c.Spec.ReadinessProbe != nil) {
				c.run(&result)
			}
		}
	}
	slices.SortFunc(result.Followed, func(a, b Followed) int {
		return slices.Index(pod.Processes, a.Process) - slices.Index(pod.Processes, b.Process)
	})
	t.noteLost(sandbox)
	result.Findings = append(result.Findings, unwrittenResults(pod, result)...)
	return result
}

// holder returns a task that may still have one of the pod's claims mounted, if that would keep fsGroup from being applied.
func (t *timeline) holder(pod *node.Pod) (holder *node.Pod) {
	for _, volume := range pod.Volumes {
		if volume.ID == "" || pod.Workload.Task != nil && pod.Workload.Task.Assistant { // whose container does not mount the claim
			continue
		}
		users := t.users[volume.ID]
		if overlapMatters(pod, volume) {
			if policy := pod.Spec.SecurityContext.FSGroupChangePolicy; len(users) > 0 && pod.Workload.Task != nil && (policy == nil || *policy == corev1.FSGroupChangeAlways) {
				holder = users[len(users)-1] // the kubelet unmounts some time after a task has ended
			}
			// A later pod that overlaps one of those dropped here overlaps this one too.
			users = slices.DeleteFunc(users, func(other *node.Pod) bool { return other == pod || pod.Workload.Follows(other.Workload) })
			if len(users) > 0 {
				holder = users[0]
			}
		}
		t.users[volume.ID] = append(users, pod)
	}
	return holder
}

func overlapMatters(pod *node.Pod, volume *node.Volume) bool {
	alone, _ := pod.Walks(volume, volume.Top, false)
	together, _ := pod.Walks(volume, volume.Top, true)
	return alone != together
}

// putInDoubt says of a volume that it may hold more than the model has, and perhaps under other owners.
func putInDoubt(volume *kernel.Volume, unknown string, owners bool) {
	volume.Sweep(fmt.Sprint("doubt", owners), nil, func(entry *kernel.Attributes) {
		if entry.IsDir() && entry.Unlisted == "" {
			entry.Unlisted = unknown
		}
		if owners && entry.Unknown == "" {
			entry.Unknown = unknown
		}
	})
}
