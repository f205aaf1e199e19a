package tekton

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
	"landfall/internal/placeholder"
	"landfall/internal/workload"
)

// containers returns the pod's containers in order: injected, steps, sidecars.
func (t *taskRun) containers(ctx context.Context) ([]workload.Container, error) {
	spec := t.definition.Get("spec")
	if len(spec.Get("steps").Items()) == 0 {
		return nil, unknowable(t.definition.Nearest("spec"), "the task has no steps, so it is taken for a patch")
	}
	t.isolated = map[string]bool{}
	for _, container := range slices.Concat(spec.Get("steps").Items(), spec.Get("sidecars").Items()) {
		if !container.Is(manifest.Map) {
			return nil, unknowable(container.At, "a step or sidecar is no map, so the task has no pod")
		}
		for _, asked := range container.Get("workspaces").Items() {
			t.isolated[asked.Get("name").String()] = true
		}
	}
	steps, sidecars, err := t.ownContainers(ctx, spec)
	if err != nil {
		return nil, err
	}
	t.mountImplicit(steps, sidecars)
	injected := t.injected(steps, sidecars)
	if !t.Installation.flag("enable-kubernetes-sidecar", false) {
		return slices.Concat(injected, steps, sidecars), nil
	}
	for i := range sidecars {
		sidecars[i].Tree = sidecars[i].Tree.With(manifest.NewString("Always", sidecars[i].Tree.At), "restartPolicy")
	}
	return slices.Concat(injected, sidecars, steps), nil
}

// ownContainers stops at the limits, since each container gets a copy of the templates and mounts.
func (t *taskRun) ownContainers(ctx context.Context, spec *manifest.Node) (steps, sidecars []workload.Container, err error) {
	soFar := t.output
	count := func(container workload.Container) error {
		soFar.add(container.Tree, container)
		if soFar.excess(t.Position()) != nil {
			t.output = soFar
		}
		return t.output.excess(t.Position())
	}
	for i, node := range spec.Get("steps").Items() {
		step, err := t.step(ctx, i, node)
		if err != nil {
			return nil, nil, err
		}
		if err := count(step); err != nil {
			return nil, nil, err
		}
		steps = append(steps, step)
	}
	for i, node := range spec.Get("sidecars").Items() {
		t.current = node
		sidecars = append(sidecars, t.container(workload.Sidecar, i, node, fillContainer(t.scope(i), node)))
		if err := count(sidecars[i]); err != nil {
			return nil, nil, err
		}
	}
	return steps, sidecars, nil
}

// fillContainer returns the fields of a container that matter to its process,
// with variables replaced. Tekton replaces none in a securityContext.
func fillContainer(s *scope, node *manifest.Node) *manifest.Node {
	filled := s.fill(pick(node, "image", "command", "args", "script", "workingDir", "env", "envFrom", "volumeMounts", "onError", "imagePullPolicy"))
	return filled.Appended(pick(node, "securityContext", "ports", "volumeDevices", "readinessProbe", "livenessProbe", "startupProbe").Children...)
}

