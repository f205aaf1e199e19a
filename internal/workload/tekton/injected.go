package tekton

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

const (
	internalPrefix  = "tekton-internal-"
	credsPrefix     = "tekton-creds-init-home-"
	downwardVolume  = internalPrefix + "downward"
	resultsFolder   = "/tekton/results/"
	assistantName   = "affinity-assistant"
	initializerName = "working-dir-initializer"
	// nonRoot is the user of Tekton's own images.
	nonRoot = 65532
)

// namespace is where the controller runs.
func (i Installation) namespace() string { return cmp.Or(i.Namespace, "tekton-pipelines") }

func (i Installation) injector() workload.Injector {
	injector := workload.Injector{Name: "Tekton", Advice: "set Tekton's feature flag " + securityContextSetting + ` to "true"`}
	injector.Switch.Namespace, injector.Switch.ConfigMap, injector.Switch.Key = i.namespace(), "feature-flags", securityContextSetting
	return injector
}

func hasScript(containers ...[]workload.Container) bool {
	return slices.ContainsFunc(slices.Concat(containers...), func(c workload.Container) bool { return c.Script != nil })
}

// mountImplicit gives each step the volumes that Tekton adds, unless it has its
// own mount at that path. A sidecar gets only its script.
func (t *taskRun) mountImplicit(steps, sidecars []workload.Container) {
	at := t.holder.At
	mount := func(volume, path string, readOnly bool) *manifest.Node {
		return mapping(at, "name", volume, "mountPath", path, "readOnly", readOnly)
	}
	scripts := mount(internalPrefix+"scripts", "/tekton/scripts", true)
	shared := []*manifest.Node{
		mount(internalPrefix+"workspace", "/workspace", false),
		mount(internalPrefix+"home", "/tekton/home", false),
		mount(internalPrefix+"results", "/tekton/results", false),
		mount(internalPrefix+"artifacts", "/tekton/artifacts", false),
		mount(internalPrefix+"steps", "/tekton/steps", true),
		mount(internalPrefix+"bin", "/tekton/bin", true),
	}
	for i := range steps {
		// Tekton also mounts the other steps' run folders, read-only, for its entrypoint to watch.
		own := append(slices.Clone(shared), mount(internalPrefix+"run-"+strconv.Itoa(i), runFolder(i), false))
		if !t.Installation.flag("disable-creds-init", false) {
			own = append(own, mount(credsPrefix+strconv.Itoa(i), "/tekton/creds", false))
		}
		if i == 0 {
			own = append(own, mount(downwardVolume, "/tekton/downward", true))
		}
		if steps[i].Script != nil {
			own = append(own, scripts)
		}
		steps[i].Tree = withItems(steps[i].Tree, "volumeMounts", "mountPath", own)
	}
	for i := range sidecars {
		if sidecars[i].Script != nil {
			sidecars[i].Tree = withItems(sidecars[i].Tree, "volumeMounts", "mountPath", []*manifest.Node{scripts})
		}
	}
}

// implicitVolumes returns the volumes behind the mounts of mountImplicit.
func (t *taskRun) implicitVolumes(containers []workload.Container) []*manifest.Node {
	at := t.holder.At
	var volumes []*manifest.Node
	seen := map[string]bool{}
	for _, container := range containers {
		for _, mount := range container.Tree.Get("volumeMounts").Items() {
			name := mount.Get("name").String()
			switch {
			case seen[name]:
			case name == downwardVolume:
				ready := mapping(at, "path", "ready", "fieldRef", mapping(at, "fieldPath", "metadata.annotations['tekton.dev/ready']"))
				volumes = append(volumes, mapping(at, "name", name, "downwardAPI", mapping(at, "items", manifest.NewList(at, ready))))
			case strings.HasPrefix(name, credsPrefix):
				volumes = append(volumes, mapping(at, "name", name, "emptyDir", mapping(at, "medium", "Memory")))
			case strings.HasPrefix(name, internalPrefix):
				volumes = append(volumes, mapping(at, "name", name, "emptyDir", mapping(at)))
			}
			seen[name] = true
		}
	}
	return volumes
}

// injected returns Tekton's own init containers, and notes the folders that one of them makes.
func (t *taskRun) injected(steps, sidecars []workload.Container) []workload.Container {
	names := []string{"prepare"}
	if !t.Installation.Has(cluster.TektonPrepareContainer) {
		names = []string{"place-tools"}
		if t.Installation.Has(cluster.TektonStepInitContainer) {
			names = append(names, "step-init")
		}
	}
	if hasScript(steps, sidecars) {
		names = append(names, "place-scripts")
	}
	for _, step := range steps {
		dir := step.Tree.Get("workingDir").String()
		if dir != "" && !path.IsAbs(dir) {
			dir = path.Join("/workspace", dir)
		}
		dir = path.Clean(dir)
		if strings.HasPrefix(dir, "/workspace/") && !slices.Contains(t.facts.WorkingDirs, dir) {
			t.facts.WorkingDirs = append(t.facts.WorkingDirs, dir)
		}
	}
	if len(t.facts.WorkingDirs) > 0 {
		names = append(names, initializerName)
	}
	containers := make([]workload.Container, len(names))
	for i, name := range names {
		containers[i] = t.injectedContainer(name, t.holder.At)
	}
	return containers
}

