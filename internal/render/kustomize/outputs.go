package kustomize

import (
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// OutputNames returns the file that kustomize gives each object when its output is a folder.
func OutputNames(objects []manifest.Object) ([]string, error) {
	var a assembly
	namespaces := map[string]bool{}
	for _, object := range objects {
		r := a.newResource(object.Node)
		a.resources = append(a.resources, r)
		if !r.clusterScoped {
			namespaces[r.id().namespace] = true
		}
	}
	names, taken := make([]string, len(objects)), map[string]bool{}
	for i, r := range a.resources {
		parts := []string{"", r.group, r.version, r.kind, r.name}
		if len(namespaces) > 1 && !r.clusterScoped {
			parts[0] = r.id().namespace
		}
		name := strings.ToLower(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "_")) + ".yaml"
		if filepath.Base(name) != name || taken[name] {
			return nil, r.blame(manifest.Errorf(r.node.At, "it cannot have the file %s to itself", name).WithHint("write the output to one file"))
		}
		names[i], taken[name] = name, true
	}
	return names, nil
}
