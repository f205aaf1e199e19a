package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// checkOf checks a folder. No image is to be had offline, so this times all but the reading of images.
func (s *session) checkOf(dir string, flags ...string) command {
	argv := []string{s.landfall, "check", "--offline", "--load-restrictor", "LoadRestrictionsNone"}
	return command{dir: dir, argv: append(argv, flags...), statuses: []int{1, 3}}
}

// checkSuite gives the peers only the roots that are kustomizations. check does the charts and plain manifests too.
func checkSuite(s *session) error {
	for _, name := range []string{"kubeflow-manifests", "infra-deployments", "gitops-catalog", "argo-cd"} {
		repository, err := s.corpus(name)
		if err != nil {
			return err
		}
		roots, err := s.kustomizationsOf(repository)
		if err != nil {
			return err
		}
		var builds, lints []command
		for _, root := range roots {
			build := slices.Concat(buildOf("kustomize", root).argv, []string{"--enable-helm"})
			builds = append(builds, command{dir: repository, argv: build, statuses: []int{1}})
			lints = append(lints, command{dir: repository, argv: append([]string{"sh", "-c", `"$@" | kube-linter lint -`, "sh"}, build...), statuses: []int{1}})
		}
		title, ours := "`check` "+name, s.commands(s.checkOf(repository))
		if _, err := s.compare(title, fmt.Sprintf("kustomize, %d roots", len(roots)), s.commands(builds...), ours); err != nil {
			return err
		}
		if _, err := s.compare(title, "the same into kube-linter 0.6.4", s.commands(lints...), ours); err != nil {
			return err
		}
	}
	return nil
}

// kustomizationsOf asks check which roots a repository has.
func (s *session) kustomizationsOf(repository string) ([]string, error) {
	argv := s.checkOf(repository, "--format", "json").argv
	cmd := exec.CommandContext(s.ctx, argv[0], argv[1:]...)
	cmd.Dir = repository
	out, err := cmd.Output()
	var answer struct{ Roots []struct{ Path, Kind string } }
	if json.Unmarshal(out, &answer) != nil {
		return nil, fmt.Errorf("%v gave no answer: %w", argv, err)
	}
	var roots []string
	for _, root := range answer.Roots {
		if root.Kind == "kustomization" {
			roots = append(roots, root.Path)
		}
	}
	return slices.Compact(roots), nil
}

func checkScaleSuite(s *session) error {
	repository, err := s.corpus("infra-deployments")
	if err != nil {
		return err
	}
	one, two := s.checkOf(repository), s.checkOf(repository)
	one.env, two.env = []string{"GOMAXPROCS=1"}, []string{"GOMAXPROCS=2"}
	if _, err := s.compare("`check` infra-deployments on two cores", "itself on one", s.commands(one), s.commands(two)); err != nil {
		return err
	}
	usual, err := s.overlays(200)
	if err != nil {
		return err
	}
	large, err := s.overlays(2000)
	if err != nil {
		return err
	}
	_, err = s.compare("`check` of 200 overlays", "itself, 2,000 overlays", s.commands(s.checkOf(large)), s.commands(s.checkOf(usual)))
	return err
}

// overlays writes a base of ten workloads, half of which are refused, and overlays that each put it in a namespace.
func (s *session) overlays(count int) (string, error) {
	base := []string{"{apiVersion: v1, kind: Namespace, metadata: {name: base, labels: {pod-security.kubernetes.io/enforce: baseline}}}\n"}
	for i := range 10 {
		base = append(base, strings.NewReplacer("NAME", fmt.Sprint("app-", i), "PRIVILEGED", fmt.Sprint(i%2 == 0)).Replace(`---
apiVersion: batch/v1
kind: Job
metadata: {name: NAME}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: localhost/NAME, securityContext: {privileged: PRIVILEGED}}]
`))
	}
	files := map[string]string{"base/kustomization.yaml": "resources: [all.yaml]\n", "base/all.yaml": strings.Join(base, "")}
	for i := range count {
		files[fmt.Sprintf("team-%d/kustomization.yaml", i)] = fmt.Sprintf("namespace: team-%d\nresources: [../base]\n", i)
	}
	dir := filepath.Join(s.scratch, fmt.Sprint("overlays-", count))
	for name, text := range files {
		if err := os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755); err != nil {
			return "", err
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			return "", err
		}
	}
	return dir, nil
}
