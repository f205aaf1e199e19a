// Package workload turns objects into the pods that their controllers would
// create. Objects go in; out come pods that know who asks for them, which
// claims they share, which pods ran before them, and where each field was set.
//
// The subpackages tekton and argo expand Tekton's runs and Argo's workflows into the same types.
package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/manifest"
)

// A Pod is one pod as its controller would send it to the API server, before
// any default or admission plugin has touched it. Treat it as read-only.
type Pod struct {
	// Owner is the object that the user wrote: a Deployment, a PipelineRun, a
	// TriggerTemplate that holds a run, or the Pod itself.
	Owner manifest.Object
	// Ref names the owner in reports, as Kind/namespace/name.
	Ref string
	// Manifest is the pod. Its name and namespace are always set.
	Manifest *corev1.Pod
	// Tree is Manifest as a tree (metadata, spec) whose nodes keep the position
	// of the line that set them, through templates and parameters.
	Tree *manifest.Node
	// TemplatePath leads from Owner to the mapping that holds the pod's metadata
	// and spec. It is empty for a bare Pod, and unused for the pod of a Run.
	TemplatePath []string

	Requester Requester
	// Job is true for a pod that runs to completion, and false for a server.
	Job bool
	// MayBePatch is true if nothing is known to deploy the owner, and it lacks what only a patch may leave out.
	MayBePatch bool
	// Containers has the init containers and then the others, in the pod's order.
	Containers []Container
	// Claims has one entry for each volume that a PersistentVolumeClaim backs.
	Claims []Claim

	// Partial is set for a pod of which an operator makes the rest.
	Partial *Partial
	// Injector is set for a pod that has Injected containers.
	Injector Injector

	// Task is nil unless the pod is part of a Run.
	Task *Task
	// Run is nil unless the pod is part of a Tekton run or an Argo workflow.
	Run *Run
	// After lists the pods of the same run that this one waits for directly.
	After []*Pod
}

// An Injector is a controller that adds containers of its own.
type Injector struct {
	// Advice says how to give them a securityContext.
	Name, Advice string
	// Switch, if it has a key, is the entry of a ConfigMap that does so when it is "true".
	Switch struct{ Namespace, ConfigMap, Key string }
}

// A Role says when a container runs, and whose it is.
type Role string

// The roles of a container.
const (
	Init     Role = "init"     // runs to completion before the next one starts
	Sidecar  Role = "sidecar"  // runs beside the main containers or the steps
	Main     Role = "main"     // an ordinary container
	Step     Role = "step"     // created at pod start, run in list order
	Injected Role = "injected" // added by the Injector: admitted, but never pulled or run
)

// A Container holds what the Kubernetes type does not say about a container.
type Container struct {
	// Name is the name in the pod, such as "step-clone".
	Name string
	// OwnName is the name that the user gave, such as "clone". Reports use it.
	OwnName string
	Role    Role
	// Tree is the container's node in Pod.Tree.
	Tree *manifest.Node
	// Written is what the user wrote for a container of a Run, before any
	// template or parameter, such as its item in the Task or the spec of its StepAction.
	Written *manifest.Node
	// VolumesUp counts the levels from Written up to the mapping that may list volumes for it. It is 0 if none may.
	VolumesUp int
	// Script is set for a container of a Run that has one. Its command or its args then name Script.Path.
	// The controller's own wrapper is left out of every command.
	Script *Script
	// ContinueOnError is a step's "onError: continue".
	ContinueOnError bool
	// ImageUser is the USER of an injected container's image, which is never pulled.
	ImageUser *int64
	// Doubt is set where a setting that is not known decides the securityContext of the container.
	Doubt *manifest.Note
	// ImageUnknown says why the image cannot be known before the run, such as a
	// parameter with no value. It is empty when the image is known.
	ImageUnknown string
	// Unknowns names the fields that decide what its process may do, and that hold a placeholder.
	Unknowns []string
}

// Container returns the facts of the container with that name in the pod, or
// nil if there is none.
func (p *Pod) Container(name string) *Container {
	for i := range p.Containers {
		if p.Containers[i].Name == name {
			return &p.Containers[i]
		}
	}
	return nil
}

// WithTree returns a copy of the pod as admission has changed it. Manifest stays as it was sent.
func (p *Pod) WithTree(tree *manifest.Node) *Pod {
	changed := *p
	changed.Tree, changed.Containers = tree, containersOf(tree)
	for i, container := range changed.Containers {
		if known := p.Container(container.Name); known != nil {
			changed.Containers[i] = *known
			changed.Containers[i].Tree = container.Tree
		}
	}
	return &changed
}

// Volume returns the node of the named volume, or nil if there is none.
func (p *Pod) Volume(name string) *manifest.Node {
	for _, volume := range p.Tree.Get("spec", "volumes").Items() {
		if volume.Get("name").String() == name {
			return volume
		}
	}
	return nil
}

// At returns the position of a pod field, such as ("spec", "securityContext",
// "fsGroup"), or of its nearest parent if the field is not set.
func (p *Pod) At(keys ...string) manifest.Position {
	return p.Tree.Nearest(keys...)
}

// At returns the position of a container field, such as ("securityContext",
// "runAsUser"), or of its nearest parent if the field is not set.
func (c *Container) At(keys ...string) manifest.Position {
	return c.Tree.Nearest(keys...)
}

// A Claim is the PersistentVolumeClaim behind one of a pod's volumes.
type Claim struct {
	// Volume is the volume's name in the pod.
	Volume string
	// ID is equal for all pods that mount the same claim.
	ID string
	// Spec is nil where the input does not hold the claim.
	Spec *corev1.PersistentVolumeClaimSpec
	// Tree is the claim or its template (metadata, spec), where Spec is set.
	Tree *manifest.Node
	// Workspace is the run's name for a Tekton workspace.
	Workspace string
	// At is where the pod, or its run, asks for the claim.
	At manifest.Position
}

// Claim returns the claim behind the named volume, or nil if it has none.
func (p *Pod) Claim(volume string) *Claim {
	for i := range p.Claims {
		if p.Claims[i].Volume == volume {
			return &p.Claims[i]
		}
	}
	return nil
}

// Follows reports whether p starts only after other has ended. Where neither
// of two pods follows the other, they may run at the same time.
func (p *Pod) Follows(other *Pod) bool {
	if other.Task != nil && other.Task.Assistant {
		return false // it lasts as long as the run
	}
	seen := map[*Pod]bool{}
	for queue := slices.Clone(p.After); len(queue) > 0; queue = queue[1:] {
		if queue[0] == other {
			return true
		}
		if !seen[queue[0]] {
			seen[queue[0]] = true
			queue = append(queue, queue[0].After...)
		}
	}
	return false
}
