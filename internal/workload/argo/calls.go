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
	"landfall/internal/placeholder"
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
	template := w.lookUp(name, "template", c.scope.Get("templates"))
	if template == nil {
		if placeholder.In(name.Text) {
			w.note(name.At, "which template it names is known only at run time")
		}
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
	w.reached[template] = true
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
			each.row = cmp.Or(item.String(), string(item.JSON()))
		}
		ends = append(ends, w.callTarget(w.fill(step.Only("template", "templateRef"), inner), step.Get("inline"), each)...)
	}
	c.after = ends
	w.callHooks(step, in, c)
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

func (w *workflow) callGraph(tasks *manifest.Node, in values, c call) (all []*workload.Pod) {
	ordered, _ := inOrder(tasks)
	ends := map[string][]*workload.Pod{}
	for _, task := range ordered {
		own := c
		for _, name := range dependencies(task) {
			own.after = once.DropRepeats(slices.Concat(own.after, ends[name.Text]))
		}
		own.doubt = cmp.Or(own.doubt, toleranceOf(task, tasks))
		last := w.callStep(task, in, own)
		ends[task.Get("name").String()], all = last, append(all, last...)
	}
	return once.DropRepeats(all)
}

// toleranceOf says why a task may fail without harm, if another one counts on that.
func toleranceOf(task, tasks *manifest.Node) string {
	name := task.Get("name").String()
	if slices.ContainsFunc(tasks.Items(), func(other *manifest.Node) bool {
		return strings.Contains(other.Get("depends").String(), name+".Failed")
	}) {
		return "whether anything needs " + name + ", since another task runs when it fails"
	}
	return ""
}

// callHooks calls the exit handler and the other hooks of a workflow or step. Nothing waits for them.
func (w *workflow) callHooks(holder *manifest.Node, in values, c call) {
	c.final = true
	if exit := holder.Get("onExit"); exit.String() != "" {
		c.name = exit.Text
		w.callNamed(exit, c)
	}
	for _, hook := range holder.Get("hooks").Fields() {
		each := c
		each.name, each.given = c.name+"-"+hook.Key, w.arguments(hook, in)
		if hook.Get("expression") != nil {
			each.doubt = "whether the hook " + hook.Key + " runs, since it has a condition"
		}
		w.callTarget(hook, nil, each)
	}
}
