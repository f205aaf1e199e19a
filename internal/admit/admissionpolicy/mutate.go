package admissionpolicy

import (
	"cmp"
	"fmt"

	registration "k8s.io/api/admissionregistration/v1"

	"landfall/internal/admit"
	"landfall/internal/admit/celpolicy"
	"landfall/internal/admit/ruling"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// A mutation is the way of one object through the mutating policies.
type mutation struct {
	*celpolicy.Subject
	admit.Response
}

// mutate calls each policy once, and then those that ask for it again if any has changed the object.
func mutate(view *cluster.View, all []*bound, request *admit.Request) admit.Response {
	m := mutation{Subject: celpolicy.NewSubject(view, request)}
	var again []*bound
	for _, b := range all {
		if m.call(b) && b.policy.Get("spec", "reinvocationPolicy").String() == string(registration.IfNeededReinvocationPolicy) {
			again = append(again, b)
		}
	}
	if len(m.Changes) == 0 || m.Refusal != "" {
		return m.Response
	}
	for _, b := range again {
		m.call(b)
	}
	m.Object = m.Written.Node
	return m.Response
}

// call reports whether the policy matches.
func (m *mutation) call(b *bound) bool {
	calls := b.invocations(m.Subject)
	for _, call := range calls {
		if call.fault != nil {
			m.fail(b, call, call.fault)
			continue
		}
		for i := range b.program().Mutations {
			in := m.Input()
			in.Params = call.input.Params
			after, changes, fault := b.program().Mutate(i, in, b.title)
			switch {
			case fault != nil:
				m.fail(b, call, fault)
			case len(changes) == 0:
			case call.doubt != nil: // no later error may rest on it
				m.fail(b, call, unknownAt(call.doubt.At, call.doubt.Text))
			default:
				m.Changes = append(m.Changes, changes...)
				m.Set(manifest.Object{Node: celpolicy.Carried(m.Written.Node, in.Object().Node, after.Node)})
			}
		}
	}
	return len(calls) > 0
}

func (m *mutation) fail(b *bound, call invocation, fault *celpolicy.Fault) {
	if fault.Unknown {
		item := b.unchecked(fault, "change")
		m.Unchecked, m.Doubt = append(m.Unchecked, item), cmp.Or(m.Doubt, &manifest.Note{At: item.At, Text: item.Reason})
	} else if !b.failsOpen() {
		ruling.Refuse(&m.Response, m.Request, finding.Finding{
			Rule: finding.PolicyDenied, Key: b.title + " " + b.binding.Name(),
			Message: fmt.Sprintf("%s will refuse %s, since it cannot be applied: %s", b.title, ruling.Subject(m.Request), ruling.OneLine(fault.Message)),
			At:      m.Written.Nearest("metadata", "name"), Label: "refused by " + b.policy.Name(), Because: b.because(fault.At, failsClosed),
			Symptom: fmt.Sprintf("policy '%s' with binding '%s' denied request: %s", b.policy.Name(), b.binding.Name(), fault.Message),
			Fix:     "give the object what the mutation counts on, or let the policy allow for its absence",
		}, call.doubtOfFault(m.Subject))
	}
}
