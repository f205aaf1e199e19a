package check

import (
	"context"
	"slices"

	"landfall/internal/admit"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/node"
	"landfall/internal/parallel"
	"landfall/internal/plan"
	"landfall/internal/predict"
	"landfall/internal/workload"
)

// A batch is what is examined in one piece: the pods of a run, or else one pod.
type batch struct {
	verdict *verdict
	pods    []*Pod
	// twin is the first batch that is the same in all that matters, and stands for this one.
	twin *batch

	findings, predicted    []Finding
	unchecked, unpredicted []finding.Unchecked
}

// batchesOf divides the pods of a unit.
func batchesOf(v *verdict, pods []*workload.Pod) []*batch {
	var batches []*batch
	var run *workload.Run
	for _, pod := range pods {
		if pod.Run == nil || pod.Run != run {
			batches, run = append(batches, &batch{verdict: v}), pod.Run
		}
		last := batches[len(batches)-1]
		last.pods = append(last.pods, &Pod{Workload: pod, Units: []*plan.Unit{v.unit}})
	}
	return batches
}

// handOver gives the unit all that was found of the batch, in terms of its twin's pods.
func (b *batch) handOver() {
	v := b.verdict
	for _, pod := range b.twin.pods {
		pod.Units = appendUnit(pod.Units, v.unit)
	}
	for _, pod := range b.pods {
		v.notices = append(v.notices, pod.Verdict.Notices...)
	}
	for _, found := range b.findings {
		found.Pod = b.twin.pods[slices.Index(b.pods, found.Pod)]
		v.findings = append(v.findings, found)
	}
	v.findings = append(v.findings, b.twin.predicted...)
	v.unchecked = append(append(v.unchecked, b.unchecked...), b.twin.unpredicted...)
}

// attempt runs a stage. If that panics, the batch's pods are listed as unchecked.
func (b *batch) attempt(unchecked *[]finding.Unchecked, stage func()) {
	if err := parallel.Guard(func() error { stage(); return nil }); err != nil {
		first := b.pods[0].Workload
		*unchecked = append(*unchecked, finding.Unchecked{Object: first.Ref, At: first.Owner.At, Reason: err.Error(), Blocking: true})
	}
}

func (b *batch) record(pod *Pod, findings []finding.Finding, unchecked []finding.Unchecked) {
	for _, found := range findings {
		b.findings = append(b.findings, Finding{Finding: b.weighed(pod, found), Pod: pod})
	}
	b.unchecked = append(b.unchecked, unchecked...)
}

// weighed makes a warning of an error that rests on what the cluster lacks, where not all of the cluster is known.
func (b *batch) weighed(pod *Pod, found finding.Finding) finding.Finding {
	if found.Severity != finding.Error {
		return found
	}
	unit := b.verdict.unit
	lacks := found.Rule == finding.MissingReference || found.Rule == finding.Refused && pod.Verdict.LacksGrant
	partial, platform := b.verdict.standingOf(pod.Workload.Owner).Partial, unit.View.PlatformDoubt()
	switch policy := pod.Verdict.Policy; {
	case pod.Verdict.UnknownChange != nil:
		return found.Doubted(*pod.Verdict.UnknownChange)
	case partial != nil && lacksOutline(pod.Workload.Owner):
		return found.Doubted(*partial)
	case found.Rule == finding.Refused && len(pod.Verdict.Violations) > 0 && platform != nil:
		return found.Doubted(*platform)
	case lacks && b.verdict.templated[pod.Workload.Ref]:
		return found.Doubted(manifest.Note{Text: "its Template, or the namespace in which that is processed, may hold what it lacks"})
	case lacks && unit.Partial:
		return found.Doubted(manifest.Note{Text: "a part of its root was not rendered, and may hold what it lacks"})
	case found.Rule == finding.Refused && pod.Verdict.Doubt(pod.Workload) != nil:
		return found.Doubted(*pod.Verdict.Doubt(pod.Workload))
	case found.Rule == finding.Refused && policy != nil && unit.View.IsForeign(policy.Entry):
		return found.Doubted(manifest.Note{At: policy.Entry.Nearest("metadata", "name"), Text: "nothing says which cluster " + policy.Entry.Ref() + " is for"})
	}
	return found
}

func (b *batch) admit(server *admit.Server) {
	for _, pod := range b.pods {
		pod.Verdict = &admit.Verdict{Outcome: admit.Undecided, Pod: pod.Workload.Manifest}
	}
	for _, pod := range b.pods {
		pod.Verdict = server.Admit(pod.Workload)
		if pod.Verdict.Mutated != nil {
			*pod.Workload = *pod.Verdict.Mutated // in place, since the other pods of its run point at it
		}
		findings := pod.Verdict.Findings
		if pod.Verdict.Policy == nil && !pod.Verdict.LacksGrant {
			findings = slices.DeleteFunc(slices.Clone(findings), b.verdict.repeatsOwner)
		}
		b.record(pod, findings, pod.Verdict.Unchecked)
	}
}

func (b *batch) prepare(ctx context.Context, host *node.Node) {
	for _, pod := range b.pods {
		if pod.Verdict.Runs() {
			pod.OnNode = host.Prepare(ctx, pod.Workload, pod.Verdict)
			b.record(pod, pod.OnNode.Findings, pod.OnNode.Unchecked)
		}
	}
}

func (b *batch) predict(ctx context.Context) {
	prepared := make([]*node.Pod, len(b.pods))
	for i, pod := range b.pods {
		prepared[i] = pod.OnNode
	}
	for i, result := range predict.Run(ctx, prepared) {
		b.pods[i].Followed = result.Followed
		for _, found := range result.Findings {
			if doubt := b.pods[i].Verdict.UnknownChange; doubt != nil && found.Severity == finding.Error {
				found = found.Doubted(*doubt)
			}
			b.predicted = append(b.predicted, Finding{Finding: found, Pod: b.pods[i]})
		}
		b.unpredicted = append(b.unpredicted, result.Unchecked...)
	}
}
