package main

import (
	"slices"
	"strings"
	"testing"

	"landfall/internal/manifest"
	"landfall/internal/testenv"
)

// A check that finds something fails the job, and no step or post step that needs success runs after it.
func TestTheActionSavesItsBinaryBeforeItChecks(t *testing.T) {
	source, err := manifest.ReadFile(testenv.Repository("action.yml"))
	if err != nil {
		t.Fatal(err)
	}
	documents, err := manifest.Parse(source)
	if err != nil {
		t.Fatal(err)
	}
	steps := documents[0].Get("runs", "steps").Items()
	var order []int
	for _, mark := range []string{"actions/cache/restore@", "go build", "actions/cache/save@", "check.sh"} {
		order = append(order, slices.IndexFunc(steps, func(step *manifest.Node) bool {
			return strings.Contains(step.Get("uses").String()+step.Get("run").String(), mark)
		}))
	}
	if order[0] < 0 || !slices.IsSorted(order) || !steps[order[0]].Get("with", "path").Equal(steps[order[2]].Get("with", "path")) {
		t.Errorf("restore, build, save and check are steps %v, or their paths differ", order)
	}
}
