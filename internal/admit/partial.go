package admit

import (
	"slices"

	"landfall/internal/admit/policy"
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// keepCertain leaves of the verdict on a partial pod only a refusal of what the user wrote.
func (r *review) keepCertain() {
	written := slices.DeleteFunc(slices.Clone(r.Violations), func(v policy.Violation) bool {
		return v.Value == "" || v.StandIn || r.source.Tree.Get(v.Path...) == nil
	})
	judge := r.Policy
	if r.Outcome != Refused || judge == nil || len(written) == 0 {
		r.Verdict = Verdict{Outcome: Undecided, Pod: r.Pod, Reason: "an operator makes the rest of the pod"}
		return
	}
	r.Violations = written
	found := r.summarize("it violates " + judge.Kind + " " + judge.Name)
	found.Rule, found.Severity, found.Object = finding.Refused, finding.Error, r.source.Ref
	if doubt := r.source.Partial.Doubt; doubt != nil {
		found = found.Doubted(*doubt)
	} else if judge.Kind != PodSecurity && judge.Kind != Autopilot {
		found = found.Doubted(manifest.Note{Text: "the operator may give the pod an account with another policy"})
	}
	r.Findings, r.Unchecked = []finding.Finding{found}, nil
}
