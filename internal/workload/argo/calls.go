package argo

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/workload"
)

// Templates, steps and loops multiply, so the calls of one input are bounded.
const (
	maxCalls = 5000
	maxBytes = 64 << 20
)

// A call is one use of a template.
type call struct {
	name string
	// scope is the spec among whose templates a name is looked up.
	scope *manifest.Node
	given values
	after []*workload.Pod
	// row is the item of a loop.
	row   string
	final bool
	// doubt says why a failure may not fail the workflow.
	doubt string
}

// callNamed and the other calls return the pods that what comes next waits for.
func (w *workflow) callNamed(name *manifest.Node, c call) []*workload.Pod {
	template := itemWith(c.scope.Get("templates"), "name", name.Text)
	if template == nil {
		w.refuseName(name, "template", c.scope.Get("templates"))
		return w.unread(c)
	}
	return w.callTemplate(template, c)
}

// unread marks a gap in the run, after which shared volumes may hold anything.
func (w *workflow) unread(c call) []*workload.Pod {
	w.blind = true
	return c.after
}

func (w *workflow) callTemplate(template *manifest.Node, c call) []*workload.Pod {
	if slices.Contains(w.open, template) { // it recurs, and has been seen once
		return c.after
	}
	w.calls++
	if w.calls > maxCalls || w.bytes > maxBytes {
		if !w.cut {
			reason := fmt.Sprintf("the workflows of this root expand to more than %d calls or %d MiB; check them in parts", maxCalls, maxBytes>>20)
			w.result.Unchecked = append(w.result.Unchecked, finding.Unchecked{Object: w.ref, At: template.At, Reason: reason, Blocking: true})
		}
		w.cut = true
		return c.after
	}
	w.open = append(w.open, template)
	defer func() { w.open = w.open[:len(w.open)-1] }()
	in := maps.Clone(w.globals)
	in.declare("inputs.parameters.", template.Get("inputs", "parameters"), c.given)
	switch {
	case template.Get("steps") != nil:
		for _, parallel := range template.Get("steps").Items() {
			var ends []*workload.Pod
			for _, step := range parallel.Items() {
				ends = append(ends, w.callStep(step, in, c)...)
			}
			c.after = once.DropRepeats(ends)
		}
		return c.after
	case template.Get("dag") != nil:
		return w.callGraph(template.Get("dag", "tasks"), in, c)
	case cmp.Or(template.Get("container"), template.Get("script"), template.Get("containerSet")) != nil:
		if pod := w.addPod(template, in, c); pod != nil {
			return []*workload.Pod{pod}
		}
		return w.unread(c)
	case template.Get("resource") != nil:
		w.note(template.Nearest("resource"), "the object that template "+template.Get("name").String()+" acts on is not judged")
	}
	return c.after
}

// callStep calls the template of a step or task, once for each item of its loop.
func (w *workflow) callStep(step *manifest.Node, in values, c call) (ends []*workload.Pod) {
	c.name = step.Get("name").String()
	switch depends := step.Get("depends").String(); {
	case step.Get("when") != nil, strings.Contains(depends, "Failed"), strings.Contains(depends, "Errored"):
		c.doubt = "whether " + c.name + " runs, since it has a condition"
	case step.Get("continueOn") != nil:
		c.doubt = "whether anything needs " + c.name + ", since it has continueOn"
	}
	items := step.Get("withItems").Items()
	if len(items) == 0 {
		items = []*manifest.Node{nil}
	}
	for _, item := range items {
		if w.cut {
			break
		}
		inner, each := in.withItem(item), c
		each.given = w.arguments(step, inner)
		if item != nil {
			each.row = string(item.JSON())
		}
		ends = append(ends, w.callTarget(w.fill(step.Only("template", "templateRef"), inner), step.Get("inline"), each)...)
	}
	return ends
}

func (w *workflow) callTarget(target, inline *manifest.Node, c call) []*workload.Pod {
	name := target.Get("template")
	if ref := target.Get("templateRef"); ref != nil {
		name, c.scope = ref.Get("template"), w.library(ref)
	}
	switch {
	case inline != nil:
		return w.callTemplate(inline, c)
	case c.scope == nil || name.String() == "":
		return w.unread(c)
	}
	return w.callNamed(name, c)
}

// dependencies returns the names of the tasks that one waits for.
func dependencies(task *manifest.Node) []*manifest.Node {
	names := slices.Clone(task.Get("dependencies").Items())
	for _, word := range strings.FieldsFunc(task.Get("depends").String(), func(r rune) bool { return strings.ContainsRune("&|!() \t\n", r) }) {
		name, _, _ := strings.Cut(word, ".")
		names = append(names, manifest.NewString(name, task.Nearest("depends")))
	}
	return names
}

func (w *workflow) callGraph(tasks *manifest.Node, in values, c call) (all []*workload.Pod) {
	byName, ends := map[string]*manifest.Node{}, map[*manifest.Node][]*workload.Pod{}
	for _, task := range tasks.Items() {
		byName[task.Get("name").String()] = task
	}
	var visit func(task *manifest.Node) []*workload.Pod
	visit = func(task *manifest.Node) []*workload.Pod {
		if known, seen := ends[task]; seen {
			return known
		}
		ends[task] = nil
		own := c
		for _, name := range dependencies(task) {
			if earlier := byName[name.Text]; earlier != nil {
				own.after = once.DropRepeats(slices.Concat(own.after, visit(earlier)))
			} else if !strings.Contains(task.Get("depends").String(), "{{") {
				w.refuseName(name, "task", tasks)
			}
		}
		ends[task] = w.callStep(task, in, own)
		return ends[task]
	}
	for _, task := range tasks.Items() {
		all = append(all, visit(task)...)
	}
	return once.DropRepeats(all)
}
