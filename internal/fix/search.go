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
	"landfall/internal/fix/yamledit"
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
	// tooBold is set once one was left out because the goal is only a warning.
	tooBold bool
	// obstacles say why cures could not be landed.
	obstacles []*manifest.Error
	// request is the first way that ended at a policy which no unit holds.
	request []step
	// ceiling, once set, is the most that a cure may cost: one of that cost was too hard to write.
	ceiling int

	seen map[[sha256.Size]byte]bool
}

// An attempt is a state, and the way there.
type attempt struct {
	*state
	steps []step
	cost  int
}

// A step is a cure that has been landed.
type step struct {
	cure
	problem problemID
	files   []string
}

// run returns the best attempt that reaches the goal, or nil.
func (s *search) run(ctx context.Context) (*attempt, error) {
	s.seen = map[[sha256.Size]byte]bool{s.start.edits.fingerprint(s.start.edits): true}
	return s.extend(ctx, &attempt{state: s.start}, math.MaxInt)
}

// extend cures the first pending problem, and then whatever is pending after
// that. Every cure of the very first problem is weighed; further on, the first
// that leads to the goal is taken, and the cheapest are tried first.
func (s *search) extend(ctx context.Context, from *attempt, bound int) (*attempt, error) {
	pending := s.pending(from.state)
	if len(pending) == 0 {
		proved, err := s.proved(ctx, from.state, s.goal.podMaker)
		if err != nil {
			return nil, err
		}
		from = &attempt{proved, from.steps, from.cost}
		pending = s.pending(proved)
		if len(pending) == 0 {
			return s.weighed(from, bound), nil
		}
	}
	if slices.ContainsFunc(from.steps, func(done step) bool { return from.has(done.problem) }) {
		return nil, nil // a problem has come back
	}
	var best *attempt
	for _, c := range s.cures(ctx, from.state, pending[0]) {
		if from.cost+c.cost >= bound || best != nil && len(from.steps) > 0 {
			break
		}
		if s.ceiling > 0 && c.cost > s.ceiling || slices.ContainsFunc(from.steps, func(done step) bool { return c.undoes(done, pending[0].goal) }) {
			continue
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
		tooBold := s.goal.severity == finding.Warning && (c.cost > harmless || c.changesUser())
		s.tooBold = s.tooBold || tooBold
		return withheld || tooBold
	})
	slices.SortStableFunc(all, func(a, b cure) int { return cmp.Compare(a.cost, b.cost) })
	return all
}

// pending returns what is left to cure, in the goal's unit and in each that has changed.
func (s *search) pending(in *state) []problem { return s.toCure(s.problems(in)) }

// ownPending is pending for the goal's object alone.
func (s *search) ownPending(in *state) []problem {
	return s.toCure(in.views[s.goal.unitPath].byObject[s.goal.object])
}

// toCure keeps the goal's own problems, and those as grave that were not there
// at the start. A refusal comes first, since it hides the rest.
func (s *search) toCure(problems []problem) []problem {
	var refusals, others []problem
	for _, p := range problems {
		switch {
		case p.goal != s.goal && (s.start.has(p.problemID) || p.severity == finding.Warning && s.goal.severity == finding.Error):
		case p.Rule == finding.Refused:
			refusals = append(refusals, p)
		default:
			others = append(others, p)
		}
	}
	return append(refusals, others...)
}

// problems returns those of the goal's object, and all in the units that have changed.
func (s *search) problems(in *state) []problem {
	var all []problem
	for _, path := range in.order {
		if v := in.views[path]; v != s.start.views[path] {
			all = append(all, v.problems...)
		} else if path == s.goal.unitPath {
			all = append(all, v.byObject[s.goal.object]...)
		}
	}
	return all
}

// take lands a cure and checks again. It returns nil if that does not clear the problem.
func (s *search) take(ctx context.Context, from *attempt, p problem, c cure) (*attempt, error) {
	var unwritten error
	// An edit of the file that set a field can be undone by a later patch.
	for _, patches := range []bool{false, true} {
		if len(s.seen) > maxChecks || patches && p.units[0].Kind != render.Kustomization {
			break
		}
		e, files, err := s.land(ctx, from.state, from.edits, c.changes, patches)
		unwritten = err
		if err != nil {
			s.noteObstacle(err)
			if c.policy && s.request == nil && slices.ContainsFunc(c.changes, func(c change) bool { return !c.found() }) {
				s.request = append(slices.Clip(from.steps), step{cure: c})
			}
			continue
		}
		sum := e.fingerprint(s.start.edits)
		if s.seen[sum] {
			continue
		}
		s.seen[sum] = true
		result, err := s.recheck(ctx, e, s.touched(from.state, p, c, files))
		if err != nil {
			continue // the edit broke the build
		}
		switch next := from.with(e, result); {
		case next.has(p.problemID):
			lost := c.missingFrom(result)
			if lost == nil {
				return nil, nil // it has landed, and does not help
			}
			s.noteOverruled(*lost)
		case cutsShort(from.state, next, p.goal):
			return nil, nil
		case !spills(from.state, next, p, c):
			return &attempt{next, append(slices.Clip(from.steps), step{c, p.problemID, files}), from.cost + c.cost}, nil
		}
	}
	if errors.Is(unwritten, yamledit.ErrLayout) && s.ceiling == 0 {
		s.ceiling, s.request = max(c.cost, harmless), append(slices.Clip(from.steps), step{cure: c})
	}
	return nil, ctx.Err()
}

// touched returns the paths of the units whose pods a cure may bear on: those
// that a changed file feeds, and for a policy all that it may judge.
func (s *search) touched(in *state, p problem, c cure, files []string) map[string]bool {
	paths := map[string]bool{}
	s.markReaders(paths, p.unitPath, files)
	for _, c := range c.changes {
		paths[c.units[0].Path] = true
	}
	inNamespace := func(pod *check.Pod) bool { return pod.Workload.Manifest.Namespace == p.pod.Workload.Manifest.Namespace }
	clusterWide := slices.ContainsFunc(c.changes, func(c change) bool {
		return c.verb != create && c.object.Kind() != "Namespace" && c.object != p.pod.Workload.Owner
	})
	for path, v := range in.views {
		if c.policy && (clusterWide || slices.ContainsFunc(v.pods, inNamespace)) {
			paths[path] = true
		}
	}
	return paths
}

// noteOverruled points at what sets a field again after a change, such as a replacement.
func (s *search) noteOverruled(lost change) {
	switch field := lost.node(); {
	case field == nil:
	case lost.verb == set:
		s.noteObstacle(manifest.Errorf(field.At, "this overrules any edit of %s; have it set %v", field.Key, lost.value))
	case lost.verb == unset:
		s.noteObstacle(manifest.Errorf(field.At, "this overrules any edit of %s; have it leave the field out", field.Key))
	}
}

func (s *search) noteObstacle(err error) {
	problem, ok := errors.AsType[*manifest.Error](err)
	if ok && !slices.ContainsFunc(s.obstacles, func(known *manifest.Error) bool { return known.At.File() == problem.At.File() }) {
		s.obstacles = append(s.obstacles, problem)
	}
}
