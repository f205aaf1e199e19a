package main

import (
	"fmt"
	"strings"
)

// repeated writes a pattern for each number below count, with the number in place of each "#".
func repeated(count int, pattern string) string {
	var out strings.Builder
	for i := range count {
		out.WriteString(strings.ReplaceAll(pattern, "#", fmt.Sprint(i)))
	}
	return out.String()
}

const scaledDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: app-#}
spec: {template: {spec: {containers: [{name: main, image: app-#-image, env: [{name: A, value: b}]}]}}}
---
`

// onePerObject is a tree with an entry of a field for each of its objects.
func onePerObject(field, entry string) func(count int) map[string]string {
	return func(count int) map[string]string {
		return map[string]string{
			"all.yaml":           repeated(count, scaledDeployment),
			"kustomization.yaml": "resources: [all.yaml]\n" + field + ":\n" + repeated(count, entry),
		}
	}
}

func components(count int) map[string]string {
	files := map[string]string{"kustomization.yaml": "components:\n" + repeated(count, "- part-#\n")}
	for i := range count {
		numbered := strings.NewReplacer("#", fmt.Sprint(i)).Replace
		files[numbered("part-#/app.yaml")] = numbered(scaledDeployment)
		files[numbered("part-#/kustomization.yaml")] = numbered("kind: Component\nresources: [app.yaml]\n" +
			"patches: [{target: {name: app-#}, patch: '- {op: add, path: /spec/paused, value: true}'}]\n")
	}
	return files
}

// patchesOfOne has one object, which grows with each patch.
func patchesOfOne(count int) map[string]string {
	return map[string]string{"kustomization.yaml": "configMapGenerator: [{name: one}]\npatches:\n" +
		repeated(count, "- patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: one}, data: {key-#: value}}'\n")}
}

func chainOfBases(depth int) map[string]string {
	files := map[string]string{
		"0/all.yaml":           repeated(200, scaledDeployment),
		"0/kustomization.yaml": "resources: [all.yaml]\n",
		"kustomization.yaml":   fmt.Sprintf("resources: [./%d]\n", depth),
	}
	for i := range depth {
		files[fmt.Sprint(i+1, "/kustomization.yaml")] = fmt.Sprintf("resources: [../%d]\nnamespace: n%d\ncommonAnnotations: {level: l%d}\n", i, i, i)
	}
	return files
}

// overlays is a base of ten workloads, half of which are refused, and overlays that each put it in a namespace.
func overlays(count int) map[string]string {
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: base, labels: {pod-security.kubernetes.io/enforce: baseline}}}\n"
	jobs := func(privileged string) string {
		return repeated(5, strings.ReplaceAll(`---
apiVersion: batch/v1
kind: Job
metadata: {name: app-PRIVILEGED-#}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: localhost/app-#, securityContext: {privileged: PRIVILEGED}}]
`, "PRIVILEGED", privileged))
	}
	files := map[string]string{"base/kustomization.yaml": "resources: [all.yaml]\n", "base/all.yaml": namespace + jobs("true") + jobs("false")}
	for i := range count {
		files[fmt.Sprintf("team-%d/kustomization.yaml", i)] = fmt.Sprintf("namespace: team-%d\nresources: [../base]\n", i)
	}
	return files
}

// chainedTasks is a pipeline in which each task waits for the last, leaves a folder on their claim, and runs an unknown program.
func chainedTasks(count int) map[string]string {
	var out strings.Builder
	out.WriteString("apiVersion: tekton.dev/v1\nkind: Pipeline\nmetadata: {name: chain}\nspec:\n  workspaces: [{name: w}]\n  tasks:\n")
	for i, after := 0, ""; i < count; i, after = i+1, fmt.Sprint("t", i) {
		fmt.Fprintf(&out, `  - name: t%d
    runAfter: [%s]
    workspaces: [{name: w}]
    taskSpec: {steps: [{name: s, image: "localhost/alpine:3.14", script: "mkdir /workspace/w/%[1]d; make"}]}
`, i, after)
	}
	return map[string]string{"pipeline.yaml": out.String()}
}

// failingPods is one file of Deployments that each need a numeric user and an emptyDir.
func failingPods(count int) map[string]string {
	return map[string]string{"pods.yaml": repeated(count, `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app-#}
spec:
  template:
    spec:
      containers:
      - name: app
        image: localhost/cli-tools:14
        command: [sh, -ec, "echo x >/tmp/x"]
        securityContext: {runAsNonRoot: true, readOnlyRootFilesystem: true}
`)}
}
