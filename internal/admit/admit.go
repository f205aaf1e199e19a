// Package admit takes objects, and the pods that their controllers make, through the API server's admission.
//
// Each goes through one ordered list of plugins (plugin.go; package plugins has the list). For a pod, out
// comes a Verdict: the pod as it is stored and the chain of grants behind its policy, or the refusal in the
// server's words and as a finding. The steps that only pods meet are in this package: the service account,
// SCC or PodSecurityPolicy, Pod Security and Autopilot.
package admit

import (
	"fmt"
	"slices"
	"sync"

	"landfall/internal/admit/policy"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// Server judges objects as the API server of one cluster would. It is safe for concurrent use.
type Server struct {
	// These say what a Request holds of an object. They may be replaced before the first one is judged.
	StandingOf func(manifest.Object) Standing
	OldOf      func(manifest.Object) manifest.Object

	cluster *cluster.View
	steps   [phases][]Step
	// kind is cluster.SCC or cluster.PSP, or "" if the cluster has neither.
	kind string
	// candidates are in the order in which admission tries them. A root with no pods never reads them.
	candidates func() []candidate
	webhooks   []webhook
	unchecked  []finding.Unchecked
	// accountsInUse is worked out only if some account is missing.
	accountsInUse func() map[string]bool
	namespaces    sync.Map // name to []*namespace
}

// A candidate is a policy, and the object that it was read from.
type candidate struct {
	*policy.Policy
	entry cluster.Entry
}

// New returns the server of a cluster.
func New(c *cluster.View, plugins ...Plugin) *Server {
	s := &Server{cluster: c, kind: c.PolicyKind(), webhooks: podWebhooks(c), accountsInUse: sync.OnceValue(c.AccountsInUse)}
	s.StandingOf = func(manifest.Object) Standing { return Standing{} }
	s.OldOf = func(manifest.Object) manifest.Object { return manifest.Object{} }
	for _, plugin := range plugins {
		for _, step := range plugin(c) {
			s.steps[step.Phase] = append(s.steps[step.Phase], step)
		}
	}
	s.candidates = sync.OnceValue(s.readCandidates)
	if gap, unread := c.Unread(webhookKind, ""); unread {
		s.unchecked = append(s.unchecked, finding.Unchecked{At: gap.At, Reason: "webhooks may change pods: " + gap.Text})
	}
	for _, gap := range c.UnreadPolicies() {
		s.unchecked = append(s.unchecked, finding.Unchecked{At: gap.At, Reason: "policies may change or refuse objects: " + gap.Text})
	}
	if gap, assumed := c.RuntimeAssumed(); assumed {
		reason := fmt.Sprintf("the runtime is taken to be %s, unless --runtime names another: %s", c.Runtime, gap.Text)
		s.unchecked = append(s.unchecked, finding.Unchecked{At: gap.At, Reason: reason})
	}
	return s
}

// readCandidates reads each rival definition too, so that none can be passed over unseen.
func (s *Server) readCandidates() []candidate {
	var candidates []candidate
	for _, entry := range s.cluster.List(s.kind, "") {
		for _, object := range entry.Variants() {
			if read, invalid := s.read(object, entry.From); invalid == nil {
				candidates = append(candidates, candidate{read, entry})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return a.Compare(b.Policy) })
	return candidates
}

func (s *Server) read(object manifest.Object, from cluster.Origin) (*policy.Policy, *manifest.Error) {
	if isFragment(object) && s.cluster.IsPreinstalled(object) {
		object.Node = s.cluster.Stock(object).Merged(object.Node)
	}
	read, invalid := policy.Read(object, s.cluster.OpenShift)
	if invalid != nil || from == cluster.Stored && s.kind == cluster.SCC { // a file of SCCs shows what is in force
		return read, invalid
	}
	return read, read.Contradiction()
}

// Vet tells of the user's policies that will judge no pod, and of all else that bears on every pod and is left out.
func (s *Server) Vet() (findings []finding.Finding, unchecked []finding.Unchecked) {
	for _, entry := range slices.Concat(s.cluster.List(cluster.SCC, ""), s.cluster.List(cluster.PSP, "")) {
		if entry.From != cluster.OwnRoot && entry.From != cluster.Stored {
			continue
		}
		ref := manifest.Ref(entry.Kind(), "", entry.Name())
		if entry.Kind() != s.kind {
			reason := fmt.Sprintf("%s does not enforce a %s, so no pod is judged by it", s.cluster.Name, entry.Kind())
			unchecked = append(unchecked, finding.Unchecked{Object: ref, At: entry.Nearest("kind"), Reason: reason})
			continue
		}
		_, invalid := s.read(entry.Object, entry.From)
		if invalid == nil {
			continue
		}
		if partial := s.StandingOf(entry.Object).Partial; partial != nil && entry.From == cluster.OwnRoot && isFragment(entry.Object) {
			unchecked = append(unchecked, finding.Unchecked{Object: ref, At: entry.At, Reason: "it is incomplete, but " + partial.Text})
			continue
		}
		findings = append(findings, finding.Finding{
			Rule: finding.Refused, Severity: finding.Error, Object: ref, At: invalid.At, Fix: invalid.Hint,
			Message: "the API server will not use the policy: " + invalid.Message,
		})
	}
	return findings, append(unchecked, s.unchecked...)
}

// isFragment is true of a policy that lacks the rule which each whole one has.
func isFragment(object manifest.Object) bool {
	return object.Get("runAsUser") == nil && object.Get("spec", "runAsUser") == nil
}

// A review is the admission of one pod, under way.
type review struct {
	*Server
	Verdict
	source    *workload.Pod
	namespace *namespace
}

// Admit returns the verdict on a pod.
func (s *Server) Admit(pod *workload.Pod) *Verdict {
	namespaces := s.namespacesNamed(pod.Manifest.Namespace)
	first := s.review(pod, namespaces[0])
	for _, rival := range namespaces[1:] {
		if !sameFate(&first.Verdict, &s.review(pod, rival).Verdict) {
			first.Verdict = Verdict{Pod: first.Pod}
			first.undecided(namespaces[0].Conflict().Note)
			break
		}
	}
	if pod.Partial != nil {
		first.keepCertain()
	}
	return &first.Verdict
}

func sameFate(a, b *Verdict) bool {
	sameValue := func(a, b policy.Default) bool { return a.Field == b.Field && a.Value == b.Value }
	return a.Outcome == b.Outcome && (!a.Runs() || a.Reason == b.Reason && slices.EqualFunc(a.Defaults, b.Defaults, sameValue))
}

func (s *Server) review(pod *workload.Pod, n *namespace) *review {
	r := &review{Server: s, source: pod, namespace: n}
	r.Outcome, r.Pod = Admitted, withAccountName(pod.Manifest)
	r.take(r.checkOwner, r.findNamespace, r.changeTemplate, r.setDefaults, r.addServiceAccount, r.applyPolicies, r.mutate, r.noteWebhooks,
		r.prepareForStorage, r.validate, r.checkPodSecurity, r.checkAutopilot, r.enforce)
	return r
}

// take takes steps for as long as the pod goes on.
func (r *review) take(steps ...func()) {
	for i := 0; i < len(steps) && r.Runs(); i++ {
		steps[i]()
	}
}

// undecided ends the review for want of something that it needs.
func (r *review) undecided(why manifest.Note) {
	r.Outcome, r.Reason = Undecided, why.Text
	r.leaveUnchecked(why.At, "its admission cannot be decided: "+why.Text, true)
}

func (r *review) leaveUnchecked(at manifest.Position, reason string, blocking bool) {
	r.Unchecked = append(r.Unchecked, finding.Unchecked{
		Object: r.source.Ref, Task: r.source.TaskName(), At: at, Reason: reason, Blocking: blocking,
	})
}

// forbidden is how the server words a refusal by an admission plugin.
func (r *review) forbidden(format string, args ...any) string {
	return fmt.Sprintf("pods %q is forbidden: ", r.Pod.Name) + fmt.Sprintf(format, args...)
}
