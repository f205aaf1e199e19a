package workload

import (
	"cmp"
	"slices"

	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// Options says what the objects leave open.
type Options struct {
	// Namespace is for objects that name none. It defaults to "default".
	Namespace string
	// Requester creates bare Pods. It defaults to an ordinary authenticated user.
	Requester Requester
	// Loose is true for plain files that a search found, and that nothing is known to deploy.
	Loose bool
	// Cluster has the claims and Tekton definitions that the objects name. If it is nil, none is known.
	Cluster *cluster.View
}

// NamespaceOf returns the namespace that an object will be in.
func (o Options) NamespaceOf(object manifest.Object) string {
	return cmp.Or(object.Namespace(), o.Namespace, "default")
}

// Ref names an object in reports, with the namespace that it will be in.
func (o Options) Ref(object manifest.Object) string {
	return manifest.Ref(object.Kind(), o.NamespaceOf(object), nameOf(object))
}

func nameOf(object manifest.Object) string {
	return cmp.Or(object.Name(), object.Get("metadata", "generateName").String())
}

// Result is what a set of objects would run.
type Result struct {
	// Pods follows the order of the objects.
	Pods []*Pod
	// Findings has an error for each object that is too broken to give its pods.
	Findings []finding.Finding
	// Unchecked lists the pods, and changes to pods, that cannot be known.
	Unchecked []finding.Unchecked
}

// Expand returns one pod for each object that holds a pod template. It leaves
// the kinds of Tekton and Argo Workflows to their packages.
func Expand(objects []manifest.Object, options Options) Result {
	var result Result
	for _, object := range objects {
		c, ok := controllerOf(object)
		if !ok {
			if reason := operatorNote(object); reason != "" {
				result.note(object.Ref(), object.Nearest("kind"), reason)
				result.addPartial(object, options)
			}
			continue
		}
		if object.Kind() == "Rollout" && object.Get("spec", "workloadRef") != nil {
			continue // the Deployment that it names holds the pod
		}
		pod := c.draft(object, options)
		unknownImages := options.withTriggeredImages(pod, objects)
		if result.Add(pod, options) {
			for i, container := range pod.Containers {
				pod.Containers[i].ImageUnknown = cmp.Or(unknownImages[container.Name], container.ImageUnknown)
			}
			pod.MayBePatch = options.Loose && c.isPartial(pod)
			result.noteDeploymentHooks(pod)
		}
	}
	return result
}

func (r *Result) note(object string, at manifest.Position, reason string) {
	r.Unchecked = append(r.Unchecked, finding.Unchecked{Object: object, At: at, Reason: reason})
}

// draft returns the pod of an object, as far as Result.Add needs it.
func (c controller) draft(object manifest.Object, options Options) *Pod {
	pod := &Pod{Owner: object, Ref: options.Ref(object), TemplatePath: c.template, Job: c.job}
	pod.Requester = ServiceAccount("kube-system", c.account)
	name := nameOf(object)
	template := object.Get(c.template...)
	switch object.Kind() {
	case "Pod":
		pod.Requester = options.creator()
		policy := object.Get("spec", "restartPolicy").String()
		pod.Job = policy == "Never" || policy == "OnFailure"
	case "StatefulSet":
		name += "-0"
		template, pod.Claims = withClaimTemplates(template, object, options.NamespaceOf(object))
	}
	pod.Tree = NewTree(template, name, options.NamespaceOf(object), object.Nearest(c.template...))
	return pod
}

// isPartial reports whether a container has no image, or a controller nothing to select its pods by.
func (c controller) isPartial(pod *Pod) bool {
	selects := c.template != nil && !c.job
	return selects && pod.Owner.Get("spec", "selector") == nil && len(pod.Manifest.Labels) == 0 ||
		slices.ContainsFunc(pod.Containers, func(container Container) bool {
			return container.Tree.Get("image") == nil && container.ImageUnknown == ""
		})
}

// NewTree returns a pod's tree from the metadata and spec of a template.
func NewTree(template *manifest.Node, name, namespace string, at manifest.Position) *manifest.Node {
	tree := manifest.NewMap(at).
		With(manifest.NewString("v1", at), "apiVersion").
		With(manifest.NewString("Pod", at), "kind")
	for _, key := range []string{"metadata", "spec"} {
		if part := template.Get(key); !part.IsNull() {
			tree = tree.With(part, key)
		}
	}
	for _, field := range [][2]string{{"name", name}, {"namespace", namespace}} {
		if tree.Get("metadata", field[0]).String() != field[1] {
			tree = tree.With(manifest.NewString(field[1], at), "metadata", field[0])
		}
	}
	return tree
}

func (r *Result) noteDeploymentHooks(pod *Pod) {
	for _, params := range pod.Owner.Get("spec", "strategy").Fields() {
		for _, hook := range params.Fields() {
			if hook.Get("execNewPod") != nil {
				r.note(pod.Ref, hook.At, "the pod of the "+hook.Key+" hook is made by OpenShift's deployer")
			}
		}
	}
}
