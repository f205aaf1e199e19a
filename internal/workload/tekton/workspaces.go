package tekton

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// A workspace is one that a task declares and its run has bound.
type workspace struct {
	name, mountPath, subPath string
	declaration              *manifest.Node
	volume                   *manifest.Node
	claim                    *workload.Claim
}

// bindWorkspaces follows each declaration through the pipeline to the run's volume.
func (t *taskRun) bindWorkspaces() error {
	byDefault, err := t.Installation.template("default-task-run-workspace-binding")
	if err != nil {
		return err
	}
	declarations := t.declaredWorkspaces()
	t.declared = namesIn(manifest.NewList(t.holder.At, declarations...))
	for _, declared := range declarations {
		name := declared.Get("name").String()
		optional := declared.Get("optional").True()
		mapped := named(t.holder.Get("workspaces"), name)
		if byDefault != nil && mapped == nil && !optional && (t.inPipeline() || t.written) && !t.inherits(name) {
			t.bindWorkspace(declared, byDefault.With(manifest.NewString(t.facts.Name+"-"+name, byDefault.At), "name"), "")
			continue
		}
		runName, subPath, asker := name, "", t.Get("spec")
		if t.inPipeline() {
			if mapped == nil && !t.isEmbedded() {
				if optional {
					continue
				}
				return t.unboundWorkspace(t.holder, declared)
			}
			runName, subPath = cmp.Or(mapped.Get("workspace").String(), name), mapped.Get("subPath").String()
		}
		binding, err := t.binding(runName, mapped, optional)
		switch {
		case err != nil:
			return err
		case binding == nil && optional:
			continue
		case binding == nil:
			return t.unboundWorkspace(asker, declared.With(manifest.NewString(runName, declared.At), "name"))
		}
		t.bindWorkspace(declared, binding, subPath)
	}
	return t.requireOneClaim()
}

// checkWorkingDir finds one that starts with a workspace that the task lacks. The variable stays, so the path is not absolute.
func (t *taskRun) checkWorkingDir(dir *manifest.Node) error {
	rest, unfilled := strings.CutPrefix(dir.String(), "$(workspaces.")
	if !unfilled {
		return nil
	}
	name, _, _ := strings.Cut(rest, ".")
	return missing(manifest.Errorf(dir.At, "workingDir is in workspace %s, which the task does not declare", name).
		WithHint("add %s to the task's workspaces", name).Suggest(name, t.declared))
}

// inherits reports whether an embedded pipeline task gets a workspace of the run without naming it.
func (t *taskRun) inherits(name string) bool {
	return t.isEmbedded() && named(t.Get("spec", "workspaces"), name) != nil
}

func (t *taskRun) bindWorkspace(declared, binding *manifest.Node, subPath string) {
	name := declared.Get("name").String()
	bound := workspace{name: name, declaration: declared}
	bound.mountPath = cmp.Or(t.scope(0).fill(declared.Get("mountPath")).String(), "/workspace/"+name)
	bound.subPath = t.outer.fill(text(path.Join(binding.Get("subPath").String(), subPath))).String()
	bound.volume, bound.claim = t.volumeOf(t.outer.fill(binding), workload.AsName("ws-"+name))
	t.workspaces = append(t.workspaces, bound)
}

// requireOneClaim is Tekton's rule where each claim has its own affinity assistant, which is the default.
func (t *taskRun) requireOneClaim() error {
	flag := t.Installation.FeatureFlags.Get("coschedule")
	if cmp.Or(flag.String(), "workspaces") != "workspaces" || !t.Installation.hasAssistant() || !t.written {
		return nil
	}
	var claim *workload.Claim
	for _, w := range t.workspaces {
		if claim == nil || w.claim == nil || w.claim.ID == claim.ID {
			claim = cmp.Or(claim, w.claim)
			continue
		}
		problem := fault{rule: finding.Refused, cause: manifest.Errorf(t.holder.Nearest("workspaces"), "the task binds two claims, %s and %s", claim.Workspace, w.claim.Workspace).
			WithNote(flag.Position(), "coschedule: workspaces, Tekton's default, allows one").
			WithHint("use one claim with two subPaths, or set coschedule to pipelineruns")}
		if flag != nil || t.Installation.Version != "" && !t.Installation.OpenShift {
			return problem
		}
		problem.doubt = "it depends on Tekton's feature flag coschedule; give the ConfigMap feature-flags with --cluster"
		t.report(t.facts.Name, problem)
		break
	}
	return nil
}

