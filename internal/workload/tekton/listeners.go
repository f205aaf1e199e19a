package tekton

import (
	"cmp"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/placeholder"
)

// What fails when an event arrives. Source: ResolveTrigger in pkg/template/resource.go of tektoncd/triggers.

// triggerRefs returns the names that a trigger refers to, by the kind of each.
func triggerRefs(trigger *manifest.Node) (refs []triggerRef) {
	add := func(kind string, node *manifest.Node) {
		if node.String() != "" && !placeholder.In(node.Text) {
			refs = append(refs, triggerRef{name{kind, node.Text}, node.At})
		}
	}
	add("Trigger", trigger.Get("triggerRef"))
	add("TriggerTemplate", trigger.Get("template", "ref"))
	if trigger.Get("template", "ref") == nil { // as the first releases had it
		add("TriggerTemplate", trigger.Get("template", "name"))
	}
	for _, binding := range trigger.Get("bindings").Items() {
		add(cmp.Or(binding.Get("kind").String(), "TriggerBinding"), binding.Get("ref"))
	}
	return refs
}

type triggerRef struct {
	name
	at manifest.Position
}

// checkTriggers follows the references of an EventListener or Trigger.
func (e *expander) checkTriggers(object manifest.Object) {
	for _, trigger := range triggersOf(object) {
		params := []*manifest.Node{}
		for _, binding := range trigger.Get("bindings").Items() {
			if binding.Get("value") != nil {
				params = append(params, binding)
			}
		}
		for _, ref := range triggerRefs(trigger) {
			if target := e.triggerTarget(object, ref); ref.kind == "TriggerBinding" || ref.kind == "ClusterTriggerBinding" {
				params = append(params, target.Get("spec", "params").Items()...)
			}
		}
		seen := map[string]*manifest.Node{}
		for _, param := range params {
			own := param.Get("name")
			if earlier := seen[own.String()]; earlier != nil && own != nil {
				e.failEvents(object, finding.Refused, manifest.Errorf(trigger.Nearest("bindings"), "two of its bindings give parameter %s", own.Text).
					WithNote(earlier.At, "one gives it here").WithNote(own.At, "and one here").WithHint("remove it from one of them"))
				break
			}
			seen[own.String()] = own
		}
	}
}

// triggerTarget returns the object of the same unit that a trigger names. One that is nowhere is an error only with a near miss.
func (e *expander) triggerTarget(from manifest.Object, ref triggerRef) manifest.Object {
	id := manifest.ID{Group: "triggers.tekton.dev", Kind: ref.kind, Namespace: from.Namespace(), Name: ref.name.name}
	if ref.kind == "ClusterTriggerBinding" {
		id.Namespace = ""
	}
	if own := e.local.nearest(ref.name, id.Namespace, ref.at); len(own) > 0 {
		return own[len(own)-1]
	}
	if e.Cluster != nil {
		if entry, _ := e.Cluster.Get(id); len(entry.Copies) > 0 {
			return manifest.Object{}
		}
	}
	if near, ok := e.local.nearMiss(ref.name); ok && near.Name() != id.Name && !e.Judged.isUsed(near) {
		e.failEvents(from, finding.MissingReference, manifest.Errorf(ref.at, "there is no %s %s", id.Kind, id.Name).
			WithNote(near.Nearest("metadata", "name"), "nothing refers to %s %s", id.Kind, near.Name()).WithHint("did you mean %s?", near.Name()))
	} else {
		e.result.Unchecked = append(e.result.Unchecked, finding.Unchecked{Object: e.Ref(from), At: ref.at, Reason: id.Kind + " " + id.Name + " is not in the input, so the cluster must have it"})
	}
	return manifest.Object{}
}

func (e *expander) failEvents(object manifest.Object, rule finding.Rule, problem *manifest.Error) {
	found := finding.FromError(rule, problem, problem.At)
	found.Object, found.Message = e.Ref(object), "the trigger will start no run: "+problem.Message
	e.result.Findings = append(e.result.Findings, found)
}
