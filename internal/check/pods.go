package check

import (
	"context"
	"runtime"

	"landfall/internal/admit"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/workload"
	"landfall/internal/workload/tekton"
)

// A unit is what is examined in one piece: the pods of a Tekton run, or else one pod.
type unit struct {
	root   *Root
	server *admit.Server
	pods   []*Pod
	// twin is an earlier unit that is the same in all that matters, and stands for this one.
	twin *unit

	findings  []Finding
	unchecked []finding.Unchecked
}

// expand turns the objects of roots into pods. A task may be defined in any root of the tree.
func (c *Checker) expand(ctx context.Context, roots, tree []*Root) []*unit {
	library := tekton.NewLibrary(allObjects(tree))
	byRoot := make([][]*unit, len(roots))
	inParallel(ctx, len(roots), fetchers(), func(i int) {
		if err := guarded(func() error { byRoot[i] = c.expandRoot(ctx, roots[i], library); return nil }); err != nil {
			_ = roots[i].failed(err, true)
		}
	})
	var units []*unit
	for _, some := range byRoot {
		units = append(units, some...)
	}
	return units
}

// fetchers is the number of workers for a stage that may wait for the network.
func fetchers() int { return max(8, runtime.GOMAXPROCS(0)) }

func (c *Checker) expandRoot(ctx context.Context, root *Root, library *tekton.Library) []*unit {
	options := workload.Options{Namespace: root.Namespace, Requester: workload.Requester{User: root.Flags.As, Groups: root.Flags.AsGroups}}
	server := admit.New(root.Cluster)
	var units []*unit
	for _, expanded := range []workload.Result{
		workload.Expand(root.Objects, options),
		tekton.Expand(ctx, root.Objects, tekton.Options{
			Options: options, Elsewhere: library, Remote: c.options.Remote, Bundles: bundles{root.Images},
			Installation: tekton.Installation{Tekton: root.Cluster.Tekton(), OpenShift: root.Cluster.Platform == cluster.OpenShift},
		}),
	} {
		for _, found := range expanded.Findings {
			root.findings = append(root.findings, Finding{Finding: found})
		}
		root.unchecked = append(root.unchecked, expanded.Unchecked...)
		for i, pod := range expanded.Pods {
			if pod.Run == nil || i == 0 || expanded.Pods[i-1].Run != pod.Run {
				units = append(units, &unit{root: root, server: server})
			}
			last := units[len(units)-1]
			last.pods = append(last.pods, &Pod{Workload: pod, Roots: []*Root{root}})
		}
	}
	return units
}

// examine takes each unit through the remaining stages, hands what it found to its root, and returns the distinct pods.
func (c *Checker) examine(ctx context.Context, units []*unit) []*Pod {
	inParallel(ctx, len(units), runtime.GOMAXPROCS(0), func(i int) { units[i].attempt(units[i].admit) })
	var pods []*Pod
	for _, u := range units {
		pods = append(pods, u.pods...)
		u.root.findings = append(u.root.findings, u.findings...)
		u.root.unchecked = append(u.root.unchecked, u.unchecked...)
	}
	return pods
}

// attempt runs a stage. If that panics, the unit's pods are unchecked.
func (u *unit) attempt(stage func()) {
	if err := guarded(func() error { stage(); return nil }); err != nil {
		first := u.pods[0].Workload
		u.unchecked = append(u.unchecked, finding.Unchecked{Object: first.Ref, At: first.Owner.At, Reason: err.Error(), Blocking: true})
	}
}

func (u *unit) record(pod *Pod, findings []finding.Finding, unchecked []finding.Unchecked) {
	for _, found := range findings {
		u.findings = append(u.findings, Finding{Finding: found, Pod: pod})
	}
	u.unchecked = append(u.unchecked, unchecked...)
}

func (u *unit) admit() {
	for _, pod := range u.pods {
		pod.Verdict = &admit.Verdict{Outcome: admit.Undecided, Pod: pod.Workload.Manifest}
	}
	for _, pod := range u.pods {
		pod.Verdict = u.server.Admit(pod.Workload)
		u.record(pod, pod.Verdict.Findings, pod.Verdict.Unchecked)
	}
}
