package admit

import (
	"fmt"
	"slices"
	"strings"

	"landfall/internal/admit/policy"
	"landfall/internal/once"
)

const noRestrictedEntry = "no access to scc/restricted: Forbidden: the pod fails to validate against the `restricted-v2` " +
	"security context constraint, but would validate successfully against the `restricted` security context constraint"

// Aggregate joins errors as the server does.
func Aggregate(entries []string) string {
	entries = once.DropRepeats(entries)
	if len(entries) == 1 {
		return entries[0]
	}
	return "[" + strings.Join(entries, ", ") + "]"
}

func entriesOf(violations []policy.Violation) []string {
	entries := make([]string, len(violations))
	for i, v := range violations {
		entries[i] = v.Entry
	}
	return entries
}

func (r *review) sccRefusal(c choice) string {
	const opening = "unable to validate against any security context constraint: "
	var entries []string
	for _, a := range c.tried {
		if a.fit != nil {
			entries = append(entries, entriesOf(a.fit.Violations)...)
		} else if r.cluster.OpenShift >= policy.SinceFullRefusals {
			entries = append(entries, fmt.Sprintf("provider %q: Forbidden: not usable by user or serviceaccount", a.Name()))
		}
	}
	if r.cluster.OpenShift < policy.SinceFullRefusals {
		return r.forbidden(opening+"%v", entries)
	}
	named := func(name string) int {
		return slices.IndexFunc(c.tried, func(a attempt) bool { return a.Name() == name })
	}
	if i := named("restricted"); i >= 0 && named("restricted-v2") >= 0 && c.tried[i].grant == nil && len(c.tried[i].Apply(r.Pod).Violations) == 0 {
		entries = append(entries, noRestrictedEntry)
	}
	return r.forbidden(opening+"%s", Aggregate(entries))
}

func (r *review) pspRefusal(c choice) string {
	var entries []string
	for _, a := range c.tried {
		if a.fit != nil {
			entries = append(entries, entriesOf(a.fit.Violations)...)
		}
	}
	return r.forbidden("PodSecurityPolicy: unable to admit pod: %v", entries)
}
