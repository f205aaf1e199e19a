package node

import (
	"slices"
	"strconv"
	"strings"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

const contextKey = "securityContext"

// fieldID returns an id of the pod's securityContext, with who set it.
func (p *Pod) fieldID(field string, value int64) ID {
	written := p.Workload.Tree.Get("spec", contextKey, field)
	if at := slices.Index(written.Strings(), strconv.FormatInt(value, 10)); at >= 0 {
		written = written.Index(at)
	}
	return p.idFrom("", "pod", field, value, written)
}

// fieldID returns an id of the container's securityContext, with who set it.
func (p *Process) fieldID(field string, value int64) ID {
	return p.Pod.idFrom(p.Container.Name, "container", field, value, p.Container.Tree.Get(contextKey, field))
}

func (p *Pod) idFrom(container, level, field string, value int64, written *manifest.Node) ID {
	id := ID{Value: value, Known: true, From: level + " " + field}
	if filled, ok := p.Verdict.Default(container, field); ok {
		id.From, id.Why, id.StandIn = "PSP", filled.Because(), filled.StandIn
		if policy := p.Verdict.Policy; policy != nil && policy.Kind == cluster.SCC {
			id.From = "SCC"
		}
	} else if change, ok := p.Verdict.Change(container, field); ok {
		id.From, id.Why = "policy", []manifest.Note{note(change.By.At, "%s sets %s to %d", change.By.Text, field, value)}
	} else {
		id.Why = []manifest.Note{note(written.Position(), "the %s sets %s to %d", level, field, value)}
	}
	return id
}

// byPolicy returns the reasons for an id if the user did not write it.
func (id ID) byPolicy() []manifest.Note {
	if strings.Contains(id.From, " ") {
		return nil
	}
	return id.Why
}

// fieldWhy explains a field of the pod's securityContext: by text where the user wrote it, else by the policy.
func (p *Pod) fieldWhy(text, field string) []manifest.Note {
	if why := p.policyWhy("", field); why != nil {
		return why
	}
	return []manifest.Note{{At: p.Workload.At("spec", contextKey, field), Text: text}}
}

// fieldWhy is the same for a field of the container's.
func (p *Process) fieldWhy(text, field string) []manifest.Note {
	if why := p.Pod.policyWhy(p.Container.Name, field); why != nil {
		return why
	}
	return []manifest.Note{{At: p.Container.At(contextKey, field), Text: text}}
}

func (p *Pod) policyWhy(container, field string) []manifest.Note {
	if filled, ok := p.Verdict.Default(container, field); ok {
		return filled.Because()
	}
	if change, ok := p.Verdict.Change(container, field); ok {
		return []manifest.Note{note(change.By.At, "%s sets %s", change.By.Text, field)}
	}
	return nil
}
