// Package argo turns the objects of Argo Workflows into the pods that its controller would create, in the order in which they would run.
//
// A template that nothing refers to is expanded as "argo submit --from" would run it. What only a run can know becomes workload.Unknown.
package argo

import (
	"cmp"
	"slices"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

const (
	group               = "argoproj.io"
	kindTemplate        = "WorkflowTemplate"
	kindClusterTemplate = "ClusterWorkflowTemplate"
)

// Expand returns the pods of every workflow among the objects.
func Expand(objects []manifest.Object, options workload.Options) workload.Result {
	e := &expander{Options: options, local: map[reference]manifest.Object{}}
	var workflows []manifest.Object
	used := map[reference]bool{}
	for _, object := range objects {
		if !workload.IsWorkflow(object) {
			continue
		}
		workflows, e.local[reference{object.Kind(), object.Name()}] = append(workflows, object), object
		object.Rewrite(func(node *manifest.Node) *manifest.Node {
			if target := referenceOf(node); (node.Key == "templateRef" || node.Key == "workflowTemplateRef") && target.name != object.Name() {
				used[target] = true
			}
			return node
		})
	}
	for _, object := range workflows {
		if !used[reference{object.Kind(), object.Name()}] {
			e.expand(object)
		}
	}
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
	local  map[reference]manifest.Object
	result workload.Result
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

func (e *expander) expand(object manifest.Object) {
	w := &workflow{expander: e, owner: object, ref: e.Ref(object), namespace: e.NamespaceOf(object), out: &workload.Run{}}
	if object.Kind() == kindClusterTemplate {
		w.ref = object.Ref()
	}
	if object.Kind() != kindTemplate && object.Kind() != kindClusterTemplate {
		w.out.Tree = object.Node
	}
	w.spec, w.settings = cmp.Or(object.Get("spec", "workflowSpec"), object.Get("spec")), e.settingsFor(w.namespace)
	if ref := w.spec.Get("workflowTemplateRef"); ref != nil {
		base := w.library(ref)
		if base == nil {
			return
		}
		w.spec = patched(base, w.spec)
	}
	w.spec = patched(w.settings.defaults, w.spec)
	w.globals = values{"workflow.namespace": w.namespace}
	w.globals.declare("workflow.parameters.", w.spec.Get("arguments", "parameters"), nil)

	entry, start := w.spec.Get("entrypoint"), call{scope: w.spec, given: w.arguments(w.spec, w.globals)}
	switch {
	case entry.String() != "":
		start.name = entry.Text
		start.after = w.callNamed(entry, start)
		if exit := w.spec.Get("onExit"); exit.String() != "" {
			start.name, start.final = exit.Text, true
			w.callNamed(exit, start)
		}
	case w.out.Tree != nil || w.spec.Get("templates") == nil:
		w.note(object.Nearest("spec"), "it has no entrypoint, so it is taken for a patch")
	default: // a library, whose templates have nothing to do with each other
		for _, template := range w.spec.Get("templates").Items() {
			start.name, w.out = template.Get("name").String(), &workload.Run{}
			w.callTemplate(template, start)
		}
	}
}

// library returns the spec of the WorkflowTemplate that a reference names, or notes that it is not known.
func (w *workflow) library(ref *manifest.Node) *manifest.Node {
	target := referenceOf(ref)
	if own, ok := w.local[target]; ok {
		return own.Get("spec")
	}
	id := manifest.ID{Group: group, Kind: target.kind, Name: target.name}
	if target.kind == kindTemplate {
		id.Namespace = w.namespace
	}
	if w.Cluster != nil {
		if entry, _ := w.Cluster.Get(id); entry.Node != nil && len(entry.Rivals) == 0 && !w.Cluster.MayBeElsewhere(entry) {
			return entry.Get("spec")
		}
	}
	w.note(ref.At, target.kind+" "+target.name+" is not in the input; if the cluster has it, give its file with --cluster")
	return nil
}

func (w *workflow) note(at manifest.Position, reason string) {
	w.result.Unchecked = append(w.result.Unchecked, finding.Unchecked{Object: w.ref, At: at, Reason: reason})
}

// refuseName reports a name that none of a list's items has.
func (w *workflow) refuseName(name *manifest.Node, noun string, list *manifest.Node) {
	var names []string
	for _, item := range list.Items() {
		names = append(names, item.Get("name").String())
	}
	if workload.IsPlaceholder(name.Text) || slices.ContainsFunc(names, workload.IsPlaceholder) {
		w.note(name.At, "which "+noun+" it names is known only at run time")
		return
	}
	problem := manifest.Errorf(name.At, "the workflow will fail: there is no %s %s", noun, name.Text).WithHint("name a %s that exists", noun).Suggest(name.Text, names)
	found := finding.FromError(finding.MissingReference, problem, name.At)
	found.Object = w.ref
	w.result.Findings = append(w.result.Findings, found)
}

func itemWith(list *manifest.Node, key, value string) *manifest.Node {
	return list.Index(slices.IndexFunc(list.Items(), func(item *manifest.Node) bool { return item.Get(key).String() == value }))
}
