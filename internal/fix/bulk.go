package fix

import (
	"context"
	"math"
	"slices"

	"landfall/internal/check"
	"landfall/internal/manifest"
)

// A search checks a whole unit for each candidate, so a unit with many failing
// pods would take the square of its size. But most goals are plain: after any
// first step, the cheapest cure of each further problem works, and touches only
// the pod's own object. Such goals are weighed and cured side by side, with one
// check for each step of them all, and get what a search would have chosen.

// A member is one goal of a batch.
type member struct {
	*search
	// first is the index of the cure that it tries for its first problem, and bound the cost to stay under.
	first, bound int
	steps        []step
	cost         int
	outcome      outcome
}

// An outcome is what came of a member's steps.
type outcome int

const (
	reached   outcome = iota
	beaten            // the first step does not help, or the way costs too much
	exhausted         // no first step is left that could be cheaper
	notPlain          // only a search can tell
)

// minBatch is the fewest goals for which a batch saves more checks than it may waste.
const minBatch = 5

// fixPlainGoals cures the goals of one unit that need no search. Goals that are proved by running always need one.
func (f *fixer) fixPlainGoals(ctx context.Context, current *state, unitPath string, plan *Plan) (*state, error) {
	tried := map[goal]bool{}
	for f.Prove == nil && ctx.Err() == nil {
		batch := f.nextBatch(current, unitPath, tried)
		if len(batch) < minBatch {
			break
		}
		// The edits of a goal that turns out not to be plain are undone by starting again without it.
		for batch = f.cheapest(ctx, current, batch); len(batch) > 0; {
			end := f.advance(ctx, current, batch)
			if plain := slices.DeleteFunc(slices.Clone(batch), func(m *member) bool { return m.outcome != reached }); len(plain) < len(batch) {
				batch = plain
				continue
			}
			for _, m := range batch {
				plan.Cured = append(plan.Cured, m.goal.remedy(m.steps))
			}
			current, batch = end, nil
		}
	}
	return current, ctx.Err()
}

// cheapest tries each first step of every member. It returns the plain ones, set to their best.
func (f *fixer) cheapest(ctx context.Context, start *state, batch []*member) []*member {
	best := map[*member]int{}
	for first, open := 0, slices.Clone(batch); len(open) > 0; first++ {
		for _, m := range open {
			m.first = first
		}
		f.advance(ctx, start, open)
		open = slices.DeleteFunc(open, func(m *member) bool {
			if m.outcome == reached {
				best[m], m.bound = first, m.cost
			}
			return m.outcome >= exhausted
		})
	}
	return slices.DeleteFunc(batch, func(m *member) bool {
		first, found := best[m]
		m.first, m.bound = first, math.MaxInt
		return !found || m.outcome == notPlain
	})
}

// A copyOf names an object as one unit holds it, whatever that root calls it.
type copyOf struct {
	unitPath, file string
	line, column   int
}

func copyIn(unitPath string, at manifest.Position) copyOf {
	return copyOf{unitPath, at.File(), at.Line, at.Column}
}

// nextBatch takes the first goal of each object, and marks it as tried. Of the
// copies that a unit makes of one object it takes one, whose cure may do for all.
func (f *fixer) nextBatch(in *state, unitPath string, tried map[goal]bool) []*member {
	var batch []*member
	taken := map[copyOf]bool{}
	for _, u := range in.views[unitPath].podMakers() {
		goals := in.goals(u)
		if len(goals) == 0 || tried[goals[0]] {
			continue
		}
		m := &member{search: &search{fixer: f, goal: goals[0], start: in, editPolicy: f.EditPolicy}, bound: math.MaxInt}
		p := m.ownPending(in)[0]
		if p.pod.Workload.Fields().Assembled || taken[copyIn(u.unitPath, p.pod.Workload.Owner.At)] {
			continue
		}
		taken[copyIn(unitPath, p.pod.Workload.Owner.At)] = true
		batch, tried[m.goal] = append(batch, m), true
	}
	return batch
}

