package tekton

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"landfall/internal/manifest"
	"landfall/internal/placeholder"
)

// pipelineVariable gives the variables of a pipeline task. It leaves alone
// those that mean something only inside the task.
func (r *run) pipelineVariable(expression string) *manifest.Node {
	parts := strings.Split(expression, ".")
	switch {
	case expression == "context.pipelineRun.namespace", expression == "context.taskRun.namespace":
		return text(r.namespace)
	case expression == "context.pipelineRun.name" && r.written && r.Name() != "":
		return text(r.Name())
	case len(parts) == 3 && parts[0] == "workspaces" && parts[2] == "bound" && r.written:
		return text(strconv.FormatBool(named(r.Get("spec", "workspaces"), parts[1]) != nil))
	case len(parts) > 1 && (parts[0] == "tasks" || parts[0] == "finally" || parts[0] == "context"):
		return unknownValue()
	}
	return nil
}

// dotted respells results["a"].path as results.a.path.
var dotted = sync.OnceValue(func() *strings.Replacer { return strings.NewReplacer(`["`, ".", `"]`, "", `['`, ".", `']`, "") })

// variable gives the variables of the step with that index.
func (t *taskRun) variable(step int, expression string) *manifest.Node {
	expression = dotted().Replace(expression)
	family, rest, ok := strings.Cut(expression, ".")
	if !ok || strings.ContainsAny(expression, " \t\n") {
		return nil
	}
	subject, isPath := strings.CutSuffix(rest, ".path")
	switch {
	case family == "workspaces":
		return t.workspaceVariable(rest)
	case family == "results" && isPath:
		return text(resultsFolder + subject)
	case family == "step" && isPath:
		// The real path is in /tekton/steps, whose entries link to this volume.
		return text(runFolder(step) + "/" + subject)
	case expression == "credentials.path":
		return text("/tekton/creds")
	case expression == "artifacts.path":
		return text("/tekton/artifacts/provenance.json")
	case family == "steps", family == "resources", family == "inputs", family == "outputs":
		return unknownValue()
	}
	return t.pipelineVariable(expression)
}

func (t *taskRun) workspaceVariable(expression string) *manifest.Node {
	name, field, _ := strings.Cut(expression, ".")
	var bound *workspace
	for i := range t.workspaces {
		if t.workspaces[i].name == name {
			bound = &t.workspaces[i]
		}
	}
	switch known := slices.Contains(t.declared, name); {
	case !known && named(t.pipeline.Get("spec", "workspaces"), name) != nil:
		return unknownValue()
	case !known: // Tekton leaves it as it is written
		return nil
	case field == "bound":
		return text(strconv.FormatBool(bound != nil))
	case bound == nil:
		return text("")
	case field == "path":
		return text(cmp.Or(askedPath(named(t.current.Get("workspaces"), name)), bound.mountPath))
	case field == "volume":
		return bound.volume.Get("name")
	case field == "claim" && bound.claim == nil:
		return text("")
	}
	return text(placeholder.Unknown)
}

func runFolder(step int) string { return "/tekton/run/" + strconv.Itoa(step) }
