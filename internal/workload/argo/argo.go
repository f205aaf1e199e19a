// Package argo turns the objects of Argo Workflows into the pods that its controller would create, in the order in which they would run.
//
// A template that nothing refers to is expanded as "argo submit --from" would run it. What only a run can know becomes placeholder.Unknown.
package argo

import (
	"cmp"
	"slices"

	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/placeholder"
	"landfall/internal/workload"
)

const (
	group               = "argoproj.io"
	kindTemplate        = "WorkflowTemplate"
	kindClusterTemplate = "ClusterWorkflowTemplate"
)

// Expand returns the pods of every workflow among the objects.
func Expand(objects []manifest.Object, options workload.Options) workload.Result {
	e := &expander{Options: options, local: map[reference]manifest.Object{}, used: map[reference]bool{}, reached: map[*manifest.Node]bool{}, borrowed: map[manifest.Position]bool{}}
	var workflows []manifest.Object
	for _, object := range objects {
		if !workload.IsWorkflow(object) {
			continue
		}
		workflows, e.local[reference{object.Kind(), object.Name()}] = append(workflows, object), object
		object.Rewrite(func(node *manifest.Node) *manifest.Node {
			if target := referenceOf(node); (node.Key == "templateRef" || node.Key == "workflowTemplateRef") && target != (reference{object.Kind(), object.Name()}) {
				e.used[target] = true
			}
			return node
		})
	}
	// What others refer to comes last, for the templates that none of them has reached.
	for _, used := range []bool{false, true} {
		for _, object := range workflows {
			if e.used[reference{object.Kind(), object.Name()}] == used {
				e.expand(object, used)
			}
		}
	}
	e.result.Findings = once.DropRepeatsBy(e.result.Findings, func(f finding.Finding) string { return f.At.String() + f.Message })
	e.result.Unchecked = once.DropRepeats(e.result.Unchecked)
	return e.result
}

type reference struct{ kind, name string }

func referenceOf(node *manifest.Node) reference {
	if node.Get("clusterScope").True() {
		return reference{kindClusterTemplate, node.Get("name").String()}
	}
	return reference{kindTemplate, node.Get("name").String()}
}

// An expander holds what all the workflows of one input share.
type expander struct {
	workload.Options
	local map[reference]manifest.Object
	// used has what another object refers to, and reached the templates that have been called.
	used    map[reference]bool
	reached map[*manifest.Node]bool
	// borrowed has the places of the lists of templates that come from another root.
	borrowed map[manifest.Position]bool
	result   workload.Result
	// calls and bytes count toward the limits.
	calls, bytes int
	cut          bool
}

// A workflow is one run while it is being expanded.
type workflow struct {
	*expander
	owner          manifest.Object
	ref, namespace string
	// spec has the defaults and the template that it refers to merged under it.
	spec     *manifest.Node
	settings settings
	globals  values
	out      *workload.Run
	// open has the templates that are being expanded.
	open []*manifest.Node
	// blind is set once a template could not be read.
	blind bool
}

func (e *expander) expand(object manifest.Object, used bool) {
	path := []string{"spec"}
	if object.Kind() == "CronWorkflow" {
		path = append(path, "workflowSpec")
	}
	w := &workflow{expander: e, owner: object, ref: e.Ref(object), namespace: e.NamespaceOf(object), spec: object.Get(path...)}
	if object.Kind() == kindClusterTemplate {
		w.ref = object.Ref()
	}
	w.settings = e.settingsFor(w.namespace)
	if ref := w.spec.Get("workflowTemplateRef"); ref != nil {
		base := w.library(ref)
		if base == nil {
			return
		}
		w.spec = patched(base, w.spec)
	}
	w.spec = patched(w.settings.defaults, w.spec)
	w.validate(object.Get(path...))
	w.globals = values{"workflow.namespace": w.namespace}
	w.globals.declare("workflow.parameters.", w.spec.Get("arguments", "parameters"), nil)

	entry, start := w.spec.Get("entrypoint"), call{scope: w.spec, given: w.arguments(w.spec, w.globals)}
	switch {
	case w.isLibrary() && !used && w.hasNoTemplateLike(entry):
		w.fail(finding.MissingReference, manifest.Errorf(entry.At, "there is no template %s", entry.Text).WithHint("name a template that exists, or remove the entrypoint"),
			&manifest.Note{Text: "a templateRef does not use the entrypoint"})
		w.callEach(start)
	case entry.String() != "" && !used:
		w.out = &workload.Run{Tree: object.Node, PodTemplatePath: path, AccountPath: append(slices.Clip(path), "serviceAccountName")}
		start.name = entry.Text
		start.after = w.callNamed(entry, start)
		w.callHooks(w.spec, w.globals, start)
	case !w.isLibrary() || w.spec.Get("templates") == nil:
		w.note(object.Nearest("spec"), "it has no entrypoint, so it is taken for a patch")
	default:
		w.callEach(start)
	}
}