// advance takes all members as far as they get, and sets their outcomes. It returns the state with all their edits.
func (f *fixer) advance(ctx context.Context, start *state, batch []*member) *state {
	for _, m := range batch {
		m.steps, m.cost, m.outcome = nil, 0, reached
	}
	current, open := start, slices.Clone(batch)
	for {
		e, touched := current.edits, map[string]bool{}
		open = slices.DeleteFunc(open, func(m *member) bool {
			pending := m.ownPending(current)
			if m.outcome != reached || len(pending) == 0 {
				return true
			}
			e, m.outcome = m.step(ctx, current, e, pending[0])
			if m.outcome == reached {
				f.markReaders(touched, m.goal.unitPath, m.steps[len(m.steps)-1].files)
			}
			return m.outcome != reached
		})
		if len(open) == 0 {
			break
		}
		result, err := f.recheck(ctx, e, touched)
		if err != nil {
			return giveUp(batch)
		}
		next := current.with(e, result)
		for _, m := range open {
			if last := m.steps[len(m.steps)-1]; next.has(last.problem) || cutsShort(current, next, m.goal) {
				m.outcome = notPlain
				if len(m.steps) == 1 && last.missingFrom(result) == nil {
					m.outcome = beaten
				}
			}
		}
		current = next
	}
	if !noteSideEffects(start, current, batch) {
		return giveUp(batch)
	}
	return current
}

func giveUp(batch []*member) *state {
	for _, m := range batch {
		m.outcome = notPlain
	}
	return nil
}

// step lands the member's next cure on top of e, unless the outcome says why not.
func (m *member) step(ctx context.Context, in *state, e edits, p problem) (edits, outcome) {
	cures, tooDear := m.cures(ctx, in, p), beaten
	if len(m.steps) == 0 {
		cures, tooDear = cures[min(m.first, len(cures)):], exhausted
	}
	if len(cures) == 0 || m.cost+cures[0].cost >= m.bound {
		return e, tooDear
	}
	c := cures[0]
	repeats := slices.ContainsFunc(m.steps, func(s step) bool { return s.problem == p.problemID })
	// A chart's key is found by rendering, which takes a check of its own.
	if repeats || c.policy || !c.staysIn(p) || c.changes[0].chartOf() != nil {
		return e, notPlain
	}
	next, files, err := m.land(ctx, in, e, c.changes, false)
	if err != nil {
		return e, notPlain
	}
	m.steps, m.cost = append(m.steps, step{c, p.problemID, files}), m.cost+c.cost
	return next, reached
}

// noteSideEffects marks the members that have reached their goal with a side
// effect. It is false if there is one that cannot be laid to a member.
func noteSideEffects(start, end *state, batch []*member) bool {
	meant := map[copyOf]*member{}
	for _, m := range batch {
		if len(m.steps) == 0 {
			continue
		}
		if m.outcome == reached && slices.ContainsFunc(m.steps, end.needless) {
			m.outcome = notPlain
		}
		p := m.ownPending(start)[0]
		for _, unit := range m.sharers(start, p) {
			meant[copyIn(unit.Path, p.pod.Workload.Owner.At)] = m
		}
	}
	for path, after := range end.views {
		before := start.views[path]
		if before == after {
			continue
		}
		if len(before.pods) != len(after.pods) {
			return false
		}
		for i, pod := range before.pods {
			m, ref := meant[copyIn(path, pod.Workload.Owner.At)], pod.Workload.Ref
			worse := newDoubts(before, after, ref) > 0 ||
				slices.ContainsFunc(after.byObject[ref], func(p problem) bool { return !start.has(p.problemID) })
			switch {
			case m == nil && (worse || isEdited(pod, after.pods[i])):
				return false
			case m != nil && m.outcome == reached && (worse || !m.isPlainFor(start, path, pod, after.pods[i])):
				m.outcome = notPlain
			}
		}
	}
	return true
}

// isPlainFor reports whether the member's steps do no more to a pod than was asked.
func (m *member) isPlainFor(start *state, unitPath string, before, after *check.Pod) bool {
	cost, ok := m.sideEffects(before, after, true)
	return ok && cost == 0 && (!isEdited(before, after) || start.sharedBy(m.steps[0].problem, unitPath, before))
}
