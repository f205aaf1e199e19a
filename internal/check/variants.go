package check

import (
	"context"
	"slices"

	"landfall/internal/finding"
	"landfall/internal/plan"
)

// weighVariants makes a warning of each error that only some releases of kustomize or Helm lead to.
func (j *judge) weighVariants(ctx context.Context, verdicts []*verdict) error {
	var units []*plan.Unit
	for _, v := range verdicts {
		for _, variant := range v.unit.Variants {
			units = append(units, variant.Unit)
		}
	}
	others, _, err := j.verdicts(ctx, units)
	if err != nil {
		return err
	}
	for _, v := range verdicts {
		for _, variant := range v.unit.Variants {
			v.weigh(others[0], variant)
			others = others[1:]
		}
	}
	return nil
}

func (v *verdict) weigh(other *verdict, variant plan.Variant) {
	ours, theirs := v.identities(), other.identities()
	// A unit that does not build has no pod, and fails all the same.
	stopped := variant.Partial && !v.unit.Partial
	for i, found := range v.findings {
		if found.Severity == finding.Error && !theirs[keyed(found).Identity()] && !stopped {
			v.findings[i].Finding = found.Doubted(variant.Unknown)
		}
	}
	if stopped && slices.ContainsFunc(v.findings, func(found Finding) bool { return found.Severity == finding.Error }) {
		return
	}
	for _, found := range other.findings {
		found = keyed(found)
		if found.Severity == finding.Error && !ours[found.Identity()] {
			v.findings = append(v.findings, Finding{Finding: found.Doubted(variant.Unknown)})
		}
	}
}

func (v *verdict) identities() map[finding.Identity]bool {
	identities := map[finding.Identity]bool{}
	for _, found := range v.findings {
		identities[keyed(found).Identity()] = true
	}
	return identities
}
