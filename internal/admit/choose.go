package admit

import (
	"cmp"
	"fmt"
	"slices"

	"landfall/internal/admit/policy"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

const requiredSCCAnnotation = "openshift.io/required-scc"

// A provider is a candidate that is ready to judge the pods of one namespace.
type provider struct {
	candidate
	// broken says why an SCC cannot be used there.
	broken error
}

func (s *Server) providersIn(allocation policy.Allocation) []provider {
	providers := make([]provider, len(s.candidates()))
	for i, c := range s.candidates() {
		providers[i].candidate = c
		if s.kind != cluster.SCC {
			continue
		}
		if bound, err := c.In(allocation); err != nil {
			providers[i].broken = err
		} else {
			providers[i].Policy = bound
		}
	}
	return providers
}

// An attempt is one provider's answer to a pod.
type attempt struct {
	provider
	// grant is nil if neither the pod's account nor its requester may use the policy.
	grant       *cluster.Grant
	byRequester bool
	// fit is nil without a grant.
	fit *policy.Fit
}

func (a attempt) admits() bool { return a.fit != nil && len(a.fit.Violations) == 0 }

func (a attempt) doubt() *cluster.Doubt { return cmp.Or(a.grant.Doubt, a.entry.Conflict()) }

// A choice is the result of going through the providers.
type choice struct {
	tried []attempt
	// winner is nil if the pod is refused, and runnerUp if no later SCC would admit it.
	winner, runnerUp *attempt
}

func (r *review) applyPolicies() {
	if r.kind == cluster.SCC {
		r.Reason = r.sccExemption()
		if r.Reason != "" {
			r.Outcome = Exempt
			r.Chain = append(r.Chain, manifest.Note{Text: r.Reason})
			return
		}
	}
	if gap, unread := r.cluster.Unread(r.kind, ""); unread {
		r.undecided(gap)
		return
	}
	switch {
	case r.kind == cluster.SCC:
		r.applySCCs()
	case len(r.candidates()) > 0:
		r.settle(r.choose(r.namespace.providers()))
	}
}

func (r *review) applySCCs() {
	allocation := r.namespace.allocation(defaultStandIn())
	r.StandIn = allocation.UIDs.StandIn || allocation.MCS.StandIn
	providers, ok := r.eligible(r.namespace.providers())
	if !ok || !r.canProvide(providers, allocation) {
		return
	}
	if r.StandIn {
		r.settleWithStandIn(providers)
	} else {
		r.settle(r.choose(providers))
	}
}

// eligible narrows the providers to the SCC that the pod requires, if it does.
func (r *review) eligible(providers []provider) ([]provider, bool) {
	required := r.Pod.Annotations[requiredSCCAnnotation]
	if required == "" || r.cluster.OpenShift < policy.SinceRequiredSCC {
		return providers, true
	}
	providers = slices.DeleteFunc(slices.Clone(providers), func(p provider) bool { return p.Name() != required })
	if len(providers) == 0 {
		r.missingSCC(required)
	}
	return providers, len(providers) > 0
}

// choose takes the first SCC that admits the pod. Of PodSecurityPolicies it
// takes the first that admits it unchanged, and only then the first that admits it.
func (r *review) choose(providers []provider) choice {
	account := r.rightsOf(cluster.Account(r.namespace.name, r.Pod.Spec.ServiceAccountName))
	requester := r.rightsOf(cluster.User{Name: r.source.Requester.User, Groups: r.source.Requester.Groups})
	c := choice{tried: make([]attempt, 0, len(providers))}
	for _, p := range providers {
		if p.broken != nil {
			continue
		}
		a := attempt{provider: p, grant: account.Use(p.Object)}
		if a.grant == nil || a.grant.Doubt != nil {
			if grant := requester.Use(p.Object); grant != nil && (a.grant == nil || grant.Doubt == nil) {
				a.grant, a.byRequester = grant, true
			}
		}
		if a.grant != nil {
			a.fit = p.Apply(r.Pod)
		}
		c.tried = append(c.tried, a)
		latest := &c.tried[len(c.tried)-1]
		switch {
		case !a.admits():
		case r.kind == cluster.PSP && len(a.fit.Defaults) == 0:
			c.winner = latest
			return c
		case c.winner == nil:
			c.winner = latest
		case r.kind == cluster.SCC:
			c.runnerUp = latest
			return c
		}
	}
	return c
}

// settle ends the choice in a policy, a refusal or a doubt.
func (r *review) settle(c choice) {
	if c.winner == nil {
		r.refuseByPolicies(c)
		return
	}
	if doubt := c.winner.doubt(); doubt != nil {
		r.undecided(doubt.Note)
		return
	}
	a := c.winner
	r.Pod, r.Defaults, r.Policy = a.fit.Pod, a.fit.Defaults, r.describe(a)
	r.Chain = append(r.Chain, r.grantChain(a)...)
	if r.kind == cluster.PSP {
		r.Reason = fmt.Sprintf("%q is the first by name that admits the pod", a.Name())
		if len(a.fit.Defaults) == 0 {
			r.Reason += " unchanged"
		}
		policy.Annotate(r.Pod, "kubernetes.io/psp", a.Name())
	} else {
		r.recordSCC(a, c.runnerUp)
	}
	r.Chain = append(r.Chain, manifest.Note{At: a.Nearest("metadata", "name"), Text: a.Title() + " admits the pod: " + r.Reason})
}

func (r *review) recordSCC(winner, runnerUp *attempt) {
	name := winner.Name()
	r.Reason = fmt.Sprintf("%q is the only one not too restrictive and not denied", name)
	if runnerUp != nil {
		r.Reason = fmt.Sprintf("%q is most restrictive, not denied, and chosen over %q because %q %s",
			name, runnerUp.Name(), name, winner.Precedes(runnerUp.Policy))
	}
	policy.Annotate(r.Pod, "openshift.io/scc", name)
	if r.cluster.OpenShift >= policy.SinceSubjectType {
		subject := "serviceaccount"
		if winner.byRequester {
			subject = "user"
		}
		r.Pod.Annotations["security.openshift.io/validated-scc-subject-type"] = subject
	}
}

func (r *review) describe(a *attempt) *Policy {
	return &Policy{Kind: r.kind, Name: a.Name(), Entry: a.entry, Users: a.Users(), UserRule: a.Rule("runAsUser"), Grant: a.grant}
}

// grantChain leads from the subject to the rule that names the policy.
func (r *review) grantChain(a *attempt) []manifest.Note {
	var chain []manifest.Note
	if a.byRequester {
		chain = append(chain, manifest.Note{Text: "the pod is created by " + r.source.Requester.User + ", whose grants count too"})
	}
	grant := a.grant
	switch {
	case grant.Subject == "":
		return append(chain, grant.Doubt.Note)
	case grant.Binding.Node == nil && grant.Subject == "group system:masters":
		return append(chain, manifest.Note{At: grant.SubjectAt, Text: grant.Subject + " may use every policy"})
	case grant.Binding.Node == nil:
		return append(chain, manifest.Note{At: grant.SubjectAt, Text: a.Title() + " lists " + grant.Subject})
	}
	title := func(object manifest.Object) string { return object.Kind() + " " + object.Name() }
	chain = append(chain, manifest.Note{At: grant.SubjectAt, Text: title(grant.Binding) + " binds " + grant.Subject + " to " + title(grant.Roles[0])})
	for i, part := range grant.Roles[1:] {
		chain = append(chain, manifest.Note{At: part.Nearest("metadata", "labels"), Text: title(grant.Roles[i]) + " aggregates " + title(part)})
	}
	return append(chain, manifest.Note{At: grant.RuleAt, Text: title(grant.Roles[len(grant.Roles)-1]) + " allows the use of " + a.Title()})
}
