package tekton

import (
	"context"
	"slices"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
	"landfall/internal/placeholder"
	"landfall/internal/workload"
)

// A taskRun is one TaskRun while its pod is being built.
type taskRun struct {
	*run
	// holder is the pipeline task, or the spec of a TaskRun.
	holder     *manifest.Node
	definition manifest.Object
	// pipeline has no node outside a pipeline.
	pipeline manifest.Object
	outer    *scope
	facts    workload.Task

	params      values
	podTemplate *manifest.Node
	workspaces  []workspace
	// declared has the names of its workspaces, bound or not.
	declared []string
	// isolated holds the workspaces that only some containers mount.
	isolated map[string]bool
	// current is the step or sidecar whose variables are being filled in.
	current *manifest.Node
	// onlyOnFailure marks a finally task that is skipped when all others succeed.
	onlyOnFailure bool
	// standIns are the claims for volumes that only a run would have.
	standIns []workload.Claim
}

func (t *taskRun) inPipeline() bool { return t.pipeline.Node != nil }

func (t *taskRun) isEmbedded() bool { return t.holder.Get("taskSpec") != nil }

func (t *taskRun) scope(step int) *scope {
	return &scope{params: t.params, budget: &t.budget, variable: func(expression string) *manifest.Node {
		return t.variable(step, expression)
	}}
}

// add builds the task's pod and adds it to the run. Both results are nil for a
// pod that is not valid, which has then been reported.
func (t *taskRun) add(ctx context.Context, given values, stage *stage) (*workload.Pod, error) {
	if err := t.output.excess(t.Position()); err != nil {
		return nil, err
	}
	if err := t.checkAgainstTask(given); err != nil {
		return nil, err
	}
	if err := t.bindAll(given); err != nil {
		return nil, err
	}
	containers, err := t.containers(ctx)
	if err != nil {
		return nil, err
	}
	account := t.account()
	if placeholder.In(account.Text) {
		return nil, unknowable(account.At, "its service account is known only at run time")
	}
	volumes, err := t.withMountedVolumes(t.volumes(containers), containers)
	if err != nil {
		return nil, err
	}
	t.warnOfRoot()
	t.facts.HomeFiles = t.homeFiles(account.Text)
	for _, name := range namesIn(t.definition.Get("spec", "results")) {
		t.facts.Results = append(t.facts.Results, resultsFolder+name)
	}
	pod := &workload.Pod{
		Owner: t.owner, Ref: t.ref, Job: true, Task: &t.facts, Run: t.out, Containers: containers, Injector: t.Installation.injector(),
		Requester: workload.ServiceAccount(t.Installation.namespace(), "tekton-pipelines-controller"),
		Tree:      t.tree(containers, volumes, account), Claims: t.standIns,
	}
	t.output.add(pod.Tree, containers...)
	if t.budget.exhausted() {
		return nil, unread(t.holder.At, "its parameters expand to more than %d MiB", maxSubstituted>>20)
	}
	for _, w := range t.workspaces {
		if w.claim != nil {
			pod.Claims = append(pod.Claims, *w.claim)
		} else if w.volume.Get("emptyDir") != nil {
			t.facts.Scratch = append(t.facts.Scratch, w.volume.Get("name").Text)
		}
	}
	if stage != nil {
		pod.After = stage.after
	}
	if !t.result.Add(pod, t.Options.Options) {
		return nil, nil
	}
	t.out.Pods = append(t.out.Pods, pod)
	return pod, nil
}

// bindAll settles the task's parameters, workspaces and pod template.
func (t *taskRun) bindAll(given values) error {
	spec := t.definition.Get("spec")
	var inherited values
	if t.isEmbedded() {
		inherited = t.outer.params
	}
	params, unset := bind(first(spec.Get("params"), spec.Get("inputs", "params")), given, inherited)
	if unset != nil && (t.written || t.inPipeline()) {
		return unsetParam(t.holder.Nearest("params"), unset)
	}
	if err := t.checkIndexes(pick(spec, "steps", "stepTemplate", "sidecars"), params); err != nil {
		return err
	}
	// A value may itself name a variable of the task, such as a workspace's path.
	t.params = params
	if err := t.bindWorkspaces(); err != nil {
		return err
	}
	once, filled := t.scope(0), values{}
	for name, value := range params {
		filled[name] = once.fill(value)
	}
	t.params = filled
	if resources := spec.Get("resources"); resources != nil {
		t.report(t.facts.Name, unknowable(resources.At, "the steps that its PipelineResources add are not known"))
	}
	byDefault, err := t.Installation.template("default-pod-template")
	ofRun := t.Get(t.runLevel("podTemplate")...)
	ofTask := first(t.override().Get("podTemplate"), t.override().Get("taskPodTemplate"))
	if ofTask != nil && !t.Installation.Has(cluster.TektonMergedPodTemplates) {
		ofRun = nil
	}
	t.podTemplate = underPodTemplate(underPodTemplate(byDefault, ofRun), ofTask)
	return err
}

// override returns the run's settings for this one task, or nil.
func (t *taskRun) override() *manifest.Node {
	for _, entry := range t.Get("spec", "taskRunSpecs").Items() {
		if entry.Get("pipelineTaskName").String() == t.facts.Name {
			return entry
		}
	}
	return nil
}

func (t *taskRun) account() *manifest.Node {
	var old *manifest.Node
	for _, entry := range t.Get("spec", "serviceAccountNames").Items() {
		if entry.Get("taskName").String() == t.facts.Name {
			old = entry.Get("serviceAccountName")
		}
	}
	return first(t.override().Get("serviceAccountName"), t.override().Get("taskServiceAccountName"), old, t.runAccount())
}

func (r *run) runAccount() *manifest.Node {
	return first(r.Get(r.runLevel("serviceAccountName")...), r.Installation.defaultAccount())
}

func (t *taskRun) tree(containers []workload.Container, volumes []*manifest.Node, account *manifest.Node) *manifest.Node {
	at := t.holder.At
	var initContainers, others []*manifest.Node
	for _, container := range containers {
		if container.Role == workload.Injected || container.Tree.Get("restartPolicy") != nil {
			initContainers = append(initContainers, container.Tree)
		} else {
			others = append(others, container.Tree)
		}
	}
	spec := pick(t.podTemplate, "securityContext", "hostNetwork", "hostUsers", "runtimeClassName", "automountServiceAccountToken",
		"imagePullSecrets", "nodeSelector", "hostAliases", "priorityClassName", "tolerations", "affinity", "topologySpreadConstraints",
		"schedulerName", "dnsPolicy", "dnsConfig", "enableServiceLinks")
	spec = overlay(spec, mapping(at, "restartPolicy", "Never", "serviceAccountName", account,
		"initContainers", manifest.NewList(at, initContainers...), "containers", manifest.NewList(at, others...),
		"volumes", manifest.NewList(at, volumes...)))

	return workload.NewTree(mapping(at, "metadata", t.metadata(), "spec", spec), t.name()+"-pod", t.namespace, at)
}

func (t *taskRun) volumes(containers []workload.Container) []*manifest.Node {
	volumes := t.implicitVolumes(containers)
	for _, w := range t.workspaces {
		volumes = append(volumes, w.volume)
	}
	t.current = nil
	own := t.scope(0)
	return slices.Concat(volumes, own.fill(t.definition.Get("spec", "volumes")).Items(), own.fill(t.podTemplate.Get("volumes")).Items())
}
