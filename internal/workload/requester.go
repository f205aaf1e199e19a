package workload

import (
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
	return Requester{User: "developer", Groups: []string{"system:authenticated"}, Assumed: true}
}
