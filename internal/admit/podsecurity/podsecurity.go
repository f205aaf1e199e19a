// Package podsecurity checks the Pod Security labels of a Namespace. Package admit judges pods by them.
package podsecurity

import (
	"reflect"

	psa "k8s.io/pod-security-admission/api"

	"landfall/internal/admit"
	"landfall/internal/admit/fault"
	"landfall/internal/cluster"
)

// since is the first release, N of 1.N, that has Pod Security on by default.
const since = 23

// Plugin is an admit.Plugin.
func Plugin(view *cluster.View) []admit.Step {
	if view.Kubernetes < since {
		return nil
	}
	return []admit.Step{{Phase: admit.Validation, Run: checkLabels}}
}

func checkLabels(request *admit.Request) admit.Response {
	if request.Source != nil || !request.Object().Is("", "Namespace") {
		return admit.Response{}
	}
	_, errs := psa.PolicyToEvaluate(request.Object().Labels(), psa.Policy{})
	if _, old := psa.PolicyToEvaluate(request.Old.Labels(), psa.Policy{}); reflect.DeepEqual(errs, old) { // an update may keep what is wrong
		return admit.Response{}
	}
	return fault.Respond(request, fault.Invalid(request.Object(), errs))
}