// hasNoTemplateLike is true of a name that is no template's, and no slip for one.
func (w *workflow) hasNoTemplateLike(name *manifest.Node) bool {
	names := namesIn(w.spec.Get("templates"))
	_, isSlip := manifest.Closest(name.String(), names)
	return isAbsent(name, names) && !isSlip
}

func (w *workflow) isLibrary() bool {
	return w.owner.Kind() == kindTemplate || w.owner.Kind() == kindClusterTemplate
}

// callEach runs the templates of a library apart from each other. Those that call others go first, since they give the arguments.
func (w *workflow) callEach(start call) {
	for _, calling := range []bool{true, false} {
		for _, template := range w.spec.Get("templates").Items() {
			if !w.reached[template] && calling == (cmp.Or(template.Get("steps"), template.Get("dag")) != nil) {
				// A caller from elsewhere has prepared the volumes.
				start.name, w.out, w.blind = template.Get("name").String(), &workload.Run{}, true
				w.callTemplate(template, start)
			}
		}
	}
}

// library returns the spec of the WorkflowTemplate that a reference names, or notes that it is not known.
func (w *workflow) library(ref *manifest.Node) *manifest.Node {
	target := referenceOf(ref)
	if placeholder.In(target.name) {
		w.note(ref.At, "which "+target.kind+" it names is known only at run time")
		return nil
	}
	if own, ok := w.local[target]; ok {
		return own.Get("spec")
	}
	id := manifest.ID{Group: group, Kind: target.kind, Name: target.name}
	if target.kind == kindTemplate {
		id.Namespace = w.owner.Namespace()
	}
	var entry cluster.Entry
	if w.Cluster != nil {
		entry, _ = w.Cluster.Get(id)
	}
	if len(entry.Copies) > 0 {
		spec := entry.Copies[0].Get("spec")
		if slices.ContainsFunc(entry.Copies, func(other manifest.Object) bool { return !other.Get("spec").Equal(spec) }) {
			w.note(ref.At, "the repository has several versions of "+target.kind+" "+target.name+"; give one with --cluster")
			return nil
		}
		w.borrowed[spec.Get("templates").Position()] = w.Cluster.MayBeElsewhere(entry)
		return spec
	}
	var unused []string
	for other := range w.local {
		if other.kind == target.kind && !w.used[other] && other.name != w.owner.Name() {
			unused = append(unused, other.name)
		}
	}
	slices.Sort(unused)
	if near, ok := manifest.Closest(target.name, unused); ok {
		w.fail(finding.MissingReference, manifest.Errorf(ref.Nearest("name"), "there is no %s %s", target.kind, target.name).
			WithNote(w.local[reference{target.kind, near}].Nearest("metadata", "name"), "nothing refers to %s %s", target.kind, near).WithHint("did you mean %s?", near), nil)
		return nil
	}
	w.note(ref.At, target.kind+" "+target.name+" is not in the input; if the cluster has it, give its file with --cluster")
	return nil
}

func (w *workflow) note(at manifest.Position, reason string) {
	w.result.Unchecked = append(w.result.Unchecked, finding.Unchecked{Object: w.ref, At: at, Reason: reason})
}

func namesIn(list *manifest.Node) (names []string) {
	for _, item := range list.Items() {
		names = append(names, item.Get("name").String())
	}
	return names
}

func itemWith(list *manifest.Node, key, value string) *manifest.Node {
	return list.Index(slices.IndexFunc(list.Items(), func(item *manifest.Node) bool { return item.Get(key).String() == value }))
}
