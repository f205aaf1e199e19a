package deploy

import (
	"context"
	"slices"
)

// What Helm adds to each object of a release, and looks for before it touches one.
const (
	helmReleaseName      = "meta.helm.sh/release-name"
	helmReleaseNamespace = "meta.helm.sh/release-namespace"
	managedByLabel       = "app.kubernetes.io/managed-by"
)

func (m manager) isHelm() bool { return m.name == "helm" && m.subresource == "" }

// succeedHelm decides which objects take over from Helm. A manifest that only adds
// to an object of somebody's release must not remove all the rest.
func (p *Plan) succeedHelm(context.Context) error {
	for _, it := range p.items {
		owner := metadata(it.live, "annotations", helmReleaseName)
		own, applied := landfallManager(it.live)
		fromChart := it.release != nil || metadata(it.desired, "labels", managedByLabel) == "Helm"
		sameRelease := it.release != nil && (owner == it.release.Name || owner == "") // hooks and the crds folder have no owner
		it.succeedsHelm = sameRelease || fromChart && applied || p.options.ForceConflicts && (fromChart || !holdsData(it.kind()))
		hasHelm := slices.ContainsFunc(managersOf(it.live), manager.isHelm)
		if hasHelm && !it.succeedsHelm {
			it.Remark = "Helm owns fields of it too, and those stay when they leave the manifest"
		}
		// Helm's marks stay, so that the move changes nothing and can be undone.
		if owner != "" && (hasHelm && it.succeedsHelm || child(own.fields, "f:metadata", "f:annotations", "f:"+helmReleaseName) != nil) {
			for key, field := range map[string]string{helmReleaseName: "annotations", helmReleaseNamespace: "annotations", managedByLabel: "labels"} {
				if value := metadata(it.live, field, key); value != "" && metadata(it.desired, field, key) == "" {
					setMetadata(it.desired, field, key, value)
				}
			}
		}
	}
	return nil
}
