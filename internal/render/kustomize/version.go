package kustomize

import (
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/render/versions"
)

// meets notes that the input at a position depends on a change, and reports whether the build's release has it.
func (a *assembly) meets(change *versions.Change, at manifest.Position) bool {
	if found := change.At(at); len(a.differences) == 0 || a.differences[len(a.differences)-1] != found {
		a.differences = append(a.differences, found)
	}
	return change.In(a.version)
}

// requireField refuses a field that the build's release does not know yet. The field may be nil.
func (a *assembly) requireField(change *versions.Change, field *manifest.Node) error {
	if field == nil || a.meets(change, field.At) {
		return nil
	}
	return manifest.Errorf(field.At, "unknown field %s in kustomize %s", field.Key, versions.Kustomize.Or(a.version)).
		WithNote(field.At, "%s", change.Text).
		WithHint("if your deployer has a newer kustomize, name it with --%s; else remove the field", versions.Kustomize.Flag)
}

// checkBasePath refuses a folder such as "../a - ../b", which a slip in indentation makes of two entries.
func (l *layer) checkBasePath(a *assembly, entry *manifest.Node) error {
	isAmbiguous := func(name string) bool { return name != ".." && strings.Contains(name, "..") }
	if !slices.ContainsFunc(strings.Split(entry.Text, "/"), isAmbiguous) {
		return nil
	}
	if _, err := l.resolve(l.absolute(entry.Text)); err != nil || !a.meets(versions.AmbiguousBaseRefused, entry.At) {
		return nil //nolint:nilerr // it is a remote base, whose address may hold anything
	}
	return manifest.Errorf(entry.At, "the path %s is ambiguous", entry.Text).
		WithNote(entry.At, "%s", versions.AmbiguousBaseRefused.Text).
		WithHint("if this is two entries, indent them alike; else rename the folder")
}

// isAdmissionPolicy tells the kinds that versions.AdmissionPoliciesClusterScoped is about.
func (g gvk) isAdmissionPolicy() bool {
	return g.group == "admissionregistration.k8s.io" && g.version == "v1" &&
		(g.kind == "ValidatingAdmissionPolicy" || g.kind == "ValidatingAdmissionPolicyBinding")
}
