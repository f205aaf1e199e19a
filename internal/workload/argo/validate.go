package argo

import (
	"cmp"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/placeholder"
	"landfall/internal/workload"
)

// What the controller refuses before it makes a pod. It reads every template, also one that no step reaches.
// Source: workflow/validate/validate.go of argoproj/argo-workflows.

// fail reports a mistake of the object.
func (w *workflow) fail(rule finding.Rule, problem *manifest.Error, doubt *manifest.Note) {
	found := finding.FromError(rule, problem, problem.At)
	found.Object, found.Message = w.ref, "the workflow will fail: "+problem.Message
	if doubt != nil {
		found = found.Doubted(*doubt)
	}
	w.result.Findings = append(w.result.Findings, found)
}

// doubtOf returns why a list may not be the one that the cluster has, or nil.
func (w *workflow) doubtOf(list *manifest.Node) *manifest.Note {
	if !w.borrowed[list.Position()] {
		return nil
	}
	return &manifest.Note{Text: "the templates come from another root; the cluster may hold other versions"}
}

// lookUp returns the item of a list that a name means. If there is none, it says so.
func (w *workflow) lookUp(name *manifest.Node, noun string, list *manifest.Node) *manifest.Node {
	if item := itemWith(list, "name", name.String()); item != nil {
		return item
	}
	if names := namesIn(list); isAbsent(name, names) {
		w.fail(finding.MissingReference, manifest.Errorf(name.At, "there is no %s %s", noun, name.Text).WithHint("name a %s that exists", noun).Suggest(name.Text, names), w.doubtOf(list))
	}
	return nil
}

// isAbsent reports whether a name is none of some others, however their placeholders are filled in.
func isAbsent(name *manifest.Node, names []string) bool {
	return name.String() != "" && !slices.Contains(names, name.Text) && !placeholder.In(name.Text) && !slices.ContainsFunc(names, placeholder.In)
}

func (w *workflow) requireUnique(noun string, items []*manifest.Node) {
	first := map[string]*manifest.Node{}
	for _, item := range items {
		name := item.Get("name")
		if earlier := first[name.String()]; earlier != nil {
			w.fail(finding.Refused, manifest.Errorf(name.At, "%s %s is there twice", noun, name.Text).WithNote(earlier.At, "this is the first").WithHint("rename or remove one of them"), nil)
		} else if name.String() != "" {
			first[name.Text] = name
		}
	}
}

// validate judges the object's own templates.
func (w *workflow) validate(own *manifest.Node) {
	templates := own.Get("templates")
	if ref := own.Get("workflowTemplateRef"); ref != nil && len(templates.Items()) > 0 {
		w.fail(finding.Refused, manifest.Errorf(templates.At, "it has both templates and a workflowTemplateRef").WithHint("move the templates to %s", ref.Get("name")), nil)
	}
	for _, claim := range own.Get("volumeClaimTemplates").Items() {
		if problem := workload.CheckClaimTemplate(claim); problem != nil {
			w.fail(finding.Refused, problem, nil)
		}
	}
	w.requireUnique("template", templates.Items())
	for _, template := range templates.Items() {
		w.validateTemplate(template)
	}
}

func (w *workflow) validateTemplate(template *manifest.Node) {
	if kinds := template.Only("container", "script", "containerSet", "steps", "dag", "resource", "suspend", "data", "http", "plugin").Fields(); len(kinds) > 1 && !slices.ContainsFunc(kinds, (*manifest.Node).IsNull) {
		w.fail(finding.Refused, manifest.Errorf(kinds[1].At, "template %s has both %s and %s", template.Get("name"), kinds[0].Key, kinds[1].Key).WithHint("keep one of them"), nil)
	}
	tasks := template.Get("dag", "tasks")
	steps := slices.Clone(tasks.Items())
	for _, parallel := range template.Get("steps").Items() {
		steps = append(steps, parallel.Items()...)
	}
	w.requireUnique("step", steps)
	for _, step := range steps {
		w.validateCall(step)
	}
	for _, graph := range []*manifest.Node{tasks, template.Get("containerSet", "containers")} {
		if _, cycle := inOrder(graph); cycle != nil {
			w.fail(finding.Refused, manifest.Errorf(cycle.At, "it waits for %s, which in turn waits for it", cycle.Text).WithHint("remove one of the dependencies"), nil)
		}
	}
	for _, task := range tasks.Items() {
		for _, name := range dependencies(task) {
			w.lookUp(name, "task", tasks)
		}
	}
	if w.spec.Get("templateDefaults", "inputs") == nil {
		w.validateInputs(template.Without("resource"), template.Get("inputs", "parameters"))
	}
}

// validateCall finds the template of a step, and compares its inputs with the step's arguments.
func (w *workflow) validateCall(step *manifest.Node) {
	if step.Get("inline") != nil {
		return // it may use the inputs of the template that holds it
	}
	name, scope := step.Get("template"), w.spec
	if ref := step.Get("templateRef"); placeholder.In(ref.Get("name").String()) {
		return
	} else if ref != nil {
		name, scope = ref.Get("template"), w.library(ref)
	}
	if scope == nil {
		return
	}
	template, given := w.lookUp(name, "template", scope.Get("templates")), namesIn(step.Get("arguments", "parameters"))
	for _, input := range template.Get("inputs", "parameters").Items() {
		wanted := input.Get("name").String()
		if cmp.Or(input.Get("value"), input.Get("default"), input.Get("valueFrom")) == nil && !slices.Contains(given, wanted) && !slices.ContainsFunc(given, placeholder.In) {
			w.fail(finding.MissingReference, manifest.Errorf(step.Nearest("arguments", "parameters"), "parameter %s of template %s has no value", wanted, name.Text).
				WithNote(input.At, "it is declared with no default").WithHint("add %s to the arguments, or give it a default", wanted), w.doubtOf(scope.Get("templates")))
		}
	}
}

// validateInputs finds each {{inputs.parameters.NAME}} that the template does not declare.
func (w *workflow) validateInputs(node, declared *manifest.Node) {
	if node == nil || node.Key == "inline" {
		return
	}
	for _, child := range node.Children {
		w.validateInputs(child, declared)
	}
	if !strings.Contains(node.Text, "{{") {
		return
	}
	for _, match := range variable().FindAllStringSubmatch(node.Text, -1) {
		if name, isInput := strings.CutPrefix(match[1], "inputs.parameters."); isInput {
			w.lookUp(manifest.NewString(name, node.At), "parameter", declared)
		}
	}
}
