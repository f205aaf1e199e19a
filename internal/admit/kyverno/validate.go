package kyverno

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"landfall/internal/admit/engine"
	"landfall/internal/manifest"
)

func (r *rule) validate(s *engine.Subject) ([]engine.Denial, error) {
	applies, unsure := r.applies(s)
	if !applies && unsure == nil {
		return nil, nil
	}
	denial, err := r.judge(s)
	if denial == nil && err == nil { // then it does not matter whether the rule applies
		return nil, nil
	}
	exempt, unsureOfException := r.isExempt(s)
	if exempt {
		return nil, nil
	}
	if err := cmp.Or(unsure, err, unsureOfException); err != nil {
		return nil, err
	}
	if !denial.Failed && r.violatedBefore(s) {
		denial.Tolerated, denial.Message = true, denial.Message+" (an update may keep a violation that is there already)"
	}
	return []engine.Denial{*denial}, nil
}

func (r *rule) violatedBefore(s *engine.Subject) bool {
	old := s.Previous()
	if old == nil || isOff(r.Get("validate", "allowExistingViolations")) || r.Get("validate", "cel") != nil {
		return false
	}
	matched, _ := r.applies(old)
	denial, _ := r.judge(old)
	return matched && denial != nil
}

// filledIn are the fields that the server gives every object, with values that cannot be foretold.
var filledIn = regexp.MustCompile(`Unknown key "(uid|creationTimestamp|generation|resourceVersion|managedFields|status|clusterIPs?)"`)

// judge returns a denial also for a fault in the rule, which Kyverno refuses on. Any error is an unknown.
func (r *rule) judge(s *engine.Subject) (*engine.Denial, error) {
	c := newScope(s)
	c.declare(r.Node)
	met, _, err := c.holds(r.Get("preconditions"))
	if !met && err == nil {
		return nil, s.BlindSpot(func() engine.Words { return wordsOf(r.Only("preconditions", "context")) })
	}
	var denial *engine.Denial
	if met || engine.IsUnknown(err) {
		var fault error
		denial, fault = r.check(c, r.Get("validate"), s.Value())
		if denial == nil && fault == nil {
			err = nil // it passes, whatever the preconditions say
		}
		err = cmp.Or(err, fault)
	}
	err = cmp.Or(s.BlindSpot(r.reads), err)
	switch {
	case err == nil || engine.IsUnknown(err):
		return denial, err
	case filledIn.MatchString(err.Error()):
		return nil, engine.Needs("%s, which the cluster fills in", filledIn.FindStringSubmatch(err.Error())[1])
	case ignoresFailure(r.policy):
		return nil, nil
	}
	return &engine.Denial{Message: err.Error(), Failed: true}, nil
}

func ignoresFailure(policy manifest.Object) bool {
	return cmp.Or(policy.Get("spec", "webhookConfiguration", "failurePolicy"), policy.Get("spec", "failurePolicy")).String() == "Ignore"
}

// check applies a validate block, or an entry of its foreach, to the object or to an element.
func (r *rule) check(c *scope, block *manifest.Node, target any) (*engine.Denial, error) {
	switch {
	case block == nil:
		return nil, verifiesImages(r.Get("verifyImages"), c.subject)
	case block.Get("deny") != nil:
		denied, detail, err := c.holds(block.Get("deny", "conditions"))
		if !denied {
			return nil, err
		}
		message := strings.Trim(r.Get("validate", "message").String()+"; "+detail, "; ")
		return &engine.Denial{Message: cmp.Or(c.worded(message), "validation error: rule "+r.name+" failed")}, nil
	case block.Get("pattern") != nil:
		return r.checkPatterns(c, []*manifest.Node{block.Get("pattern")}, target)
	case block.Get("anyPattern") != nil:
		return r.checkPatterns(c, block.Get("anyPattern").Items(), target)
	case block.Get("foreach") != nil:
		return r.checkEach(c, block.Get("foreach").Items(), target)
	case block.Get("podSecurity") != nil:
		return checkPodSecurity(block.Get("podSecurity"), c.subject)
	case block.Get("cel") != nil:
		return r.checkCEL(c.subject)
	}
	return nil, engine.Unknown("landfall does not evaluate this kind of rule")
}

