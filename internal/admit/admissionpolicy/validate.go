package admissionpolicy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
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
	s := newSubject(view, request)
	for _, b := range all {
		denies := slices.Contains(b.binding.Get("spec", "validationActions").Strings(), string(registration.Deny))
		for _, call := range b.invocations(s) {
			for _, denial := range b.denials(call) {
				switch fault := denial.Fault; {
				case fault != nil && !fault.Unknown && b.failsOpen():
				case !denies:
					if fault == nil && call.doubt == nil {
						response.Notices = append(response.Notices, manifest.Note{
							At: b.fieldOf(s, call, denial), Text: fmt.Sprintf("%s admits %s, and reports: %s", b.title, request.Ref, oneLine(denial.Text)),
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

func (b *bound) denied(s *subject, call invocation, denial celpolicy.Denial) finding.Finding {
	expression := denial.Expression
	found := finding.Finding{
		Rule: finding.PolicyDenied, Key: strings.Join([]string{b.title, b.binding.Name(), call.param.Name(), expression.Text}, " "),
		Message: fmt.Sprintf("%s will refuse %s: %s", b.title, ruling.Subject(s.request), oneLine(denial.Text)),
		At:      b.fieldOf(s, call, denial), Label: "refused by " + b.policy.Name(),
		Because: b.because(expression.At, "this must hold"),
		Symptom: fmt.Sprintf("%s %q is forbidden: ValidatingAdmissionPolicy '%s' with binding '%s' denied request: %s",
			s.attributes.GetResource().GroupResource(), s.attributes.GetName(), b.policy.Name(), b.binding.Name(), denial.Text),
		Fix: "change the object as the policy asks, or leave it out of what the binding matches",
	}
	if denial.Fault != nil {
		_, why, _ := strings.Cut(denial.Text, "' resulted in error: ")
		found.Message = fmt.Sprintf("%s will refuse %s, since it cannot be evaluated: %s", b.title, ruling.Subject(s.request), oneLine(cmp.Or(why, denial.Text)))
		found.Because, found.Fix = b.because(expression.At, failsClosed), "give the object what the policy looks for, or let the policy allow for its absence with has() or ?"
	}
	if call.param.Node != nil {
		found.Because = append(found.Because, manifest.Note{At: call.param.Nearest("metadata", "name"), Text: "this is its parameter"})
	}
	return found
}

const failsClosed = "this fails, and the failurePolicy is not Ignore"

// oneLine bounds a text that a policy has made. The symptom has all of it.
func oneLine(text string) string {
	const longest = 300
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "..."
	}
	return text
}

var (
	objectField = regexp.MustCompile(`\bobject((?:\.\??\w+|\[\??['"][^'"]+['"]\])+)`)
	pathStep    = regexp.MustCompile(`['"]([^'"]+)['"]|(\w+)`)
	variableUse = regexp.MustCompile(`\bvariables\.(\w+)`)
)

// fieldOf returns the deepest field that a rule names, itself or in its variables. In a list it is the first item that is denied alone.
func (b *bound) fieldOf(s *subject, call invocation, denial celpolicy.Denial) manifest.Position {
	text := denial.Expression.Text
	if text == "" {
		return s.written.Nearest("metadata", "name")
	}
	for _, use := range variableUse.FindAllStringSubmatch(text, -1) {
		variables := b.program().Variables
		if i := slices.IndexFunc(variables, func(v celpolicy.Expression) bool { return v.Name == use[1] }); i >= 0 && len(text) < celpolicy.MaxSize {
			text += " " + variables[i].Text
		}
	}
	object := call.input.Object()
	var deepest []string
	for _, field := range objectField.FindAllStringSubmatch(text, -1) {
		if path := pathIn(object.Node, field[1]); len(path) > len(deepest) {
			deepest = path
		}
	}
	if len(deepest) == 0 {
		return s.written.Nearest("metadata", "name")
	}
	const mostItems = 20
	list := object.Get(deepest...)
	for i, item := range list.Items()[:min(len(list.Items()), mostItems)] {
		alone := call.input.With(manifest.Object{Node: object.With(list.WithChildren([]*manifest.Node{item}), deepest...)})
		isSame := func(other celpolicy.Denial) bool { return other.Expression == denial.Expression }
		if len(list.Items()) == 1 || slices.ContainsFunc(b.program().Validate(alone), isSame) {
			return s.written.Nearest(append(deepest, strconv.Itoa(i))...)
		}
	}
	return s.written.Nearest(deepest...)
}

// pathIn returns as much of a chain of selections as a tree has.
func pathIn(tree *manifest.Node, selections string) []string {
	var path []string
	for _, step := range pathStep.FindAllStringSubmatch(selections, -1) {
		key := cmp.Or(step[1], step[2])
		tree = tree.Get(key)
		if tree == nil {
			break
		}
		path = append(path, key)
	}
	return path
}
