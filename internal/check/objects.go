package check

import (
	"cmp"
	"slices"

	"landfall/internal/admit"
	"landfall/internal/admit/schemas"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/workload"
)

// store takes a unit's objects through admission, and returns them as their controllers see them. One that is
// refused is among them all the same, so that the faults of its pods come at once.
func (v *verdict) store(server *admit.Server, sources schemas.Sources) []manifest.Object {
	unit := v.unit
	objects := slices.Clip(unit.Judged)
	for _, object := range unit.Judged {
		objects = append(objects, workload.Processed(object)...)
	}
	stored := make([]manifest.Object, len(objects))
	v.refused, v.invalid, v.faulted, v.templated = map[string]bool{}, map[string]bool{}, map[positionKey]bool{}, map[string]bool{}
	for i, object := range objects {
		request := admit.Request{Ref: v.refOf(object), Namespace: cmp.Or(object.Namespace(), unit.Namespace), User: requesterOf(unit), Loose: unit.IsLoose(), Schemas: sources}
		if i >= len(unit.Judged) {
			v.templated[request.Ref] = true
		}
		fate := server.Store(object, request)
		v.add(fate.Findings, fate.Unchecked)
		v.notices = append(v.notices, fate.Notices...)
		for _, found := range fate.Findings {
			v.faulted[positionKeyOf(found.At)] = v.faulted[positionKeyOf(found.At)] || found.Severity == finding.Error
			v.invalid[request.Ref] = v.invalid[request.Ref] || found.Rule == finding.Invalid
		}
		stored[i], v.refused[request.Ref] = fate.Object, v.refused[request.Ref] || fate.Refused
	}
	return stored
}

// refOf names an object in reports.
func (v *verdict) refOf(object manifest.Object) string {
	if namespaced, _ := v.unit.View.State().Scopes().Namespaced(object); namespaced {
		return workload.Options{Namespace: v.unit.Namespace}.Ref(object)
	}
	return object.Ref()
}

// repeatsOwner reports whether a finding about a pod says what has been said of the object that holds it.
func (v *verdict) repeatsOwner(found finding.Finding) bool {
	isError, told := v.faulted[positionKeyOf(found.At)]
	return found.Rule == finding.Refused && told && (isError || found.Severity != finding.Error)
}

// isUndecodable is repeatsOwner for a pod that could not be made, whose finding may have no exact place.
func (v *verdict) isUndecodable(found finding.Finding) bool {
	_, told := v.faulted[positionKeyOf(found.At)]
	return found.Rule == finding.Refused && found.Task == "" && (told || v.refused[found.Object] || v.invalid[found.Object])
}

// requesterOf returns who applies a unit's objects.
func requesterOf(unit *plan.Unit) workload.Requester {
	if unit.Flags.As != "" || unit.Flags.AsGroups != nil {
		return workload.Requester{User: unit.Flags.As, Groups: unit.Flags.AsGroups}
	}
	return unit.Creator
}
