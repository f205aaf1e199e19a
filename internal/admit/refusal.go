package admit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/admit/policy"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
)

// missingSCC is an error only where all SCCs are known: an operator may have added this one.
func (r *review) missingSCC(name string) {
	at := r.source.At("metadata", "annotations", requiredSCCAnnotation)
	var names []string
	for _, c := range r.candidates() {
		names = append(names, c.Name())
	}
	fix := "add the SCC, or require one that exists"
	if nearest, ok := manifest.Closest(name, names); ok {
		fix = "require " + nearest
	} else if !slices.ContainsFunc(r.candidates(), func(c candidate) bool { return c.entry.From == cluster.Stored }) {
		r.undecided(manifest.Note{At: at, Text: "it requires SCC " + name + ", which is in neither the profile nor the input"})
		return
	}
	r.refuse(r.forbidden("failed to retrieve the required SCC %q: securitycontextconstraints.security.openshift.io %q not found", name, name),
		finding.Finding{Message: "the pod will be refused: it requires SCC " + name + ", which does not exist", At: at, Fix: fix})
}

// canProvide refuses the pod if its namespace or any one SCC is incomplete, usable or not.
func (r *review) canProvide(providers []provider, allocation policy.Allocation) bool {
	if missing := allocation.Missing(); missing != nil {
		r.refuse(r.forbidden("%v", missing), finding.Finding{
			Message: "the pod will be refused: namespace " + r.namespace.name + " has no id range or SELinux level",
			At:      r.namespace.Nearest("metadata", "annotations"), Label: missing.Error(),
			Fix: "give --cluster the Namespace as the cluster stores it, with its openshift.io/sa.scc annotations",
		})
		return false
	}
	var faults []string
	var first provider
	for _, p := range providers {
		if p.broken != nil && r.cluster.OpenShift >= policy.SinceFullRefusals {
			faults = append(faults, p.broken.Error())
			if first.broken == nil {
				first = p
			}
		}
	}
	if first.broken == nil {
		return true
	}
	if conflict := first.entry.Conflict(); conflict != nil {
		r.undecided(conflict.Note)
		return false
	}
	r.refuse(r.forbidden("%s", Aggregate(faults)), finding.Finding{
		Message: "the pod will be refused: " + first.Title() + " cannot be set up in namespace " + r.namespace.name,
		At:      r.source.Owner.Nearest("metadata", "name"),
		Because: []manifest.Note{
			{At: first.Rule("runAsUser").At, Text: faults[0]},
			{At: r.namespace.Nearest("metadata", "annotations"), Text: "one such SCC refuses every pod of the namespace, whoever may use it"},
		},
		Fix: "complete the SCC's strategy, or correct the namespace's openshift.io/sa.scc annotations",
	})
	return false
}

func (r *review) refuseByPolicies(c choice) {
	var closest *attempt
	for i, a := range c.tried {
		if a.fit != nil && (closest == nil || distance(a.fit) < distance(closest.fit)) {
			closest = &c.tried[i]
		}
	}
	if closest == nil && r.onlyInputSuggestsPSP() {
		r.doubtEnforcement()
		return
	}
	r.LacksGrant = true
	kind := "SCC"
	message := r.sccRefusal(c)
	if r.kind == cluster.PSP {
		kind, message = cluster.PSP, r.pspRefusal(c)
	}
	account := "service account " + r.Pod.Spec.ServiceAccountName
	f := finding.Finding{
		Message: fmt.Sprintf("the pod will be refused: %s may use no %s", account, kind),
		At:      r.accountAt(), Label: "nothing grants this account a policy",
	}
	if closest != nil {
		r.Policy, r.Violations = r.describe(closest), distinctFields(closest.fit.Violations)
		r.Chain = append(r.Chain, r.grantChain(closest)...)
		f = r.summarize(fmt.Sprintf("no %s that %s may use allows it; %s comes closest", kind, account, closest.Name()))
	}
	if other := r.wouldAdmit(c); other != nil {
		f.Because = append(f.Because, manifest.Note{
			At: other.Nearest("metadata", "name"), Text: other.Title() + " would admit it, but " + account + " may not use that",
		})
		f.Because = append(f.Because, r.otherHolders(other)...)
		f.Fix = strings.TrimPrefix(f.Fix+"; or ", "; or ") + "let " + account + " use " + other.Title()
	}
	f.Fix = cmp.Or(f.Fix, "add a policy that allows the pod, and let "+account+" use it")
	if closest == nil && slices.ContainsFunc(c.tried, func(a attempt) bool { return a.entry.From == cluster.Stored }) {
		f.Because = append(f.Because, manifest.Note{Text: "a cluster file with policies must hold the roles and bindings that grant them too"})
	}
	r.refuse(message, f)
	r.weighRequester(&r.Findings[0])
}

