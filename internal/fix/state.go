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

// A unit is one object that makes pods, in one root.
type unit struct{ root, object string }

// A goal is one container, or one whole pod, that should be rid of its errors or its warnings.
type goal struct {
	unit
	task, container string
	severity        finding.Severity
}

func (g goal) remedy(steps []step) Remedy {
	return Remedy{Root: g.root, Object: g.object, Task: g.task, Container: g.container, Steps: merged(steps)}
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
	// roots has the problem's own root, then the others of the same check with the same finding.
	roots []*plan.Unit
}

// A view is what a check says about one root, and the releases that it declares.
// They have one path, and are always checked together.
type view struct {
	path     string
	roots    []*plan.Unit
	pods     []*check.Pod
	problems []problem
	// These are by the object that makes the pods.
	podsOf    map[string][]*check.Pod
	byObject  map[string][]problem
	unchecked map[string][]finding.Unchecked
}

// A state is some edits, and the check of every root with them. It never changes.
type state struct {
	edits edits
	order []string
	views map[string]*view
}

// with returns the state in which the roots of result are as it says.
func (s *state) with(e edits, result *check.Result) *state {
	next := &state{edits: e, order: slices.Clip(s.order), views: map[string]*view{}}
	maps.Copy(next.views, s.views)
	for _, root := range result.Units {
		if next.views[root.Path] == nil {
			next.order = append(next.order, root.Path)
		}
		if next.views[root.Path] == s.views[root.Path] {
			next.views[root.Path] = &view{
				path: root.Path, podsOf: map[string][]*check.Pod{}, byObject: map[string][]problem{}, unchecked: map[string][]finding.Unchecked{},
			}
		}
		next.views[root.Path].roots = append(next.views[root.Path].roots, root)
	}
	for _, pod := range result.Pods {
		for _, root := range pod.Units {
			v := next.views[root.Path]
			v.pods, v.podsOf[pod.Workload.Ref] = append(v.pods, pod), append(v.podsOf[pod.Workload.Ref], pod)
		}
	}
	for _, root := range result.Units {
		// The pods that a root shares with an earlier one come first, which varies with what was checked.
		slices.SortStableFunc(next.views[root.Path].pods, func(a, b *check.Pod) int { return strings.Compare(a.Workload.Ref, b.Workload.Ref) })
	}
	for _, item := range result.Unchecked {
		for _, root := range item.Units {
			v := next.views[root.Path]
			v.unchecked[item.Object] = append(v.unchecked[item.Object], item.Unchecked)
		}
	}
	for _, found := range result.Findings {
		for i, root := range found.Units {
			next.views[root.Path].add(found, slices.Concat(found.Units[i:], found.Units[:i]))
		}
	}
	return next
}

// add splits a finding into problems. Overlays share a finding, but each has its own pod.
func (v *view) add(found check.Finding, roots []*plan.Unit) {
	pods := []*check.Pod{found.Pod}
	if found.Pod != nil && (len(found.Also) > 0 || len(roots) > 1) {
		pods = nil
		for _, name := range append([]string{found.Object}, found.Also...) {
			pods = append(pods, v.podsOf[name]...)
		}
		pods = slices.DeleteFunc(pods, func(pod *check.Pod) bool {
			return pod.Task() != found.Task || pod.Workload.Owner.At.Compare(found.Pod.Workload.Owner.At) != 0 || !slices.Contains(pod.Units, roots[0])
		})
	}
	for _, pod := range pods {
		p := problem{Finding: found.Finding, pod: pod, roots: roots}
		p.goal = goal{unit{v.path, found.Object}, found.Task, found.Container, found.Severity}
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
	return slices.ContainsFunc(s.views[id.root].byObject[id.object], func(p problem) bool { return p.problemID == id })
}

// sharedBy reports whether a pod of some root has the same problem, if under another name.
func (s *state) sharedBy(id problemID, root string, pod *check.Pod) bool {
	id.unit = unit{root, pod.Workload.Ref}
	return s.has(id)
}

func (s *state) roots() []*plan.Unit {
	roots := make([]*plan.Unit, 0, len(s.order))
	for _, path := range s.order {
		roots = append(roots, s.views[path].roots...)
	}
	return roots
}

func (v *view) units() []unit {
	units := make([]unit, len(v.pods))
	for i, pod := range v.pods {
		units[i] = unit{v.path, pod.Workload.Ref}
	}
	return slices.Compact(units)
}

// goals follows the order in which the unit's pods run, so that a cause is met before its effects.
func (s *state) goals(u unit) []goal {
	var goals []goal
	v := s.views[u.root]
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

// recheck checks the roots with some paths again, with the edits.
func (f *fixer) recheck(ctx context.Context, e edits, paths map[string]bool) (*check.Result, error) {
	return f.checker.WithEdits(e.contents()).Only(ctx, f.paths, func(root *plan.Unit) bool { return paths[root.Path] })
}

// proved adds to a state what running the unit's pods shows. A unit that is
// predicted to fail is not run: the prediction says enough.
func (f *fixer) proved(ctx context.Context, from *state, u unit) (*state, error) {
	if f.Prove == nil || slices.ContainsFunc(from.goals(u), func(g goal) bool { return g.severity == finding.Error }) {
		return from, nil
	}
	result, err := f.recheck(ctx, from.edits, map[string]bool{u.root: true})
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
