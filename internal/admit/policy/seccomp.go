package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// SeccompField returns the field for a profile's name in an annotation, or nil if it is none.
func SeccompField(name string) *corev1.SeccompProfile {
	if file, ok := strings.CutPrefix(name, corev1.SeccompLocalhostProfileNamePrefix); ok && file != "" {
		return &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeLocalhost, LocalhostProfile: &file}
	}
	switch {
	case isRuntimeDefault(name):
		return &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
	case name == corev1.SeccompProfileNameUnconfined:
		return &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeUnconfined}
	}
	return nil
}

// seccompName is the inverse of SeccompField.
func seccompName(field *corev1.SeccompProfile) string {
	switch {
	case field == nil:
	case field.Type == corev1.SeccompProfileTypeRuntimeDefault:
		return corev1.SeccompProfileRuntimeDefault
	case field.Type == corev1.SeccompProfileTypeUnconfined:
		return corev1.SeccompProfileNameUnconfined
	case field.Type == corev1.SeccompProfileTypeLocalhost && field.LocalhostProfile != nil:
		return corev1.SeccompLocalhostProfileNamePrefix + *field.LocalhostProfile
	}
	return ""
}

func isRuntimeDefault(name string) bool {
	return name == corev1.SeccompProfileRuntimeDefault || name == corev1.DeprecatedSeccompProfileDockerDefault
}

// seccompOf reads a field, unless the policy is an SCC from before the fields.
func (t *trial) seccompOf(field *corev1.SeccompProfile) string {
	if t.Policy.isSCC() && t.Policy.release < SinceV2 {
		return ""
	}
	return seccompName(field)
}

// seccompRule names the policy's field for seccomp; a PodSecurityPolicy has two.
func (t *trial) seccompRule(ofPSP string) string {
	if t.Policy.isSCC() {
		return "seccompProfiles"
	}
	return ofPSP
}

func (t *trial) defaultSeccomp() {
	context, annotated := t.Pod.Spec.SecurityContext, t.Pod.Annotations[corev1.SeccompPodAnnotationKey]
	profile := cmp.Or(annotated, t.seccompOf(context.SeccompProfile), t.Policy.defaultSeccomp)
	if profile == "" {
		return
	}
	// Copying the pod's own field to the annotation is a change too, which bears on the choice of a PodSecurityPolicy.
	if annotated == "" {
		Annotate(t.Pod, corev1.SeccompPodAnnotationKey, profile)
		t.filled(nil, "seccompProfile", profile, t.seccompRule(defaultSeccompKey), Allocated{})
	}
	if t.Policy.release >= sinceSeccompField {
		context.SeccompProfile = SeccompField(profile)
	}
}

func (t *trial) checkSeccomp(c *Container) {
	key, profile, path := t.effectiveSeccomp(c)
	allowed := t.Policy.seccompProfiles
	if listAllows(allowed, profile) || len(allowed) == 0 && profile == "" ||
		isRuntimeDefault(profile) && slices.ContainsFunc(allowed, isRuntimeDefault) {
		return
	}
	text := "seccomp may not be set"
	if len(allowed) > 0 {
		valid := strings.Join(allowed, ",")
		if t.Policy.isSCC() {
			valid = fmt.Sprint(allowed)
		}
		text = profile + " is not an allowed seccomp profile. Valid values are " + valid
	}
	v := Violation{Field: "seccompProfile", Path: path, Value: profile, Text: text, Entry: forbiddenAnnotation(key, text), Remedy: Unset}
	if len(allowed) > 0 && t.Policy.defaultSeccomp == "" {
		v.Path, v.Remedy, v.Want = []string{"metadata", "annotations", corev1.SeccompPodAnnotationKey}, Set, allowed[0]
	}
	t.refuse(c, t.seccompRule(allowedSeccompKey), v)
}

// effectiveSeccomp returns the annotation that the server names in a refusal,
// the profile in force, and the path of the field or annotation that sets it.
func (t *trial) effectiveSeccomp(c *Container) (key, profile string, path []string) {
	key = corev1.SeccompPodAnnotationKey
	annotation := func(key string) []string { return []string{"metadata", "annotations", key} }
	profile, path = t.Pod.Annotations[key], annotation(key)
	if t.podSetsSeccomp {
		path = []string{"spec", "securityContext", "seccompProfile"}
	}
	if c == nil {
		return key, profile, path
	}
	key = corev1.SeccompContainerAnnotationKeyPrefix + c.Name
	annotated, isAnnotated := t.Pod.Annotations[key]
	switch own := t.seccompOf(c.SecurityContext.SeccompProfile); {
	case isAnnotated:
		return key, cmp.Or(own, annotated), annotation(key)
	case own != "":
		return key, own, c.FieldPath("seccompProfile")
	}
	return key, cmp.Or(t.seccompOf(c.pod.SeccompProfile), profile), path
}
