package engine

import (
	"cmp"
	"errors"
	"regexp"

	"landfall/internal/admit"
	"landfall/internal/admit/celpolicy"
	"landfall/internal/admit/ruling"
	"landfall/internal/manifest"
	"landfall/internal/once"
)

// maxRounds is how often mutators that repeat may do so.
const maxRounds = 8

// A Patch is an object with its defaults, before and after a rule. The zero value changes nothing.
type Patch struct{ Before, After *manifest.Node }

// PatchTo returns the patch that turns the subject's Value into another.
func (s *Subject) PatchTo(value map[string]any) (Patch, error) {
	if err := CheckSize(value); err != nil {
		return Patch{}, err
	}
	after, err := manifest.FromValue(value, manifest.Position{})
	return Patch{s.show().tree, after}, err
}

func (p *pass) mutate() { p.respond(newSubject(p.View, p.request), p.request.Object) }

// mutateTemplate changes a pod as its controller was changed, before the service account or an SCC has had a say.
func (p *pass) mutateTemplate() {
	if p.anySeesTemplate() {
		p.respond(newTemplate(p.View, &p.request, p.request.Source.Tree), p.request.Written)
	}
}

// respond changes a subject, and hands on the same changes to the object that it was made of.
func (p *pass) respond(subject *Subject, object func() manifest.Object) {
	start := subject.Written
	p.Response = p.change(subject)
	if len(p.Changes) > 0 {
		p.Object = celpolicy.Carried(object().Node, start.Node, subject.Written.Node)
	}
}

// mutatedTemplate returns the template of a pod's controller as validating rules see it.
func (p *pass) mutatedTemplate() *Subject {
	template := newTemplate(p.View, &p.request, ruling.Written(&p.request))
	template.doubt = p.change(template).Doubt
	return template
}

func (p *pass) change(subject *Subject) (response admit.Response) {
	skipped, unsure := p.skips(subject)
	setBy := map[string]string{}
	for round := 1; !skipped; round++ {
		before := subject.Written
		var last *Rule
		for i := range p.Rules {
			rule := &p.Rules[i]
			if rule.Mutate == nil || subject.IsTemplate() && !p.seesTemplate(rule) {
				continue
			}
			changes, err := p.apply(rule, subject, unsure)
			if len(changes) > 0 {
				response.Changes, last = append(response.Changes, changes...), rule
			}
			leaveOpen(&response, rule, cmp.Or(err, p.conflict(rule, subject, changes, setBy)))
		}
		if !p.Repeats || last == nil || before.Equal(subject.Written.Node) {
			break
		}
		if round == maxRounds {
			leaveOpen(&response, last, errors.New("the mutators do not come to rest"))
			break
		}
	}
	response.Unchecked = once.DropRepeats(response.Unchecked)
	return response
}

func leaveOpen(response *admit.Response, rule *Rule, why error) {
	if why != nil {
		item := unchecked(rule, "may change it", why)
		response.Unchecked, response.Doubt = append(response.Unchecked, item), cmp.Or(response.Doubt, &manifest.Note{At: item.At, Text: item.Reason})
	}
}

// byIndex is in the field of an item that has no name. Two policies that each add one do not conflict.
var byIndex = regexp.MustCompile(`\[\d+\]`)

// conflict tells of a field that another policy has set too, where their order is not fixed.
func (p *pass) conflict(rule *Rule, subject *Subject, changes []admit.Change, setBy map[string]string) (err error) {
	policy := ruling.Title(rule.Policy)
	for _, change := range changes {
		field := change.Field(subject.Written.Node)
		if other := setBy[field]; other != "" && other != policy && !p.Repeats && !byIndex.MatchString(field) {
			err = Unknown(other + " sets " + field + " too, and either may come last")
		}
		setBy[field] = policy
	}
	return err
}

// apply changes the subject by one rule, unless it is not known how. A policy that may be for no cluster but this one is
// applied, with an error to say so: what follows from it is then a warning.
func (p *pass) apply(rule *Rule, subject *Subject, unsure error) ([]admit.Change, error) {
	patch, err := guarded(p, rule, rule.Mutate, subject)
	if patch.After == nil {
		return nil, err
	}
	after, changes := admit.Changed(patch.Before, patch.After, manifest.Note{At: rule.At, Text: rule.Title()})
	if len(changes) == 0 {
		return nil, nil
	}
	if err := cmp.Or(err, unsure); err != nil {
		return nil, err
	}
	if doubt := ruling.Doubt(p.View, rule.Policy); doubt != nil {
		err = Unknown(doubt.Text)
		if p.View.IsForeign(rule.Policy) || len(rule.Policy.Rivals) > 0 || p.request.Source == nil {
			return nil, err
		}
	}
	subject.Set(manifest.Object{Node: celpolicy.Carried(subject.Written.Node, patch.Before, after)})
	subject.shown, subject.Memo = nil, nil
	return changes, err
}
