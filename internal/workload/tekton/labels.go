package tekton

import (
	"cmp"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// standInUID is for the labels that hold a run's uid.
const standInUID = "00000000-0000-0000-0000-000000000000"

func (r *run) name() string { return workload.AsName(r.ref[strings.LastIndex(r.ref, "/")+1:]) }

// name is that of the TaskRun.
func (t *taskRun) name() string {
	if !t.inPipeline() {
		return t.run.name()
	}
	return workload.AsName(t.run.name() + "-" + t.facts.Name)
}

// metadata returns the pod's labels and annotations: the user's, and over them Tekton's own.
func (t *taskRun) metadata() *manifest.Node {
	var metadata *manifest.Node
	for _, level := range []*manifest.Node{t.definition.Node, t.pipeline.Node, t.Node, t.override()} {
		metadata = overlay(metadata, pick(level.Get("metadata"), "labels", "annotations"))
	}
	at := t.holder.At
	own := mapping(at, "tekton.dev/taskRun", t.name(), "tekton.dev/taskRunUID", standInUID,
		"app.kubernetes.io/managed-by", cmp.Or(t.Installation.Defaults.Get("default-managed-by-label-value").String(), "tekton-pipelines"))
	if name := t.definition.Name(); name != "" && !t.isEmbedded() || !t.written && !t.inPipeline() {
		own = overlay(own, mapping(at, "tekton.dev/task", workload.AsName(cmp.Or(name, t.facts.Name))))
	}
	if t.inPipeline() {
		memberOf := "tasks"
		if t.facts.Finally {
			memberOf = "finally"
		}
		own = overlay(own, mapping(at, "tekton.dev/pipeline", workload.AsName(cmp.Or(t.pipeline.Name(), t.run.name())), "tekton.dev/pipelineRun", t.run.name(),
			"tekton.dev/pipelineRunUID", standInUID, "tekton.dev/pipelineTask", workload.AsName(t.facts.Name), "tekton.dev/memberOf", memberOf))
	}
	return overlay(t.outer.fill(metadata), mapping(at, "labels", own)).Rewrite(asString)
}

func (r *run) assistantMetadata(at manifest.Position) *manifest.Node {
	return overlay(pick(r.Get("metadata"), "labels"), mapping(at, "labels", mapping(at, "tekton.dev/pipelineRun", r.name(),
		"app.kubernetes.io/instance", assistantName, "app.kubernetes.io/component", assistantName))).Rewrite(asString)
}
