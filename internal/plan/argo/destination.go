package argo

import (
	"cmp"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/plan"
)

// The cluster that Argo CD runs in.
const (
	ownName   = "in-cluster"
	ownServer = "https://kubernetes.default.svc"
)

const secretType = "argocd.argoproj.io/secret-type"

// A destination is a cluster. Its name or its server may be unknown, and is then empty.
type destination struct {
	name, server, project string
	labels, annotations   map[string]string
}

func (d destination) isOwn() bool { return d.server == ownServer }

func (d destination) unknown() bool { return isOpen(d.name) || isOpen(d.server) }

// destinationOf completes an Application's destination, so that one cluster has one name however it is written.
func destinationOf(site *plan.Site, written *manifest.Node) destination {
	given := destination{name: written.Get("name").String(), server: strings.TrimSuffix(written.Get("server").String(), "/")}
	if given.name == ownName || given.server == ownServer || given.name+given.server == "" {
		return destination{name: cmp.Or(given.name, ownName), server: ownServer}
	}
	if given.unknown() {
		return given
	}
	known, _ := destinations(site)
	if i := slices.IndexFunc(known, func(d destination) bool {
		return given.name != "" && d.name == given.name || given.server != "" && d.server == given.server
	}); i >= 0 {
		return known[i]
	}
	return given
}

// destinations returns the clusters that the settings name, which are then all, or else those that the tree registers.
func destinations(site *plan.Site) (known []destination, complete bool) {
	if file := site.Holder().Settings; file != nil && len(file.Clusters) > 0 {
		for _, one := range file.Clusters {
			d := destination{name: one.Name, server: one.Server, labels: one.Labels, annotations: one.Annotations}
			if d.name == ownName {
				d.server = ownServer
			}
			known = append(known, d)
		}
		return known, true
	}
	for _, secret := range site.All("", "Secret", secretType, func(secret manifest.Object) bool { return secret.Labels()[secretType] == "cluster" }) {
		data := plan.Data(secret)
		d := destination{data["name"].String(), strings.TrimSuffix(data["server"].String(), "/"), data["project"].String(), secret.Labels(), secret.Annotations()}
		if d.name != "" && !plan.IsSealed(d.name+d.server) && !d.unknown() && !slices.ContainsFunc(known, func(other destination) bool { return other.name == d.name }) {
			known = append(known, d)
		}
	}
	return known, false
}
