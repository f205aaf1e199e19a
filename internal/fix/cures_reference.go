package fix

import (
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/render"
)

// referenceCures tries the objects of the unit that a missing name is a near miss of.
func (t *target) referenceCures() []cure {
	var cures []cure
	var visit func(node *manifest.Node, path []string, inside bool)
	visit = func(node *manifest.Node, path []string, inside bool) {
		inside = inside || node.At.Compare(t.At) == 0
		if kind := referredKind(path); inside && kind != "" {
			cures = append(cures, t.referTo(kind, node.Text, t.field(path))...)
		}
		for i, child := range node.Children {
			visit(child, append(slices.Clip(path), stepTo(node, i)), inside)
		}
	}
	visit(t.workload.Tree, nil, false)
	return cures
}

// referredKind returns the kind of object that the pod field at path names, if it names one.
func referredKind(path []string) string {
	switch field := strings.Join(path[max(0, len(path)-2):], "."); field {
	case "secretKeyRef.name", "secretRef.name", "secret.name", "secret.secretName":
		return "Secret"
	case "configMapKeyRef.name", "configMapRef.name", "configMap.name":
		return "ConfigMap"
	case "persistentVolumeClaim.claimName":
		return "PersistentVolumeClaim"
	case "spec.serviceAccountName":
		return "ServiceAccount"
	}
	return ""
}

func (t *target) referTo(kind, written string, reference place) []cure {
	unit, namespace := t.units[0], t.workload.Manifest.Namespace
	var cures []cure
	for _, object := range unit.Objects {
		name, hashed := object.Name(), hasHashSuffix(object.Name(), written)
		if _, near := manifest.Closest(written, []string{name}); object.Kind() != kind || !near && !hashed && name != written {
			continue
		}
		rename := cure{text: "refer to %s", items: []string{kind + " " + name}, cost: costSetting + 1, changes: []change{reference.set(name)}}
		if object.Namespace() == "" && unit.Namespace != namespace {
			move := cure{text: "put %s in the pod's namespace", items: rename.items, cost: costSetting}
			move.changes = []change{place{t.units[:1], object, []string{"metadata", "namespace"}}.set(namespace)}
			rename.text, rename.changes = move.text+", and refer to it", append(rename.changes, move.changes...)
			cures = append(cures, move)
		}
		// A generator's suffix changes with its content, so it must not be written down.
		if !hashed || unit.Kind == render.Manifests {
			cures = append(cures, rename)
		}
	}
	return cures
}

// hasHashSuffix reports whether name is base with the suffix of a kustomize generator.
func hasHashSuffix(name, base string) bool {
	const hashLength = 10
	return strings.HasPrefix(name, base+"-") && len(name) == len(base)+1+hashLength
}
