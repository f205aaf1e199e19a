package argo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"landfall/internal/finding"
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
	// A generator gives the name of a cluster for a server that it does not know.
	if i := slices.IndexFunc(known, func(d destination) bool {
		return given.name != "" && d.name == given.name || given.server != "" && cmp.Or(d.server, d.name) == given.server
	}); i >= 0 {
		return known[i]
	}
	return given
}

// verifyNamespace reports a destination's namespace that no cluster can have, if anything is to go there.
func verifyNamespace(d plan.Declaration, unit *plan.Unit) {
	written := unit.By.Get("spec", "destination", "namespace")
	name := written.String()
	if name == "" || name != unit.Namespace || isOpen(name) || len(validation.IsDNS1123Label(name)) == 0 {
		return
	}
	if slices.ContainsFunc(unit.Objects, func(object manifest.Object) bool {
		namespaced, known := d.Scopes(unit).Namespaced(object)
		return known && namespaced && cmp.Or(object.Namespace(), name) == name
	}) {
		d.ReportOn(unit, finding.Finding{
			Rule: finding.Refused, Key: "namespace", At: written.At, Label: "not a DNS label",
			Message: fmt.Sprintf("%s will not sync: no namespace can have the name %q", unit.By.Name(), name),
			Fix:     "use at most 63 lower-case letters, digits and hyphens",
		})
	}
}

// destinations returns the clusters that the tree registers or the settings name. Where both know one, the settings win.
// They are complete if the settings give labels, since a cluster may be named there only for its flags.
func destinations(site *plan.Site) (known []destination, complete bool) {
	indexOf := func(name string) int {
		return slices.IndexFunc(known, func(d destination) bool { return d.name == name })
	}
	for _, secret := range secretsOf(site, "cluster") {
		data := plan.Data(secret)
		d := destination{data["name"].String(), strings.TrimSuffix(data["server"].String(), "/"), data["project"].String(), secret.Labels(), secret.Annotations()}
		if d.name != "" && !plan.IsSealed(d.name+d.server) && !d.unknown() && indexOf(d.name) < 0 {
			known = append(known, d)
		}
	}
	file := site.Holder().Settings
	if file == nil {
		return known, false
	}
	for _, one := range file.Clusters {
		if indexOf(one.Name) < 0 {
			known = append(known, destination{name: one.Name})
		}
		d := &known[indexOf(one.Name)]
		d.server = cmp.Or(strings.TrimSuffix(one.Server, "/"), d.server)
		if d.name == ownName {
			d.server = ownServer
		}
		d.labels, d.annotations = labels.Merge(d.labels, one.Labels), labels.Merge(d.annotations, one.Annotations)
		complete = complete || len(one.Labels) > 0
	}
	return known, complete
}

// secretsOf returns those that register a "cluster" or a "repository" with Argo CD.
func secretsOf(site *plan.Site, what string) []manifest.Object {
	return site.All("", "Secret", secretType, func(secret manifest.Object) bool {
		return secret.Get("metadata", "labels", secretType).String() == what
	})
}
