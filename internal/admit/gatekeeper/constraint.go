package gatekeeper

import (
	"cmp"
	"slices"
	"sync"

	"landfall/internal/admit/celpolicy"
	"landfall/internal/admit/engine"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

// A template is the code of one kind of constraint. Gatekeeper prefers its CEL.
type template struct {
	cluster.Entry
	cel, rego   *manifest.Node
	program     func() *celpolicy.Program
	regoProgram func() (*regoProgram, error)
}

func readCEL(code *manifest.Node) celpolicy.Source {
	source := celpolicy.Read(code)
	source.Variables = slices.Concat([]celpolicy.Expression{
		{Name: "anyObject", Text: "object"}, {Name: "params", Text: "has(params.spec.parameters) ? params.spec.parameters : null"},
	}, source.Variables)
	return source
}

func readTemplates(view *cluster.View) map[string]*template {
	templates := map[string]*template{}
	for _, entry := range view.OfKind("templates.gatekeeper.sh", "ConstraintTemplate") {
		target := entry.Get("spec", "targets", "0")
		t := &template{Entry: entry, rego: target}
		for _, code := range target.Get("code").Items() {
			switch code.Get("engine").String() {
			case "K8sNativeValidation":
				t.cel = code.Get("source")
			case "Rego":
				t.rego = code.Get("source")
			}
		}
		t.program, t.regoProgram = celpolicy.Kubernetes.Lazily(t.cel, readCEL), sync.OnceValues(t.compiled)
		templates[entry.Get("spec", "crd", "spec", "names", "kind").String()] = t
	}
	return templates
}

type constraint struct {
	manifest.Object
	template  *template
	installed *installation
}

func (c *constraint) validate(s *engine.Subject) ([]engine.Denial, error) {
	matched, unsure := c.installed.matches("webhook", c.Get("spec", "match"), s)
	if !matched && unsure == nil || c.action(s) == "" {
		return nil, nil
	}
	denials, err := c.judge(s)
	if len(denials) == 0 {
		return nil, err
	}
	return denials, unsure
}

func (c *constraint) enforces(s *engine.Subject) (bool, error) { return c.action(s) == "deny", nil }

func (c *constraint) judge(s *engine.Subject) ([]engine.Denial, error) {
	t := c.template
	if t == nil || len(t.Rivals) > 0 {
		return nil, engine.Needs("its ConstraintTemplate")
	}
	parameters := withDefaults(c.Get("spec", "parameters"), t.Get("spec", "crd", "spec", "validation", "openAPIV3Schema"))
	if t.cel == nil {
		return c.judgeRego(s, parameters)
	}
	in, params := s.Input().WithNulls(), c.With(manifest.NewMap(c.At), "spec")
	if parameters != nil {
		params = params.With(parameters, "spec", "parameters")
	}
	in.Params = celpolicy.ValueOf(manifest.Object{Node: params})
	return s.JudgeCEL(t.program(), in, t.cel.Get("failurePolicy").String() == "Ignore")
}

// withDefaults fills in parameters as the API server does when it stores the constraint.
func withDefaults(value, schema *manifest.Node) *manifest.Node {
	if value.IsNull() {
		value = schema.Get("default")
	}
	if value.Is(manifest.List) {
		return value.MapChildren(func(item *manifest.Node) *manifest.Node { return withDefaults(item, schema.Get("items")) })
	}
	for _, property := range schema.Get("properties").Fields() {
		if field := withDefaults(value.Get(property.Key), property); field != nil && value.Is(manifest.Map) {
			value = value.With(field, property.Key)
		}
	}
	return value
}

// action returns what a violation leads to at admission, or "" if the constraint is not enforced there at all.
func (c *constraint) action(s *engine.Subject) string {
	action := cmp.Or(c.Get("spec", "enforcementAction").String(), "deny")
	if s.IsTemplate() {
		action = cmp.Or(c.installed.actions[s.Controller.Kind()], action)
	}
	if action != "scoped" {
		return action
	}
	action = ""
	for _, scoped := range c.Get("spec", "scopedEnforcementActions").Items() {
		if action != "deny" && slices.ContainsFunc(scoped.Get("enforcementPoints").Items(), func(point *manifest.Node) bool {
			return slices.Contains([]string{"*", "validation.gatekeeper.sh", "vap.k8s.io"}, point.Get("name").String())
		}) {
			action = scoped.Get("action").String()
		}
	}
	return action
}