// declaredWorkspaces adds, for an embedded task, those that it inherits.
func (t *taskRun) declaredWorkspaces() []*manifest.Node {
	spec := t.definition.Get("spec")
	declared := slices.Clone(spec.Get("workspaces").Items())
	if !t.isEmbedded() {
		return declared
	}
	offered, body := t.holder.Get("workspaces").Items(), string(spec.JSON())
	for _, outer := range slices.Concat(t.Get("spec", "workspaces").Items(), t.pipeline.Get("spec", "workspaces").Items()) {
		if strings.Contains(body, "$(workspaces."+outer.Get("name").String()+".") {
			offered = append(slices.Clip(offered), outer)
		}
	}
	for _, item := range offered {
		if named(manifest.NewList(spec.At, declared...), item.Get("name").String()) == nil {
			declared = append(declared, pick(item, "name", "optional"))
		}
	}
	return declared
}

// binding returns the run's volume for a workspace, or nil. A run started by
// hand has a new claim for each workspace that it must have.
func (t *taskRun) binding(name string, mapped *manifest.Node, optional bool) (*manifest.Node, error) {
	bound := named(t.Get("spec", "workspaces"), name)
	declared := named(t.definition.Get("spec", "workspaces"), name)
	if t.inPipeline() {
		declared = named(t.pipeline.Get("spec", "workspaces"), name)
		if declared == nil && bound == nil && mapped != nil {
			names := namesIn(t.pipeline.Get("spec", "workspaces"))
			return nil, missing(manifest.Errorf(mapped.Nearest("workspace"), "the pipeline has no workspace %s", name).
				WithHint("add %s to the pipeline's workspaces", name).Suggest(name, names))
		}
	}
	if t.written || declared == nil || optional && declared.Get("optional").True() {
		return bound, nil
	}
	return mapping(declared.At, "name", name, "volumeClaimTemplate", manifest.NewMap(declared.At)), nil
}

// unboundWorkspace is the fault of a run or pipeline task that leaves out a workspace.
func (r *run) unboundWorkspace(holder, declared *manifest.Node) error {
	name := declared.Get("name").String()
	problem := manifest.Errorf(holder.Nearest("workspaces"), "workspace %s is not bound", name).
		WithNote(declared.At, "it is declared here, and is not optional").
		WithHint("add %s to workspaces", name)
	for _, item := range holder.Get("workspaces").Items() {
		if _, near := manifest.Closest(name, []string{item.Get("name").String()}); near {
			problem.At, problem.Hint = item.Nearest("name"), "did you mean "+name+"?"
		}
	}
	return missing(problem)
}

// volumeOf returns the pod volume for a binding, and its claim if it has one.
func (r *run) volumeOf(binding *manifest.Node, name string) (*manifest.Node, *workload.Claim) {
	runName := binding.Get("name").String()
	volume := pick(binding, "persistentVolumeClaim", "emptyDir", "configMap", "secret", "projected", "csi").
		With(manifest.NewString(name, binding.At), "name")
	var claim workload.Claim
	if template := binding.Get("volumeClaimTemplate"); template != nil {
		volume = workload.ClaimVolume(name, workload.AsName("pvc-"+runName), binding.At)
		claim = workload.NewClaim(name, r.ref+"@"+r.Position().String()+"/"+runName, template)
	} else if claimName := binding.Get("persistentVolumeClaim", "claimName"); claimName != nil {
		claim = r.ClaimNamed(name, r.namespace, claimName)
	} else {
		return volume, nil
	}
	claim.Workspace = runName
	return volume, &claim
}

// askedPath is where a step wants a workspace. Tekton reads the key in any case, and one of its own examples has "mountpath".
func askedPath(usage *manifest.Node) string {
	return first(usage.Get("mountPath"), usage.Get("mountpath")).String()
}

// workspaceMounts returns the mounts of a step or sidecar. A workspace that
// some container asks for by name is mounted only in those that do.
func (t *taskRun) workspaceMounts(container *manifest.Node) []*manifest.Node {
	var mounts []*manifest.Node
	for _, w := range t.workspaces {
		asked := named(container.Get("workspaces"), w.name)
		if asked == nil && t.isolated[w.name] {
			continue
		}
		mount := mapping(w.declaration.At, "name", w.volume.Get("name").Text,
			"mountPath", cmp.Or(askedPath(asked), w.mountPath), "readOnly", w.declaration.Get("readOnly"))
		if w.subPath != "" {
			mount = mount.With(manifest.NewString(w.subPath, mount.At), "subPath")
		}
		mounts = append(mounts, mount)
	}
	return mounts
}
