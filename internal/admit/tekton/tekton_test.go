package tekton

import (
	"fmt"
	"strings"
	"testing"

	"landfall/internal/admit"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

func verdict(t *testing.T, version, flags, text string) string {
	t.Helper()
	documents, err := manifest.Parse(manifest.NewSource("ci.yaml", []byte(text+"\n---\n{"+flags+"}")))
	if err != nil {
		t.Fatal(err)
	}
	given, err := cluster.Load(t.Context(), cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	hook := newWebhook(cluster.Tekton{Version: version, FeatureFlags: documents[len(documents)-1]})
	server := admit.New(given.With(nil, ""), func(*cluster.View) []admit.Step { return []admit.Step{{Phase: admit.Decoding, Run: hook.respond}} })
	var lines []string
	for _, f := range server.Store(manifest.Object{Node: documents[0]}, admit.Request{}).Findings {
		_, text, _ := strings.Cut(f.Message, ": ")
		lines = append(lines, fmt.Sprintf("%s at %d: %s; %s", f.Severity, f.At.Line, text, f.Fix))
	}
	return strings.Join(lines, "\n")
}

func TestWebhook(t *testing.T) {
	object := func(version, kind, spec string) string {
		return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {generateName: a-}, spec: {%s}}", version, kind, spec)
	}
	const (
		v1, beta, triggers = "tekton.dev/v1", "tekton.dev/v1beta1", "triggers.tekton.dev/v1beta1"
		step, ref          = "steps: [{image: i}]", "pipelineRef: {name: p}"
		enum               = "params: [{name: p, enum: [a]}], " + step
		resources          = "resources: {inputs: [{name: a, type: git}]}, " + step
	)
	template := func(run string) string {
		return object(triggers, "TriggerTemplate", "params: [{name: url}], resourcetemplates: [\n"+object(v1, "PipelineRun", run)+"]")
	}
	listener := func(trigger string) string {
		return object(triggers, "EventListener", "triggers: [{template: {ref: t}, "+trigger+"}]")
	}
	listenerWith := func(pod string) string {
		return object(triggers, "EventListener", "triggers: [{triggerRef: t}], resources: {kubernetesResource: {spec: {template: {spec: {"+pod+"}}}}}")
	}
	for _, test := range []struct{ version, flags, text, want string }{
		{"", "", object(v1, "Task", step), ""},
		{"", "", object(beta, "PipelineRun", ref+", podTemplate: {}"), ""},
		{"", "", object(v1, "PipelineRun", ref+",\npodTemplate: {hostNetwork: true}"), "error at 2: spec has no field podTemplate; in tekton.dev/v1 it is taskRunTemplate.podTemplate"},
		{"", "", object(v1, "Task", "steps: [{image: i, resources: {}}]"), "error at 1: an item of steps has no field resources; in tekton.dev/v1 it is computeResources"},
		{"", "", object(v1, "Task", step+", novelty: 1"), "warning at 1: spec has no field novelty"},
		{"v1.16.0", "", object(v1, "Task", step+", novelty: 1"), "error at 1: spec has no field novelty"},
		{"", "", object(v1, "TaskRun", "taskSpec: {workspaces: [{name: w}], steps: [{image: i, workspaces: [{name: w, mountpath: /w}]}]}"), ""},
		{"", "", object(v1, "Task", "params: [{name: revision}], steps: [{image: i,\nscript: 'echo ${A} $(params.revison)'}]"), "error at 2: it uses params.revison, which it does not declare; did you mean revision?"},
		{"", "", object(v1, "Task", "steps: [{image: i, timeout: $(params.t)}]"), "error at 1: spec.steps[0].timeout cannot take a parameter"},
		{"", "", object(v1, "Task", "steps: [{image: i, script: id,\ncommand: [sh]}]"), "error at 1: script cannot be used with command"},
		{"", "", object(v1, "Pipeline", "tasks: [{taskRef: {name: t},\nname: Build}]"), `error at 2: invalid value "Build"`},
		{"", "", object(v1, "Pipeline", "tasks: [{taskRef: {name: t}, name: '${NAME}'}]"), ""},
		{"", "", object(v1, "Task", enum), "warning at 1: feature flag"},
		{"v1.16.0", "", object(v1, "Task", enum), "error at 1: feature flag"},
		{"v1.16.0", "enable-param-enum: 'true', coschedule: new", object(v1, "Task", enum), ""},
		{"", "", object(beta, "Task", resources), "error at 1: must not set"},
		{"v0.22.0", "", object(beta, "Task", resources), ""},
		{"", "", object("tekton.dev/v1alpha1", "Task", step), "error at 1: Task is not served in tekton.dev/v1alpha1; use tekton.dev/v1"},
		{"v0.22.0", "", object("tekton.dev/v1alpha1", "Task", step), ""},
		{"", "", object(beta, "ClusterTask", step), "warning at 1: ClusterTask was removed"},
		{"", "", template("pipelineRef: {name: $(tt.params.url)}, timeouts: {pipeline: $(tt.params.url)}"), ""},
		{"", "", template("pipelineSpec: {tasks: [{name: a, taskRef: {name: t}, params: [{name: p, value: $(uid)-$(tt.params.url)}]}]}"), ""},
		{"", "", object(beta, "Pipeline", "tasks: [{name: a, taskRef: {name: t, kind: ClusterTask}}]"), "warning at 1: ClusterTask was removed"},
		{"", "", template("pipelineRef: {name: $(tt.params.ur)}"), "error at 2: it uses $(tt.params.ur), which it does not declare"},
		{"", "", template(ref + ", workspaces: [{name: w}]"), "error at 2: in the PipelineRun that it creates, expected exactly one, got neither"},
		{"", "", object(triggers, "TriggerBinding", "params: [{name: a, value: b},\n{name: a, value: c}]"), "error at 2: parameter a is there twice"},
		{"", "", object(triggers, "EventListener", "triggers: [{bindings: [{ref: b}], template: {ref: t}}]"), ""},
		{"", "", object(triggers, "EventListener", "triggers: [{template: {name: t}}]"), "error at 1: a template is named by ref"},
		{"", "", listener("bindings: [{ref: b, apiVersion: v1beta1}]"), ""},
		{"", "", listener("bindngs: []"), "error at 1: an item of triggers has no field bindngs"},
		{"", "", listener("interceptors: [{params: []}]"), "error at 1: an interceptor's ref or webhook is required"},
		{"", "", listener("interceptors: [{webhook: {objectRef: {kind: Service, apiVersion: v1}, header: [{name: x-id, value: a}]}}]"), "error at 1: the name of a header must be in canonical form; write X-Id"},
		{"", "", listenerWith("containers: [{name: '', resources: {}}], serviceAccountName: a"), ""},
		{"", "", listenerWith("containers: [{env: [{name: A, value: b}]}]"), "error at 1: an EventListener may not set value here"},
		{"", "", listenerWith("containers: [{env: [{name: TLS_KEY}]}]"), "error at 1: it has only one of TLS_CERT and TLS_KEY"},
		{"", "", object(triggers, "TriggerBinding", "params: [{name: a, value: 1}]"), "error at 1: value must be a string"},
		{"", "", object(triggers, "TriggerBinding", "params: [{name: a, value: '$(body.$(header.b))'}]"), "error at 1: its value has a $( inside another"},
		{"", "", object(triggers, "TriggerBinding", "params: [{name: a, value: '$(body.a)-$(header.b)'}]"), ""},
		{"v0.56.0", "", object(v1, "Task", "steps: [{image: i, script: $(params.a)}]"), "error at 1: it uses params.a"},
		{"v0.56.0", "", object(v1, "Task", "steps: [{image: i, onError: ignore}]"), "warning at 1:"},
	} {
		got := verdict(t, test.version, test.flags, test.text)
		if !strings.HasPrefix(got, test.want) || test.want == "" && got != "" || strings.Contains(got, "\n") {
			t.Errorf("%s %s\n got: %s\nwant: %s", test.version, test.text, got, test.want)
		}
	}
}
