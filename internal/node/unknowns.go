package node

import (
	"slices"
	"strings"
)

// lacks reports whether any of some fields is filled in on the way to the cluster, with a value that is not known.
func (p *Process) lacks(fields ...string) bool {
	return slices.ContainsFunc(p.Container.Unknowns, func(field string) bool { return slices.Contains(fields, field) })
}

// forgetUnknowns takes back what was worked out without such fields.
func (p *Process) forgetUnknowns() {
	if p.lacks(RunAsUser) {
		p.User = ID{}
	}
	if p.lacks(RunAsUser, RunAsGroup, FSGroup, "supplementalGroups") {
		p.Groups, p.GroupsKnown = nil, false
	}
	if p.lacks(RunAsGroup) || p.lacks(RunAsUser) && p.security().RunAsGroup == nil && p.Pod.security().RunAsGroup == nil {
		p.Group = ID{}
	}
	if len(p.Container.Unknowns) > 0 && p.Image != nil {
		p.giveUp(false, "what it will do depends on %s", strings.Join(p.Container.Unknowns, " and "))
	}
}