// weighRequester amends the refusal of a bare Pod, whose creator's rights count too.
func (r *review) weighRequester(f *finding.Finding) {
	requester := r.source.Requester
	if !requester.Assumed {
		return
	}
	f.Fix += "; --as names who creates the pod"
	deployer := requester.Deployer
	if deployer.Node == nil || r.knowsAccount(requester.User) {
		return
	}
	*f = f.Doubted(manifest.Note{
		At:   deployer.Nearest("metadata", "name"),
		Text: "the controller of " + deployer.Ref() + " creates the pod; its rights are not known, and often cover every policy",
	})
}

func (r *review) knowsAccount(user string) bool {
	namespace, name, _ := strings.Cut(strings.TrimPrefix(user, "system:serviceaccount:"), ":")
	_, found := r.cluster.Find(accountKind, namespace, name)
	return found
}

// onlyInputSuggestsPSP is true if all that speaks for PodSecurityPolicy is that
// another unit ships one, as many charts do whether or not the cluster enforces them.
func (r *review) onlyInputSuggestsPSP() bool {
	return r.kind == cluster.PSP && r.cluster.Guessed() &&
		!slices.ContainsFunc(r.candidates(), func(c candidate) bool { return c.entry.From != cluster.OtherRoot && c.entry.From != cluster.Nearby })
}

func (r *review) doubtEnforcement() {
	other := r.candidates()[0]
	r.report(finding.Warning, "", finding.Finding{
		Message: "the pod will be refused if the cluster enforces PodSecurityPolicy and has no policy for it",
		At:      r.accountAt(), Label: "nothing in the input grants service account " + r.Pod.Spec.ServiceAccountName + " a policy",
		Because: []manifest.Note{{At: other.Nearest("metadata", "name"), Text: "no cluster was named, and another root has " + other.Title()}},
		Fix:     "name the cluster with --cluster",
	})
}

func distinctFields(violations []policy.Violation) []policy.Violation {
	return once.DropRepeatsBy(slices.Clone(violations), func(v policy.Violation) string { return strings.Join(v.Path, "/") + "=" + v.Value })
}

// distance weighs what must be given up, and a move into a user namespace, above
// what can simply be changed.
func distance(fit *policy.Fit) int {
	total := 0
	for _, v := range distinctFields(fit.Violations) {
		total++
		if v.Remedy == policy.Redesign || v.Field == "hostUsers" {
			total += 10
		}
	}
	return total
}

// wouldAdmit returns the narrowest policy that lacks only a grant.
func (r *review) wouldAdmit(c choice) *attempt {
	var found *attempt
	for i, a := range c.tried {
		if a.grant == nil && (found == nil || a.Narrower(found.Policy)) && len(a.Apply(r.Pod).Violations) == 0 {
			found = &c.tried[i]
		}
	}
	return found
}

// otherHolders points at a grant that went to another of the root's accounts.
func (r *review) otherHolders(a *attempt) []manifest.Note {
	for _, account := range r.namespace.ownAccounts() {
		if grant := r.rightsOf(cluster.Account(r.namespace.name, account)).Use(a.Object); grant != nil && grant.Doubt == nil {
			return []manifest.Note{{At: grant.SubjectAt, Text: "it is granted to " + grant.Subject + ", which this pod does not run as"}}
		}
	}
	return nil
}

// refuse ends the review with the server's message and an error for the user.
func (r *review) refuse(message string, f finding.Finding) {
	r.Outcome, r.Message, f.Symptom = Refused, message, message
	r.Findings = nil // that it may be refused is now beside the point
	container := ""
	for _, v := range r.Violations {
		container = cmp.Or(container, v.Container)
	}
	r.report(finding.Error, container, f)
}

func (r *review) report(severity finding.Severity, container string, f finding.Finding) {
	f.Rule, f.Severity, f.Object, f.Task = finding.Refused, severity, r.source.Ref, r.source.TaskName()
	if c := r.source.Container(container); c != nil {
		f.Container = c.OwnName
	}
	r.Findings = append(r.Findings, f)
}
