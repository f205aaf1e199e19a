package tekton

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/placeholder"
	"landfall/internal/workload"
)

// What Tekton's reconcilers refuse once they have a run and its definitions side by side.
// Source: pkg/reconciler/taskrun/validate_taskrun.go, pipelinerun/resources/validate_*.go and pkg/workspace/validate.go.

func namesIn(list *manifest.Node) []string {
	var names []string
	for _, item := range list.Items() {
		names = append(names, item.Get("name").String())
	}
	return names
}

func typeOfValue(value *manifest.Node) string {
	switch {
	case value.Is(manifest.List):
		return "array"
	case value.Is(manifest.Map):
		return "object"
	}
	return "string"
}

func typeOfParam(declaration *manifest.Node) string {
	if declaration.Get("properties") != nil {
		return "object"
	}
	return first(declaration.Get("type"), text(typeOfValue(declaration.Get("default")))).Text
}

// checkValues compares the values that are given with their declarations. list is where they are given.
func checkValues(declared *manifest.Node, given values, list *manifest.Node) error {
	for _, declaration := range declared.Items() {
		name, want := declaration.Get("name").String(), typeOfParam(declaration)
		value := given[name]
		if value.IsNull() || placeholder.In(value.Text) || strings.Contains(value.Text, "$(") || !slices.Contains([]string{"string", "array", "object"}, want) {
			continue
		}
		at := cmp.Or(named(list, name).Get("value"), value).At
		var problem *manifest.Error
		if got := typeOfValue(value); got != want {
			problem = manifest.Errorf(at, "parameter %s has type %s, and its value has type %s", name, want, got).WithHint("give a value of type %s", want)
		}
		for _, key := range declaration.Get("properties").Keys() {
			if problem == nil && value.Get(key) == nil && declaration.Get("default", key) == nil {
				problem = manifest.Errorf(at, "the value of parameter %s lacks the key %s", name, key).WithHint("add %s, or give it a default", key)
			}
		}
		if choices := declaration.Get("enum").Strings(); len(choices) > 0 && value.Text != "" && !slices.Contains(choices, value.Text) {
			problem = manifest.Errorf(at, "parameter %s may not be %s", name, value.Text).WithHint("give one of %s", strings.Join(choices, ", "))
		}
		if problem != nil {
			return invalid(problem.WithNote(declaration.At, "it is declared here"))
		}
	}
	return nil
}

// checkIndexes finds a $(params.NAME[I]) past the end of its array. Who starts a definition by hand may give a longer one.
func (r *run) checkIndexes(tree *manifest.Node, params values) (err error) {
	if !r.written {
		return nil
	}
	tree.Rewrite(func(node *manifest.Node) *manifest.Node {
		replaceBetween(node.Text, "$(params", ")", func(expression string) (string, bool) {
			name, selector, _ := splitParam(expression)
			list := params[name]
			index, notIndex := strconv.Atoi(strings.Trim(selector, "[]"))
			if err == nil && notIndex == nil && node.Key != "description" && list.Is(manifest.List) && index >= len(list.Children) && !placeholder.HasUnknown(string(list.JSON())) {
				err = invalid(manifest.Errorf(node.At, "parameter %s has no item %d", name, index).
					WithNote(list.At, "its length is %d", len(list.Children)).WithHint("count from 0, or give it more items"))
			}
			return "", false
		})
		return node
	})
	return err
}

// checkEnums finds a parameter of the pipeline that allows more than the task's parameter that it fills.
func (t *taskRun) checkEnums() error {
	for _, param := range t.holder.Get("params").Items() {
		name, isParam := strings.CutPrefix(strings.TrimSuffix(param.Get("value").String(), ")"), "$(params.")
		outer, inner := named(t.pipeline.Get("spec", "params"), name), named(t.definition.Get("spec", "params"), param.Get("name").String())
		if !isParam || outer == nil {
			continue
		}
		allowed, offered := inner.Get("enum").Strings(), outer.Get("enum").Strings()
		if len(allowed) == 0 || typeOfParam(outer) != "string" {
			return nil // Tekton looks no further
		}
		if len(offered) == 0 || slices.ContainsFunc(offered, func(choice string) bool { return !slices.Contains(allowed, choice) }) {
			return invalid(manifest.Errorf(outer.At, "the pipeline's parameter %s allows values that the task's does not", name).
				WithNote(inner.Nearest("enum"), "the task allows only these").WithHint("give it an enum of some of %s", strings.Join(allowed, ", ")))
		}
	}
	return nil
}

// requireDeclared finds an item of a list whose name a definition does not have.
func requireDeclared(list, declared *manifest.Node, definition, noun string) error {
	names := namesIn(declared)
	for _, item := range list.Items() {
		if name := item.Get("name").String(); !placeholder.In(name) && !slices.Contains(names, name) {
			return missing(manifest.Errorf(item.Nearest("name"), "the %s has no %s %s", definition, noun, name).
				WithHint("remove it, or add it to the %s", definition).Suggest(name, names))
		}
	}
	return nil
}

