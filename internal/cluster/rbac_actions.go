package cluster

import (
	"cmp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"landfall/internal/manifest"
)

// An Action is one request to the API server.
type Action struct {
	Verb, Group string
	// Resource is a plural, or PLURAL/SUBRESOURCE.
	Resource string
	// Name is empty for a request that names no object: a list, and the create of a whole object.
	Name string
}

func (a Action) rule() rbacv1.PolicyRule {
	rule := rbacv1.PolicyRule{Verbs: []string{a.Verb}, APIGroups: []string{a.Group}, Resources: []string{a.Resource}}
	if a.Name != "" {
		rule.ResourceNames = []string{a.Name}
	}
	return rule
}

func (r rule) allowsAny(wanted []rbacv1.PolicyRule) bool {
	// The library is slow to say so of the many rules that are about other groups.
	if !slices.ContainsFunc(wanted, func(one rbacv1.PolicyRule) bool {
		return len(one.APIGroups) != 1 || slices.Contains(r.APIGroups, one.APIGroups[0]) || slices.Contains(r.APIGroups, rbacv1.APIGroupAll)
	}) {
		return false
	}
	_, uncovered := validation.Covers([]rbacv1.PolicyRule{r.PolicyRule}, wanted)
	return len(uncovered) < len(wanted)
}

// May says whether the user may do something. Present comes with the grant, and Unknown with one that has a Doubt.
// Absent means that no binding in sight allows it; only if the rights are Complete can the cluster have no other.
func (r *Rights) May(action Action) (*Grant, Presence) { return r.decide(action.rule()) }

func (r *Rights) decide(wanted rbacv1.PolicyRule) (*Grant, Presence) {
	grant := r.grant(wanted)
	switch {
	case grant != nil && grant.Doubt == nil:
		return grant, Present
	case grant != nil:
		return grant, Unknown
	case r.unseen != nil:
		return &Grant{Doubt: r.unseen}, Unknown
	case r.extensible != nil && len(wanted.APIGroups) > 0 && !IsBuiltInGroup(wanted.APIGroups[0]) && wanted.APIGroups[0] != rbacv1.APIGroupAll:
		return &Grant{Doubt: r.extensible}, Unknown
	}
	return nil, Absent
}

// Complete reports whether a snapshot lists all the bindings and roles that could give the user rights here.
func (r *Rights) Complete() bool {
	return !slices.ContainsFunc(r.kinds(), func(kind string) bool { return !r.cluster.Complete(kind, r.namespace) })
}

// Coverage is how far a user's rights cover some rules.
type Coverage struct {
	// Presence is Absent if any action is, as for May, and else Unknown if any is.
	Presence Presence
	// Missing are the absent actions, each with one verb and one resource or URL.
	Missing []rbacv1.PolicyRule
	// Doubt is why an action is unknown.
	Doubt *Doubt
}

// mostActions bounds the product of a role's lists. The largest operators' roles stay far below it.
const mostActions = 20_000

// Cover says whether the user may do all that some rules allow, as the server asks of one who makes or binds a role.
func (r *Rights) Cover(rules []rbacv1.PolicyRule) Coverage {
	if countActions(rules) > mostActions {
		return Coverage{Presence: Unknown, Doubt: &Doubt{manifest.Note{Text: "the role allows more than 20,000 distinct requests, which are too many to compare"}}}
	}
	coverage := Coverage{Presence: Present}
	for _, whole := range rules {
		for _, action := range validation.BreakdownRule(whole) {
			switch grant, presence := r.decide(action); presence {
			case Absent:
				coverage.Missing = append(coverage.Missing, action)
			case Unknown:
				coverage.Presence, coverage.Doubt = Unknown, cmp.Or(coverage.Doubt, grant.Doubt)
			case Present:
			}
		}
	}
	if len(coverage.Missing) > 0 {
		coverage.Presence = Absent
	}
	return coverage
}

// countActions counts in floating point, since the product may not fit an integer.
func countActions(rules []rbacv1.PolicyRule) (count float64) {
	for _, r := range rules {
		targets := float64(len(r.APIGroups)) * float64(len(r.Resources)) * float64(max(1, len(r.ResourceNames)))
		count += (targets + float64(len(r.NonResourceURLs))) * float64(len(r.Verbs))
	}
	return count
}