// verifiesImages returns an Unknown if the object has an image whose signature a rule would ask a registry for.
func verifiesImages(checks *manifest.Node, s *engine.Subject) error {
	for _, containers := range imagesOf(s.Value()) {
		for _, info := range containers.(map[string]any) {
			image := engine.Text(info, "reference")
			if slices.ContainsFunc(checks.Items(), func(check *manifest.Node) bool {
				return matchesAny(append(check.Get("imageReferences").Strings(), check.Get("image").String()), image) &&
					!matchesAny(check.Get("skipImageReferences").Strings(), image)
			}) {
				return errRegistry
			}
		}
	}
	return nil
}

const errRegistry = engine.Unknown("it needs a registry, to verify images")

// worded fills in a message, or leaves it as it is written if it cannot.
func (c *scope) worded(message string) string {
	if filled, err := c.expand(message); err == nil {
		return asText(filled)
	}
	return message
}

// checkPatterns passes if one pattern matches, or if the anchors of all say that they do not apply.
func (r *rule) checkPatterns(c *scope, patterns []*manifest.Node, target any) (*engine.Denial, error) {
	var failures []string
	var at manifest.Position
	for i, written := range patterns {
		mismatch, err := c.mismatchOf(written, target)
		if mismatch == nil {
			return nil, err
		}
		if mismatch.Skip {
			continue
		}
		name := r.name
		if written.Key == "" {
			name += fmt.Sprintf("[%d]", i)
		}
		if mismatch.Path == "" {
			failures = append(failures, fmt.Sprintf("rule %s failed", name))
		} else {
			failures = append(failures, fmt.Sprintf("rule %s failed at path %s", name, mismatch.Path))
		}
		if c.depth == 0 {
			at = c.subject.Written.Nearest(strings.Split(strings.Trim(mismatch.Path, "/"), "/")...)
		}
	}
	if len(failures) == 0 {
		return nil, nil
	}
	if message := strings.TrimSpace(c.worded(r.Get("validate", "message").String())); message != "" {
		failures = slices.Insert(failures, 0, strings.TrimSuffix(message, ".")+".")
	}
	return &engine.Denial{Message: "validation error: " + strings.Join(failures, " "), At: at}, nil
}

// elements returns what a foreach goes over. A single value is a list of one.
func (c *scope) elements(each *manifest.Node) ([]any, error) {
	list, err := c.query(each.Get("list").String())
	if items, ok := list.([]any); ok || err != nil {
		return items, err
	}
	return []any{list}, nil
}

func (r *rule) checkEach(c *scope, entries []*manifest.Node, target any) (*engine.Denial, error) {
	for _, each := range entries {
		elements, err := c.elements(each)
		if engine.IsUnknown(err) { // Kyverno passes over a list that is not there
			return nil, err
		}
		for i, element := range elements {
			if denial, err := r.checkElement(c.enter(element, i), each, element, target); denial != nil || err != nil {
				return denial, err
			}
		}
	}
	return nil, nil
}

func (r *rule) checkElement(c *scope, each *manifest.Node, element, target any) (*engine.Denial, error) {
	if err := c.step(); err != nil || element == nil {
		return nil, err
	}
	c.declare(each)
	met, _, err := c.holds(each.Get("preconditions"))
	if engine.IsUnknown(err) {
		return nil, err
	}
	if !met { // also if they fail
		return nil, nil
	}
	if _, isMap := element.(map[string]any); isMap && (each.Get("elementScope") == nil || each.Get("elementScope").True()) {
		target = element
	}
	denial, err := r.check(c, each, target)
	if denial != nil && !denial.At.Known() {
		denial.At = c.subject.ContainerAt(func(name string) bool { return name == engine.Text(element, "name") })
	}
	return denial, err
}

// enforces takes the rule's action before the policy's, and an override for the namespace before either.
func (r *rule) enforces(s *engine.Subject) (bool, error) {
	spec := r.policy.Get("spec")
	action := cmp.Or(r.Get("validate", "failureAction"), r.Get("verifyImages", "0", "failureAction"), spec.Get("validationFailureAction"))
	for _, override := range cmp.Or(r.Get("validate", "failureActionOverrides"), spec.Get("validationFailureActionOverrides")).Items() {
		names, selector := override.Get("namespaces").Strings(), override.Get("namespaceSelector")
		if len(names) > 0 && !matchesAny(names, s.Namespace) || len(names) == 0 && selector == nil {
			continue
		}
		selected, err := s.HomeHasLabels(selector)
		if err != nil {
			return false, err
		}
		if selected {
			action = override.Get("action")
			break
		}
	}
	return strings.EqualFold(action.String(), "Enforce"), nil
}
