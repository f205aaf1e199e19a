package argo

import (
	"cmp"
	"slices"
	"strconv"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/placeholder"
	"landfall/internal/workload"
)

const scriptPath = "/argo/staging/script"

// settings are those of the controller's ConfigMap.
type settings struct {
	defaults, main, executor *manifest.Node
	// doubt is set if the ConfigMap is not known.
	doubt *manifest.Note
}

func (e *expander) settingsFor(namespace string) settings {
	for _, in := range []string{namespace, "argo", "argo-workflows"} {
		for _, name := range []string{"workflow-controller-configmap", "argo-workflows-workflow-controller-configmap"} {
			if e.Cluster == nil {
				continue
			}
			if entry, found := e.Cluster.Find("ConfigMap", in, name); found && len(entry.Rivals) == 0 {
				return settingsIn(entry.Get("data"))
			}
		}
	}
	return settings{doubt: &manifest.Note{Text: "the workflow controller's ConfigMap may give its containers a securityContext; give it with --cluster"}}
}

// settingsIn reads both forms: all under the key config, or a key for each. Text that cannot be read stops the controller itself.
func settingsIn(data *manifest.Node) settings {
	whole, _ := parsed(data.Get("config"))
	part := func(key string) *manifest.Node {
		own, _ := parsed(data.Get(key))
		return cmp.Or(own, whole.Get(key))
	}
	return settings{defaults: part("workflowDefaults").Get("spec"), main: part("mainContainer"), executor: part("executor")}
}

func named(container *manifest.Node, name string, at manifest.Position) *manifest.Node {
	return cmp.Or(container, manifest.NewMap(at)).With(manifest.NewString(name, at), "name").Named("")
}

// addPod returns nil for a pod that cannot be made, which has then been reported.
func (w *workflow) addPod(written *manifest.Node, in values, c call) *workload.Pod {
	template, shared := w.fill(patched(w.spec.Get("templateDefaults").Without("script").Without("container"), written), in), w.fill(w.spec.Without("templates"), in)
	pod := &workload.Pod{
		Owner: w.owner, Ref: w.ref, Job: !template.Get("daemon").True(), Run: w.out, After: c.after, Requester: workload.ServiceAccount("argo", "argo"),
		Task:     &workload.Task{Name: c.name, Combination: c.row, At: written.At, Finally: c.final, Conditional: c.doubt != "", Doubt: c.doubt, AfterUnread: w.blind},
		Injector: workload.Injector{Name: "Argo Workflows", Advice: "give the executor a securityContext in the workflow controller's ConfigMap"},
	}
	spec := w.containers(template)
	// Each of the template's own fields replaces the workflow's whole.
	for _, key := range []string{"securityContext", "serviceAccountName", "automountServiceAccountToken", "hostNetwork", "imagePullSecrets", "nodeSelector", "tolerations", "affinity", "priorityClassName", "hostAliases", "resourceClaims"} {
		if value := cmp.Or(template.Get(key), shared.Get(key)); !value.IsNull() {
			spec = spec.With(value, key)
		}
	}
	for _, patch := range []*manifest.Node{shared.Get("podSpecPatch"), template.Get("podSpecPatch")} {
		tree, err := parsed(patch)
		if err != nil || tree != nil && (!tree.Is(manifest.Map) || slices.ContainsFunc(tree.Keys(), placeholder.In)) {
			w.note(patch.At, "its podSpecPatch is known only at run time, or is no YAML, so the pod of "+c.name+" is not known")
			return nil
		}
		spec = patched(spec, tree)
	}
	spec = w.withVolumes(pod, spec, patched(shared.Only("volumes", "volumeClaimTemplates"), template.Only("volumes")))
	labels := patched(shared.Get("podMetadata"), template.Get("metadata")).With(manifest.NewString(workload.AsName(w.ref), written.At), "labels", "workflows.argoproj.io/workflow")
	top := manifest.NewMap(written.At).With(labels, "metadata").With(spec, "spec")
	pod.Tree = workload.NewTree(top, workload.AsName(c.name), w.namespace, written.At)
	w.bytes += pod.Tree.Size()
	if !w.result.Add(pod, w.Options) {
		return nil
	}
	w.describe(pod, written, template)
	w.out.Pods = append(w.out.Pods, pod)
	return pod
}

