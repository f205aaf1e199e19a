// Package kyverno is the admission plugin for Kyverno's policies: ClusterPolicy and Policy, and the kinds that are written in CEL.
//
// Patterns, anchors and both forms of patch are Kyverno's own code. The rest follows Kyverno 1.19.
package kyverno

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"landfall/internal/admit"
	"landfall/internal/admit/celpolicy"
	"landfall/internal/admit/engine"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

const (
	group    = "kyverno.io"
	celGroup = "policies.kyverno.io"
)

// Plugin is an admit.Plugin.
func Plugin(view *cluster.View) []admit.Step {
	if len(view.Kinds(group))+len(view.Kinds(celGroup)) == 0 {
		return nil
	}
	silence()
	installed := readInstallation(view)
	kyverno := engine.Engine{View: view, Webhook: "validate.kyverno.svc-fail", Skips: installed.skips, StoresTemplates: true}
	for _, policy := range slices.Concat(view.OfKind(group, "ClusterPolicy"), view.OfKind(group, "Policy")) {
		kyverno.Rules = append(kyverno.Rules, rulesOf(policy, installed)...)
	}
	for _, kind := range view.Kinds(celGroup) {
		for _, policy := range view.OfKind(celGroup, kind) {
			kyverno.Rules = append(kyverno.Rules, celRulesOf(policy, installed)...)
		}
	}
	return kyverno.Steps()
}

// silence gives Kyverno's packages a logger. Without one they keep every line's promise, and print a stack after 30 seconds.
var silence = sync.OnceFunc(func() { controllerlog.SetLogger(logr.Discard()) })

// A rule is one of a ClusterPolicy or Policy.
type rule struct {
	*manifest.Node
	name      string
	policy    manifest.Object
	installed *installation
	program   func() *celpolicy.Program
	// webhook has the conditions under which the API server asks about the policy at all.
	webhook func() *celpolicy.Program
	reads   func() engine.Words
	// earlier are the rules that keep this one from applying if they do.
	earlier []*rule
}

func isOff(setting *manifest.Node) bool { return !setting.IsNull() && !setting.True() }

func rulesOf(policy cluster.Entry, installed *installation) []engine.Rule {
	if isOff(policy.Get("spec", "admission")) {
		return nil
	}
	var rules []engine.Rule
	var earlier []*rule
	templates, webhook := autogenKinds(policy.Object), dialect.Lazily(policy.Get("spec", "webhookConfiguration"), celpolicy.Read)
	for _, node := range policy.Get("spec", "rules").Items() {
		r := &rule{Node: node, name: node.Get("name").String(), policy: policy.Object, installed: installed, webhook: webhook}
		r.program, r.reads = dialect.Lazily(node, readCEL), sync.OnceValue(func() engine.Words { return wordsOf(node) })
		made := engine.Rule{Policy: policy, Name: r.name, At: cmp.Or(node.Get("mutate"), node.Get("validate"), node).At, Body: node, Kinds: kindsOf(node.Get("match"))}
		if namesPods(node) {
			made.Templates = templates
		}
		switch {
		case node.Get("mutate") != nil && node.Get("mutate", "targets") == nil:
			made.Mutate = r.mutate
		case node.Get("validate") != nil || node.Get("verifyImages") != nil:
			made.Validate, made.Enforces = r.validate, r.enforces
		default:
			continue
		}
		if policy.Get("spec", "applyRules").String() == "One" {
			r.earlier, earlier = slices.Clip(earlier), append(earlier, r)
		}
		rules = append(rules, made)
	}
	return rules
}

// wordsOf returns the words with which a rule reads values of the object: those of its queries, its patterns and its anchors.
func wordsOf(rule *manifest.Node) engine.Words {
	words := engine.Words{}
	var visit func(node *manifest.Node, inPattern bool)
	visit = func(node *manifest.Node, inPattern bool) {
		inPattern = inPattern || node.Key == "pattern" || node.Key == "anyPattern" || strings.HasPrefix(strings.TrimPrefix(node.Key, "<"), "(")
		if inPattern && node.Text != "*" && node.Text != "?*" { // those two ask only that there is a value
			words.Add(node.Key)
		}
		if node.Key == "jmesPath" || node.Key == "list" || node.Key != "message" && strings.Contains(node.Text, "{{") {
			words.Add(node.Text)
		}
		for _, child := range node.Children {
			visit(child, inPattern)
		}
	}
	visit(rule, false)
	words["image"] = words["image"] || words["images"]
	return words
}

// applies reports whether the rule is about an object. An error is returned only if it decides that.
func (r *rule) applies(s *engine.Subject) (bool, error) {
	if namespace := r.policy.Namespace(); namespace != "" && namespace != s.Namespace {
		return false, nil
	}
	return engine.All(
		func() (bool, error) { return matches(r.Get("match"), s) },
		func() (bool, error) { return engine.Not(matches(r.Get("exclude"), s)) },
		func() (bool, error) { return r.isAsked(s) },
		func() (bool, error) { return engine.Not(r.isPreceded(s)) },
	)
}

func (r *rule) isAsked(s *engine.Subject) (bool, error) {
	if r.policy.Get("spec", "webhookConfiguration", "matchConditions") == nil {
		return true, nil
	}
	asked, fault := r.webhook().Matches(s.Input())
	return asked, engine.FaultOf(fault)
}

// isPreceded reports whether an earlier rule of the same sort has applied. One with anchors or a foreach may pass over the object.
func (r *rule) isPreceded(s *engine.Subject) (preceded bool, unknown error) {
	for _, other := range r.earlier {
		if (other.Get("mutate") == nil) != (r.Get("mutate") == nil) {
			continue
		}
		alone := *other
		alone.earlier = nil
		applied, err := engine.All(func() (bool, error) { return alone.applies(s) }, func() (bool, error) {
			c := newScope(s)
			c.declare(other.Node)
			met, _, err := c.holds(other.Get("preconditions"))
			return met, err
		})
		if applied && other.Find(func(n *manifest.Node) bool { return n.Key == "foreach" || strings.Contains(n.Key, "(") }) != nil {
			applied, err = false, engine.Needs("to know whether rule %s applies before it", other.name)
		}
		preceded, unknown = preceded || applied, cmp.Or(unknown, err)
	}
	if preceded {
		return true, nil
	}
	return false, unknown
}

// isExempt reports whether a PolicyException lifts the rule. The copy of a rule for a controller has its own name.
func (r *rule) isExempt(s *engine.Subject) (bool, error) {
	policy, name := strings.TrimPrefix(r.policy.Namespace()+"/"+r.policy.Name(), "/"), r.name
	if s.IsTemplate() {
		name = "autogen-" + r.name
		if s.Controller.Kind() == "CronJob" {
			name = "autogen-cronjob-" + r.name
		}
		name = name[:min(len(name), 63)]
	}
	return r.installed.exempts(group, func(spec *manifest.Node) (bool, error) {
		if !slices.ContainsFunc(spec.Get("exceptions").Items(), func(item *manifest.Node) bool {
			return item.Get("policyName").String() == policy && matchesAny(item.Get("ruleNames").Strings(), name)
		}) {
			return false, nil
		}
		sent := s
		if s.IsTemplate() {
			sent = s.AsController()
		}
		if matched, err := matches(spec.Get("match"), sent); !matched {
			return false, err
		}
		if spec.Get("podSecurity") != nil {
			return false, engine.Unknown("landfall does not follow an exception for a part of Pod Security")
		}
		met, _, err := newScope(sent).holds(spec.Get("conditions"))
		return met, err
	})
}
