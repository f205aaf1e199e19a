package tekton

import (
	"maps"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// A stage is a pipeline task in the graph of tasks.
type stage struct {
	name    string
	task    *manifest.Node
	finally bool
	waits   []*stage

	// definition has no node if the task was skipped, or could not be read.
	definition manifest.Object
	skipped    bool

	// after holds the pods that the stage's own pods wait for.
	after []*workload.Pod
	// pods holds what later stages wait for: its own pods, or else after.
	pods []*workload.Pod
	// blind is true once a task that could not be read may have changed a workspace.
	blind bool
}

func (s *stage) begin() {
	seen := map[*workload.Pod]bool{}
	for _, earlier := range s.waits {
		s.blind = s.blind || earlier.blind
		for _, pod := range earlier.pods {
			if !seen[pod] {
				seen[pod] = true
				s.after = append(s.after, pod)
			}
		}
	}
}

// usesSkipped reports whether the stage needs a result of a task that is skipped, which skips it too.
func (s *stage) usesSkipped() bool {
	uses := s.resultUses()
	return slices.ContainsFunc(s.waits, func(earlier *stage) bool {
		return earlier.skipped && slices.ContainsFunc(uses, func(use resultUse) bool { return use.task == earlier.name })
	})
}

func (s *stage) end(unreadWriter bool) {
	s.blind = s.blind || unreadWriter
	if len(s.pods) == 0 {
		s.pods = s.after
	}
}

// inOrder returns a pipeline's tasks so that each comes after all that it waits for.
func inOrder(pipeline *manifest.Node) ([]*stage, error) {
	g := graph{byName: map[string]*stage{}, state: map[*stage]visit{}}
	var stages []*stage
	for _, task := range pipeline.Get("tasks").Items() {
		s := &stage{name: task.Get("name").String(), task: task}
		if g.byName[s.name] != nil {
			return nil, unknowable(task.At, "two tasks are named %s, so their order is not known", s.name)
		}
		g.byName[s.name] = s
		stages = append(stages, s)
	}
	for _, s := range stages {
		if err := g.visit(s); err != nil {
			return nil, err
		}
	}
	for _, task := range pipeline.Get("finally").Items() {
		g.ordered = append(g.ordered, &stage{name: task.Get("name").String(), task: task, finally: true, waits: stages})
	}
	return g.ordered, nil
}

type visit int

const (
	unvisited visit = iota
	visiting
	visited
)

type graph struct {
	byName  map[string]*stage
	state   map[*stage]visit
	trail   []string
	ordered []*stage
}

func (g *graph) visit(s *stage) error {
	if g.state[s] != unvisited {
		return nil
	}
	g.state[s], g.trail = visiting, append(g.trail, s.name)
	for _, reference := range dependencies(s.task) {
		earlier := g.byName[reference.Text]
		if earlier == nil {
			return missing(manifest.Errorf(reference.At, "task %s waits for %s, which the pipeline does not have", s.name, reference.Text).
				WithHint("name one of the pipeline's tasks").Suggest(reference.Text, slices.Sorted(maps.Keys(g.byName))))
		}
		if g.state[earlier] == visiting {
			cycle := slices.Concat(g.trail[slices.Index(g.trail, earlier.name):], []string{earlier.name})
			return invalid(manifest.Errorf(reference.At, "its tasks form a cycle: %s", strings.Join(cycle, " waits for ")).
				WithHint("remove one of these from runAfter, or stop using its result"))
		}
		if err := g.visit(earlier); err != nil {
			return err
		}
		s.waits = append(s.waits, earlier)
	}
	g.state[s], g.trail = visited, g.trail[:len(g.trail)-1]
	g.ordered = append(g.ordered, s)
	return nil
}

// dependencies returns the names of the tasks that a task waits for: those in
// runAfter, and those whose results it or its inline steps use. A shared workspace orders nothing.
func dependencies(task *manifest.Node) []*manifest.Node {
	names := slices.Clone(task.Get("runAfter").Items())
	users := pick(task, "params", "matrix", "when").Appended(pick(task.Get("taskSpec"), "steps", "sidecars").Children...)
	for _, use := range resultUses(users) {
		names = append(names, manifest.NewString(use.task, use.at))
	}
	return names
}
