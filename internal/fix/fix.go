// Package fix turns findings into edits. Paths go in; out comes a Plan with the
// new contents of files, which nothing has written yet.
//
// It first makes the edits that findings carry (objects.go).
// For each failing container it lists the cures that might help (cures_*.go),
// lands each in the files held in memory (land.go), checks again, and keeps the
// cheapest that leaves the container with no error and harms no other pod
// (search.go). A cure's cost says how much it gives away. Containers whose
// cheapest cure works are cured side by side first (bulk.go).
package fix

import (
	"context"
	"slices"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// Options say what the user has agreed to.
type Options struct {
	// EditPolicy allows changes to policies, namespaces and RBAC.
	EditPolicy bool
	// AllowRoot allows a container to become root where nothing else works.
	AllowRoot bool
	// Values are the values files that the user named. They may be edited wherever they lie.
	Values []string
	// Prove, if set, runs the pods of a result and returns that with what it saw.
	Prove func(context.Context, *check.Result) (*check.Result, error)
}

// A Plan is what fix would do.
type Plan struct {
	Files []File
	// Cured lists the edits in Files, by the container that needed them.
	Cured []Remedy
	// Left lists what would help the containers that still fail.
	Left []Remedy
	// Tried says that the cures were run.
	Tried bool
	// Before and After are the checks without and with the edits.
	Before, After *check.Result
}

// A Remedy is what one container, one refused pod or one other object needs.
type Remedy struct {
	Object, Task, Container string
	// UnitPath is the path of the unit that holds the pod.
	UnitPath string
	Steps    []Step
	// Unproven says, of a cure that was made, why it is not known to work. It is empty
	// where the container was followed to its end or to a known program, or was run.
	Unproven string
	// Dockerfile has the lines that would cure the image, if no edit does.
	Dockerfile []string
	// Obstacles say why an edit that might have helped could not be made, or why there is none.
	Obstacles []*manifest.Error
}

// A Step is one part of a remedy.
type Step struct {
	// Text is a verb phrase, such as "add capabilities CHOWN, SETUID".
	Text string
	// Files are those that it changes. A step that only the cluster's owner can take has none.
	Files []string
	// Policy and Root mark a step that needs Options.EditPolicy or Options.AllowRoot.
	Policy, Root bool
}

type fixer struct {
	Options
	checker *check.Checker
	paths   []string
	disk    *disk
	// users has the units whose objects a file feeds. readers also has those
	// whose pods it feeds, as a Task does for the runs of other units.
	users, readers fileIndex
	// hopeless remembers the goals that were not reached, and their problems then.
	hopeless map[goal]failure
}

type failure struct {
	problems []problemID
	advice   Remedy
}

func newFixer(checker *check.Checker, paths []string, before *check.Result, options Options) *fixer {
	f := &fixer{Options: options, checker: checker, paths: paths, disk: newDisk(checker.Files(), slices.Concat(paths, options.Values), before.Units), hopeless: map[goal]failure{}}
	if len(before.Findings) > 0 || f.Prove != nil {
		f.indexFiles(before)
	}
	return f
}

// Make plans the edits that clear the findings under paths.
func Make(ctx context.Context, checker *check.Checker, paths []string, options Options) (*Plan, error) {
	before, err := checker.Paths(ctx, paths)
	if err != nil {
		return nil, err
	}
	f := newFixer(checker, paths, before, options)
	plan := &Plan{Before: before, After: before, Tried: f.Prove != nil}
	e, result, err := f.correctObjects(ctx, plan)
	if err != nil {
		return nil, err
	}
	ofPods := &Plan{}
	final, err := f.fixAll(ctx, (&state{}).with(e, result), ofPods)
	if err != nil {
		return nil, err
	}
	plan.Files = f.disk.files(final.edits)
	if len(plan.Files) > 0 {
		plan.After, err = checker.WithEdits(final.edits.contents()).Paths(ctx, paths)
	}
	if err == nil && f.Prove != nil {
		failing := map[string]bool{}
		for _, found := range plan.After.Findings {
			failing[found.Object] = failing[found.Object] || found.Severity == finding.Error
		}
		plan.After, err = f.prove(ctx, plan.After, func(object string) bool { return !failing[object] })
	}
	if err == nil && len(ofPods.Cured) > 0 {
		f.judgeProof((&state{}).with(nil, plan.After), ofPods.Cured)
	}
	plan.Cured, plan.Left = append(plan.Cured, ofPods.Cured...), append(plan.Left, ofPods.Left...)
	return plan, err
}

// fixAll goes over the objects that still fail until nothing changes. One cure
// can clear the way for another, and a second run must find nothing to do.
func (f *fixer) fixAll(ctx context.Context, current *state, plan *Plan) (*state, error) {
	var open []podMaker
	var err error
	for _, unitPath := range current.order {
		current, err = f.fixPlainGoals(ctx, current, unitPath, plan)
		if err != nil {
			return nil, err
		}
		open = append(open, current.views[unitPath].podMakers()...)
	}
	for cured := -1; cured < len(plan.Cured); {
		cured, plan.Left = len(plan.Cured), nil
		var failing []podMaker
		for _, u := range open {
			current, err = f.fixPodMaker(ctx, current, u, plan)
			if err != nil {
				return nil, err
			}
			if len(current.goals(u)) > 0 {
				failing = append(failing, u)
			}
		}
		open = failing
	}
	return current, nil
}

// fixPodMaker cures the containers of one object in turn, errors before warnings.
func (f *fixer) fixPodMaker(ctx context.Context, current *state, u podMaker, plan *Plan) (*state, error) {
	current, err := f.proved(ctx, current, u)
	if err != nil {
		return nil, err
	}
	for _, g := range current.goals(u) {
		s := &search{fixer: f, goal: g, start: current, editPolicy: f.EditPolicy}
		var problems []problemID
		for _, p := range s.pending(current) {
			problems = append(problems, p.problemID)
		}
		if len(problems) == 0 {
			continue // an earlier cure has cleared it too
		}
		if !slices.Equal(f.hopeless[g].problems, problems) {
			best, advice, err := s.solve(ctx)
			if err != nil {
				return nil, err
			}
			if best != nil {
				remedy := g.remedy(best.steps)
				if slices.ContainsFunc(best.steps, func(done step) bool { return done.cost >= costWritableRoot }) {
					remedy.Obstacles = s.obstacles // why nothing smaller would do
				}
				current, plan.Cured = best.state, append(plan.Cured, remedy)
				continue
			}
			f.hopeless[g] = failure{problems, advice}
		}
		if advice := f.hopeless[g].advice; !advice.isEmpty() {
			plan.Left = append(plan.Left, advice)
		}
	}
	return current, nil
}
