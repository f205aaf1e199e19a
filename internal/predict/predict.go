// Package predict says what each container's processes will try, and what they
// will be denied. Pods as a node sets them up go in; findings come out.
//
// Containers are followed in the order of time on shared volumes. Within one,
// script stands in for the shell and programs for all else that is known, and
// both act through dryrun on the node's model of the kernel.
package predict

import (
	"context"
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
}

// Run follows the pods of one Tekton run, each after all that it waits for, or
// else a single pod. It returns a result for each. A nil pod is one that
// admission does not let run.
func Run(ctx context.Context, pods []*node.Pod) []Result {
	t := &timeline{ctx: ctx, disks: node.NewDisks(), history: &dryrun.History{}, claims: map[string]*kernel.Volume{}}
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
	started []*node.Pod
	// claims has the files of each volume that pods may share, by its ID.
	claims map[string]*kernel.Volume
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
	sandbox := t.mount(pod, holder != nil)
	for _, volume := range pod.Volumes {
		if volume.ID != "" && t.gap {
			putInDoubt(sandbox.Attached[volume].Files, "what an earlier task leaves on volume "+volume.Name+" is not known", false)
		}
	}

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
	for _, c := range containers {
		c.run(&result)
	}
	return result
}

// mount sets up the pod's volumes. Where nothing is known of a workspace's storage, what
// earlier tasks wrote is not taken as repaired by fsGroup, and a denial there is a warning.
func (t *timeline) mount(pod *node.Pod, overlapping bool) *node.Sandbox {
	unrepaired := map[*kernel.Attributes]kernel.Attributes{}
	for _, volume := range pod.Volumes {
		claim, files := pod.Workload.Claim(volume.Name), t.claims[volume.ID]
		classless := claim != nil && (claim.Spec == nil || claim.Spec.StorageClassName == nil)
		if files == nil || !classless || !volume.Ownership.Guessed || pod.FSGroup == nil || pod.Workload.Task == nil {
			continue
		}
		files.Walk(func(_ string, entry *kernel.Attributes, _ kernel.Content) {
			if before := *entry; entry.Origin == kernel.Written {
				before.Unknown = "whether the storage behind volume " + volume.Name + " takes fsGroup"
				unrepaired[entry] = before
			}
		})
	}
	sandbox := t.disks.Mount(pod, overlapping)
	for entry, before := range unrepaired {
		*entry = before
	}
	for volume, attached := range sandbox.Attached {
		if volume.ID != "" {
			t.claims[volume.ID] = attached.Files
		}
	}
	t.started = append(t.started, pod)
	return sandbox
}

// holder returns a task that may still have one of the pod's claims mounted, if that would keep fsGroup from being applied.
func (t *timeline) holder(pod *node.Pod) *node.Pod {
	for _, volume := range pod.Volumes {
		if !overlapMatters(pod, volume) {
			continue
		}
		for _, other := range t.started {
			shares := slices.ContainsFunc(other.Volumes, func(v *node.Volume) bool { return v.ID == volume.ID })
			if shares && other != pod && !pod.Workload.Follows(other.Workload) {
				return other
			}
		}
	}
	return nil
}

func overlapMatters(pod *node.Pod, volume *node.Volume) bool {
	alone, _ := pod.Walks(volume, volume.Top, false)
	together, _ := pod.Walks(volume, volume.Top, true)
	return alone != together
}

// putInDoubt says of a volume that it may hold more than the model has, and perhaps under other owners.
func putInDoubt(volume *kernel.Volume, unknown string, owners bool) {
	volume.Walk(func(_ string, entry *kernel.Attributes, _ kernel.Content) {
		if entry.IsDir() && entry.Unlisted == "" {
			entry.Unlisted = unknown
		}
		if owners && entry.Unknown == "" {
			entry.Unknown = unknown
		}
	})
}
