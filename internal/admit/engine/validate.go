package engine

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"landfall/internal/admit/ruling"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/secret"
)

// An answer is what a rule says of a pod, of its template or of any other object.
type answer struct {
	subject  *Subject
	denials  []Denial
	enforced bool
	unknown  error
	doubt    *manifest.Note
}

// weight orders answers by what the user most needs to hear.
func (a answer) weight() int {
	switch {
	case a.unknown != nil:
		return 2
	case len(a.denials) == 0:
		return 0
	case a.enforced:
		return 3
	}
	return 1
}

func (p *pass) validate() {
	subject := newSubject(p.View, p.request)
	skipped, unsure := p.skips(subject)
	if skipped {
		return
	}
	var template *Subject
	for i := range p.Rules {
		rule := &p.Rules[i]
		if rule.Validate == nil {
			continue
		}
		said := p.ask(rule, subject, unsure)
		if p.seesTemplate(rule) {
			if template == nil {
				template = p.mutatedTemplate()
			}
			// The controller is refused before it makes a pod.
			if first := p.ask(rule, template, unsure); first.weight() >= said.weight() {
				said = first
			}
		}
		p.tell(rule, said)
	}
}

func (p *pass) ask(rule *Rule, subject *Subject, unsure error) answer {
	a := answer{subject: subject, doubt: subject.doubt}
	a.denials, a.unknown = guarded(p, rule, rule.Validate, subject)
	if a.weight() == 0 {
		return a
	}
	enforced, err := rule.Enforces(subject)
	a.enforced = err != nil || enforced && (len(a.denials) == 0 || !a.denials[0].Tolerated)
	a.unknown = cmp.Or(a.unknown, err, unsure, blankIn(rule.Body))
	if own := subject.withoutInjected(); own != nil && a.unknown == nil {
		if denials, _ := guarded(p, rule, rule.Validate, own); len(denials) > 0 {
			a.subject, a.denials = own, denials
		} else {
			a.doubt = &manifest.Note{Text: "it rests on the containers that its controller adds, whose settings are not known"}
		}
	}
	return a
}

var variable = regexp.MustCompile(`\$\{[A-Za-z_]`)

// blankIn returns an Unknown if the cluster will get a policy with other values in it.
func blankIn(body *manifest.Node) error {
	if body.Find(func(n *manifest.Node) bool {
		return n.Key != "message" && (variable.MatchString(n.Text) || secret.IsMasked(n.Text))
	}) != nil {
		return Unknown("it holds a value that is secret or filled in later")
	}
	return nil
}

// tell makes one finding, notice or unchecked item of an answer.
func (p *pass) tell(rule *Rule, a answer) {
	switch {
	case a.unknown != nil && a.enforced:
		p.Unchecked = append(p.Unchecked, unchecked(rule, "may refuse it", a.unknown))
	case a.unknown != nil:
		p.Unchecked = append(p.Unchecked, unchecked(rule, "may report it", a.unknown))
	case len(a.denials) > 0:
		p.deny(rule, a)
	}
}

func (p *pass) deny(rule *Rule, a answer) {
	var messages []string
	for _, denial := range a.denials {
		messages = append(messages, denial.Message)
	}
	first, message := a.denials[0], ruling.OneLine(strings.Join(slices.Compact(messages), "; "))
	at, doubt := known(first.At, a.subject.Written.Nearest("metadata", "name")), cmp.Or(ruling.Doubt(p.View, rule.Policy), a.doubt)
	if !a.enforced {
		if doubt == nil {
			p.Notices = append(p.Notices, manifest.Note{At: at, Text: fmt.Sprintf("%s admits %s, and reports: %s", rule.Title(), p.request.Ref, message)})
		}
		return
	}
	what := ruling.Subject(&p.request)
	if a.subject.IsTemplate() {
		what = "the " + a.subject.Controller.Kind()
	}
	found := finding.Finding{
		Rule: finding.PolicyDenied, Key: rule.Title(), Message: fmt.Sprintf("%s will refuse %s: %s", rule.Title(), what, message),
		At: at, Label: "refused by " + rule.Policy.Name(), Because: []manifest.Note{{At: known(first.Cause, rule.At), Text: "this is enforced"}},
		Symptom: fmt.Sprintf("admission webhook %q denied the request: [%s] %s", p.Webhook, rule.Policy.Name(), message),
		Fix:     "change the object as the policy asks, or ask the policy's owner for an exception",
	}
	if first.Failed {
		found.Message = fmt.Sprintf("%s will refuse %s, since it cannot be evaluated: %s", rule.Title(), what, message)
		found.Because[0].Text, found.Fix = "this fails, and the policy fails closed", "give the object what the policy looks for, or let the policy allow for its absence"
		if _, builtIn := cluster.Scopes(nil).Namespaced(a.subject.Written); !builtIn && doubt == nil {
			doubt = &manifest.Note{Text: "the definition of kind " + a.subject.Kind + " may give it a default that the rule needs"}
		}
	}
	ruling.Refuse(&p.Response, &p.request, found, doubt)
}

func known(at, otherwise manifest.Position) manifest.Position {
	if at.Known() {
		return at
	}
	return otherwise
}
