// Package admissionpolicy applies MutatingAdmissionPolicies and ValidatingAdmissionPolicies, with their bindings and parameters.
package admissionpolicy

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	registration "k8s.io/api/admissionregistration/v1"

	"landfall/internal/admit"
	"landfall/internal/admit/celpolicy"
	"landfall/internal/admit/ruling"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// A flavour is one of the two kinds of policy, and the first release, N of 1.N, that can have it.
type flavour struct {
	kind  string
	since int
}

var (
	mutating   = flavour{"MutatingAdmissionPolicy", 32}
	validating = flavour{"ValidatingAdmissionPolicy", 26}
)

// Plugin is an admit.Plugin.
func Plugin(view *cluster.View) []admit.Step {
	var steps []admit.Step
	if all := mutating.boundIn(view); len(all) > 0 {
		steps = append(steps, admit.Step{Phase: admit.Mutation, Run: onConcerned(view, all, mutate)})
	}
	if all := validating.boundIn(view); len(all) > 0 {
		steps = append(steps, admit.Step{Phase: admit.Enforcement, Run: onConcerned(view, all, validate)})
	}
	return steps
}

// onConcerned runs a step with the policies that are for an object's kind. Most objects have none, and then cost nothing more.
func onConcerned(view *cluster.View, all []*bound, run func(*cluster.View, []*bound, *admit.Request) admit.Response) func(*admit.Request) admit.Response {
	return func(request *admit.Request) admit.Response {
		resource := ruling.Resource("pods")
		if request.Source == nil {
			resource, _ = celpolicy.ResourceOf(view, request.Object())
		}
		var concerned []*bound
		for _, b := range all {
			if scopes := b.scopes(); scopes[0].MayHold(resource.GroupResource()) && scopes[1].MayHold(resource.GroupResource()) {
				concerned = append(concerned, b)
			}
		}
		if concerned == nil {
			return admit.Response{}
		}
		return run(view, concerned, request)
	}
}

// A bound is a policy with one of its bindings. The policy has no Node if it is not in sight.
type bound struct {
	policy, binding cluster.Entry
	title           string
	doubt           *manifest.Note
	// scopes are the policy's and the binding's. An object must be in both.
	scopes  func() [2]celpolicy.Scope
	program func() *celpolicy.Program
}

// boundIn returns the policies that have bindings, by name and then by that of the binding.
func (f flavour) boundIn(view *cluster.View) []*bound {
	if view.Kubernetes < f.since {
		return nil
	}
	var all []*bound
	for _, binding := range view.List(f.kind+"Binding", "") {
		name := binding.Get("spec", "policyName").String()
		policy, found := view.Find(f.kind, "", name)
		if binding.Group() != registration.GroupName || !found && view.Complete(f.kind, "") {
			continue
		}
		b := &bound{policy: policy, binding: binding, title: f.kind + " " + name, doubt: ruling.Doubt(view, binding)}
		if b.doubt == nil && found {
			b.doubt = ruling.Doubt(view, policy)
		}
		b.scopes = sync.OnceValue(func() [2]celpolicy.Scope {
			return [2]celpolicy.Scope{celpolicy.ReadScope(policy.Get("spec", "matchConstraints")), celpolicy.ReadScope(binding.Get("spec", "matchResources"))}
		})
		b.program = celpolicy.Kubernetes.Lazily(policy.Get("spec"), celpolicy.Read)
		all = append(all, b)
	}
	slices.SortStableFunc(all, func(a, b *bound) int { return strings.Compare(a.title, b.title) })
	return all
}

func (b *bound) failsOpen() bool {
	return b.policy.Get("spec", "failurePolicy").String() == string(registration.Ignore)
}

func (b *bound) unchecked(fault *celpolicy.Fault, verb string) finding.Unchecked {
	return finding.Unchecked{At: fault.At, Reason: b.title + " may " + verb + " it: " + fault.Message}
}

// because points at the rule and at the binding that puts it in force.
func (b *bound) because(at manifest.Position, text string) []manifest.Note {
	return []manifest.Note{{At: at, Text: text}, {At: b.binding.Nearest("spec", "policyName"), Text: "binding " + b.binding.Name() + " puts the policy in force"}}
}

// An invocation is a policy that matches an object, with one parameter or none.
type invocation struct {
	input celpolicy.Input
	// param has no Node if there is none.
	param cluster.Entry
	doubt *manifest.Note
	// fault is set if the invocation fails before any rule, or may be one.
	fault *celpolicy.Fault
}

// invocations returns how a policy is called for an object, whose conditions it meets.
func (b *bound) invocations(s *celpolicy.Subject) []invocation {
	if s.IsExempt() {
		return nil
	}
	var unknown *celpolicy.Fault
	for _, scope := range b.scopes() {
		holds, fault := scope.Holds(s)
		if !holds && fault == nil {
			return nil
		}
		unknown = cmp.Or(unknown, fault)
	}
	if b.policy.Node == nil {
		return []invocation{{fault: unknownAt(b.binding.Nearest("spec", "policyName"), "the policy is not in sight")}}
	}
	params, fault := b.params(s)
	if fault != nil {
		return []invocation{{doubt: b.doubt, fault: cmp.Or(unknown, fault)}}
	}
	var all []invocation
	for _, param := range params {
		call := invocation{input: s.Input(), param: param, doubt: b.doubt}
		if param.Node != nil {
			call.input.Params, call.doubt = celpolicy.ValueOf(call.input.Hide(celpolicy.WithDefaults(param.Object))), cmp.Or(b.doubt, ruling.Doubt(s.View, param))
		}
		conditions := call.input
		conditions.Namespace = nil // as in the server
		matches, fault := b.program().Matches(conditions)
		if matches || fault != nil {
			call.fault = cmp.Or(unknown, fault)
			all = append(all, call)
		}
	}
	return all
}

func unknownAt(at manifest.Position, why string) *celpolicy.Fault {
	return &celpolicy.Fault{At: at, Message: why, Unknown: true}
}

// doubtOfFault says why an expression that fails here may not fail in the cluster.
func (call invocation) doubtOfFault(s *celpolicy.Subject) *manifest.Note {
	for _, object := range []manifest.Object{s.Written, call.param.Object} {
		if _, builtIn := cluster.Scopes(nil).Namespaced(object); object.Node != nil && !builtIn && call.doubt == nil {
			if _, defined := s.View.State().Scopes().Namespaced(object); !defined || object.Node == call.param.Node {
				return &manifest.Note{Text: "the definition of kind " + object.Kind() + " may give it a default that the expression needs"}
			}
		}
	}
	return call.doubt
}
