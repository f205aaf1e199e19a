package fix

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/plan"
)

// A podMaker is one object that makes pods, in one unit.
type podMaker struct{ unitPath, object string }

// A goal is one container, or one whole pod, that should be rid of its errors or its warnings.
type goal struct {
	podMaker
	task, container string
	severity        finding.Severity
}

func (g goal) remedy(steps []step) Remedy {
	return Remedy{UnitPath: g.unitPath, Object: g.object, Task: g.task, Container: g.container, Steps: merged(steps)}
}

// A problemID is the same for as long as a problem lasts, whatever lines move.
type problemID struct {
	goal
	what string
}

// A problem is one thing to cure: a refusal, a failure to start, or one denied call.
type problem struct {
	problemID
	finding.Finding
	// denial is the zero value for a finding that has none.
	denial finding.Denial
	// pod is nil for a finding about rendering.
	pod *check.Pod
	// units has the problem's own unit, then the others of the same check with the same finding.
	units []*plan.Unit
}

// A view is what a check says about one unit, and the releases that it declares.
// They have one path, and are always checked together.
type view struct {
	path     string
	units    []*plan.Unit
	pods     []*check.Pod
	problems []problem
	// These are by the object that makes the pods.
	podsOf    map[string][]*check.Pod
	byObject  map[string][]problem
	unchecked map[string][]finding.Unchecked
}

// A state is some edits, and the check of every unit with them. It never changes.
type state struct {
	edits edits
	order []string
	views map[string]*view
}

// with returns the state in which the units of result are as it says.
func (s *state) with(e edits, result *check.Result) *state {
	next := &state{edits: e, order: slices.Clip(s.order), views: map[string]*view{}}
	maps.Copy(next.views, s.views)
	for _, unit := range result.Units {
		if next.views[unit.Path] == nil {
			next.order = append(next.order, unit.Path)
		}
		if next.views[unit.Path] == s.views[unit.Path] {
			next.views[unit.Path] = &view{
				path: unit.Path, podsOf: map[string][]*check.Pod{}, byObject: map[string][]problem{}, unchecked: map[string][]finding.Unchecked{},
			}
		}
		next.views[unit.Path].units = append(next.views[unit.Path].units, unit)
	}
	for _, pod := range result.Pods {
		for _, unit := range pod.Units {
			v := next.views[unit.Path]
			v.pods, v.podsOf[pod.Workload.Ref] = append(v.pods, pod), append(v.podsOf[pod.Workload.Ref], pod)
		}
	}
	for _, unit := range result.Units {
		// The pods that a unit shares with an earlier one come first, which varies with what was checked.
		slices.SortStableFunc(next.views[unit.Path].pods, func(a, b *check.Pod) int { return strings.Compare(a.Workload.Ref, b.Workload.Ref) })
	}
	for _, item := range result.Unchecked {
		for _, unit := range item.Units {
			v := next.views[unit.Path]
			v.unchecked[item.Object] = append(v.unchecked[item.Object], item.Unchecked)
		}
	}
	for _, found := range result.Findings {
		for i, unit := range found.Units {
			next.views[unit.Path].add(found, slices.Concat(found.Units[i:], found.Units[:i]))
		}
	}
	return next
}

