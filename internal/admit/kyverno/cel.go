package kyverno

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"landfall/internal/admit/celpolicy"
	"landfall/internal/admit/engine"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

func readCEL(rule *manifest.Node) celpolicy.Source {
	block := rule.Get("validate", "cel")
	return celpolicy.Source{
		Variables: celpolicy.ReadNamed(block.Get("variables")), Conditions: celpolicy.ReadNamed(rule.Get("celPreconditions")),
		Validations: celpolicy.ReadValidations(block.Get("expressions")),
	}
}

// checkCEL judges by a rule's validate.cel.
func (r *rule) checkCEL(s *engine.Subject) (*engine.Denial, error) {
	in, block := inputOf(s), r.Get("validate", "cel")
	if kind := block.Get("paramKind"); kind != nil {
		apiGroup, _ := manifest.SplitAPIVersion(kind.Get("apiVersion").String())
		reference := block.Get("paramRef")
		id := manifest.ID{Group: apiGroup, Kind: kind.Get("kind").String(), Namespace: cmp.Or(reference.Get("namespace").String(), s.Namespace), Name: reference.Get("name").String()}
		params, err := s.Get(id)
		if params == nil {
			return nil, cmp.Or(err, engine.Needs("its parameters"))
		}
		in.Params = params
	}
	denials, err := s.JudgeCEL(r.program(), in, ignoresFailure(r.policy))
	if len(denials) == 0 {
		return nil, err
	}
	if message := r.Get("validate", "message").String(); message != "" && strings.HasPrefix(denials[0].Message, "failed expression: ") {
		denials[0].Message = message
	}
	return &denials[0], nil
}

// A celPolicy is a ValidatingPolicy or MutatingPolicy, of the cluster or of a namespace.
type celPolicy struct {
	manifest.Object
	spec      *manifest.Node
	installed *installation
	program   func() *celpolicy.Program
	scope     func() celpolicy.Scope
}

func celRulesOf(policy cluster.Entry, installed *installation) []engine.Rule {
	spec := policy.Get("spec")
	if isOff(spec.Get("evaluation", "admission", "enabled")) || spec.Get("evaluation", "mode").String() == "JSON" || spec.Get("targetMatchConstraints") != nil {
		return nil
	}
	p := &celPolicy{Object: policy.Object, spec: spec, installed: installed, program: dialect.Lazily(spec, celpolicy.Read)}
	p.scope = sync.OnceValue(func() celpolicy.Scope { return celpolicy.ReadScope(spec.Get("matchConstraints")) })
	made := engine.Rule{Policy: policy, At: cmp.Or(spec.Get("mutations"), spec.Get("validations"), policy.Node).At, Body: spec, Templates: p.autogenKinds()}
	made.Enforces = func(*engine.Subject) (bool, error) {
		actions := spec.Get("validationActions").Strings()
		return len(actions) == 0 || slices.Contains(actions, "Deny"), nil
	}
	switch strings.TrimPrefix(policy.Kind(), "Namespaced") {
	case "ValidatingPolicy":
		made.Validate = p.validate
	case "MutatingPolicy":
		made.Mutate = p.mutate
	case "ImageValidatingPolicy":
		made.Validate = func(s *engine.Subject) ([]engine.Denial, error) {
			if applies, err := p.applies(s); !applies {
				return nil, err
			}
			return nil, errRegistry
		}
	default:
		return nil
	}
	return []engine.Rule{made}
}

func (p *celPolicy) autogenKinds() []string {
	constraints := p.spec.Get("matchConstraints")
	rules := constraints.Get("resourceRules").Items()
	if len(rules) != 1 || !slices.Equal(rules[0].Get("resources").Strings(), []string{"pods"}) || rules[0].Get("resourceNames") != nil ||
		!constraints.Only("objectSelector", "excludeResourceRules").IsEmpty() {
		return nil
	}
	chosen := p.spec.Get("autogen", "podControllers", "controllers")
	return slices.DeleteFunc(slices.Clone(podControllers), func(kind string) bool {
		return chosen != nil && !slices.Contains(chosen.Strings(), strings.ToLower(kind)+"s")
	})
}

func (p *celPolicy) applies(s *engine.Subject) (bool, error) {
	if p.Namespace() != "" && p.Namespace() != s.Namespace || p.spec.Get("matchConstraints", "resourceRules").IsEmpty() {
		return false, nil
	}
	holds, fault := p.scope().Holds(s.Subject)
	return holds, engine.FaultOf(fault)
}

func (p *celPolicy) isExempt(s *engine.Subject) (bool, error) {
	return p.installed.exempts(celGroup, func(spec *manifest.Node) (bool, error) {
		if !slices.ContainsFunc(spec.Get("policyRefs").Items(), func(ref *manifest.Node) bool {
			return ref.Get("name").String() == p.Name() && ref.Get("kind").String() == p.Kind()
		}) {
			return false, nil
		}
		covered, fault := dialect.Lazily(spec, celpolicy.Read)().Matches(inputOf(s))
		if covered && !spec.Only("images", "allowedValues").IsEmpty() {
			return false, engine.Unknown("landfall does not follow an exception for some images or values")
		}
		if covered || !s.IsTemplate() {
			return covered, engine.FaultOf(fault)
		}
		covered, _ = dialect.Lazily(spec, celpolicy.Read)().Matches(inputOf(s.AsController()))
		return covered, nil
	})
}

func (p *celPolicy) validate(s *engine.Subject) ([]engine.Denial, error) {
	applies, unsure := p.applies(s)
	if !applies && unsure == nil {
		return nil, nil
	}
	denials, err := s.JudgeCEL(p.program(), inputOf(s), ignoresFailure(p.Object))
	if len(denials) == 0 && err == nil {
		return nil, nil
	}
	exempt, unsureOfException := p.isExempt(s)
	if exempt {
		return nil, nil
	}
	return denials[:min(len(denials), 1)], cmp.Or(unsure, err, unsureOfException) // Kyverno stops at the first
}

func (p *celPolicy) mutate(s *engine.Subject) (engine.Patch, error) {
	applies, unsure := p.applies(s)
	if !applies && unsure == nil {
		return engine.Patch{}, nil
	}
	exempt, unsureOfException := p.isExempt(s)
	if exempt {
		return engine.Patch{}, nil
	}
	program, in := p.program(), inputOf(s)
	if matches, fault := program.Matches(in); !matches {
		return engine.Patch{}, engine.FaultOf(fault)
	}
	before := in.Object()
	for i := range program.Mutations {
		after, _, fault := program.Mutate(i, in, "")
		if fault != nil {
			return engine.Patch{}, engine.FaultOf(fault)
		}
		in = in.With(after)
	}
	return engine.Patch{Before: before.Node, After: in.Object().Node}, cmp.Or(unsure, unsureOfException)
}
