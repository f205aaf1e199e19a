package flux

import (
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/plan"
)

// madeNames returns the names of the Secrets and ConfigMaps that a controller of the cluster may make or copy:
// every text in a custom resource, such as an ExternalSecret, and the names of those that ask to be copied.
func madeNames(declarations []plan.Declaration) map[string]bool {
	names, seen := map[string]bool{}, map[*plan.Unit]bool{}
	for _, d := range declarations {
		for _, unit := range append(slices.Clip(d.Units), d.Holder()) {
			if seen[unit] {
				continue
			}
			seen[unit] = true
			for _, object := range unit.Objects {
				if isCopied(object) {
					names[object.Name()] = true
				}
				if group := object.Group(); strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io") && !strings.HasSuffix(group, "toolkit.fluxcd.io") {
					object.Find(func(node *manifest.Node) bool { names[node.Text] = true; return false })
				}
			}
		}
	}
	return names
}

// isCopied goes by the annotations of Reflector, kubernetes-replicator and Config Syncer.
func isCopied(object manifest.Object) bool {
	return slices.ContainsFunc(object.Get("metadata", "annotations").Keys(), func(key string) bool {
		return strings.HasPrefix(key, "reflector.") || strings.HasPrefix(key, "replicator.") || strings.HasPrefix(key, "kubed.")
	})
}
