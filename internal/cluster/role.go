package cluster

import (
	"cmp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"landfall/internal/manifest"
	"landfall/internal/once"
)

// A rule is a rule of a role, with the way by which a bound role came to have it.
type rule struct {
	rbacv1.PolicyRule
	at    manifest.Position
	roles []manifest.Object
	doubt *Doubt
}

// RulesOf reads the rules that a role states itself.
func RulesOf(role manifest.Object) []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	for _, item := range role.Get("rules").Items() {
		rules = append(rules, policyRule(item))
	}
	return rules
}

func policyRule(item *manifest.Node) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{
		Verbs: item.Get("verbs").Strings(), APIGroups: item.Get("apiGroups").Strings(), Resources: item.Get("resources").Strings(),
		ResourceNames: item.Get("resourceNames").Strings(), NonResourceURLs: item.Get("nonResourceURLs").Strings(),
	}
}

// BoundRules returns the rules that a binding in a namespace hands out, aggregated ones too.
// It is false unless one definition of the role is in sight, with all of its rules.
func (c *View) BoundRules(binding manifest.Object, namespace string) ([]rbacv1.PolicyRule, bool) {
	role, found := c.roleOf(binding, namespace)
	if !found || len(role.Rivals) > 0 || c.isTrimmed(role) {
		return nil, false
	}
	var rules []rbacv1.PolicyRule
	for _, r := range c.rules(role, namespace)[0] {
		if r.doubt == nil {
			rules = append(rules, r.PolicyRule)
		}
	}
	return rules, true
}

// isTrimmed reports whether a role may come from a snapshot that kept only its rules for policies.
func (c *View) isTrimmed(role Entry) bool {
	return role.From == Stored && slices.ContainsFunc(c.given.snapshots, header.isFirstFormat)
}

// roleKindOf returns the kind of a binding's role, or "" if the server would refuse it.
func roleKindOf(binding manifest.Object) string {
	ref := binding.Get("roleRef")
	kind := ref.Get("kind").String()
	switch {
	case kind == roleKind || kind == clusterRoleKind:
		return kind
	case kind != "" || binding.Group() == rbacGroup:
		return ""
	case ref.Get("namespace").String() != "": // OpenShift's older form
		return roleKind
	}
	return clusterRoleKind
}

func (c *View) roleOf(binding manifest.Object, namespace string) (Entry, bool) {
	kind := roleKindOf(binding)
	if kind == "" {
		return Entry{}, false
	}
	return c.Find(kind, namespace, binding.Get("roleRef", "name").String())
}

// rules returns the rules of each definition of a role.
func (c *View) rules(role Entry, namespace string) [][]rule {
	k := keyOf(role.Object, namespace)
	if cached, ok := c.roles.Load(k); ok {
		return cached.([][]rule)
	}
	var all [][]rule
	for _, definition := range role.Variants() {
		all = append(all, c.collectRules(Entry{Object: definition, From: role.From}, nil, map[string]bool{}))
	}
	c.roles.Store(k, all)
	return all
}

// collectRules follows aggregation as its controller does, which overwrites the
// rules that a manifest gives an aggregated role. A stored role keeps its own.
func (c *View) collectRules(role Entry, through []manifest.Object, seen map[string]bool) []rule {
	seen[role.Name()] = true
	through = append(slices.Clip(through), role.Object)
	selectors := aggregationSelectors(role.Object)
	var rules []rule
	if len(selectors) > 0 {
		for _, part := range c.List(clusterRoleKind, "") {
			for _, definition := range part.Variants() {
				set := labels.Set(definition.Labels())
				if !seen[part.Name()] && slices.ContainsFunc(selectors, func(s labels.Selector) bool { return s.Matches(set) }) {
					rules = append(rules, c.partRules(part, through, seen)...)
				}
			}
		}
	}
	if len(selectors) == 0 || role.From == Stored {
		rules = append(rules, ownRules(through)...)
	}
	return rules
}

func (c *View) partRules(part Entry, through []manifest.Object, seen map[string]bool) []rule {
	var rules []rule
	for _, definition := range part.Variants() {
		rules = append(rules, c.collectRules(Entry{Object: definition, From: part.From}, through, seen)...)
	}
	for i := range rules {
		rules[i].doubt = cmp.Or(rules[i].doubt, part.Conflict())
	}
	return rules
}

func aggregationSelectors(role manifest.Object) []labels.Selector {
	var selectors []labels.Selector
	for _, item := range role.Get("aggregationRule", "clusterRoleSelectors").Items() {
		selectors = append(selectors, Selector(item))
	}
	return selectors
}

// Selector reads a label selector. An absent one selects everything, and one
// that the API server would refuse selects nothing.
func Selector(node *manifest.Node) labels.Selector {
	selector, _ := selectors.Do(node.Digest(), func() (labels.Selector, error) { return readSelector(node), nil })
	return selector
}

var selectors once.Map[manifest.Digest, labels.Selector]

func readSelector(node *manifest.Node) labels.Selector {
	var written metav1.LabelSelector
	if !node.IsNull() && node.Decode(&written) != nil {
		return labels.Nothing()
	}
	selector, err := metav1.LabelSelectorAsSelector(&written)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// ownRules reads the last role of a chain.
func ownRules(chain []manifest.Object) []rule {
	var rules []rule
	for _, item := range chain[len(chain)-1].Get("rules").Items() {
		rules = append(rules, rule{PolicyRule: policyRule(item), at: item.At, roles: chain})
	}
	return rules
}

// Covers reports whether a list of a rule has a word, or the wildcard.
func Covers(list *manifest.Node, word string) bool {
	return slices.ContainsFunc(list.Items(), func(item *manifest.Node) bool { return item.Text == word || item.Text == "*" })
}
