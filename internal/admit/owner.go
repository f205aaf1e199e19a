package admit

import (
	"fmt"

	"landfall/internal/finding"
)

// checkOwner refuses the pod of an object that has no name.
func (r *review) checkOwner() {
	owner := r.source.Owner
	if owner.Name() != "" || owner.Get("metadata", "generateName").String() != "" || r.takenForPatch() {
		return
	}
	r.refuse(fmt.Sprintf(`%s "" is invalid: metadata.name: Required value: name or generateName is required`, owner.Kind()), finding.Finding{
		Message: "the API server will refuse the object: it has no name", At: owner.Nearest("metadata", "name"), Fix: "add metadata.name",
	})
	r.Findings[0].Task = "" // once for all the pods of a run
}

// takenForPatch ends the review of a pod whose faults the object that it patches may mend.
func (r *review) takenForPatch() bool {
	if r.source.MayBePatch {
		r.Outcome, r.Reason = Undecided, "it is incomplete and nothing deploys it, so it is taken for a patch"
		r.leaveUnchecked(r.source.Owner.At, r.Reason, false)
	}
	return r.source.MayBePatch
}
