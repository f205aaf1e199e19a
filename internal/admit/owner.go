package admit

import (
	"bytes"
	"fmt"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// checkOwner refuses the pod of an object that the server will not store.
func (r *review) checkOwner() {
	owner := r.source.Owner
	nameless := owner.Name() == "" && owner.Get("metadata", "generateName").String() == ""
	current, removedIn := workload.Served(owner)
	served := current == owner.APIVersion() || r.cluster.Kubernetes < removedIn || chartChooses(owner.Nearest("apiVersion"))
	if !nameless && served || r.takenForPatch() {
		return
	}
	if nameless {
		r.refuse(fmt.Sprintf(`%s "" is invalid: metadata.name: Required value: name or generateName is required`, owner.Kind()), finding.Finding{
			Message: "the API server will refuse the object: it has no name", At: owner.Nearest("metadata", "name"), Fix: "add metadata.name",
		})
		return
	}
	f := finding.Finding{
		Message: fmt.Sprintf("the API server will refuse the object: it has no %s in %s", owner.Kind(), owner.APIVersion()),
		At:      owner.Nearest("apiVersion"), Fix: "use " + current,
	}
	if removedIn > 0 {
		f.Label = fmt.Sprintf("removed in Kubernetes 1.%d", removedIn)
	}
	if r.cluster.Guessed() && removedIn > oldestKubernetes {
		f.Message = fmt.Sprintf("the API server may refuse the object: only an old one has %s in %s", owner.Kind(), owner.APIVersion())
		f.Fix += ", or name the cluster with --cluster"
		r.report(finding.Warning, "", f)
		return
	}
	r.refuse(fmt.Sprintf("no matches for kind %q in version %q", owner.Kind(), owner.APIVersion()), f)
}

// takenForPatch ends the review of a pod whose faults the object that it patches may mend.
func (r *review) takenForPatch() bool {
	if r.source.MayBePatch {
		r.Outcome, r.Reason = Undecided, "it is incomplete and nothing deploys it, so it is taken for a patch"
		r.leaveUnchecked(r.source.Owner.At, r.Reason, false)
	}
	return r.source.MayBePatch
}

// chartChooses reports whether a template may pick the apiVersion by what the
// cluster serves, of which a rendering with no cluster knows only a part.
func chartChooses(at manifest.Position) bool {
	return at.Known() && at.Source.Chart != nil &&
		(strings.Contains(at.Source.Line(at.Line), "{{") || bytes.Contains(at.Source.Text, []byte(".Capabilities")))
}

// oldestKubernetes is N of the oldest 1.N that has a profile: that of OpenShift 4.7.
const oldestKubernetes = 20
