package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"landfall/internal/cluster/kube"
	"landfall/internal/finding"
)

const (
	// maxInspected bounds the workloads whose pods are looked at.
	maxInspected = 10
	logLines     = 20
	eventLines   = 8
	// lastingRestarts is how many restarts make a denial more than a race at start-up.
	lastingRestarts = 2
)

// Evidence is what the cluster shows of an unhealthy workload. Each part is
// best effort: the user may not be allowed to read it.
type Evidence struct {
	Pod       string
	Container string
	// Trouble is the container's state, such as "CrashLoopBackOff, after exit code 1".
	Trouble string
	Events  []string
	Log     []string
	// Withheld says why the log is left out, if it is.
	Withheld string
	// Rules are those whose symptoms appear in the above.
	Rules []finding.Rule
}

// inspect gathers evidence into pending, and reports whether a pod of the new
// revision is refused, or keeps failing, for a reason that will not go away.
// Unless the wait is over, it spares the requests for pods that are merely slow.
func (p *Plan) inspect(ctx context.Context, items []*item, pending []Health, over bool) (hopeless bool) {
	order := make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	order = slices.Concat(filter(order, func(i int) bool { return pending[i].Failed }), filter(order, func(i int) bool { return !pending[i].Failed }))
	for _, i := range order[:min(len(order), maxInspected)] {
		pod := p.troubledPod(ctx, items[i])
		container := troubledContainer(pod)
		stuck := isStuck(container) && isNewRevision(pod, items[i])
		if pod == nil && isNewRevisionSeen(items[i]) && hasCondition(items[i].live, "ReplicaFailure") {
			stuck = hasCondition(p.podCreator(ctx, items[i]), "ReplicaFailure")
		}
		if !stuck && !over {
			continue
		}
		pending[i].Evidence = p.evidence(ctx, items[i], pod, container)
		if stuck && slices.ContainsFunc(pending[i].Rules, isLasting) {
			pending[i].Failed, hopeless = true, true
		}
	}
	return hopeless
}

// isLasting is false for what something else may yet supply.
func isLasting(rule finding.Rule) bool {
	return rule != finding.MissingReference && rule != finding.ImageMissing
}

func isStuck(container *corev1.ContainerStatus) bool {
	return container != nil && (container.RestartCount >= lastingRestarts ||
		container.State.Waiting != nil && strings.HasPrefix(container.State.Waiting.Reason, "CreateContainer"))
}

// isNewRevision tells a pod of this rollout from the failing one that it may be meant to replace.
func isNewRevision(pod *corev1.Pod, it *item) bool {
	own, _ := landfallManager(it.live)
	return pod.UID == it.live.GetUID() || pod.CreationTimestamp.UTC().Format(time.RFC3339) >= own.time
}

// isNewRevisionSeen reports whether this run changed a workload, and its status is about that change.
func isNewRevisionSeen(it *item) bool {
	return it.write && it.live != nil && child(it.live.Object, "status")["observedGeneration"] == it.live.GetGeneration()
}

// troubledPod returns a workload's newest pod that is not ready, or nil.
func (p *Plan) troubledPod(ctx context.Context, it *item) *corev1.Pod {
	candidates := []*kube.Object{it.live}
	if it.kind() != podKind {
		candidates = p.selected(ctx, it, coreResource(podKind, "pods"))
	}
	var newest *corev1.Pod
	for _, candidate := range candidates {
		var pod corev1.Pod
		if candidate == nil || hasCondition(candidate, "Ready") || runtime.DefaultUnstructuredConverter.FromUnstructured(candidate.Object, &pod) != nil {
			continue
		}
		if pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded && (newest == nil || newest.CreationTimestamp.Before(&pod.CreationTimestamp)) {
			newest = &pod
		}
	}
	return newest
}

// podCreator returns a Deployment's current ReplicaSet, or any other workload itself.
func (p *Plan) podCreator(ctx context.Context, it *item) *kube.Object {
	if it.kind() != deploymentKind {
		return it.live
	}
	const revision = "deployment.kubernetes.io/revision"
	replicaSets := kube.Resource{GroupVersionKind: schema.FromAPIVersionAndKind("apps/v1", "ReplicaSet"), Plural: "replicasets", Namespaced: true}
	for _, set := range p.selected(ctx, it, replicaSets) {
		if metav1.IsControlledBy(set, it.live) && metadata(set, "annotations", revision) == metadata(it.live, "annotations", revision) {
			return set
		}
	}
	return nil
}