// injectedContainer has a stand-in for an image: the real one belongs to the installation.
func (r *run) injectedContainer(name string, at manifest.Position) workload.Container {
	tree := mapping(at, "name", name, "image", "tekton-"+name)
	secures, doubt := r.Installation.securesInjected()
	if secures {
		if flag := r.Installation.FeatureFlags.Get(securityContextSetting); flag != nil {
			at = flag.At
		}
		context := mapping(at, "runAsNonRoot", true, "allowPrivilegeEscalation", false,
			"capabilities", mapping(at, "drop", manifest.NewList(at, manifest.NewString("ALL", at))),
			"seccompProfile", mapping(at, "type", "RuntimeDefault"))
		if r.Installation.flag(securityContextSetting+"-read-only-root-filesystem", false) {
			context = overlay(context, mapping(at, "readOnlyRootFilesystem", true))
		}
		tree = tree.With(context, "securityContext")
	}
	container := workload.Container{Name: name, OwnName: name, Role: workload.Injected, Tree: tree, Doubt: doubt, ImageUser: new(int64)}
	if r.Installation.Has(cluster.TektonNonRootInitializer) {
		*container.ImageUser = nonRoot
	}
	if fills := map[string]string{"prepare": "/tekton/bin", "place-tools": "/tekton/bin", "place-scripts": "/tekton/scripts", initializerName: "/workspace"}[name]; fills != "" {
		mount := mapping(tree.At, "name", internalPrefix+path.Base(fills), "mountPath", fills)
		container.Tree = tree.With(manifest.NewList(tree.At, mount), "volumeMounts")
	}
	return container
}

// warnOfRoot is for a pod template that asks for root, where it is not known whether Tekton's own containers forbid that.
func (t *taskRun) warnOfRoot() {
	_, doubt := t.Installation.securesInjected()
	if user := t.podTemplate.Get("securityContext", "runAsUser"); doubt != nil && user.String() == "0" {
		t.result.Findings = append(t.result.Findings, finding.Finding{
			Rule: finding.RootForbidden, Severity: finding.Error, Object: t.ref, Task: t.facts.Name, Container: "prepare",
			Message: "container prepare will not start: it must not be root, and it is", At: user.At, Label: "asks for root, also in the containers that Tekton adds",
			Symptom: "CreateContainerConfigError: container's runAsUser breaks non-root policy", Fix: "set runAsUser: 0 in the stepTemplate, and not in the pod template",
		}.Doubted(*doubt))
	}
}

// addAssistant adds the affinity assistant of a run that has claims, before the
// run's other pods, which start at firstPod in the result. Tekton makes one for
// each claim, but they are alike to admission, so one stands for all.
func (r *run) addAssistant(firstPod int) error {
	const name = assistantName
	pod := &workload.Pod{
		Owner: r.owner, Ref: r.ref, Run: r.out, Injector: r.Installation.injector(), Requester: workload.ServiceAccount("kube-system", "statefulset-controller"),
	}
	var volumes []*manifest.Node
	for _, binding := range r.Get("spec", "workspaces").Items() {
		if volume, claim := r.volumeOf(binding, workload.AsName("ws-"+binding.Get("name").String())); claim != nil {
			volumes, pod.Claims = append(volumes, volume), append(pod.Claims, *claim)
		}
	}
	if len(volumes) == 0 || len(r.out.Pods) == 0 || !r.Installation.hasAssistant() {
		return nil
	}
	template, err := r.Installation.template("default-affinity-assistant-pod-template")
	if err != nil {
		return err
	}
	at := volumes[0].At
	pod.Task = &workload.Task{Name: name, At: at, Assistant: true}
	pod.Containers = []workload.Container{r.injectedContainer(name, at)}
	spec := mapping(at, "containers", manifest.NewList(at, pod.Containers[0].Tree), "volumes", manifest.NewList(at, volumes...))
	if r.Installation.Has(cluster.TektonAssistantTakesContext) {
		spec = overlay(pick(underPodTemplate(template, r.Get(r.out.PodTemplatePath...)), "securityContext"), spec)
	}
	if account := first(template.Get("serviceAccountName"), r.runAccount()); r.Installation.Has(cluster.TektonAssistantTakesAccount) {
		spec = spec.With(account, "serviceAccountName")
	}
	pod.Tree = workload.NewTree(mapping(at, "metadata", r.assistantMetadata(at), "spec", spec), name+"-0", r.namespace, at)
	if r.result.Add(pod, r.Options.Options) {
		r.result.Pods = slices.Insert(r.result.Pods[:len(r.result.Pods)-1], firstPod, pod)
		r.out.Pods = slices.Insert(r.out.Pods, 0, pod)
	}
	return nil
}
