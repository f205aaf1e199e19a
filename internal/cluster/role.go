package cluster

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"landfall/internal/manifest"
)

// A useRule is a rule of a role that allows the verb "use" on a kind of policy.
type useRule struct {
	kind  string
	names []string // none means all
	at    manifest.Position
	roles []manifest.Object
	doubt *Doubt
}

func (r useRule) covers(kind, name string) bool {
	return r.kind == kind && (len(r.names) == 0 || slices.Contains(r.names, name))
}

func (c *View) roleOf(binding manifest.Object, namespace string) (Entry, bool) {
	ref := binding.Get("roleRef")
	kind := ref.Get("kind").String()
	if kind == "" && binding.Group() != rbacGroup { // OpenShift's older form
		kind = clusterRoleKind
		if ref.Get("namespace").String() != "" {
			kind = roleKind
		}
	}
	if kind != roleKind && kind != clusterRoleKind {
		return Entry{}, false
	}
	return c.Find(kind, namespace, ref.Get("name").String())
}

// useRules returns the rules of each definition of a role.
func (c *View) useRules(role Entry, namespace string) [][]useRule {
	k := keyOf(role.Object, namespace)
	if cached, ok := c.roles.Load(k); ok {
		return cached.([][]useRule)
	}
	var all [][]useRule
	for _, definition := range role.Variants() {
		all = append(all, c.collectRules(Entry{Object: definition, From: role.From}, nil, map[string]bool{}))
	}
	c.roles.Store(k, all)
	return all
}

// collectRules follows aggregation as its controller does, which overwrites the
// rules that a manifest gives an aggregated role. A stored role keeps its own.
func (c *View) collectRules(role Entry, through []manifest.Object, seen map[string]bool) []useRule {
	seen[role.Name()] = true
	through = append(slices.Clip(through), role.Object)
	selectors := aggregationSelectors(role.Object)
	var rules []useRule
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

func (c *View) partRules(part Entry, through []manifest.Object, seen map[string]bool) []useRule {
	var rules []useRule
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
func ownRules(chain []manifest.Object) []useRule {
	var rules []useRule
	for _, rule := range chain[len(chain)-1].Get("rules").Items() {
		for _, kind := range []string{SCC, PSP} {
			if allowsUse(rule, kind) {
				rules = append(rules, useRule{kind: kind, names: rule.Get("resourceNames").Strings(), at: rule.At, roles: chain})
			}
		}
	}
	return rules
}

func allowsUse(rule *manifest.Node, kind string) bool {
	if !Covers(rule.Get("verbs"), "use") {
		return false
	}
	groups, resources := rule.Get("apiGroups"), rule.Get("resources")
	if kind == SCC {
		return Covers(groups, "security.openshift.io") && Covers(resources, "securitycontextconstraints")
	}
	return (Covers(groups, "policy") || Covers(groups, "extensions")) && Covers(resources, "podsecuritypolicies")
}

// Covers reports whether a list of a rule has a word, or the wildcard.
func Covers(list *manifest.Node, word string) bool {
	return slices.ContainsFunc(list.Items(), func(item *manifest.Node) bool { return item.Text == word || item.Text == "*" })
}
