package check

import (
	"cmp"

	"landfall/internal/admit"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/workload"
)

// store takes a unit's objects through admission, and returns them as their controllers see them. One that is
// refused is among them all the same, so that the faults of its pods come at once.
func (v *verdict) store(server *admit.Server) []manifest.Object {
	unit := v.unit
	stored, scopes := make([]manifest.Object, len(unit.Judged)), unit.View.State().Scopes()
	for i, object := range unit.Judged {
		request := admit.Request{Ref: object.Ref(), Namespace: cmp.Or(object.Namespace(), unit.Namespace), User: requesterOf(unit), Loose: unit.IsLoose()}
		if namespaced, _ := scopes.Namespaced(object); namespaced {
			request.Ref = workload.Options{Namespace: unit.Namespace}.Ref(object)
		}
		fate := server.Store(object, request)
		v.add(fate.Findings, fate.Unchecked)
		stored[i] = fate.Object
	}
	return stored
}

// requesterOf returns who applies a unit's objects.
func requesterOf(unit *plan.Unit) workload.Requester {
	if unit.Flags.As != "" || unit.Flags.AsGroups != nil {
		return workload.Requester{User: unit.Flags.As, Groups: unit.Flags.AsGroups}
	}
	return unit.Creator
}
