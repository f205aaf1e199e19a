// Package served refuses the kinds, versions and fields that a cluster's release does not have yet, or has no more.
//
// It judges Kubernetes' own kinds, and what is a slip for one. The kinds are in cluster.BuiltInAPIs, unless a snapshot recorded them.
package served

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/admit"
	"landfall/internal/admit/fault"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// Plugin is an admit.Plugin.
func Plugin(view *cluster.View) []admit.Step {
	return []admit.Step{{Phase: admit.Decoding, Run: server{view}.decode}}
}

type server struct{ *cluster.View }

// A miss is why the server has no kind for an object.
type miss struct {
	// field is "apiVersion" or "kind".
	field      string
	text       string
	label, fix string
	edits      []finding.Edit
	// doubt makes it a warning.
	doubt string
	// ofRelease is true if another release has the kind in that version.
	ofRelease bool
}

func (s server) decode(request *admit.Request) admit.Response {
	object := request.Object()
	if fault.IsUnfilled(object.Get("apiVersion")) || fault.IsUnfilled(object.Get("kind")) {
		return unchecked(object.Nearest("apiVersion"), "its apiVersion or kind is filled in later")
	}
	m := s.missOf(object, request.Loose)
	switch {
	case m == nil:
		return s.decodeFields(request)
	case m.ofRelease && chartChooses(object.Nearest("apiVersion")):
		return unchecked(object.Nearest("apiVersion"), fmt.Sprintf("its chart may choose another version than %s once it sees the cluster", object.APIVersion()))
	case request.Loose && isPartial(object):
		return admit.Response{} // its pod is listed as a patch
	}
	found := m.finding(object)
	switch {
	case m.doubt != "":
		found = found.Doubted(manifest.Note{Text: m.doubt})
	case request.Sample != nil:
		found = found.Doubted(*request.Sample)
	case request.Partial != nil && request.Loose && !workload.HoldsPod(object): // an old workload is whole without a selector
		found = found.Doubted(*request.Partial)
	default:
		return admit.Response{Refusal: found.Symptom, Findings: []finding.Finding{found}}
	}
	return admit.Response{Findings: []finding.Finding{found}}
}

func unchecked(at manifest.Position, reason string) admit.Response {
	return admit.Response{Unchecked: []finding.Unchecked{{At: at, Reason: reason}}}
}

func (m *miss) finding(object manifest.Object) finding.Finding {
	symptom := fmt.Sprintf("no matches for kind %q in version %q", object.Kind(), object.APIVersion())
	if object.APIVersion() == "" {
		symptom = "error validating data: apiVersion not set"
	}
	return finding.Finding{
		Rule: finding.NotServed, Severity: finding.Error, Key: m.field, At: object.Nearest(m.field), Label: m.label,
		Message: "the API server will refuse the object: " + m.text, Symptom: symptom, Fix: m.fix, Edits: m.edits,
	}
}

// chartChooses reports whether a template may pick the apiVersion by what the
// cluster serves, of which a rendering with no cluster knows only a part.
func chartChooses(at manifest.Position) bool {
	return at.Known() && at.Source.Chart != nil &&
		(strings.Contains(at.Source.Line(at.Line), "{{") || bytes.Contains(at.Source.Text, []byte(".Capabilities")))
}

func isPartial(object manifest.Object) bool {
	pods := workload.Expand([]manifest.Object{object}, workload.Options{Loose: true}).Pods
	return slices.ContainsFunc(pods, func(pod *workload.Pod) bool { return pod.MayBePatch })
}

// release names the cluster's release as its users do, where Kubernetes is 1.minor.
func (s server) release(minor int) string {
	if number := s.OpenShift + minor - s.Kubernetes; s.Platform == cluster.OpenShift && minor >= cluster.OldestKubernetes {
		return fmt.Sprintf("OpenShift 4.%d (Kubernetes 1.%d)", number, minor)
	}
	return fmt.Sprintf("Kubernetes 1.%d", minor)
}

// oldClusterDoubt is set if the cluster is a guess, and one that has a profile still had what left in 1.until.
func (s server) oldClusterDoubt(until int) string {
	if !s.Guessed() || until <= cluster.OldestKubernetes {
		return ""
	}
	return fmt.Sprintf("a cluster before %s has it; name yours with --cluster", s.release(until))
}
