package workload

import (
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/placeholder"
)

// Add completes a pod from its Tree and adds it to the result: it sets Manifest,
// and adds the Containers and Claims that the pod does not list yet. If the tree
// is no valid pod, Add records why and returns false.
func (r *Result) Add(pod *Pod, options Options) bool {
	pod.Manifest = &corev1.Pod{}
	tree, blanks := withoutBlanks(pod.Tree)
	if err := tree.Decode(pod.Manifest); err != nil {
		r.invalid(pod, err)
		return false
	}
	if len(pod.Manifest.Spec.Containers) == 0 {
		r.Unchecked = append(r.Unchecked, pod.unchecked(pod.At("spec"), "it has no containers, so it is taken for a patch"))
		return false
	}
	if pod.Containers == nil {
		pod.Containers = containersOf(pod.Tree)
	}
	options.addClaims(pod)
	r.noteBlanks(pod, blanks)
	r.noteInjectors(pod)
	r.Pods = append(r.Pods, pod)
	return true
}

func containersOf(tree *manifest.Node) []Container {
	var containers []Container
	for _, list := range []string{"initContainers", "containers"} {
		for _, node := range tree.Get("spec", list).Items() {
			name := node.Get("name").String()
			container := Container{Name: name, OwnName: name, Role: Main, Tree: node}
			switch {
			case list == "containers":
			case node.Get("restartPolicy").String() == string(corev1.ContainerRestartPolicyAlways):
				container.Role = Sidecar
			default:
				container.Role = Init
			}
			if placeholder.In(node.Get("image").String()) {
				container.ImageUnknown = "it is a placeholder that another tool fills in"
			}
			containers = append(containers, container)
		}
	}
	return containers
}

// invalid records a pod that does not decode. That is no error where
// placeholders alone are to blame.
func (r *Result) invalid(pod *Pod, err error) {
	problem, ok := errors.AsType[*manifest.Error](err)
	if !ok {
		problem = manifest.Errorf(pod.At(), "%w", err)
	}
	bare := pod.Tree.Rewrite(func(node *manifest.Node) *manifest.Node {
		if isUnfilled(node) {
			return nil
		}
		return node
	})
	if bare.Decode(&corev1.Pod{}) == nil {
		r.Unchecked = append(r.Unchecked, pod.unchecked(problem.At, "it holds a placeholder that another tool fills in: "+problem.Message))
		return
	}
	r.Findings = append(r.Findings, finding.Finding{
		Rule: finding.Refused, Severity: finding.Error, Object: pod.Ref, Task: pod.TaskName(),
		Message: "the API server will refuse the object: " + problem.Message,
		At:      problem.At, Fix: problem.Hint,
	})
}

// TaskName returns the name of the pod's task in a Run, or "" for any other pod.
func (p *Pod) TaskName() string {
	if p.Task == nil {
		return ""
	}
	return p.Task.Name
}

func (p *Pod) unchecked(at manifest.Position, reason string) finding.Unchecked {
	return finding.Unchecked{Object: p.Ref, Task: p.TaskName(), At: at, Reason: reason}
}

// injectorOf names the webhook that a pod's label or annotation calls for.
func injectorOf(key string) string {
	switch key {
	case "sidecar.istio.io/inject":
		return "Istio"
	case "linkerd.io/inject":
		return "Linkerd"
	case "vault.hashicorp.com/agent-inject":
		return "Vault"
	case "consul.hashicorp.com/connect-inject":
		return "Consul"
	case "dapr.io/enabled":
		return "Dapr"
	case "kuma.io/sidecar-injection":
		return "Kuma"
	case "gke-gcsfuse/volumes":
		return "Cloud Storage FUSE"
	}
	if strings.HasPrefix(key, "instrumentation.opentelemetry.io/inject-") || key == "sidecar.opentelemetry.io/inject" {
		return "OpenTelemetry"
	}
	return ""
}

func (r *Result) noteInjectors(pod *Pod) {
	metadata := pod.Tree.Get("metadata")
	for _, field := range slices.Concat(metadata.Get("labels").Fields(), metadata.Get("annotations").Fields()) {
		if injector := injectorOf(field.Key); injector != "" && field.Text != "false" && field.Text != "disabled" {
			r.Unchecked = append(r.Unchecked, pod.unchecked(field.At, "the containers that the webhook of "+injector+" adds are not known"))
		}
	}
}