// add splits a finding into problems. Overlays share a finding, but each has its own pod.
func (v *view) add(found check.Finding, units []*plan.Unit) {
	pods := []*check.Pod{found.Pod}
	if found.Pod != nil && (len(found.Also) > 0 || len(units) > 1) {
		pods = nil
		for _, name := range append([]string{found.Object}, found.Also...) {
			pods = append(pods, v.podsOf[name]...)
		}
		pods = slices.DeleteFunc(pods, func(pod *check.Pod) bool {
			return pod.Task() != found.Task || pod.Workload.Owner.At.Compare(found.Pod.Workload.Owner.At) != 0 || !slices.Contains(pod.Units, units[0])
		})
	}
	for _, pod := range pods {
		p := problem{Finding: found.Finding, pod: pod, units: units}
		p.goal = goal{podMaker{v.path, found.Object}, found.Task, found.Container, found.Severity}
		p.what = string(found.Rule) + found.Label
		if pod != nil {
			p.object = pod.Workload.Ref
		}
		if pod != nil && found.Rule == finding.Refused {
			p.container, p.what = "", "refused"
			for _, violation := range pod.Verdict.Violations {
				p.what += fmt.Sprint(violation.Path, violation.Value)
			}
		}
		if len(found.Denials) == 0 {
			v.record(p)
		}
		for _, p.denial = range found.Denials {
			p.what = fmt.Sprint(p.denial.Operation, p.denial.Errno, p.denial.Path, p.denial.Port, p.denial.Capabilities)
			v.record(p)
		}
	}
}

func (v *view) record(p problem) {
	v.problems, v.byObject[p.object] = append(v.problems, p), append(v.byObject[p.object], p)
}

func (s *state) has(id problemID) bool {
	return slices.ContainsFunc(s.views[id.unitPath].byObject[id.object], func(p problem) bool { return p.problemID == id })
}

// sharedBy reports whether a pod of some unit has the same problem, if under another name.
func (s *state) sharedBy(id problemID, unitPath string, pod *check.Pod) bool {
	id.podMaker = podMaker{unitPath, pod.Workload.Ref}
	return s.has(id)
}

func (s *state) units() []*plan.Unit {
	units := make([]*plan.Unit, 0, len(s.order))
	for _, path := range s.order {
		units = append(units, s.views[path].units...)
	}
	return units
}

func (v *view) podMakers() []podMaker {
	makers := make([]podMaker, len(v.pods))
	for i, pod := range v.pods {
		makers[i] = podMaker{v.path, pod.Workload.Ref}
	}
	return slices.Compact(makers)
}

// goals follows the order in which the maker's pods run, so that a cause is met before its effects.
func (s *state) goals(u podMaker) []goal {
	var goals []goal
	v := s.views[u.unitPath]
	for _, severity := range []finding.Severity{finding.Error, finding.Warning} {
		for _, pod := range v.podsOf[u.object] {
			for _, p := range v.byObject[u.object] {
				if p.pod == pod && p.severity == severity && !slices.Contains(goals, p.goal) {
					goals = append(goals, p.goal)
				}
			}
		}
	}
	return goals
}

// recheck checks the units with some paths again, with the edits.
func (f *fixer) recheck(ctx context.Context, e edits, paths map[string]bool) (*check.Result, error) {
	return f.checker.WithEdits(e.contents()).Only(ctx, f.paths, func(unit *plan.Unit) bool { return paths[unit.Path] })
}

// proved adds to a state what running the maker's pods shows. One that is
// predicted to fail is not run: the prediction says enough.
func (f *fixer) proved(ctx context.Context, from *state, u podMaker) (*state, error) {
	if f.Prove == nil || slices.ContainsFunc(from.goals(u), func(g goal) bool { return g.severity == finding.Error }) {
		return from, nil
	}
	result, err := f.recheck(ctx, from.edits, map[string]bool{u.unitPath: true})
	if err != nil {
		return nil, err
	}
	result, err = f.prove(ctx, result, func(object string) bool { return object == u.object })
	if err != nil {
		return nil, err
	}
	return from.with(from.edits, result), nil
}

// prove runs the pods of the wanted objects.
func (f *fixer) prove(ctx context.Context, result *check.Result, wanted func(object string) bool) (*check.Result, error) {
	part := *result
	part.Pods = slices.DeleteFunc(slices.Clone(result.Pods), func(pod *check.Pod) bool { return !wanted(pod.Workload.Ref) })
	proved, err := f.Prove(ctx, &part)
	if err != nil {
		return nil, err
	}
	whole := *proved
	whole.Pods = result.Pods
	return &whole, nil
}
