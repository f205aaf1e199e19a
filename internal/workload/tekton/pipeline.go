package tekton

import (
	"context"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/placeholder"
	"landfall/internal/workload"
)

// runLevel returns the path of a setting that holds for all tasks of the run.
func (r *run) runLevel(key string) []string {
	if r.Kind() == kindPipelineRun && r.APIVersion() == "tekton.dev/v1" {
		return []string{"spec", "taskRunTemplate", key}
	}
	return []string{"spec", key}
}

func (r *run) newScope(params values) *scope {
	return &scope{params: params, variable: r.pipelineVariable, budget: &r.budget}
}

// ownScope holds the parameters that the run itself gives.
func (r *run) ownScope() *scope {
	return r.newScope(r.newScope(nil).given(r.Get("spec", "params")))
}

func (r *run) expandTask(ctx context.Context) error {
	spec, outer := r.Get("spec"), r.ownScope()
	definition, err := r.definition(ctx, spec, kindTask, outer)
	if err != nil {
		return err
	}
	name := first(definition.Get("metadata", "name"), r.Get("metadata", "name"), r.Get("metadata", "generateName"))
	task := &taskRun{run: r, holder: spec, definition: definition, outer: outer, facts: workload.Task{Name: name.String(), At: r.Position()}}
	_, err = task.add(ctx, outer.params, nil)
	return err
}

func (r *run) expandPipeline(ctx context.Context) error {
	own := r.ownScope()
	pipeline, err := r.definition(ctx, r.Get("spec"), kindPipeline, own)
	if err != nil {
		return err
	}
	spec := pipeline.Get("spec")
	params, unset := bind(spec.Get("params"), own.params, nil)
	if unset != nil && r.written {
		return unsetParam(r.Nearest("spec", "params"), unset)
	}
	if err := checkValues(spec.Get("params"), own.params, r.Get("spec", "params")); err != nil {
		return err
	}
	for _, declared := range spec.Get("workspaces").Items() {
		name := declared.Get("name").String()
		if r.written && !declared.Get("optional").True() && named(r.Get("spec", "workspaces"), name) == nil {
			return r.unboundWorkspace(r.Get("spec"), declared)
		}
	}
	stages, err := inOrder(spec)
	if err != nil {
		return err
	}
	if err := r.checkOverrides(stages); err != nil {
		return err
	}
	firstPod := len(r.result.Pods)
	for _, stage := range stages {
		if err := r.output.excess(r.Position()); err != nil {
			return err
		}
		stage.begin()
		err := r.expandStage(ctx, stage, pipeline, r.newScope(params))
		stage.end(err != nil && stage.task.Get("workspaces") != nil)
		r.report(stage.name, err)
	}
	r.checkResults(stages, pipeline)
	return r.addAssistant(firstPod)
}

// checkOverrides finds settings for a task that the pipeline does not have, which fail the run.
func (r *run) checkOverrides(stages []*stage) error {
	names := make([]string, len(stages))
	for i, stage := range stages {
		names[i] = stage.name
	}
	for _, entry := range r.Get("spec", "taskRunSpecs").Items() {
		if name := entry.Get("pipelineTaskName"); name != nil && !placeholder.In(name.Text) && !slices.Contains(names, name.Text) {
			return missing(manifest.Errorf(name.At, "taskRunSpecs names task %s, which the pipeline does not have", name.Text).
				WithHint("name one of the pipeline's tasks").Suggest(name.Text, names))
		}
	}
	return nil
}

func unsetParam(at manifest.Position, declaration *manifest.Node) error {
	name := declaration.Get("name").String()
	return missing(manifest.Errorf(at, "parameter %s has no value", name).
		WithNote(declaration.At, "it is declared with no default").
		WithHint("add %s to params, or give it a default", name))
}

// expandStage adds the pods of one pipeline task: one for each row of its matrix.
func (r *run) expandStage(ctx context.Context, stage *stage, pipeline manifest.Object, outer *scope) error {
	holder := stage.task
	if nested := first(holder.Get("pipelineRef"), holder.Get("pipelineSpec")); nested != nil {
		return unknowable(nested.At, "a pipeline inside a pipeline is not followed")
	}
	if err := r.checkIndexes(pick(holder, "params", "matrix", "when"), outer.params); err != nil {
		return err
	}
	if choice := outer.fill(holder.Get("onError")); !choice.Equal(holder.Get("onError")) && !placeholder.In(choice.Text) && !slices.Contains([]string{"", "continue", "stopAndFail"}, choice.Text) {
		return invalid(manifest.Errorf(choice.At, "onError may not be %s", choice.Text).WithHint("give continue or stopAndFail"))
	}
	skipped, uncertain := judgeWhen(outer.fill(holder.Get("when")))
	stage.skipped = r.written && (skipped || stage.usesSkipped())
	if stage.skipped {
		return nil
	}
	onlyOnFailure := false
	if stage.finally && uncertain {
		onlyOnFailure, _ = judgeWhen(afterSuccess(outer, stage).fill(holder.Get("when")))
	}
	if onlyOnFailure {
		r.report(stage.name, unknowable(holder.Nearest("when"), "it runs only after a failure, so its steps are admitted, but not followed"))
	}
	definition, err := r.definition(ctx, holder, kindTask, outer)
	if err != nil {
		return err
	}
	stage.definition = definition
	rows, err := combinations(outer.fill(holder.Get("matrix")))
	if err != nil {
		return err
	}
	for _, row := range rows {
		task := &taskRun{run: r, holder: holder, definition: definition, pipeline: pipeline, outer: outer, onlyOnFailure: onlyOnFailure, facts: workload.Task{
			Name: stage.name, Combination: row.String(), At: holder.At, Finally: stage.finally,
			Conditional: skipped || uncertain || holder.Get("conditions") != nil, AfterUnread: stage.blind,
		}}
		given := outer.given(holder.Get("params"))
		for _, param := range row {
			given[param.name] = param.value
		}
		pod, err := task.add(ctx, given, stage)
		if pod == nil {
			return err
		}
		stage.pods = append(stage.pods, pod)
	}
	return nil
}

// afterSuccess returns the scope of a finally task in a run whose other tasks have not failed.
func afterSuccess(outer *scope, final *stage) *scope {
	inner := *outer
	inner.variable = func(expression string) *manifest.Node {
		concerned := slices.DeleteFunc(slices.Clone(final.waits), func(s *stage) bool {
			return expression != "tasks.status" && expression != "tasks."+s.name+".status"
		})
		if len(concerned) == 0 || slices.ContainsFunc(concerned, func(s *stage) bool { return s.skipped || s.task.Get("when") != nil }) {
			return outer.variable(expression)
		}
		return text("Succeeded")
	}
	return &inner
}

// judgeWhen reports whether a task's guards are sure to skip it, and whether
// any of them turns on something unknown.
func judgeWhen(guards *manifest.Node) (skipped, uncertain bool) {
	for _, guard := range guards.Items() {
		input, candidates := guard.Get("input").String(), guard.Get("values").Strings()
		all := input + strings.Join(candidates, "")
		switch {
		case guard.Get("cel") != nil || placeholder.HasUnknown(all) || strings.Contains(all, "$("):
			uncertain = true
		case slices.Contains(candidates, input) != (guard.Get("operator").String() == "in"):
			skipped = true
		}
	}
	return skipped, uncertain
}
