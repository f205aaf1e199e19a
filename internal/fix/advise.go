package fix

import (
	"context"
	"slices"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// solve returns the best attempt that the user allows, or else what would help.
// Root is looked at only where nothing else works.
func (s *search) solve(ctx context.Context) (*attempt, Remedy, error) {
	best, err := s.run(ctx)
	if best != nil || err != nil {
		return best, Remedy{}, err
	}
	if s.goal.severity == finding.Warning {
		return nil, s.adviseOnWarning(), nil
	}
	if s.withheld && s.AllowRoot {
		s.allowRoot, s.withheld = true, false
		best, err = s.run(ctx)
		if best != nil || err != nil {
			return best, Remedy{}, err
		}
	}
	advice, err := s.advise(ctx)
	return nil, advice, err
}

// adviseOnWarning says why a warning was left, if there might have been a cure.
func (s *search) adviseOnWarning() Remedy {
	advice := s.goal.remedy(nil)
	advice.Obstacles = s.obstacles
	if s.tooBold && s.Prove == nil {
		advice.Obstacles = append(advice.Obstacles, manifest.Errorf(s.pending(s.start)[0].At,
			"this is only a warning, so fix grants nothing and changes no user for it; --try runs the container, and cures it if it fails"))
	}
	return advice
}

// advise says what would reach the goal with more consent, and what stands in the way.
func (s *search) advise(ctx context.Context) (Remedy, error) {
	advice, first := s.goal.remedy(nil), s.newTarget(ctx, s.start, s.pending(s.start)[0])
	if first.Rule == finding.Refused {
		advice.Obstacles = slices.Clip(s.obstacles) // why the pod cannot just meet its policy
	}
	var best *attempt
	if s.withheld {
		s.editPolicy, s.allowRoot = true, true
		var err error
		best, err = s.run(ctx)
		if err != nil {
			return advice, err
		}
	}
	needsRoot := best != nil && slices.ContainsFunc(best.steps, func(s step) bool { return s.root })
	switch {
	case s.ceiling > 0:
		advice.Steps, advice.Obstacles = merged(s.request), s.obstacles
	case best != nil && !needsRoot:
		advice.Steps = merged(best.steps)
	case s.request != nil:
		advice.Steps = merged(s.request)
	case best != nil: // getting past an obstacle may spare the container root
		advice.Steps, advice.Obstacles = merged(best.steps), s.obstacles
	default:
		advice.Obstacles = s.obstacles
	}
	if kept := first.keptField(); kept != nil && best == nil {
		advice.Obstacles = append(advice.Obstacles, kept)
	}
	advice.Dockerfile = s.imageCure(ctx)
	if advice.isEmpty() {
		advice.Obstacles = []*manifest.Error{first.incurable()}
	}
	return advice, nil
}

func (r Remedy) isEmpty() bool { return len(r.Steps)+len(r.Dockerfile)+len(r.Obstacles) == 0 }

// keptField points at the first refused field that fix will not take away, or returns nil.
func (t *target) keptField() *manifest.Error {
	for _, v := range t.pod.Verdict.Violations {
		if why := t.whyKept(v); why != "" {
			return manifest.Errorf(t.workload.At(v.Path...), "%s", why)
		}
	}
	return nil
}

// incurable is the last word on a problem, so that none is passed over in silence.
func (t *target) incurable() *manifest.Error {
	if t.Fix == "" {
		return manifest.Errorf(t.At, "fix knows no edit for this: %s", t.Message)
	}
	return manifest.Errorf(t.At, "fix knows no edit for this: %s; by hand, %s", t.Message, t.Fix)
}
