// Package gatekeeper is the admission plugin for Gatekeeper: constraints in CEL and Rego, the four mutators, and expansion.
package gatekeeper

import (
	"slices"
	"strings"

	"landfall/internal/admit"
	"landfall/internal/admit/engine"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

const (
	constraintGroup = "constraints.gatekeeper.sh"
	mutatorGroup    = "mutations.gatekeeper.sh"
)

// Plugin is an admit.Plugin.
func Plugin(view *cluster.View) []admit.Step {
	constraintKinds, mutatorKinds := view.Kinds(constraintGroup), view.Kinds(mutatorGroup)
	if len(constraintKinds)+len(mutatorKinds) == 0 {
		return nil
	}
	installed := readInstallation(view)
	gatekeeper := engine.Engine{View: view, Webhook: "validation.gatekeeper.sh", Skips: skips, Repeats: true}
	for _, kind := range mutatorKinds {
		for _, entry := range view.OfKind(mutatorGroup, kind) {
			m := newMutator(entry.Object, installed)
			gatekeeper.Rules = append(gatekeeper.Rules, engine.Rule{Policy: entry, At: entry.Nearest("spec", "location"), Templates: installed.expanded, Mutate: m.mutate})
		}
	}
	templates := readTemplates(view)
	for _, kind := range constraintKinds {
		for _, entry := range view.OfKind(constraintGroup, kind) {
			c := &constraint{entry.Object, templates[kind], installed}
			gatekeeper.Rules = append(gatekeeper.Rules, engine.Rule{
				Policy: entry, At: entry.Nearest("metadata", "name"), Body: entry.Get("spec"), Templates: installed.expanded, Validate: c.validate, Enforces: c.enforces,
			})
		}
	}
	return gatekeeper.Steps()
}

// An installation is what Config, SyncSets and ExpansionTemplates say.
type installation struct {
	exclusions []*manifest.Node
	// synced are the kinds in the inventory.
	synced []*manifest.Node
	// expanded are the controllers whose pods are judged at once, and actions what overrides a constraint's there.
	expanded []string
	actions  map[string]string
}

func readInstallation(view *cluster.View) *installation {
	i := &installation{actions: map[string]string{}}
	for _, config := range view.OfKind("config.gatekeeper.sh", "Config") {
		i.exclusions = append(i.exclusions, config.Get("spec", "match").Items()...)
		i.synced = append(i.synced, config.Get("spec", "sync", "syncOnly").Items()...)
	}
	for _, set := range view.OfKind("syncset.gatekeeper.sh", "SyncSet") {
		i.synced = append(i.synced, set.Get("spec", "gvks").Items()...)
	}
	for _, expansion := range view.OfKind("expansion.gatekeeper.sh", "ExpansionTemplate") {
		if expansion.Get("spec", "generatedGVK", "kind").String() != "Pod" || view.MayBeElsewhere(expansion) {
			continue
		}
		for _, target := range expansion.Get("spec", "applyTo").Items() {
			for _, kind := range target.Get("kinds").Strings() {
				i.expanded, i.actions[kind] = append(i.expanded, kind), expansion.Get("spec", "enforcementAction").String()
			}
		}
	}
	return i
}

// skips takes a namespace that is not in sight to lack the label: Gatekeeper refuses that unless a flag names the namespace.
func skips(s *engine.Subject) (bool, error) {
	return s.Home() == "gatekeeper-system" || s.View.Namespace(s.Home()).Get("metadata", "labels", "admission.gatekeeper.sh/ignore") != nil, nil
}

// matches reports whether a process, such as webhook, takes an object to a constraint or mutator with some match.
func (i *installation) matches(process string, match *manifest.Node, s *engine.Subject) (bool, error) {
	if slices.ContainsFunc(i.exclusions, func(exclusion *manifest.Node) bool {
		return s.Home() != "" && cluster.Covers(exclusion.Get("processes"), process) && globs(exclusion.Get("excludedNamespaces").Strings(), s.Home())
	}) {
		return false, nil
	}
	kinds, namespaces := match.Get("kinds").Items(), match.Get("namespaces").Strings()
	name, scope, source := match.Get("name").String(), match.Get("scope").String(), match.Get("source").String()
	switch {
	case len(kinds) > 0 && !slices.ContainsFunc(kinds, func(item *manifest.Node) bool {
		return allows(item.Get("apiGroups"), s.Group) && allows(item.Get("kinds"), s.Kind)
	}),
		scope == "Cluster" && s.Namespace != "", scope == "Namespaced" && s.Namespace == "",
		source == "Generated" && !s.IsTemplate(), source == "Original" && s.IsTemplate(),
		name != "" && !globs([]string{name}, s.Name),
		s.Home() != "" && (len(namespaces) > 0 && !globs(namespaces, s.Home()) || globs(match.Get("excludedNamespaces").Strings(), s.Home())):
		return false, nil
	}
	return engine.All(
		func() (bool, error) { return s.HasLabels(match.Get("labelSelector")) },
		func() (bool, error) { return s.HomeHasLabels(match.Get("namespaceSelector")) },
	)
}

func allows(list *manifest.Node, value string) bool {
	return list.IsEmpty() || cluster.Covers(list, value)
}

// globs takes a star at either end of a pattern.
func globs(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern, anyStart := strings.CutPrefix(pattern, "*")
		pattern, anyEnd := strings.CutSuffix(pattern, "*")
		return text == pattern || anyStart && strings.HasSuffix(text, pattern) || anyEnd && strings.HasPrefix(text, pattern) ||
			anyStart && anyEnd && strings.Contains(text, pattern)
	})
}
