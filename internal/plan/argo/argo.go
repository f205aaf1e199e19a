// Package argo follows Argo CD's Applications and ApplicationSets as its controllers deploy them.
//
// The rules are those of https://github.com/argoproj/argo-cd: reposerver/repository for
// sources, applicationset for generators, and pkg/apis/application for projects.
package argo

import (
	"landfall/internal/manifest"
	"landfall/internal/plan"
)

const group = "argoproj.io"

// Deployer is Argo CD.
type Deployer struct{}

// Role implements plan.Deployer.
func (Deployer) Role(object manifest.Object) plan.Role {
	if object.Is(group, "Application") || object.Is(group, "ApplicationSet") {
		return plan.Leads
	}
	return plan.Foreign
}

// Marks has a field too, for the values of a chart that writes Applications.
func (Deployer) Marks() []string { return []string{group + "/v1", "repoURL"} }

// Home is the cluster that Argo CD runs in.
func (Deployer) Home(entry string) plan.Home {
	return plan.Home{Key: ownName, Name: ownName, OwnName: ownName + " of " + entry, Sure: true, ByHand: true}
}

// Declare implements plan.Deployer.
func (Deployer) Declare(site *plan.Site, object manifest.Object) []plan.Order {
	if object.Kind() == "Application" {
		return application{Site: site, Object: object, written: object}.orders()
	}
	applications, err := generate(site, object)
	site.Fail(err)
	var orders []plan.Order
	for _, app := range applications {
		if !site.IsWaiting() {
			orders = append(orders, app.orders()...)
		}
	}
	return orders
}