// containers returns a pod's spec with the user's containers, and the executor's two.
func (w *workflow) containers(template *manifest.Node) *manifest.Node {
	at := template.At
	mains, _ := inOrder(template.Get("containerSet", "containers"))
	for i, member := range mains {
		mains[i] = member.Without("dependencies").WithItems("volumeMounts", template.Get("containerSet", "volumeMounts").Items()...)
	}
	if own := cmp.Or(template.Get("container"), template.Get("script")); own != nil {
		main := named(patched(w.spec.Get("templateDefaults", own.Key), own).Without("source"), "main", own.At)
		if source := own.Get("source"); source != nil {
			main = main.WithItems("args", manifest.NewString(scriptPath, source.At))
		}
		mains = []*manifest.Node{main}
	}
	for i, main := range mains {
		mains[i] = patched(main, patched(w.settings.main, main))
		// What an input artifact holds is not known, nor whether it is a file.
		for j, artifact := range template.Get("inputs", "artifacts").Items() {
			if path := artifact.Get("path"); path != nil && itemWith(mains[i].Get("volumeMounts"), "mountPath", path.Text) == nil {
				mount := named(nil, "input-artifacts", artifact.At).With(path, "mountPath").With(manifest.NewString(strconv.Itoa(j), path.At), "subPath")
				mains[i] = mains[i].WithItems("volumeMounts", mount)
			}
		}
	}
	beside := func(key string) (list []*manifest.Node) {
		for _, container := range template.Get(key).Items() {
			if container.Get("mirrorVolumeMounts").True() && len(mains) > 0 {
				container = patched(container, patched(mains[0].Only("volumeMounts"), container.Only("volumeMounts")))
			}
			list = append(list, container.Without("mirrorVolumeMounts"))
		}
		return list
	}
	executor := func(name string) *manifest.Node {
		return named(w.settings.executor.Only("securityContext", "resources"), name, at).With(manifest.NewString("argoexec", at), "image")
	}
	return manifest.NewMap(at).With(manifest.NewString("Never", at), "restartPolicy").
		WithItems("initContainers", append([]*manifest.Node{executor("init")}, beside("initContainers")...)...).
		WithItems("containers", slices.Concat(mains, beside("sidecars"), []*manifest.Node{executor("wait")})...)
}

// withVolumes adds those that some container mounts. One that is not in sight is a claim of unknown storage: a caller may bring it.
func (w *workflow) withVolumes(pod *workload.Pod, spec, offered *manifest.Node) *manifest.Node {
	for _, container := range slices.Concat(spec.Get("initContainers").Items(), spec.Get("containers").Items()) {
		for _, mount := range container.Get("volumeMounts").Items() {
			name := mount.Get("name").String()
			if itemWith(spec.Get("volumes"), "name", name) != nil {
				continue
			}
			volume := itemWith(offered.Get("volumes"), "name", name)
			if volume == nil {
				templates := offered.Get("volumeClaimTemplates")
				claim := templates.Index(slices.IndexFunc(templates.Items(), func(t *manifest.Node) bool { return t.Get("metadata", "name").String() == name }))
				id := w.ref + "/" + name
				if claim == nil {
					w.lackVolume(mount, offered)
					claim, id = manifest.NewMap(mount.At), id+"/"+strconv.Itoa(w.calls)
				}
				volume, pod.Claims = workload.ClaimVolume(name, workload.AsName("pvc-"+name), mount.At), append(pod.Claims, workload.NewClaim(name, id, claim))
			}
			spec = spec.WithItems("volumes", volume)
		}
	}
	return spec
}

// lackVolume reports a mount of no volume. Who calls a library may bring it, and so may the controller's workflowDefaults.
func (w *workflow) lackVolume(mount, offered *manifest.Node) {
	name, names := mount.Get("name").String(), namesIn(offered.Get("volumes"))
	for _, claim := range offered.Get("volumeClaimTemplates").Items() {
		names = append(names, claim.Get("metadata", "name").String())
	}
	if w.isLibrary() || slices.ContainsFunc(append(names, name), placeholder.In) || slices.Contains(executorVolumes(), name) {
		return
	}
	var doubt *manifest.Note
	if _, near := manifest.Closest(name, names); !near && w.settings.doubt != nil {
		doubt = &manifest.Note{Text: "workflowDefaults in the controller's ConfigMap may add it; give that with --cluster"}
	}
	w.fail(finding.MissingReference, manifest.Errorf(mount.Nearest("name"), "there is no volume %s", name).WithHint("add %s to volumes", name).Suggest(name, names), doubt)
}

// executorVolumes are those that the controller adds itself.
func executorVolumes() []string {
	return []string{"input-artifacts", "var-run-argo", "tmp-dir-argo", "argo-staging"}
}

// describe adds what a pod's tree does not say of its containers.
func (w *workflow) describe(pod *workload.Pod, written, template *manifest.Node) {
	members := written.Get("containerSet", "containers")
	for i := range pod.Containers {
		container := &pod.Containers[i]
		container.Doubt = w.settings.doubt
		if placeholder.HasUnknown(container.Tree.Get("image").String()) {
			container.ImageUnknown = "it has a value only at run time"
		}
		switch name := container.Name; {
		case name == "init" || name == "wait":
			container.Role = workload.Injected
		case itemWith(template.Get("sidecars"), "name", name) != nil:
			container.Role, container.Written, container.VolumesUp = workload.Sidecar, itemWith(written.Get("sidecars"), "name", name), 2
		case container.Role != workload.Main:
			container.Written, container.VolumesUp = itemWith(written.Get("initContainers"), "name", name), 2
		case members != nil:
			container.Written, container.VolumesUp = itemWith(members, "name", name), 3
			if slices.ContainsFunc(members.Items(), func(member *manifest.Node) bool { return member.Get("dependencies") != nil }) {
				container.Role = workload.Step
			}
		case name == "main":
			container.Written, container.VolumesUp = cmp.Or(written.Get("container"), written.Get("script")), 1
			if source := template.Get("script", "source"); source != nil {
				container.Script = &workload.Script{Path: scriptPath, Text: source.Text, At: source.At}
			}
		}
	}
}
