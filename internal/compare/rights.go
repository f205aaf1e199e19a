package compare

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// rightsChanges says what a role or a binding grants that it did not, and the reverse. was may be absent.
func rightsChanges(was, now manifest.Object) (texts []string) {
	if now.Group() != rbac {
		return nil
	}
	old, current := grantsOf(was), grantsOf(now)
	if gained := beyond(current, old); gained != "" {
		texts = append(texts, "now grants "+gained)
	}
	if lost := beyond(old, current); lost != "" {
		texts = append(texts, "no longer grants "+lost)
	}
	return texts
}

// grantsOf returns the verbs on each resource, or the role of each subject.
func grantsOf(object manifest.Object) map[string][]string {
	grants := map[string][]string{}
	for _, subject := range object.Get("subjects").Items() {
		name := manifest.Ref(subject.Get("kind").String(), subject.Get("namespace").String(), subject.Get("name").String())
		grants["to "+name] = []string{object.Get("roleRef", "kind").String() + " " + object.Get("roleRef", "name").String()}
	}
	for _, rule := range object.Get("rules").Items() {
		targets, names := rule.Get("nonResourceURLs").Strings(), ""
		if only := rule.Get("resourceNames").Strings(); only != nil {
			names = " named " + strings.Join(slices.Sorted(slices.Values(only)), " or ")
		}
		for _, group := range rule.Get("apiGroups").Strings() {
			for _, resource := range rule.Get("resources").Strings() {
				targets = append(targets, strings.TrimSuffix(resource+"."+group, ".")+names)
			}
		}
		for _, target := range targets {
			grants["on "+target] = append(grants["on "+target], rule.Get("verbs").Strings()...)
		}
	}
	return grants
}

// beyond lists the grants that others lack, those with the same verbs together.
func beyond(grants, others map[string][]string) string {
	targets := map[string][]string{}
	for _, target := range slices.Sorted(maps.Keys(grants)) {
		verbs := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(grants[target]))), func(verb string) bool {
			return slices.Contains(others[target], verb) || slices.Contains(others[target], "*")
		})
		if preposition, name, _ := strings.Cut(target, " "); len(verbs) > 0 {
			key := strings.Join(verbs, ", ") + " " + preposition
			targets[key] = append(targets[key], name)
		}
	}
	var parts []string
	for _, key := range slices.SortedFunc(maps.Keys(targets), cmp.Compare) {
		parts = append(parts, key+" "+briefly(targets[key]))
	}
	return strings.Join(parts, "; ")
}
