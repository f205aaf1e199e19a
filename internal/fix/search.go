package fix

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"math"
	"slices"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render"
)

// maxChecks bounds the candidates that are checked for one goal.
const maxChecks = 200

// A search looks for the cheapest way to reach one goal.
type search struct {
	*fixer
	goal                  goal
	start                 *state
	editPolicy, allowRoot bool
	// withheld is set once a cure was left out for want of the user's consent.
	withheld bool
	// obstacles say why cures could not be landed.
	obstacles []*manifest.Error
	// request is the first way that ended at a policy which no root holds.
	request []step

	seen map[[sha256.Size]byte]bool
}

// An attempt is a state, and the way there.
type attempt struct {
	*state
	steps []step
	cost  int
	// cleared holds the problems that the steps have cured, which must not come back.
	cleared []problemID
}

// A step is a cure that has been landed.
type step struct {
	cure
	// goal is that of the problem which it cured.
	goal  goal
	files []string
}

// run returns the best attempt that reaches the goal, or nil.
func (s *search) run(ctx context.Context) (*attempt, error) {
	s.seen = map[[sha256.Size]byte]bool{s.start.edits.fingerprint(): true}
	return s.extend(ctx, &attempt{state: s.start}, math.MaxInt)
}

// extend cures the first pending problem, and then whatever is pending after
// that. Every cure of the very first problem is weighed; further on, the first
// that leads to the goal is taken, and the cheapest are tried first.
func (s *search) extend(ctx context.Context, from *attempt, bound int) (*attempt, error) {
	pending := s.pending(from.state)
	if len(pending) == 0 {
		proved, err := s.proved(ctx, from.state, s.goal.unit)
		if err != nil {
			return nil, err
		}
		from = &attempt{proved, from.steps, from.cost, from.cleared}
		if pending = s.pending(proved); len(pending) == 0 {
			return s.weighed(from, bound), nil
		}
	}
	if slices.ContainsFunc(pending, func(p problem) bool { return slices.Contains(from.cleared, p.problemID) }) {
		return nil, nil
	}
	var best *attempt
	for _, c := range s.cures(ctx, from.state, pending[0]) {
		if from.cost+c.cost >= bound || best != nil && len(from.steps) > 0 {
			break
		}
		next, err := s.take(ctx, from, pending[0], c)
		if err == nil && next != nil {
			next, err = s.extend(ctx, next, bound)
		}
		if err != nil {
			return nil, err
		}
		if next != nil {
			best, bound = next, next.cost
		}
	}
	return best, nil
}

// cures lists what the user allows for a problem, cheapest first.
func (s *search) cures(ctx context.Context, in *state, p problem) []cure {
	all := slices.DeleteFunc(s.curesFor(ctx, in, p), func(c cure) bool {
		withheld := c.policy && !s.editPolicy || c.root && !s.allowRoot
		s.withheld = s.withheld || withheld
		return withheld || s.goal.severity == finding.Warning && c.cost > harmless
	})
	slices.SortStableFunc(all, func(a, b cure) int { return cmp.Compare(a.cost, b.cost) })
	return all
}

// pending returns the goal's own problems, and those as grave that were not there at the start.
// A refusal comes first, since it hides the rest.
func (s *search) pending(in *state) []problem {
	var refusals, others []problem
	for p, isNew := range s.problems(in) {
		switch {
		case p.goal != s.goal && (!isNew || p.severity == finding.Warning && s.goal.severity == finding.Error):
		case p.Rule == finding.Refused:
			refusals = append(refusals, p)
		default:
			others = append(others, p)
		}
	}
	return append(refusals, others...)
}

// problems yields those of the goal's root and of each root that has changed, and whether each is new.
func (s *search) problems(in *state) func(yield func(problem, bool) bool) {
	return func(yield func(problem, bool) bool) {
		for _, path := range in.order {
			before, after := s.start.views[path], in.views[path]
			if before == after && path != s.goal.root {
				continue
			}
			known := map[problemID]bool{}
			for _, p := range before.problems {
				known[p.problemID] = true
			}
			for _, p := range after.problems {
				if !yield(p, !known[p.problemID]) {
					return
				}
			}
		}
	}
}

// take lands a cure and checks again. It returns nil if that does not clear the problem.
func (s *search) take(ctx context.Context, from *attempt, p problem, c cure) (*attempt, error) {
	// An edit of the file that set a field can be undone by a later patch.
	for _, patches := range []bool{false, true} {
		if len(s.seen) > maxChecks || patches && p.roots[0].Kind != render.Kustomization {
			break
		}
		e, err := s.land(ctx, from.state, c.changes, patches)
		if err != nil {
			s.noteObstacle(err)
			if c.policy && s.request == nil && slices.ContainsFunc(c.changes, func(c change) bool { return !c.found() }) {
				s.request = append(slices.Clip(from.steps), step{cure: c})
			}
			continue
		}
		if s.seen[e.fingerprint()] {
			continue
		}
		s.seen[e.fingerprint()] = true
		files := s.disk.changed(from.edits, e)
		result, err := s.recheck(ctx, from.state, e, s.touched(from.state, p, c, files))
		if err != nil {
			continue // the edit broke the build
		}
		next := from.with(e, result)
		if !slices.ContainsFunc(next.views[p.root].problems, func(q problem) bool { return q.problemID == p.problemID }) {
			return &attempt{next, append(slices.Clip(from.steps), step{c, p.goal, files}), from.cost + c.cost, append(slices.Clip(from.cleared), p.problemID)}, nil
		}
	}
	return nil, ctx.Err()
}

// touched returns the roots whose pods a cure may bear on: those that a changed
// file feeds, and for a policy all that it may judge.
func (s *search) touched(in *state, p problem, c cure, files []string) []*check.Root {
	inNamespace := func(pod *check.Pod) bool { return pod.Workload.Manifest.Namespace == p.pod.Workload.Manifest.Namespace }
	clusterWide := slices.ContainsFunc(c.changes, func(c change) bool {
		return c.verb != create && c.object.Kind() != "Namespace" && c.object != p.pod.Workload.Owner
	})
	return slices.DeleteFunc(in.roots(), func(root *check.Root) bool {
		return !(root.Path == p.root ||
			c.policy && (clusterWide || slices.ContainsFunc(in.views[root.Path].pods, inNamespace)) ||
			slices.ContainsFunc(files, func(file string) bool { return slices.Contains(s.readers[file], root.Path) }) ||
			slices.ContainsFunc(c.changes, func(c change) bool { return c.roots[0].Path == root.Path }))
	})
}

func (s *search) noteObstacle(err error) {
	problem, ok := errors.AsType[*manifest.Error](err)
	if ok && !slices.ContainsFunc(s.obstacles, func(known *manifest.Error) bool { return known.At.File() == problem.At.File() }) {
		s.obstacles = append(s.obstacles, problem)
	}
}
