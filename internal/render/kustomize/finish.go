package kustomize

import (
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/render/versions"
)

const localConfigAnnotation = "config.kubernetes.io/local-config"

// finish does what happens once in a build, after the root is assembled.
func (l *layer) finish(a *assembly) (Result, error) {
	if err := a.addHashes(); err != nil {
		return Result{}, err
	}
	if err := a.followRenames(); err != nil {
		return Result{}, err
	}
	notices, err := a.expandVars()
	if err != nil {
		return Result{}, err
	}
	if err := a.update(unlessLocal); err != nil {
		return Result{}, err
	}
	if err := a.checkUnique("after all changes it has the same name as another object", "rename one"); err != nil {
		return Result{}, err
	}
	if err := a.sort(l.spec.Get("sortOptions"), l.options.KeepOrder); err != nil {
		return Result{}, err
	}
	objects, err := l.objects(a)
	if err != nil {
		return Result{}, err
	}
	for included := range a.included {
		notices = append(notices, included.deprecations()...)
	}
	slices.SortFunc(notices, func(x, y manifest.Note) int { return x.At.Compare(y.At) })
	return Result{
		Objects: objects, Findings: append(a.findings, a.skippedByNamespace()...), Unchecked: a.unchecked,
		Notices: notices, Differences: once.DropRepeats(a.differences),
	}, nil
}

// IsForBuild reports whether an object only steers a build, and is meant for no cluster.
func IsForBuild(object manifest.Object) bool {
	return object.APIVersion() == "builtin" || object.Group() == "kustomize.config.k8s.io" || isLocal(object.Node)
}

func isLocal(object *manifest.Node) bool {
	local := object.Get("metadata", "annotations", localConfigAnnotation)
	return local != nil && local.String() != "false"
}

// unlessLocal drops an object that is there only for the build.
func unlessLocal(r *resource) (*resource, error) {
	if r.node.IsEmpty() {
		return nil, nil
	}
	if err := checkIdentified(r.node); err != nil {
		return nil, err
	}
	if isLocal(r.node) {
		return nil, nil
	}
	return r, nil
}

// objects returns the resources as they are printed.
func (l *layer) objects(a *assembly) ([]manifest.Object, error) {
	asked := l.spec.Get("buildMetadata").Strings()
	if l.options.ManagedByLabel || slices.Contains(asked, types.ManagedByLabelOption) {
		at := l.spec.Nearest("buildMetadata")
		label := manifest.NewMap(at).With(text("kustomize-v"+versions.Kustomize.Or(l.options.Version).String(), at), "app.kubernetes.io/managed-by")
		if err := a.addPairs(label, ownLabels); err != nil {
			return nil, err
		}
	}
	keep := func(key string) bool {
		return !isBuildAnnotation(key) && (key != originAnnotation || slices.Contains(asked, types.OriginAnnotations)) &&
			(key != transformersAnnotation || slices.Contains(asked, types.TransformerAnnotations))
	}
	objects := make([]manifest.Object, len(a.resources))
	for i, r := range a.resources {
		node, err := throughJSON(withStringMap(r.node, "annotations", keep))
		if err != nil {
			return nil, r.blame(err)
		}
		objects[i] = manifest.Object{Node: node}
	}
	return objects, nil
}

func isBuildAnnotation(key string) bool {
	switch name, _ := strings.CutPrefix(key, "internal."); name {
	case "config.kubernetes.io/path", "config.kubernetes.io/index", "config.k8s.io/id":
		return true
	case "config.kubernetes.io/id", "config.kubernetes.io/seqindent", "config.kubernetes.io/annotations-migration-resource-id":
		return name != key
	}
	return key == historyMark
}

// skippedByNamespace warns of chart objects that did not end up in the namespace that passed them by.
func (a *assembly) skippedByNamespace() []finding.Finding {
	var fields []*manifest.Node
	skipped := map[*manifest.Node][]*resource{}
	for _, r := range a.resources {
		// An unknown kind may well have no namespace.
		_, known := builtinSchema().clusterScoped[r.gvk]
		if field := r.skippedNamespace; field != nil && known && !r.clusterScoped && r.namespace != field.Text {
			if skipped[field] == nil {
				fields = append(fields, field)
			}
			skipped[field] = append(skipped[field], r)
		}
	}
	var findings []finding.Finding
	for _, field := range fields {
		first, subject := skipped[field][0], skipped[field][0].ref()
		if more := len(skipped[field]) - 1; more > 0 {
			subject += fmt.Sprintf(" and %d more from a chart", more)
		}
		findings = append(findings, finding.Finding{
			Rule: finding.SilentLoss, Severity: finding.Warning, Object: first.ref(),
			Message: subject + " may not land in namespace " + field.Text, At: field.At, Label: "since kustomize 5.8 this skips a chart's objects",
			Because: []manifest.Note{{At: first.node.Nearest("metadata", "namespace"), Text: "so the template, or whoever applies it, decides the namespace"}},
			Fix:     "apply into that namespace, or add a JSON patch that sets /metadata/namespace",
		})
	}
	return findings
}
