package builtin

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// A securityLevel is one of the two places that have a securityContext, and the fields that it has there.
type securityLevel struct {
	name   string
	fields []string
}

var securityLevels = sync.OnceValues(func() (pod, container securityLevel) {
	return securityLevel{"pod", fieldNames[corev1.PodSecurityContext]()}, securityLevel{"container", fieldNames[corev1.SecurityContext]()}
})

func fieldNames[T any]() []string {
	var names []string
	for field := range reflect.TypeFor[T]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	return names
}

// strayFields warns of each misspelt or misplaced field of a securityContext.
// The verdict leaves such a field out, as the API server does, and its author should know.
func strayFields(pod *workload.Pod) []finding.Finding {
	ofPod, ofContainer := securityLevels()
	found := ofPod.strays(pod.Tree.Get("spec"), ofContainer, pod, "")
	for _, container := range pod.Containers {
		found = append(found, ofContainer.strays(container.Tree, ofPod, pod, container.OwnName)...)
	}
	return found
}

func (l securityLevel) strays(holder *manifest.Node, other securityLevel, pod *workload.Pod, container string) []finding.Finding {
	var found []finding.Finding
	for _, field := range holder.Get("securityContext").Fields() {
		if slices.Contains(l.fields, field.Key) || field.IsNull() || strings.HasPrefix(field.Key, "$") { // $patch is a directive
			continue
		}
		fix := "remove it, or correct its indentation"
		if slices.Contains(other.fields, field.Key) {
			fix = fmt.Sprintf("move it to the %s's securityContext", other.name)
		} else if near, ok := manifest.Closest(field.Key, l.fields); ok {
			fix = fmt.Sprintf("did you mean %s?", near)
		}
		found = append(found, finding.Finding{
			Rule: finding.SilentLoss, Severity: finding.Warning, Object: pod.Ref, Container: container, At: field.At, Fix: fix,
			Message: fmt.Sprintf("a %s's securityContext has no field %s", l.name, field.Key),
			Label:   "the API server drops this, or refuses the object if the client asks it to be strict, as kubectl does",
		})
	}
	return found
}