// checkAgainstTask compares what the run or the pipeline gives with what the task declares.
func (t *taskRun) checkAgainstTask(given values) error {
	spec := t.definition.Get("spec")
	if err := cmp.Or(checkValues(spec.Get("params"), given, t.holder.Get("params")), t.checkEnums()); err != nil {
		return err
	}
	for _, role := range []workload.Role{workload.Step, workload.Sidecar} {
		if err := requireDeclared(t.overridesOf(role), spec.Get(string(role)+"s"), "task", string(role)); err != nil {
			return err
		}
	}
	var bound []*manifest.Node
	for _, mapped := range t.holder.Get("workspaces").Items() {
		outer, declared := named(t.pipeline.Get("spec", "workspaces"), mapped.Get("workspace").String()), named(spec.Get("workspaces"), mapped.Get("name").String())
		if outer.Get("optional").True() && declared != nil && !declared.Get("optional").True() {
			return invalid(manifest.Errorf(mapped.Nearest("workspace"), "the pipeline's workspace %s is optional, and the task requires it", outer.Get("name")).
				WithNote(declared.At, "it is declared here, and is not optional").WithHint("make it optional in both, or in neither"))
		}
		// An optional workspace that the run leaves out is not passed on.
		source := first(mapped.Get("workspace"), mapped.Get("name")).String()
		if !named(t.pipeline.Get("spec", "workspaces"), source).Get("optional").True() || named(t.Get("spec", "workspaces"), source) != nil {
			bound = append(bound, mapped)
		}
	}
	if t.isEmbedded() { // it inherits them
		return nil
	}
	return requireDeclared(manifest.NewList(t.holder.At, bound...), spec.Get("workspaces"), "task", "workspace")
}

// A resultUse is one $(tasks.NAME.results.RESULT).
type resultUse struct {
	task, result string
	at           manifest.Position
}

func resultUses(tree *manifest.Node) (uses []resultUse) {
	tree.Rewrite(func(node *manifest.Node) *manifest.Node {
		replaceBetween(node.Text, "$(tasks.", ")", func(expression string) (string, bool) {
			if task, rest, _ := strings.Cut(expression, "."); strings.HasPrefix(rest, "results") {
				result, _, _ := splitParam(strings.TrimPrefix(rest, "results"))
				uses = append(uses, resultUse{task, result, node.At})
			}
			return "", false
		})
		return node
	})
	return uses
}

func (s *stage) resultUses() []resultUse { return resultUses(pick(s.task, "params", "matrix", "when")) }

// checkResults finds each use of a result that its task does not declare, and tells the tasks which results others need.
func (r *run) checkResults(stages []*stage, pipeline manifest.Object) {
	byName := map[string]*stage{}
	for _, s := range stages {
		byName[s.name] = s
	}
	check := func(user string, uses []resultUse, needed bool) {
		for _, use := range uses {
			giver := byName[use.task]
			if giver == nil || giver.definition.Node == nil || use.result == "" {
				continue
			}
			declared := giver.definition.Get("spec", "results")
			declaration := named(declared, use.result)
			if declaration == nil {
				r.report(user, missing(manifest.Errorf(use.at, "task %s has no result %s", use.task, use.result).
					WithHint("add %s to the results of that task", use.result).Suggest(use.result, namesIn(declared))))
				continue
			}
			for _, pod := range giver.pods {
				if needed && pod.Task.Name == giver.name && declaration.Get("value") == nil {
					pod.Task.Needed = append(pod.Task.Needed, workload.NeededResult{Path: resultsFolder + use.result, By: user, At: use.at})
				}
			}
		}
	}
	for _, s := range stages {
		check(s.name, s.resultUses(), !s.finally && !s.skipped && s.task.Get("when") == nil)
	}
	if results := pipeline.Get("spec", "results"); results != nil {
		check("", resultUses(results), false)
	}
}

// withMountedVolumes answers for mounts that name no volume. A run has them all in sight. Who starts a task by hand
// may add them in a pod template, so each is then a claim of unknown storage.
func (t *taskRun) withMountedVolumes(volumes []*manifest.Node, containers []workload.Container) ([]*manifest.Node, error) {
	names := namesIn(manifest.NewList(t.holder.At, volumes...))
	for _, container := range containers {
		for _, mount := range container.Tree.Get("volumeMounts").Items() {
			name := mount.Get("name").String()
			switch {
			case name == "" || slices.Contains(names, name):
			case t.written && !placeholder.In(name) && !slices.ContainsFunc(names, placeholder.In):
				return nil, missing(manifest.Errorf(mount.Nearest("name"), "%s %s mounts volume %s, which neither the task nor the pod template has", container.Role, container.OwnName, name).
					WithHint("add %s to the task's volumes", name).Suggest(name, names))
			default:
				names, volumes = append(names, name), append(volumes, workload.ClaimVolume(name, "pvc-"+workload.AsName(name), mount.At))
				t.standIns = append(t.standIns, workload.NewClaim(name, t.ref+"/"+t.facts.Name+"/"+name, manifest.NewMap(mount.At)))
			}
		}
	}
	return volumes, nil
}