// selected returns the objects that a workload's selector matches.
func (p *Plan) selected(ctx context.Context, it *item, resource kube.Resource) []*kube.Object {
	if it.live == nil || it.address.Namespace == "" {
		return nil
	}
	var written metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(child(it.live.Object, "spec", "selector"), &written) != nil {
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(&written)
	if err != nil || selector.Empty() {
		return nil
	}
	objects, _ := p.client.List(ctx, resource.In(it.address.Namespace), metav1.ListOptions{LabelSelector: selector.String()})
	return objects
}

func troubledContainer(pod *corev1.Pod) *corev1.ContainerStatus {
	if pod == nil {
		return nil
	}
	// Init containers come first, and the one that restarts most is the likeliest cause.
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		unready := filter(statuses, func(s corev1.ContainerStatus) bool {
			return !s.Ready && (s.State.Terminated == nil || s.State.Terminated.ExitCode != 0 || s.RestartCount > 0)
		})
		if len(unready) > 0 {
			return new(slices.MaxFunc(unready, func(a, b corev1.ContainerStatus) int { return cmp.Compare(a.RestartCount, b.RestartCount) }))
		}
	}
	return nil
}

func (p *Plan) evidence(ctx context.Context, it *item, pod *corev1.Pod, container *corev1.ContainerStatus) Evidence {
	var found Evidence
	if pod != nil {
		found.Pod, found.Events = pod.Name, p.events(ctx, pod.Namespace, string(pod.UID))
	} else { // the controller's last event says why it could make no pod
		events := p.events(ctx, it.address.Namespace, stringAt(p.podCreator(ctx, it), "metadata", "uid"))
		found.Events = events[max(0, len(events)-1):]
	}
	found.Events = found.Events[max(0, len(found.Events)-eventLines):]
	if container != nil {
		found.Container, found.Trouble = container.Name, trouble(container)
		address := coreResource(podKind, "pods").In(pod.Namespace).Named(pod.Name)
		previous := container.State.Terminated == nil && container.LastTerminationState.Terminated != nil
		if log, err := p.client.Log(ctx, address, container.Name, previous, logLines); err == nil && log != "" {
			found.Log = []string{strings.TrimRight(log, "\n")}
		}
	}
	for _, manual := range finding.Explaining(strings.Join(slices.Concat([]string{found.Trouble}, found.Events, found.Log), "\n")) {
		found.Rules = append(found.Rules, manual.Rule)
	}
	p.hideSecrets(ctx, &found, it, pod, container)
	return found
}

// hideSecrets covers all that a container can write: its log, its last words, and the output of its probes and hooks.
func (p *Plan) hideSecrets(ctx context.Context, found *Evidence, it *item, pod *corev1.Pod, container *corev1.ContainerStatus) {
	redact, unknown := p.redactFor(it), ""
	if pod != nil {
		redact, unknown = p.redactForPod(ctx, it, pod)
	}
	withhold := unknown != "" && !p.options.ShowLogs
	for i, event := range found.Events {
		reason, _, _ := strings.Cut(event, ": ")
		found.Events[i] = redact(event)
		if withhold && (reason == "Unhealthy" || strings.HasSuffix(reason, "Hook")) {
			found.Events[i] = reason
		}
	}
	if container == nil {
		return
	}
	if ended := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated); ended != nil && ended.Message != "" {
		words := ": " + redact(ended.Message)
		if withhold {
			words = ""
		}
		found.Trouble = strings.TrimSuffix(found.Trouble, ": "+ended.Message) + words
	}
	found.Trouble = p.Redact(found.Trouble)
	switch {
	case len(found.Log) == 0:
	case withhold:
		found.Log, found.Withheld = nil, unknown
	default:
		found.Log = strings.Split(redact(found.Log[0]), "\n")
	}
}

func trouble(container *corev1.ContainerStatus) string {
	var parts []string
	if waiting := container.State.Waiting; waiting != nil {
		parts = append(parts, waiting.Reason)
		if waiting.Reason != "CrashLoopBackOff" {
			parts = append(parts, waiting.Message)
		}
	}
	if ended := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated); ended != nil {
		parts = append(parts, fmt.Sprintf("exited with status %d (%s)", ended.ExitCode, ended.Reason), ended.Message)
	}
	return cmp.Or(strings.Join(filter(parts, func(part string) bool { return part != "" }), ": "), "running, but not ready")
}

// events returns the warnings about one object, oldest first.
func (p *Plan) events(ctx context.Context, namespace, uid string) []string {
	if uid == "" {
		return nil
	}
	events, _ := p.client.List(ctx, coreResource("Event", "events").In(namespace), metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.uid=" + uid})
	slices.SortStableFunc(events, func(a, b *kube.Object) int {
		return cmp.Compare(stringAt(a, "lastTimestamp"), stringAt(b, "lastTimestamp"))
	})
	lines := make([]string, len(events))
	for i, event := range events {
		lines[i] = stringAt(event, "reason") + ": " + stringAt(event, "message")
	}
	return lines
}
