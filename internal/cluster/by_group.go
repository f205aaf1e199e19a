package cluster

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// byGroup has a layer's records by API group, and then by kind.
type byGroup map[string]map[string][]*record

func (l *layer) indexGroups() byGroup {
	groups := byGroup{}
	for _, r := range l.records {
		first := r.variants()[0]
		group, kind := first.Group(), first.Kind()
		if groups[group] == nil {
			groups[group] = map[string][]*record{}
		}
		groups[group][kind] = append(groups[group][kind], r)
	}
	return groups
}

// Kinds returns the kinds of an API group of which the cluster has objects, in order.
func (c *View) Kinds(group string) []string {
	var kinds []string
	for _, l := range c.layers {
		kinds = slices.AppendSeq(kinds, maps.Keys(l.groups()[group]))
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// OfKind returns the objects of a kind in all namespaces, by namespace and name. Each has the namespace that it will be in, if its kind has one.
func (c *View) OfKind(group, kind string) []Entry {
	winners := map[key]Entry{}
	for _, l := range c.layers {
		records := slices.SortedFunc(slices.Values(l.groups()[group][kind]), func(a, b *record) int { return cmp.Compare(a.namespace, b.namespace) })
		for _, r := range records {
			entry, k := Entry{Object: r.variants()[0], From: l.from, Rivals: r.variants()[1:]}, r.key
			if namespaced, known := c.state.Scopes().Namespaced(entry.Object); known && !namespaced || isClusterPolicy(group, kind) {
				k.namespace, entry.Node = "", entry.Without("metadata", "namespace")
			} else if k.namespace != entry.Namespace() {
				entry.Node = entry.With(manifest.NewString(k.namespace, entry.Nearest("metadata")), "metadata", "namespace")
			}
			// What the cluster is seen to hold comes before what may be elsewhere.
			if earlier, ok := winners[k]; !ok || earlier.From != Stored || !c.MayBeElsewhere(entry) {
				winners[k] = entry
			}
		}
	}
	return slices.SortedFunc(maps.Values(winners), func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Namespace(), b.Namespace()), cmp.Compare(a.Name(), b.Name()))
	})
}

// isClusterPolicy knows the kinds of Kyverno and Gatekeeper that have no namespace, whose definitions are seldom in the input.
func isClusterPolicy(group, kind string) bool {
	if strings.HasSuffix(group, "kyverno.io") {
		return kind != "Policy" && kind != "PolicyException" && !strings.HasPrefix(kind, "Namespaced")
	}
	return strings.HasSuffix(group, ".gatekeeper.sh") && kind != "Config"
}

// isGenerated reports whether a policy of Kyverno's makes objects of a kind, which may then be there though nothing lists them.
func (c *View) isGenerated(kind string) bool {
	for _, l := range c.layers {
		for _, r := range slices.Concat(l.groups()["kyverno.io"]["ClusterPolicy"], l.groups()["kyverno.io"]["Policy"]) {
			for _, rule := range r.variants()[0].Get("spec", "rules").Items() {
				if rule.Get("generate").Find(func(n *manifest.Node) bool { return n.Text == kind || strings.HasSuffix(n.Text, "/"+kind) }) != nil {
					return true
				}
			}
		}
		for _, r := range slices.Concat(l.groups()["policies.kyverno.io"]["GeneratingPolicy"], l.groups()["policies.kyverno.io"]["NamespacedGeneratingPolicy"]) {
			// Its expressions name the kind, or the resource that they copy.
			if r.variants()[0].Get("spec").Without("matchConstraints").Find(func(n *manifest.Node) bool {
				return strings.Contains(strings.ToLower(n.Text), strings.TrimSuffix(strings.ToLower(kind), "y"))
			}) != nil {
				return true
			}
		}
	}
	return false
}
