// Package engine has what Kyverno and Gatekeeper share. Each turns its policies into Rules; an Engine
// takes objects through those, and words the three answers that a rule can give: pass, deny and unknown.
package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"landfall/internal/admit"
	"landfall/internal/admit/ruling"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/placeholder"
)

// An Engine is the policies that one webhook applies in one cluster.
type Engine struct {
	View *cluster.View
	// Webhook is the name in the API server's refusal.
	Webhook string
	// Skips reports whether the engine is never asked about an object.
	Skips func(*Subject) (bool, error)
	Rules []Rule
	// Repeats is true if mutations run in a fixed order until nothing changes. Otherwise they run once, in any order.
	Repeats bool
	// StoresTemplates is true if a template is stored with its mutations. Otherwise they are made only to judge it.
	StoresTemplates bool
}

// A Rule validates or mutates. An error of either function leaves the object unchecked.
type Rule struct {
	Policy cluster.Entry
	// Name is empty if the policy is one rule.
	Name string
	// At is that of a key which no pod has, so that fix never takes the policy for the place of a field that it sets.
	At manifest.Position
	// Kinds, if there are any, are the only ones that the rule can be about.
	Kinds []string
	// Templates are the kinds of controller whose pod template the rule sees too.
	Templates []string

	// Body is the part of the policy that its denials rest on.
	Body *manifest.Node

	// Validate comes with Enforces, which tells whether its denials refuse the object.
	Validate func(*Subject) ([]Denial, error)
	Enforces func(*Subject) (bool, error)
	// Mutate may return a patch with an error, which then counts only if the patch changes something.
	Mutate func(*Subject) (Patch, error)
}

// A Denial is one complaint of a rule.
type Denial struct {
	Message string
	// At is the field at fault and Cause the part of the rule, as far as those are known.
	At, Cause manifest.Position
	// Failed is true if the rule has no result, and the engine refuses for that.
	Failed bool
	// Tolerated is true if the object is admitted even where the rule is enforced.
	Tolerated bool
}

// Unknown is the error of a rule that needs what is not known. Any other error is one that the engine would have too.
type Unknown string

func (u Unknown) Error() string { return string(u) }

// Needs returns the Unknown of a rule that needs something.
func Needs(format string, args ...any) error {
	return Unknown("it needs " + fmt.Sprintf(format, args...))
}

// IsUnknown reports whether an error is an Unknown.
func IsUnknown(err error) bool {
	_, unknown := errors.AsType[Unknown](err)
	return unknown
}

// All joins tests that each answer yes, no or, with an error, that they cannot tell. One no decides.
func All(tests ...func() (bool, error)) (held bool, unknown error) {
	for _, test := range tests {
		held, err := test()
		if !held && err == nil {
			return false, nil
		}
		unknown = cmp.Or(unknown, err)
	}
	return unknown == nil, unknown
}

// Not turns the answer of such a test around.
func Not(held bool, unknown error) (bool, error) { return !held && unknown == nil, unknown }

// Title names the policy and the rule.
func (r *Rule) Title() string {
	title := ruling.Title(r.Policy)
	if r.Name != "" {
		title += ", rule " + r.Name
	}
	return title
}

// Steps returns the engine's part in admission.
func (e *Engine) Steps() []admit.Step {
	var steps []admit.Step
	if mutating := e.only(func(r Rule) bool { return r.Mutate != nil }); len(mutating) > 0 {
		steps = append(steps, admit.Step{Phase: admit.Mutation, Run: e.watched(mutating, (*pass).mutate)})
		if e.StoresTemplates {
			steps = append(steps, admit.Step{Phase: admit.Templating, Run: e.watched(mutating, (*pass).mutateTemplate)})
		}
	}
	if validating := e.only(func(r Rule) bool { return r.Validate != nil }); len(validating) > 0 {
		steps = append(steps, admit.Step{Phase: admit.Enforcement, Run: e.watched(validating, (*pass).validate)})
	}
	return steps
}

func (e *Engine) only(wanted func(Rule) bool) (rules []*Rule) {
	for i, rule := range e.Rules {
		if wanted(rule) {
			rules = append(rules, &e.Rules[i])
		}
	}
	return rules
}

func (r *Rule) mayConcern(kind string) bool {
	return len(r.Kinds) == 0 || slices.Contains(r.Kinds, kind)
}

// skips is Skips, which has no answer for a namespace that is filled in later.
func (p *pass) skips(subject *Subject) (bool, error) {
	if placeholder.In(subject.Home()) {
		return false, Needs("the name of its namespace, which is filled in later")
	}
	return p.Skips(subject)
}

// seesTemplate reports whether a rule is also about the controller of the request's pod.
func (p *pass) seesTemplate(rule *Rule) bool {
	source := p.request.Source
	return source != nil && source.Task == nil && slices.Contains(rule.Templates, source.Owner.Kind())
}

func (p *pass) anySeesTemplate() bool {
	return slices.ContainsFunc(p.Rules, func(rule Rule) bool { return rule.Mutate != nil && p.seesTemplate(&rule) })
}

func unchecked(rule *Rule, outcome string, why error) finding.Unchecked {
	return finding.Unchecked{At: rule.At, Reason: rule.Title() + " " + outcome + ": " + ruling.OneLine(why.Error())}
}
