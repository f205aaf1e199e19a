package workload

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/manifest"
	"landfall/internal/placeholder"
	"landfall/internal/secret"
)

// A blank is a field of a pod whose value is a placeholder, where the API takes no free text.
type blank struct {
	node *manifest.Node
	// path leads to it from the top of the pod, itself included.
	path []*manifest.Node
}

// withoutBlanks returns the tree with the value in each blank that is least likely to be refused, so that the rest can be judged.
// A blank that stands for a whole part of the pod, such as its volumes, is left as it is.
func withoutBlanks(tree *manifest.Node) (*manifest.Node, []blank) {
	var blanks []blank
	var visit func(node *manifest.Node, path []*manifest.Node) *manifest.Node
	visit = func(node *manifest.Node, path []*manifest.Node) *manifest.Node {
		path = append(path, node)
		if !isUnfilled(node) {
			return node.MapChildren(func(child *manifest.Node) *manifest.Node { return visit(child, path) })
		}
		b := blank{node, slices.Clone(path)}
		if !b.isChoice() && (b.takes(node) || !b.isInert() && !b.takes(scalar(node, "1")) && !b.takes(scalar(node, "true"))) {
			return node
		}
		blanks = append(blanks, b)
		return b.standIn(len(blanks))
	}
	return visit(tree, nil), blanks
}

func isUnfilled(node *manifest.Node) bool {
	return node.Is(manifest.String) && (placeholder.In(node.Text) || secret.IsMasked(node.Text))
}

// scalar returns another value in the place of a node.
func scalar(model *manifest.Node, text string) *manifest.Node {
	return &manifest.Node{Kind: manifest.ScalarKind(text), Key: model.Key, Text: text, At: model.At}
}

// takes reports whether the field's type allows a value.
func (b blank) takes(value *manifest.Node) bool {
	for _, parent := range slices.Backward(b.path[:len(b.path)-1]) {
		value = parent.WithChildren([]*manifest.Node{value})
	}
	return value.Decode(&corev1.Pod{}) == nil
}

func (b blank) parent() *manifest.Node { return b.path[len(b.path)-2] }

func (b blank) isUnder(keys ...string) bool {
	return slices.ContainsFunc(b.path, func(node *manifest.Node) bool { return slices.Contains(keys, node.Key) })
}

// isChoice is true of a text that a policy compares with a list of its own.
func (b blank) isChoice() bool {
	return b.isUnder("capabilities") && b.parent().Is(manifest.List) || b.isUnder("seccompProfile", "appArmorProfile") && b.node.Key == "type"
}

// isInert is true of a field that has no bearing on what a process may do.
func (b blank) isInert() bool {
	return b.isUnder("metadata", "resources", "overhead", "ports", "livenessProbe", "readinessProbe", "startupProbe", "lifecycle", "affinity", "nodeSelector",
		"tolerations", "topologySpreadConstraints", "imagePullSecrets", "terminationGracePeriodSeconds", "activeDeadlineSeconds", "priority", "sizeLimit",
		"expirationSeconds", "optional")
}

// standIn returns nil where it is best to leave the field out. number tells the blanks of a pod apart.
func (b blank) standIn(number int) *manifest.Node {
	const firstFreePort = 49152
	switch key, parent := b.node.Key, b.parent(); {
	case key == "containerPort":
		return scalar(b.node, cmp.Or(knownText(parent.Get("hostPort")), strconv.Itoa(firstFreePort+number)))
	case key == "runAsNonRoot", key == "optional", key == "readOnlyRootFilesystem":
		return scalar(b.node, "true")
	case key == "allowPrivilegeEscalation" && !parent.Get("privileged").True():
		return scalar(b.node, "false")
	case key == "type" && parent.Get("localhostProfile") != nil:
		return scalar(b.node, "Localhost")
	case key == "type":
		return scalar(b.node, "RuntimeDefault")
	case parent.Key == "drop":
		return scalar(b.node, "ALL")
	}
	return nil
}

func knownText(node *manifest.Node) string {
	if isUnfilled(node) {
		return ""
	}
	return node.String()
}

// name is the field's own, or that of its list.
func (b blank) name() string { return cmp.Or(b.node.Key, b.parent().Key) }

// bearsOn reports whether the blank decides what the process of a container may do.
func (b blank) bearsOn(container *manifest.Node) bool {
	if b.isUnder("containers", "initContainers") {
		return !b.isInert() && slices.ContainsFunc(b.path, func(node *manifest.Node) bool { return node.Get("name") == container.Get("name") })
	}
	overridden := b.isUnder("securityContext") && container.Get("securityContext", b.name()) != nil
	return !b.isInert() && !overridden
}

// noteBlanks lists each blank as unchecked, and tells the containers of those that bear on them.
func (r *Result) noteBlanks(pod *Pod, blanks []blank) {
	for _, b := range blanks {
		r.Unchecked = append(r.Unchecked, pod.unchecked(b.node.At, "its "+b.name()+" is filled in later, so the pod is judged without it"))
		for i := range pod.Containers {
			if container := &pod.Containers[i]; b.bearsOn(container.Tree) {
				container.Unknowns = append(container.Unknowns, b.name())
			}
		}
	}
}
