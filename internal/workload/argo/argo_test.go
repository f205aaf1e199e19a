package argo

import (
	"fmt"
	"strings"
	"testing"

	"landfall/internal/manifest"
	"landfall/internal/placeholder"
	"landfall/internal/workload"
)

func account(t *testing.T, text string) string {
	t.Helper()
	objects, err := manifest.ReadObjects(manifest.NewSource("flow.yaml", []byte(text)))
	if err != nil {
		t.Fatal(err)
	}
	result := Expand(objects, workload.Options{})
	var lines []string
	for _, pod := range result.Pods {
		main := pod.Manifest.Spec.Containers[0]
		words := []string{fmt.Sprint(pod.Task.Name, " ", main.Image, main.Args)}
		if user := pod.Tree.Get("spec", "securityContext", "runAsUser"); user != nil {
			words = append(words, "as", user.Text)
		}
		for _, earlier := range pod.After {
			words = append(words, "after", earlier.Task.Name)
		}
		lines = append(lines, strings.Join(words, " "))
	}
	for _, found := range result.Findings {
		lines = append(lines, found.Message+"; "+found.Fix)
	}
	for _, item := range result.Unchecked {
		lines = append(lines, "unchecked: "+item.Reason)
	}
	return strings.Join(lines, "\n")
}

func object(kind, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: argoproj.io/v1alpha1, kind: %s, metadata: {name: %s}, spec: {%s}}\n", kind, name, spec)
}

func TestExpand(t *testing.T) {
	const say = "{name: say, inputs: {parameters: [{name: word, default: hi}]}, container: {image: i, args: ['{{inputs.parameters.word}}']}}"
	library := object(kindTemplate, "lib", "templates: ["+say+"]")
	workflow := func(main string) string {
		return object("Workflow", "w", "entrypoint: main, templates: [{name: main, "+main+"}, "+say+"]")
	}
	for _, test := range []struct{ text, want string }{
		{library, "say i[hi]"},
		{object(kindTemplate, "lib", "entrypoint: gone, templates: ["+say+"]"), "say i[hi]\nthe workflow may fail: there is no template gone; name a template that exists, or remove the entrypoint"},
		{workflow("steps: [[{name: a, template: say}], [{name: b, template: say, withItems: [x, z], arguments: {parameters: [{name: word, value: '{{item}}'}]}}]]"),
			"a i[hi]\nb i[x] after a\nb i[z] after a"},
		{workflow("dag: {tasks: [{name: b, template: say, depends: a.Succeeded, arguments: {parameters: [{name: word, value: '{{tasks.a.outputs.result}} {{.Go}}'}]}}, {name: a, template: say}]}"),
			"a i[hi]\nb i[" + placeholder.Unknown + " {{.Go}}] after a"},
		{workflow("steps: [[{name: a, template: sya}]]"), "the workflow will fail: there is no template sya; did you mean say?"},
		{workflow("steps: [[{name: a, template: main}]]"), ""},
		{workflow("suspend: {}}, {name: unreached, steps: [[{name: a, template: gone}]]"), "the workflow will fail: there is no template gone; name a template that exists"},
		{workflow("dag: {tasks: [{name: a, depends: b}, {name: b, dependencies: [a]}]}"), "the workflow will fail: it waits for a, which in turn waits for it; remove one of the dependencies"},
		{workflow("steps: [[{name: a}], [{name: a}]]"), "the workflow will fail: step a is there twice; rename or remove one of them"},
		{workflow("steps: [[{name: a, template: b}]]}, {name: b, inputs: {parameters: [{name: url}]}, suspend: {duration: '{{inputs.parameters.ur}}'}"),
			"the workflow will fail: parameter url of template b has no value; add url to the arguments, or give it a default\nthe workflow will fail: there is no parameter ur; did you mean url?"},
		{workflow("volumes: [{name: cache}], container: {image: i, volumeMounts: [{name: cahce, mountPath: /c}]}"), "main i[]\nthe workflow will fail: there is no volume cahce; did you mean cache?"},
		{workflow("containerSet: {containers: [{name: b, image: j, dependencies: [a]}, {name: a, image: i}]}"), "main i[]"},
		{workflow("steps: [[{name: a, template: say, hooks: {exit: {template: say}}}]]"), "a i[hi]\na-exit i[hi] after a"},
		{object(kindTemplate, "library", "templates: ["+say+"]") + workflow("steps: [[{name: a, templateRef: {name: libary, template: say}}]]"),
			"say i[hi]\nthe workflow will fail: there is no WorkflowTemplate libary; did you mean library?"},
		{library + workflow("steps: [[{name: a, templateRef: {name: lib, template: say}}]]"), "a i[hi]"},
		{workflow("steps: [[{name: a, templateRef: {name: lib, template: say}}]]"), "unchecked: WorkflowTemplate lib is not in the input; if the cluster has it, give its file with --cluster"},
		{workflow("script: {image: i, command: [sh], source: id}, securityContext: {runAsUser: 1}, podSpecPatch: '{containers: [{name: main, image: j}]}'"), "main j[" + scriptPath + "] as 1"},
		{library + object("CronWorkflow", "c", "workflowSpec: {workflowTemplateRef: {name: lib}, entrypoint: say, securityContext: {runAsUser: 2}, arguments: {parameters: [{name: word, value: given}]}}"),
			"say i[given] as 2"},
	} {
		if got := account(t, test.text); got != test.want {
			t.Errorf("%s got: %s\nwant: %s", test.text, got, test.want)
		}
	}
}

func TestCallsCannotMultiplyWithoutEnd(t *testing.T) {
	templates := []string{"{name: t40, suspend: {}}"}
	for i := range 40 {
		templates = append(templates, fmt.Sprintf("{name: t%d, steps: [[{name: a, template: t%d}, {name: b, template: t%[2]d}]]}", i, i+1))
	}
	if got := account(t, object("Workflow", "w", "entrypoint: t0, templates: ["+strings.Join(templates, ", ")+"]")); !strings.Contains(got, "expand to more than") {
		t.Error(got)
	}
}
