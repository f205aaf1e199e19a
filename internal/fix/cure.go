package fix

import (
	"context"
	"slices"
	"strings"

	"landfall/internal/check"
	"landfall/internal/finding"
)

// A cure is a set of changes that might clear a problem. Only a check tells whether it does.
type cure struct {
	// text is a verb phrase. Items, such as capabilities, go in place of its "%s".
	text    string
	items   []string
	cost    int
	changes []change
	// policy and root mark a cure that the user must agree to.
	policy, root bool
	// forRoot marks a cure that does nothing once the container is another user.
	forRoot bool
	// grants marks a cure that lets the pod use another policy.
	grants bool
}

// undoes reports whether the cure makes an earlier step for the same goal needless.
func (c cure) undoes(done step, g goal) bool {
	if c.grants {
		return done.grants && done.problem.goal == g // one policy admits a pod
	}
	if done.root && !done.grants && done.problem.podMaker == g.podMaker && !c.root {
		return c.changesUser()
	}
	return len(c.changes) == 1 && c.changes[0].verb == switchOff && slices.ContainsFunc(done.changes, func(earlier change) bool {
		gone := c.changes[0].path
		return len(earlier.path) > len(gone) && slices.Equal(earlier.path[:len(gone)], gone)
	})
}

// staysIn reports whether the cure changes only the object that makes the problem's pod.
func (c cure) staysIn(p problem) bool {
	return len(c.changes) > 0 && !slices.ContainsFunc(c.changes, func(c change) bool {
		return !c.found() || c.verb == create || c.object.At.Compare(p.pod.Workload.Owner.At) != 0
	})
}

// missingFrom returns a change that the objects, rendered anew, do not have, or nil.
func (c cure) missingFrom(result *check.Result) *change {
	for i, made := range c.changes {
		if object, found := made.objectIn(result); !found || !made.isIn(object) {
			return &c.changes[i]
		}
	}
	return nil
}

func (f *fixer) curesFor(ctx context.Context, in *state, p problem) []cure {
	if p.pod == nil {
		return nil // see correctObjects
	}
	t := f.newTarget(ctx, in, p)
	switch {
	case p.Rule == finding.Refused:
		return append(t.admissionCures(), t.switchOffOwnerChange()...)
	case t.process == nil && p.Rule != finding.MissingReference && p.Rule != finding.GroupWithoutUser:
		return nil
	}
	return slices.Concat(t.startCures(), t.denialCures(), t.switchOffOwnerChange())
}

// merged tells steps of one kind as one, such as five capabilities that were added in turn.
func merged(steps []step) []Step {
	var kinds []step
	for _, s := range steps {
		i := slices.IndexFunc(kinds, func(kind step) bool { return kind.text == s.text })
		if i < 0 {
			i, kinds = len(kinds), append(kinds, step{cure: cure{text: s.text, policy: s.policy, root: s.root}})
		}
		kinds[i].items = append(kinds[i].items, s.items...)
		kinds[i].files = append(kinds[i].files, s.files...)
	}
	told := make([]Step, len(kinds))
	for i, kind := range kinds {
		text := strings.Replace(kind.text, "%s", strings.Join(distinct(kind.items), ", "), 1)
		told[i] = Step{Text: text, Files: distinct(kind.files), Policy: kind.policy, Root: kind.root}
	}
	return told
}

func distinct(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }
