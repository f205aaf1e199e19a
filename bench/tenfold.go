package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// A workOfSize prepares an input with count of something, and returns landfall's work on it.
type workOfSize func(count int) (work, error)

// tenfoldSuite times landfall beside itself on ten times the input, so that a linear cost gives 10.
func tenfoldSuite(s *session) error {
	images, err := filepath.Abs(filepath.Join("examples", "tekton-openshift", "images"))
	if err != nil {
		return err
	}
	for _, row := range []struct {
		title string
		usual int
		work  workOfSize
	}{
		{"`build` of a fleet of %d applications", 572, s.buildingFleet},
		{"`build` of %d objects, with two patches each", 500, s.runningOn(onePerObject("patches",
			"- patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: app-#}, spec: {replicas: 2}}'\n"+
				"- {target: {name: app-#}, patch: '- {op: add, path: /spec/paused, value: true}'}\n"), "build")},
		{"`build` of %d objects, with a replacement each", 500, s.runningOn(onePerObject("replacements",
			"- {source: {name: app-#}, targets: [{select: {name: app-#}, fieldPaths: [spec.template.spec.containers.0.name]}]}\n"), "build")},
		{"`build` of %d objects, with an image override each", 500, s.runningOn(onePerObject("images", "- {name: app-#-image, newTag: v#}\n"), "build")},
		{"`build` of %d objects, with a patch by label and one by pattern each", 500, s.runningOn(onePerObject("patches",
			"- {target: {name: app-#}, patch: '- {op: add, path: /metadata/labels, value: {app: app-#}}'}\n"+
				"- {target: {labelSelector: app=app-#}, patch: '- {op: add, path: /spec/paused, value: true}'}\n"+
				"- {target: {name: 'app-#(-canary)?'}, patch: '- {op: add, path: /spec/replicas, value: 2}'}\n"), "build")},
		{"`build` of %d objects, each of which a patch deletes", 500, s.runningOn(onePerObject("patches",
			"- patch: '{$patch: delete, apiVersion: apps/v1, kind: Deployment, metadata: {name: app-#}}'\n"), "build")},
		{"`build` of %d components, with an object and a patch each", 200, s.runningOn(components, "build")},
		{"`build` of %d patches of one object", 200, s.runningOn(patchesOfOne, "build")},
		{"`build` of %d levels of bases", 20, s.runningOn(chainOfBases, "build")},
		{"`build` of %d Secrets, age", 200, s.buildingSecrets},
		{"`check` of %d overlays", 200, s.runningOn(overlays, "check")},
		{"`check` against %d bindings, with half as many pods", 2000, s.checkingAgainstBindings},
		{"`check` of %d tasks on one claim", 300, s.runningOn(chainedTasks, "check", "--cluster", "openshift-4.20", "--images", images)},
		{"`fix` of %d failing pods", 100, s.runningOn(failingPods, "fix", "--diff", "--images", images)},
	} {
		if err := s.compareTenfold(row.title, row.usual, row.work); err != nil {
			return err
		}
	}
	return nil
}

// compareTenfold prints one row of growth. The title has a %d for the usual size.
func (s *session) compareTenfold(title string, usual int, workOf workOfSize) error {
	small, err := workOf(usual)
	if err != nil {
		return err
	}
	large, err := workOf(10 * usual)
	if err != nil {
		return err
	}
	_, err = s.compare(fmt.Sprintf(title, usual), "itself, ten times as many", large, small)
	return err
}

// runningOn runs a command of landfall in a generated tree.
func (s *session) runningOn(tree func(count int) map[string]string, args ...string) workOfSize {
	return func(count int) (work, error) {
		dir, err := os.MkdirTemp(s.scratch, "tenfold")
		if err != nil {
			return nil, err
		}
		run := command{dir: dir, argv: append(append([]string{s.landfall}, args...), "--offline")}
		if args[0] != "build" {
			run.statuses = []int{1, 3}
		}
		return s.commands(run), writeTree(dir, tree(count))
	}
}

func (s *session) buildingFleet(apps int) (work, error) {
	dir, err := s.fleet(apps)
	return s.commands(buildOf(s.landfall, dir)), err
}

func (s *session) buildingSecrets(count int) (work, error) {
	tree, _, err := newAgeTree(s, fmt.Sprint("age-", count), count)
	if err != nil {
		return nil, err
	}
	return tree.work([]string{s.landfall, "build"}), nil
}
