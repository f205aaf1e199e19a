package main

import (
	"fmt"
	"os"
	"path/filepath"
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

// buildScaleSuite gives the cost of ten times the input as the ratio: linear is 10.
func buildScaleSuite(s *session) error {
	for i, dimension := range []struct {
		name  string
		usual int
		tree  func(count int) map[string]string
	}{
		{"objects, with two patches each", 500, onePerObject("patches",
			"- patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: app-#}, spec: {replicas: 2}}'\n"+
				"- {target: {name: app-#}, patch: '- {op: add, path: /spec/paused, value: true}'}\n")},
		{"objects, with a replacement each", 500, onePerObject("replacements",
			"- {source: {name: app-#}, targets: [{select: {name: app-#}, fieldPaths: [spec.template.spec.containers.0.name]}]}\n")},
		{"objects, with an image override each", 100, onePerObject("images", "- {name: app-#-image, newTag: v#}\n")},
		{"levels of bases", 20, chainOfBases},
	} {
		var sides [2]work
		for side, count := range []int{10 * dimension.usual, dimension.usual} {
			dir := filepath.Join(s.scratch, fmt.Sprint("scale-", i, "-", count))
			if err := writeTree(dir, dimension.tree(count)); err != nil {
				return err
			}
			sides[side] = s.commands(buildOf(s.landfall, dir))
		}
		if _, err := s.compare(fmt.Sprint("`build` of ", dimension.usual, " ", dimension.name), "itself, ten times as many", sides[0], sides[1]); err != nil {
			return err
		}
	}
	return nil
}

func writeTree(dir string, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
