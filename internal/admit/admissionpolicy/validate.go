package admissionpolicy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"

	"landfall/internal/admit"
	"landfall/internal/admit/celpolicy"
	"landfall/internal/admit/ruling"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

func validate(view *cluster.View, all []*bound, request *admit.Request) (response admit.Response) {
	s := celpolicy.NewSubject(view, request)
	for _, b := range all {
		denies := slices.Contains(b.binding.Get("spec", "validationActions").Strings(), string(registration.Deny))
		for _, call := range b.invocations(s) {
			for _, denial := range b.denials(call) {
				switch fault := denial.Fault; {
				case fault != nil && !fault.Unknown && b.failsOpen():
				case !denies:
					if fault == nil && call.doubt == nil {
						response.Notices = append(response.Notices, manifest.Note{
							At: b.program().FieldOf(s, call.input, denial), Text: fmt.Sprintf("%s admits %s, and reports: %s", b.title, request.Ref, ruling.OneLine(denial.Text)),
						})
					}
				case fault != nil && fault.Unknown:
					response.Unchecked = append(response.Unchecked, b.unchecked(fault, "refuse"))
				case fault != nil:
					ruling.Refuse(&response, request, b.denied(s, call, denial), call.doubtOfFault(s))
				default:
					ruling.Refuse(&response, request, b.denied(s, call, denial), call.doubt)
				}
			}
		}
	}
	return response
}

func (b *bound) denials(call invocation) []celpolicy.Denial {
	if call.fault == nil {
		return b.program().Validate(call.input)
	}
	whole := celpolicy.Validation{Expression: celpolicy.Expression{At: call.fault.At}}
	return []celpolicy.Denial{{Validation: whole, Text: call.fault.Message, Fault: call.fault}}
}

func (b *bound) denied(s *celpolicy.Subject, call invocation, denial celpolicy.Denial) finding.Finding {
	expression := denial.Expression
	found := finding.Finding{
		Rule: finding.PolicyDenied, Key: strings.Join([]string{b.title, b.binding.Name(), call.param.Name(), expression.Text}, " "),
		Message: fmt.Sprintf("%s will refuse %s: %s", b.title, ruling.Subject(s.Request), ruling.OneLine(denial.Text)),
		At:      b.program().FieldOf(s, call.input, denial), Label: "refused by " + b.policy.Name(),
		Because: b.because(expression.At, "this must hold"),
		Symptom: fmt.Sprintf("%s %q is forbidden: ValidatingAdmissionPolicy '%s' with binding '%s' denied request: %s",
			s.Attributes.GetResource().GroupResource(), s.Attributes.GetName(), b.policy.Name(), b.binding.Name(), denial.Text),
		Fix: "change the object as the policy asks, or leave it out of what the binding matches",
	}
	if denial.Fault != nil {
		_, why, _ := strings.Cut(denial.Text, "' resulted in error: ")
		found.Message = fmt.Sprintf("%s will refuse %s, since it cannot be evaluated: %s", b.title, ruling.Subject(s.Request), ruling.OneLine(cmp.Or(why, denial.Text)))
		found.Because, found.Fix = b.because(expression.At, failsClosed), "give the object what the policy looks for, or let the policy allow for its absence with has() or ?"
	}
	if call.param.Node != nil {
		found.Because = append(found.Because, manifest.Note{At: call.param.Nearest("metadata", "name"), Text: "this is its parameter"})
	}
	return found
}

const failsClosed = "this fails, and the failurePolicy is not Ignore"
