// Package tekton turns Tekton's runs into the pods that its controller would
// create, in the order in which they would run. It reads v1 and v1beta1.
//
// A Pipeline or Task that nothing refers to is expanded as "tkn start" would
// run it. What only a run can know becomes placeholder.Unknown.
package tekton

import (
	"context"

	"landfall/internal/manifest"
	"landfall/internal/placeholder"
	"landfall/internal/workload"
)

// Options says how Tekton is installed, and where references lead.
type Options struct {
	workload.Options
	Installation Installation
	// Judged, which may be nil, is that of all objects that are being checked. A definition that none refers to is started by hand.
	Judged *Usage
	// Remote serves the git and http resolvers, and Bundles the bundles
	// resolver. Where one is nil, such references are unchecked.
	Remote  Remote
	Bundles Bundles
}

// Expand returns the pods of every run among the objects.
func Expand(ctx context.Context, objects []manifest.Object, options Options) workload.Result {
	local := NewUsage(objects)
	if len(local.objects) == 0 {
		return workload.Result{}
	}
	e := &expander{
		Options: options,
		local:   local,
		fetched: map[string]fetchResult{},
	}
	for _, object := range local.objects {
		switch object.Kind() {
		case kindPipelineRun, kindTaskRun:
			e.expand(ctx, object, object, true)
		case kindPipeline, kindTask, kindClusterTask:
			if !local.isUsed(object) && !options.Judged.isUsed(object) {
				e.expand(ctx, object, startedByHand(object), false)
			}
		default:
			e.checkTriggers(object)
			for _, embedded := range local.triggeredRuns(object) {
				e.expand(ctx, object, embedded, true)
			}
		}
	}
	return e.result
}

const (
	kindPipelineRun = "PipelineRun"
	kindTaskRun     = "TaskRun"
	kindPipeline    = "Pipeline"
	kindTask        = "Task"
	kindClusterTask = "ClusterTask"
	kindStepAction  = "StepAction"
)

// An expander holds what all the runs of one input share.
type expander struct {
	Options
	local   *Usage
	fetched map[string]fetchResult
	output  output
	result  workload.Result
}

// A run is one PipelineRun or TaskRun while it is being expanded.
type run struct {
	*expander
	manifest.Object
	owner     manifest.Object
	ref       string
	namespace string
	// written is false for the run that stands in for "tkn start".
	written bool
	// borrowed is set once a definition comes from another root, which may not
	// be the version that the cluster has.
	borrowed bool
	budget   budget
	out      *workload.Run
}

func (e *expander) expand(ctx context.Context, owner, object manifest.Object, written bool) {
	object = manifest.Object{Node: withoutPlaceholders(object.Node, written)}
	r := &run{expander: e, Object: object, owner: owner, ref: e.Ref(owner), written: written}
	r.namespace = object.Namespace()
	if r.namespace == "" || placeholder.In(r.namespace) {
		r.namespace = e.NamespaceOf(owner)
	}
	r.out = &workload.Run{PodTemplatePath: r.runLevel("podTemplate"), AccountPath: r.runLevel("serviceAccountName"), Home: "/tekton/home"}
	if written {
		r.out.Tree = object.Node
	}
	for _, binding := range r.Get("spec", "workspaces").Items() {
		if problem := workload.CheckClaimTemplate(binding.Get("volumeClaimTemplate")); problem != nil {
			r.report("", invalid(problem))
		}
	}
	if object.Kind() == kindPipelineRun {
		r.report("", r.expandPipeline(ctx))
	} else {
		r.report("", r.expandTask(ctx))
	}
}

// startedByHand returns the run that "tkn start" would make of a definition.
func startedByHand(definition manifest.Object) manifest.Object {
	kind, key := kindTaskRun, "taskSpec"
	if definition.Kind() == kindPipeline {
		kind, key = kindPipelineRun, "pipelineSpec"
	}
	at := definition.Nearest("spec")
	spec := manifest.NewMap(at)
	if own := definition.Get("spec"); own != nil {
		spec = spec.With(own, key)
	}
	return manifest.Object{Node: definition.With(manifest.NewString(kind, at), "kind").With(spec, "spec")}
}