func (t *taskRun) step(ctx context.Context, index int, node *manifest.Node) (workload.Container, error) {
	t.current = node
	s := t.scope(index)
	step, written := fillContainer(s, node), node
	if stream := first(node.Get("stdoutConfig"), node.Get("stderrConfig")); stream != nil {
		t.report(t.facts.Name, unknowable(stream.At, "whether the step may write the file of its %s is not checked", stream.Key))
	}
	if ref := node.Get("ref"); ref != nil {
		action, err := t.resolve(ctx, s.fill(ref), kindStepAction)
		if err != nil {
			return workload.Container{}, err
		}
		declared, given := action.Get("spec", "params"), s.given(node.Get("params"))
		if err := cmp.Or(requireDeclared(node.Get("params"), declared, "StepAction", "parameter"), checkValues(declared, given, node.Get("params"))); err != nil {
			return workload.Container{}, err
		}
		params, unset := bind(declared, given, nil)
		if unset != nil {
			return workload.Container{}, unsetParam(node.Nearest("params"), unset)
		}
		inner := *s
		inner.params, written = params, action.Get("spec")
		// The action's securityContext replaces the step's, even where it has none.
		step = overlay(fillContainer(&inner, action.Get("spec")), step.Without("securityContext"))
	}
	step = underStep(fillContainer(s, t.definition.Get("spec", "stepTemplate")), step)
	t.report(t.facts.Name, t.checkWorkingDir(step.Get("workingDir")))
	if skipped, _ := judgeWhen(s.fill(node.Get("when"))); skipped || t.onlyOnFailure {
		// Its container is still admitted and created, but there is nothing to follow.
		step = step.Without("script").With(manifest.NewList(node.At, manifest.NewString(placeholder.Unknown, node.At)), "command")
	}
	if env := t.Installation.allowedEnv(s.fill(t.podTemplate.Get("env"))); env != nil {
		step = withItems(step.With(env, "env"), "env", "name", step.Get("env").Items())
	}
	if t.Installation.overwrites("disable-home-env-overwrite") {
		step = withItems(step, "env", "name", []*manifest.Node{mapping(node.At, "name", "HOME", "value", "/tekton/home")})
	}
	if t.Installation.overwrites("disable-working-directory-overwrite") && step.Get("workingDir").String() == "" {
		step = step.With(manifest.NewString("/workspace", node.At), "workingDir")
	}
	container := t.container(workload.Step, index, node, step)
	if written != node { // a StepAction can have no volumes
		container.Written, container.VolumesUp = written, 0
	}
	return container, nil
}

// container names a step or sidecar, mounts its workspaces and turns its script into its command.
func (t *taskRun) container(role workload.Role, index int, written, filled *manifest.Node) workload.Container {
	c := workload.Container{Role: role, Written: written, VolumesUp: 2}
	c.ContinueOnError = filled.Get("onError").String() == "continue" || t.outer.fill(t.holder.Get("onError")).String() == "continue"
	c.OwnName = cmp.Or(written.Get("name").String(), fmt.Sprintf("unnamed-%d", index))
	c.Name = workload.AsName(string(role) + "-" + c.OwnName)
	if role == workload.Sidecar && written.Get("name").String() == "" {
		c.Name = string(role)
	}
	c.Tree = mapping(written.At, "name", manifest.NewString(c.Name, written.Nearest("name"))).
		Appended(filled.Without("script").Without("onError").Children...)
	c.Tree = withItems(c.Tree, "volumeMounts", "mountPath", t.workspaceMounts(written))
	if resources := t.resources(role, written); resources != nil {
		c.Tree = c.Tree.With(resources, "resources")
	}
	if script := filled.Get("script"); script.String() != "" {
		c.Script = t.script(script, fmt.Sprintf("/tekton/scripts/%s-%d", role, index))
		c.Tree = c.Tree.With(manifest.NewList(script.At, manifest.NewString(c.Script.Path, script.At)), "command")
	}
	if image := filled.Get("image").String(); image == "" || placeholder.In(image) {
		c.ImageUnknown = fmt.Sprintf("%s has a value only at run time", cmp.Or(written.Get("image").String(), "a parameter"))
	}
	return c
}

// script follows Tekton, which looks for a #! after blank lines, and leaves those in.
func (t *taskRun) script(node *manifest.Node, file string) *workload.Script {
	var preamble string
	switch {
	case strings.HasPrefix(strings.TrimSpace(node.Text), "#!"):
	case t.Installation.Has(cluster.TektonQuietScripts):
		preamble = "#!/bin/sh\nset -e\n"
	default:
		preamble = "#!/bin/sh\nset -xe\n"
	}
	return &workload.Script{Path: file, At: node.At, Text: preamble + node.Text, Preamble: strings.Count(preamble, "\n")}
}
