package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// tenfoldSuite times check and fix beside themselves on ten times the input.
func tenfoldSuite(s *session) error {
	images, err := filepath.Abs(filepath.Join("examples", "tekton-openshift", "images"))
	if err != nil {
		return err
	}
	for _, row := range []struct {
		title, larger string
		usual         int
		text          func(count int) string
		args          []string
	}{
		{"`check` of 300 tasks on one claim", "ten times the tasks", 300, chainedTasks, []string{"check", "--cluster", "openshift-4.20"}},
		{"`fix` of 100 failing pods", "ten times the failing pods", 100, failingPods, []string{"fix", "--diff"}},
	} {
		var works []work
		for _, count := range []int{10 * row.usual, row.usual} {
			file := filepath.Join(s.scratch, fmt.Sprintf("%s-%d.yaml", row.args[0], count))
			if err := os.WriteFile(file, []byte(row.text(count)), 0o644); err != nil {
				return err
			}
			argv := append(append([]string{s.landfall}, row.args...), "--offline", "--images", images, file)
			works = append(works, s.commands(command{dir: s.scratch, argv: argv, statuses: []int{1}}))
		}
		if _, err := s.compare(row.title, "itself, "+row.larger, works[0], works[1]); err != nil {
			return err
		}
	}
	return nil
}

// chainedTasks is a pipeline in which each task waits for the last, leaves a folder on their claim, and runs an unknown program.
func chainedTasks(count int) string {
	var out strings.Builder
	out.WriteString("apiVersion: tekton.dev/v1\nkind: Pipeline\nmetadata: {name: chain}\nspec:\n  workspaces: [{name: w}]\n  tasks:\n")
	for i, after := 0, ""; i < count; i, after = i+1, fmt.Sprint("t", i) {
		fmt.Fprintf(&out, `  - name: t%d
    runAfter: [%s]
    workspaces: [{name: w}]
    taskSpec: {steps: [{name: s, image: "localhost/alpine:3.14", script: "mkdir /workspace/w/%[1]d; make"}]}
`, i, after)
	}
	return out.String()
}

// failingPods is one file of Deployments that each need a numeric user and an emptyDir.
func failingPods(count int) string {
	var out strings.Builder
	for i := range count {
		fmt.Fprintf(&out, `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app-%d}
spec:
  template:
    spec:
      containers:
      - name: app
        image: localhost/cli-tools:14
        command: [sh, -ec, "echo x >/tmp/x"]
        securityContext: {runAsNonRoot: true, readOnlyRootFilesystem: true}
`, i)
	}
	return out.String()
}
