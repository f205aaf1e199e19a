package node

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"landfall/internal/node/kernel"
	"landfall/internal/placeholder"
)

// What a real run gets for the things that only a cluster can give.
const (
	someText = "placeholder"
	loopback = "127.0.0.1"
)

// atRunTime returns the stand-in for a real run, and else placeholder.Unknown.
func (p *Pod) atRunTime(standIn string) string {
	if p.values == symbolic {
		return placeholder.Unknown
	}
	return standIn
}

func (p *Pod) text(content kernel.Content) string {
	if content.Unknown {
		return p.atRunTime(someText)
	}
	return string(content.Data)
}

// Hostname returns the pod's host name. A controller makes the name up.
func (p *Pod) Hostname() string {
	if p.Spec.Hostname != "" {
		return p.Spec.Hostname
	}
	name := p.field("metadata.name")
	return name[:min(len(name), 63)]
}

// field returns a value of the downward API.
func (p *Pod) field(fieldPath string) string {
	meta := p.Verdict.Pod.ObjectMeta
	section, key, subscripted := strings.Cut(strings.TrimSuffix(fieldPath, "']"), "['")
	switch section {
	case "metadata.name":
		if p.Workload.Owner.Kind() == "Pod" {
			return meta.Name
		}
		return p.atRunTime(meta.Name)
	case "metadata.namespace":
		return meta.Namespace
	case "spec.serviceAccountName":
		return cmp.Or(p.Spec.ServiceAccountName, "default")
	case "metadata.labels", "metadata.annotations":
		values := meta.Labels
		if section == "metadata.annotations" {
			values = meta.Annotations
		}
		if !subscripted {
			return p.atRunTime(formatMap(values))
		}
		return cmp.Or(values[key], p.atRunTime(""))
	case "status.podIP", "status.podIPs", "status.hostIP", "status.hostIPs":
		return p.atRunTime(loopback)
	}
	return p.atRunTime(someText)
}

func formatMap(values map[string]string) string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, fmt.Sprintf("%s=%q", key, values[key]))
	}
	return strings.Join(lines, "\n")
}

// resourceValue returns a request or limit in units of its divisor, rounded up.
// One that is not set stands for the node's size.
func resourceValue(container *corev1.Container, selector *corev1.ResourceFieldSelector) string {
	section, name, _ := strings.Cut(selector.Resource, ".")
	list := container.Resources.Limits
	if section == "requests" {
		list = container.Resources.Requests
	}
	amount, set := list[corev1.ResourceName(name)]
	if !set && name == "cpu" {
		amount = resource.MustParse("1")
	} else if !set {
		amount = resource.MustParse("1Gi")
	}
	divisor := selector.Divisor.MilliValue()
	if divisor <= 0 {
		divisor = 1000
	}
	return fmt.Sprint((amount.MilliValue() + divisor - 1) / divisor)
}
