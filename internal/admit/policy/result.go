package policy

import (
	corev1 "k8s.io/api/core/v1"

	"landfall/internal/manifest"
)

// Fit is what one policy makes of one pod.
type Fit struct {
	// Pod has the policy's defaults. It shares what is unchanged with the pod that was given.
	Pod        *corev1.Pod
	Defaults   []Default
	Violations []Violation
}

// Default is a field that a policy filled in.
type Default struct {
	// Container is the container's name in the pod, or "" for a field of the pod.
	Container string
	// Field is the name within securityContext, such as "runAsUser" or "fsGroup".
	// Capabilities are "capabilities.add" and "capabilities.drop".
	Field string
	// Value is the value in words; for capabilities, those that the policy added to the list.
	Value string
	// Rule is the policy's field that did it. Its position is unknown in a stock policy.
	Rule manifest.Note
	// Range is the namespace's annotation, where the value came from one.
	Range manifest.Note
	// StandIn is true if the number is made up: the cluster will assign another.
	StandIn bool
}

// Because returns the chain that led to the value.
func (d Default) Because() []manifest.Note {
	if d.Range.Text == "" {
		return []manifest.Note{d.Rule}
	}
	return []manifest.Note{d.Rule, d.Range}
}

// Remedy is the kind of change to a pod that clears a violation.
type Remedy int

// The remedies.
const (
	// Redesign: the pod asks for something, such as a host path, that cannot just be left out.
	Redesign Remedy = iota
	// Correct the field at Path, to a value that only its author knows.
	Correct
	// Unset the field at Path. The policy then fills it in, or does not mind.
	Unset
	// Set the field at Path to Want.
	Set
	// RemoveItem takes Value out of the list at Path.
	RemoveItem
	// AddItem puts Want into the list at Path, which may be absent.
	AddItem
)

// Violation is one field for which a pod is refused.
type Violation struct {
	// Container is the container's name in the pod, or "" for the pod as a whole.
	Container string
	// Field is as in Default; outside securityContext it is such as "hostNetwork" or "volumes".
	Field string
	// Path leads from the pod to the field, as for manifest.Node.Get. For a value
	// that a container inherits, it leads to the pod's field.
	Path []string
	// Value is what was refused, in words, or "" if the field is unset.
	Value string
	// Text says what is wrong, and Entry is how the API server lists it.
	Text, Entry string
	Remedy      Remedy
	// Want is a bool, an int64 or a string.
	Want any
	// Rule is the policy's field that refuses it.
	Rule manifest.Note
	// Range and StandIn are as in Default, for a value outside the namespace's range.
	Range   manifest.Note
	StandIn bool
}
