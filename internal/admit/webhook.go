package admit

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

const webhookKind = "MutatingWebhookConfiguration"

// A webhook is one that is asked about new pods, and may change them.
type webhook struct {
	name             string
	at               manifest.Position
	namespaces, pods labels.Selector
}

func podWebhooks(c *cluster.View) []webhook {
	var webhooks []webhook
	for _, entry := range c.List(webhookKind, "") {
		for _, hook := range entry.Get("webhooks").Items() {
			if slices.ContainsFunc(hook.Get("rules").Items(), coversNewPods) && !isFollowed(c, hook.Get("name").String()) {
				webhooks = append(webhooks, webhook{
					hook.Get("name").String(), hook.At, cluster.Selector(hook.Get("namespaceSelector")), cluster.Selector(hook.Get("objectSelector")),
				})
			}
		}
	}
	return webhooks
}

// isFollowed reports whether a webhook is that of a policy engine whose policies are in sight, and so are applied by a plugin.
func isFollowed(c *cluster.View, hook string) bool {
	return strings.Contains(hook, ".kyverno.svc") && len(c.Kinds("kyverno.io"))+len(c.Kinds("policies.kyverno.io")) > 0 ||
		hook == "mutation.gatekeeper.sh" && len(c.Kinds("mutations.gatekeeper.sh")) > 0
}

func coversNewPods(rule *manifest.Node) bool {
	resources := rule.Get("resources")
	return cluster.Covers(rule.Get("operations"), "CREATE") && cluster.Covers(rule.Get("apiGroups"), "") &&
		(cluster.Covers(resources, "pods") || cluster.Covers(resources, "*/*")) && rule.Get("scope").String() != "Cluster"
}

// noteWebhooks lists the pod as unchecked where something may change it on the way in.
func (r *review) noteWebhooks() {
	var names []string
	var at manifest.Position
	for _, hook := range r.webhooks {
		if hook.namespaces.Matches(labels.Set(r.namespace.labels)) && hook.pods.Matches(labels.Set(r.Pod.Labels)) {
			names = append(names, hook.name)
			if !at.Known() {
				at = hook.at
			}
		}
	}
	if len(names) > 0 {
		r.leaveUnchecked(at, "a webhook may change the pod: "+strings.Join(slices.Compact(names), ", "), false)
	} else if mesh, request := r.meshOfNamespace(); mesh != "" {
		r.leaveUnchecked(request.At, "the containers that the webhook of "+mesh+" adds are not known", false)
	}
}

// meshOfNamespace finds a namespace's request for sidecars, where the mesh's
// own webhook is not in sight. A pod that speaks for itself is not covered.
func (r *review) meshOfNamespace() (string, *manifest.Node) {
	metadata := r.namespace.Get("metadata")
	for _, mesh := range []struct{ name, section, key, podKey string }{
		{"Istio", "labels", "istio-injection", "sidecar.istio.io/inject"},
		{"Istio", "labels", "istio.io/rev", "sidecar.istio.io/inject"},
		{"Linkerd", "annotations", "linkerd.io/inject", "linkerd.io/inject"},
		{"Kuma", "labels", "kuma.io/sidecar-injection", "kuma.io/sidecar-injection"},
	} {
		if request := metadata.Get(mesh.section, mesh.key); request != nil {
			if request.Text == "disabled" || request.Text == "false" || r.Pod.Labels[mesh.podKey]+r.Pod.Annotations[mesh.podKey] != "" {
				break
			}
			return mesh.name, request
		}
	}
	return "", nil
}
