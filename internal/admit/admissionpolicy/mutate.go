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
	*subject
	admit.Response
}

// mutate calls each policy once, and then those that ask for it again if any has changed the object.
func mutate(view *cluster.View, all []*bound, request *admit.Request) admit.Response {
	m := mutation{subject: newSubject(view, request)}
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
	m.Object = m.written.Node
	return m.Response
}

// call reports whether the policy matches.
func (m *mutation) call(b *bound) bool {
	calls := b.invocations(m.subject)
	for _, call := range calls {
		if call.fault != nil {
			m.fail(b, call, call.fault)
			continue
		}
		for i := range b.program().Mutations {
			in := m.input()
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
				m.set(manifest.Object{Node: carried(m.written.Node, in.Object().Node, after.Node)})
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
		ruling.Refuse(&m.Response, m.request, finding.Finding{
			Rule: finding.PolicyDenied, Key: b.title + " " + b.binding.Name(),
			Message: fmt.Sprintf("%s will refuse %s, since it cannot be applied: %s", b.title, ruling.Subject(m.request), oneLine(fault.Message)),
			At:      m.written.Nearest("metadata", "name"), Label: "refused by " + b.policy.Name(), Because: b.because(fault.At, failsClosed),
			Symptom: fmt.Sprintf("policy '%s' with binding '%s' denied request: %s", b.policy.Name(), b.binding.Name(), fault.Message),
			Fix:     "give the object what the mutation counts on, or let the policy allow for its absence",
		}, call.doubtOfFault(m.subject))
	}
}

// carried makes in the written tree the change from before to after. Those two have defaults, and lack what could not be decoded.
func carried(written, before, after *manifest.Node) *manifest.Node {
	switch {
	case before == after:
		return written
	case written.Is(manifest.List) && after.Is(manifest.List) && len(written.Children) == len(before.Items()):
		return written.WithChildren(carriedItems(written, before, after))
	case !written.Is(manifest.Map) || !before.Is(manifest.Map) || !after.Is(manifest.Map):
		return after
	}
	for _, field := range before.Children {
		if after.Get(field.Key) == nil {
			written = written.Without(field.Key)
		}
	}
	old := before.FieldFinder()
	for _, field := range after.Children {
		if was := old(field.Key); was == nil || !was.Equal(field) {
			written = written.With(carried(written.Get(field.Key), was, field), field.Key)
		}
	}
	return written
}

// carriedItems goes by name, as containers, variables and volumes do.
func carriedItems(written, before, after *manifest.Node) []*manifest.Node {
	places := map[string]int{}
	for i, item := range before.Children {
		places[item.Get("name").String()] = i
	}
	items := make([]*manifest.Node, len(after.Children))
	for i, item := range after.Children {
		items[i] = item
		if place, found := places[item.Get("name").String()]; found && item.Get("name") != nil {
			items[i] = carried(written.Children[place], before.Children[place], item)
		}
	}
	return items
}
