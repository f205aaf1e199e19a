package workload

import (
	"cmp"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/placeholder"
)

// A maker is the object that creates a kind's pods, and the labels that it gives them. The zero value is the kind itself.
type maker struct{ apiVersion, kind, labels string }

var (
	byReplicaSet            = maker{"apps/v1", "ReplicaSet", "pod-template-hash"}
	byReplicationController = maker{"v1", "ReplicationController", "deployment deploymentconfig"}
	byStatefulSet           = maker{labels: "controller-revision-hash statefulset.kubernetes.io/pod-name apps.kubernetes.io/pod-index"}
	byDaemonSet             = maker{labels: "controller-revision-hash pod-template-generation"}
	byJob                   = maker{"batch/v1", "Job", "job-name controller-uid batch.kubernetes.io/job-name batch.kubernetes.io/controller-uid"}
)

// AsCreated gives a tree of the pod the name, the labels and the owner that it has from its controller, since
// policies often go by those. What is drawn or hashed has a stand-in, and an image that is not known is placeholder.Unknown.
func (p *Pod) AsCreated(tree *manifest.Node) *manifest.Node {
	for _, list := range []string{"initContainers", "containers"} {
		for i, item := range tree.Get("spec", list).Items() {
			if known := p.Container(item.Get("name").String()); known != nil && known.ImageUnknown != "" {
				tree = tree.With(tree.Get("spec", list).WithChild(i, item.With(manifest.NewString(placeholder.Unknown, item.At), "image")), "spec", list)
			}
		}
	}
	if p.Owner.Is("", "Pod") {
		return tree
	}
	at, name, metadata := p.Owner.Nearest("metadata", "name"), nameOf(p.Owner), tree.Get("metadata")
	c, _ := controllerOf(p.Owner)
	switch {
	case p.Run != nil && p.Owner.Group() == "argoproj.io":
		c.maker.kind = "Workflow"
	case p.Run != nil:
		c.maker = maker{apiVersion: "tekton.dev/v1", kind: "TaskRun"}
	case p.Manifest.Name == name:
		metadata = metadata.With(manifest.NewString(name+"-xxxxx", at), "name").With(manifest.NewString(name+"-", at), "generateName")
	}
	for label := range strings.FieldsSeq(c.maker.labels) {
		metadata = metadata.With(manifest.NewString(name, at), "labels", label)
	}
	owners, _ := manifest.FromValue([]any{map[string]any{ // it is made of JSON's types
		"apiVersion": cmp.Or(c.maker.apiVersion, p.Owner.APIVersion()), "kind": cmp.Or(c.maker.kind, p.Owner.Kind()),
		"name": name, "uid": "0", "controller": true, "blockOwnerDeletion": true,
	}}, at)
	return tree.With(metadata.With(owners, "ownerReferences"), "metadata")
}
