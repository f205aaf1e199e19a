package deploy

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"landfall/internal/cluster/kube"
	"landfall/internal/secret"
)

// valuesOf returns what the keys of a Secret hold.
func valuesOf(object map[string]any) (values []string) {
	for _, encoded := range child(object, "data") {
		if value, err := base64.StdEncoding.DecodeString(fmt.Sprint(encoded)); err == nil {
			values = append(values, string(value))
		}
	}
	return values
}

// secretValues returns the values of an item's secret fields, rendered and live.
func (it *item) secretValues() (values []string) {
	isSecret := it.secretTest()
	for _, object := range []*kube.Object{it.desired, it.live} {
		eachScalar(object, func(path string, scalar any) {
			if scalar != nil && isSecret(path) {
				values = append(values, fmt.Sprint(scalar))
			}
		})
		if object != nil && it.kind() == secretKind {
			values = append(values, valuesOf(object.Object)...)
		}
	}
	return values
}

// hideShort hides the values that the redactor leaves, because it serves every message and
// they would garble those. One of a byte or two is hidden only where it is a word.
func hideShort(text string, values []string) string {
	const shortestInWord, longest = 3, 7
	hidden := make([]bool, len(text))
	for _, value := range values {
		value = strings.TrimSpace(value)
		for at := 0; value != "" && len(value) <= longest && at+len(value) <= len(text); at++ {
			end := at + len(value)
			isWord := (at == 0 || !isAlphanumeric(text[at-1])) && (end == len(text) || !isAlphanumeric(text[end]))
			for i := at; i < end && text[at:end] == value && (isWord || len(value) >= shortestInWord); i++ {
				hidden[i] = true
			}
		}
	}
	var out strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			out.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString(secret.Redacted)
		}
	}
	return out.String()
}

// redactFor returns the filter for what the server says of one item.
func (p *Plan) redactFor(it *item) func(string) string {
	values := it.secretValues()
	return func(text string) string { return hideShort(p.Redact(text), values) }
}

// redactForPod returns the filter for what a pod wrote. If it cannot know every secret that the pod has, it also says why.
func (p *Plan) redactForPod(ctx context.Context, owner *item, pod *corev1.Pod) (redact func(string) string, unknown string) {
	values := owner.secretValues()
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&corev1.Pod{Spec: pod.Spec}) // a pod always converts
	uses := referencesOf(&kube.Object{Object: content}, pod.Namespace)
	for _, it := range filter(p.items, uses.has) {
		values = append(values, p.learned[it]...)
	}
	for _, name := range slices.Sorted(slices.Values(uses.secrets())) {
		live, err := p.client.Get(ctx, secretsIn(pod.Namespace).Named(name))
		if err != nil {
			unknown = "Secret " + name + " cannot be read"
		} else if live != nil {
			values = append(values, valuesOf(live.Object)...)
		}
	}
	if slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.CSI != nil && strings.Contains(v.CSI.Driver, "secret") }) ||
		pod.Annotations["vault.hashicorp.com/agent-inject"] == "true" {
		unknown = "the pod has secrets from outside the cluster"
	}
	own := secret.NewRedactor(values...)
	return func(text string) string { return hideShort(own.Redact(p.Redact(text)), values) }, unknown
}
