package workload

import (
	"cmp"

	"landfall/internal/manifest"
)

// A Requester is the user that sends a pod to the API server.
type Requester struct {
	User   string
	Groups []string
	// Assumed is true for the creator of a bare Pod that the user has not named.
	Assumed bool
	// Deployer is the object whose controller is assumed, if there is one.
	Deployer manifest.Object
}

// ServiceAccount returns the requester that a controller running as the given
// service account is.
func ServiceAccount(namespace, name string) Requester {
	return Requester{
		User:   "system:serviceaccount:" + namespace + ":" + name,
		Groups: []string{"system:serviceaccounts", "system:serviceaccounts:" + namespace, "system:authenticated"},
	}
}

// creator returns who creates bare Pods.
func (o Options) creator() Requester {
	if o.Requester.User != "" || o.Requester.Groups != nil {
		return o.Requester
	}
	creator := Requester{User: "developer", Groups: []string{"system:authenticated"}}
	if o.Deployer.Node != nil {
		creator = ServiceAccount(controllerAccount(o.Deployer))
	}
	creator.Assumed, creator.Deployer = true, o.Deployer
	return creator
}

// controllerAccount returns the service account with which a default
// installation of Argo CD or Flux applies what an object deploys.
func controllerAccount(deployer manifest.Object) (namespace, name string) {
	spec := deployer.Get("spec")
	if deployer.Group() != "argoproj.io" {
		if own := spec.Get("serviceAccountName").String(); own != "" {
			return cmp.Or(deployer.Namespace(), "flux-system"), own
		}
		if deployer.Kind() == "HelmRelease" {
			return "flux-system", "helm-controller"
		}
		return "flux-system", "kustomize-controller"
	}
	destination := cmp.Or(spec.Get("destination"), spec.Get("template", "spec", "destination"))
	switch {
	case destination.Get("server").String() != "https://kubernetes.default.svc" && destination.Get("name").String() != "in-cluster":
		return "kube-system", "argocd-manager"
	case deployer.Namespace() == "openshift-gitops":
		return "openshift-gitops", "openshift-gitops-argocd-application-controller"
	}
	return cmp.Or(deployer.Namespace(), "argocd"), "argocd-application-controller"
}
