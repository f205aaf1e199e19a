// Package flux follows Flux's Kustomizations and HelmReleases as its controllers deploy them.
//
// The rules are those of https://github.com/fluxcd/kustomize-controller, https://github.com/fluxcd/helm-controller
// and https://github.com/fluxcd/pkg/tree/main/kustomize, which is the oracle in tests.
package flux

import (
	"cmp"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/workload"
)

const (
	kustomizeGroup = "kustomize.toolkit.fluxcd.io"
	helmGroup      = "helm.toolkit.fluxcd.io"
	sourceGroup    = "source.toolkit.fluxcd.io"
	operatorGroup  = "fluxcd.controlplane.io"

	// bootstrapName is that of Flux's namespace, and of the source and the Kustomization that an installation makes.
	bootstrapName = "flux-system"
)

// Deployer is Flux.
type Deployer struct{}

// Role implements plan.Deployer.
func (Deployer) Role(object manifest.Object) plan.Role {
	switch kind := object.Kind(); {
	case kind == "Kustomization" && object.Group() == kustomizeGroup, kind == "FluxInstance" && object.Group() == operatorGroup:
		return plan.Leads
	case kind == "HelmRelease" && strings.HasSuffix(object.Group(), "fluxcd.io"), kind == "ResourceSet" && object.Group() == operatorGroup:
		return plan.Installs
	}
	return plan.Foreign
}

// Marks implements plan.Deployer.
func (Deployer) Marks() []string { return []string{kustomizeGroup + "/v1", "FluxInstance"} }

// Home goes by Flux's convention, by which clusters/NAME is the entry point of a cluster.
func (Deployer) Home(entry string) plan.Home {
	entry = strings.TrimSuffix(entry, "/"+bootstrapName)
	home := plan.Home{Key: "flux " + entry, Name: entry, OwnName: entry, Unrestricted: true}
	names := strings.Split(entry, "/")
	if i := slices.Index(names, "clusters"); i >= 0 && i+1 < len(names) {
		home.Key, home.Sure = "flux "+strings.Join(names[:i+2], "/"), true
		home.Name, home.OwnName = names[i+1], strings.Join(names[i+1:], "/")
	}
	return home
}

// Declare implements plan.Deployer.
func (Deployer) Declare(site *plan.Site, object manifest.Object) []plan.Order {
	switch {
	case object.Kind() == "Kustomization":
		return declareKustomization(site, object)
	case object.Kind() == "FluxInstance":
		return declareInstance(site, object)
	case object.Kind() == "ResourceSet":
		site.Abandon(object.Nearest("kind"), "the Flux Operator fills in its templates")
	case object.Group() != helmGroup:
		site.Leave(object.Nearest("metadata", "name"), "its chart was not rendered: it is for Flux 1")
	default:
		return declareRelease(site, object)
	}
	return nil
}

// newOrder returns what a Kustomization and a HelmRelease have in common.
func newOrder(site *plan.Site, object manifest.Object, controller string) plan.Order {
	spec := object.Get("spec")
	order := plan.Order{
		By: object, DeployedBy: manifest.Note{At: cmp.Or(spec.Get("targetNamespace"), object.Get("metadata", "name"), object.Node).At, Text: object.Ref()},
		Destination: cmp.Or(spec.Get("kubeConfig", "secretRef", "name"), spec.Get("kubeConfig", "configMapRef", "name")).String(),
		Creator:     workload.ServiceAccount(bootstrapName, controller),
	}
	if account := spec.Get("serviceAccountName").String(); account != "" {
		order.Creator = workload.ServiceAccount(cmp.Or(site.NamespaceOf(object), bootstrapName), account)
	}
	order.Creator.Assumed, order.Creator.Deployer = true, object
	return order
}

// referent returns the id of what a reference in an object names.
func referent(site *plan.Site, owner manifest.Object, reference *manifest.Node) manifest.ID {
	id := manifest.ID{
		Group: sourceGroup, Kind: reference.Get("kind").String(), Name: reference.Get("name").String(),
		Namespace: cmp.Or(reference.Get("namespace").String(), site.NamespaceOf(owner)),
	}
	if id.Kind == "ConfigMap" || id.Kind == "Secret" {
		id.Group = ""
	}
	return id
}

// withCommonMetadata sets the labels and annotations of spec.commonMetadata on each object itself.
func withCommonMetadata(objects []manifest.Object, common *manifest.Node) []manifest.Object {
	if common.IsEmpty() {
		return objects
	}
	marked := slices.Clone(objects)
	for i, object := range objects {
		marked[i].Node = object.With(object.Get("metadata").Merged(common.Only("labels", "annotations")), "metadata")
	}
	return marked
}
