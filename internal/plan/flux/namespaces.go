package flux

import (
	"cmp"
	"fmt"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan"
)

// requireNamespaces tells of an object that needs a namespace and has none. Unlike kubectl, kustomize-controller has no default.
func requireNamespaces(d plan.Declaration) {
	if d.Object.Group() == helmGroup || !d.IsWholeChain() { // else a parent may patch a targetNamespace in
		return
	}
	for _, unit := range d.Units {
		if unit.Flags.Namespace != "" {
			continue
		}
		for _, object := range unit.Objects {
			if namespaced, _ := d.Scopes(unit).Namespaced(object); !namespaced || object.Namespace() != "" || isSkipped(object) {
				continue
			}
			d.ReportOn(unit, finding.Finding{
				Rule: finding.Refused, Object: object.Ref(), Key: "no namespace", At: object.Nearest("metadata", "name"), Label: "nothing gives this a namespace",
				Message: fmt.Sprintf("Flux will not deploy %s: %s has no namespace", unit.By.Name(), object.Ref()),
				Because: []manifest.Note{{At: unit.By.Nearest("spec"), Text: unit.By.Ref() + " has no targetNamespace, and Flux has no default"}},
				Symptom: object.Ref() + " namespace not specified", Fix: "set metadata.namespace, the kustomization's namespace, or spec.targetNamespace",
			})
			break // one remedy serves them all
		}
	}
}

// isSkipped is true of an object that Flux is told not to apply.
func isSkipped(object manifest.Object) bool {
	mark := func(key string) string {
		return strings.ToLower(cmp.Or(object.Annotation(kustomizeGroup+key), object.Get("metadata", "labels", kustomizeGroup+key).String()))
	}
	return mark("/reconcile") == "disabled" || mark("/ssa") == "ignore"
}
