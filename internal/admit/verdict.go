package admit

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/admit/policy"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// Outcome is what the API server does with a pod.
type Outcome string

// The outcomes.
const (
	Admitted Outcome = "admitted"
	Refused  Outcome = "refused"
	// Exempt pods are admitted without an SCC.
	Exempt Outcome = "exempt"
	// Undecided is for a pod whose policy depends on something that could not be read.
	Undecided Outcome = "unchecked"
)

// The kinds of policy that are not objects. The others are cluster.SCC and cluster.PSP.
const (
	PodSecurity = "PodSecurity"
	Autopilot   = "Autopilot"
)

// TokenVolume names the volume that the API server adds for the service account's token.
const TokenVolume = "kube-api-access-xxxxx"

// Verdict is the fate of one pod at the API server. Treat it as read-only.
type Verdict struct {
	Outcome Outcome
	// Pod is the pod as it is stored. Unless Runs, it is the pod as far as it got.
	Pod *corev1.Pod
	// Policy admitted the pod. For a refusal it is the one that refused it, or
	// that came closest to admitting it. It is nil if there is none.
	Policy *Policy
	// Message is a refusal, in the API server's words.
	Message string
	// LacksGrant marks a refusal that the grant of another policy could lift.
	LacksGrant bool
	// Reason says why this policy was chosen, or why the pod is exempt or undecided.
	Reason string
	// Chain leads from the service account, through binding and roles, to the policy.
	Chain []manifest.Note
	// Defaults are the fields that the SCC or PodSecurityPolicy filled in.
	Defaults []policy.Default
	// Mutated is set if a plugin has changed the pod: it is the workload's pod with the new tree. Changes say who did.
	Mutated *workload.Pod
	Changes []Change
	// UnknownChange is set if a policy may have changed the pod in a way that is not known.
	UnknownChange *manifest.Note
	// Violations are the fields that Policy, or the API server itself, refused.
	Violations []policy.Violation
	// StandIn is true if the namespace's id range and SELinux level are made up.
	StandIn bool

	Findings  []finding.Finding
	Unchecked []finding.Unchecked
	Notices   []manifest.Note
}

// Runs reports whether the pod goes on to a node.
func (v *Verdict) Runs() bool { return v.Outcome == Admitted || v.Outcome == Exempt }

// Default returns how a field was filled in, if the policy did it. The
// container is "" for a field of the pod.
func (v *Verdict) Default(container, field string) (policy.Default, bool) {
	for _, d := range v.Defaults {
		if d.Container == container && d.Field == field {
			return d, true
		}
	}
	return policy.Default{}, false
}

// Change returns the last change that a policy has made to a field of a securityContext. The container is "" for the pod's.
func (v *Verdict) Change(container, field string) (Change, bool) {
	wanted := strings.Split("securityContext."+field, ".")
	for _, change := range slices.Backward(v.Changes) {
		path := change.Path[min(len(change.Path), 1):]
		if container != "" {
			if len(path) < 2 || v.Mutated == nil || v.Mutated.Tree.Get(change.Path[:3]...).Get("name").String() != container {
				continue
			}
			path = path[2:]
		}
		if len(path) >= len(wanted) && slices.Equal(path[:len(wanted)], wanted) {
			return change, true
		}
	}
	return Change{}, false
}

// Policy is what judged a pod.
type Policy struct {
	// Kind is cluster.SCC, cluster.PSP, PodSecurity or Autopilot.
	Kind string
	// Name is the object's; for PodSecurity it is the level, such as "restricted:latest".
	Name string
	// Entry is the object; for PodSecurity, the Namespace.
	Entry cluster.Entry
	// Users says as whom it lets containers run, such as "any user".
	Users string
	// UserRule is its runAsUser strategy, which matters also where it fills in nothing.
	UserRule manifest.Note
	// Grant lets the pod's account or its requester use it. It is nil for PodSecurity and Autopilot.
	Grant *cluster.Grant
}

// PolicyName names the pod's policy by its kind and name.
func (v *Verdict) PolicyName() string {
	if v.Policy == nil {
		return "no policy"
	}
	return v.Policy.Kind + " " + v.Policy.Name
}
