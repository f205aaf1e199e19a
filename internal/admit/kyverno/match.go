package kyverno

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kyverno/kyverno/ext/wildcard"
	"k8s.io/apimachinery/pkg/labels"

	"landfall/internal/admit/celpolicy"
	"landfall/internal/admit/engine"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

// matches reports whether a match or exclude block takes an object. An error is returned only if it decides that.
func matches(block *manifest.Node, s *engine.Subject) (bool, error) {
	if block.IsEmpty() {
		return false, nil
	}
	if filters := block.Get("any").Items(); len(filters) > 0 {
		var unknown error
		for _, filter := range filters {
			taken, err := matchesFilter(filter, s)
			if taken {
				return true, nil
			}
			unknown = cmp.Or(unknown, err)
		}
		return false, unknown
	}
	var tests []func() (bool, error)
	for _, filter := range filtersOf(block) {
		tests = append(tests, func() (bool, error) { return matchesFilter(filter, s) })
	}
	return engine.All(tests...)
}

func filtersOf(block *manifest.Node) []*manifest.Node {
	if filters := slices.Concat(block.Get("any").Items(), block.Get("all").Items()); len(filters) > 0 {
		return filters
	}
	return []*manifest.Node{block}
}

// kindsOf returns the kinds that a match block names, or nil if it may take others.
func kindsOf(block *manifest.Node) (kinds []string) {
	for _, filter := range filtersOf(block) {
		named := filter.Get("resources", "kinds").Strings()
		for _, selector := range named {
			if strings.ContainsAny(selector, "*?") {
				return nil
			}
			kinds = append(kinds, selector[strings.LastIndex(selector, "/")+1:])
		}
		if len(named) == 0 {
			return nil
		}
	}
	return kinds
}

func matchesFilter(filter *manifest.Node, s *engine.Subject) (bool, error) {
	resources, subjects := filter.Get("resources"), filter.Get("subjects")
	byRole := !filter.Get("roles").IsEmpty() || !filter.Get("clusterRoles").IsEmpty()
	if resources.IsEmpty() && subjects.IsEmpty() && !byRole || !describes(resources, s) {
		return false, nil
	}
	return engine.All(
		func() (bool, error) { return s.HasLabels(concrete(resources.Get("selector"), s.Written)) },
		func() (bool, error) { return hasAnnotations(resources.Get("annotations"), s) },
		func() (bool, error) { return inNamespaces(resources.Get("namespaceSelector"), s) },
		func() (bool, error) {
			if byRole {
				return false, errRoles
			}
			return true, nil
		},
		func() (bool, error) { return isSentBy(subjects.Items(), s) },
	)
}

const errRoles = engine.Unknown("it needs the roles of the requester")

func isSentBy(subjects []*manifest.Node, s *engine.Subject) (bool, error) {
	if len(subjects) == 0 {
		return true, nil
	}
	if err := s.UnknownUser(); err != nil {
		return false, err
	}
	return slices.ContainsFunc(subjects, func(subject *manifest.Node) bool { return isUser(subject, s) }), nil
}

// inNamespaces never takes a Namespace itself, and sees no labels for any other object without one.
func inNamespaces(selector *manifest.Node, s *engine.Subject) (bool, error) {
	switch {
	case selector == nil:
		return true, nil
	case s.Namespace == "":
		return !s.IsNamespace() && cluster.Selector(selector).Matches(labels.Set{}), nil
	}
	return s.HomeHasLabels(concrete(selector, s.View.Namespace(s.Namespace).Object))
}

// describes looks at the object's kind and names.
func describes(resources *manifest.Node, s *engine.Subject) bool {
	allows := func(field, value string) bool {
		return resources.Get(field).IsEmpty() || matchesAny(resources.Get(field).Strings(), value)
	}
	kinds, name := resources.Get("kinds").Items(), resources.Get("name").String()
	return (len(kinds) == 0 || slices.ContainsFunc(kinds, func(kind *manifest.Node) bool { return isKind(kind.Text, s) })) &&
		allows("operations", s.Operation()) && allows("names", s.Name) && allows("namespaces", s.Home()) && (name == "" || wildcard.Match(name, s.Name))
}

func hasAnnotations(wanted *manifest.Node, s *engine.Subject) (held bool, unknown error) {
	annotations := s.Written.Get("metadata", "annotations")
	for _, one := range wanted.Fields() {
		if celpolicy.IsBlank(entryLike(manifest.NewString("*", one.At).Named(one.Key), annotations)) && one.Text != "*" {
			unknown = engine.Needs("annotation %s, which is secret or filled in later", one.Key)
		} else if entryLike(one, annotations) == nil {
			return false, nil
		}
	}
	return unknown == nil, unknown
}

func matchesAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return wildcard.Match(pattern, text) })
}

// entryLike returns the first field of a map whose key and value match those of another, or nil.
func entryLike(wanted, entries *manifest.Node) *manifest.Node {
	for _, entry := range entries.Fields() {
		if wildcard.Match(wanted.Key, entry.Key) && wildcard.Match(wanted.Text, entry.Text) {
			return entry
		}
	}
	return nil
}

// concrete returns a selector with labels of an object in place of those that have wildcards, as Kyverno does.
func concrete(selector *manifest.Node, object manifest.Object) *manifest.Node {
	for _, wanted := range selector.Get("matchLabels").Fields() {
		if !strings.ContainsAny(wanted.Key+wanted.Text, "*?") {
			continue
		}
		absent := strings.NewReplacer("*", "0", "?", "0")
		entry := cmp.Or(entryLike(wanted, object.Get("metadata", "labels")), manifest.NewString(absent.Replace(wanted.Text), wanted.At).Named(absent.Replace(wanted.Key)))
		selector = selector.Without("matchLabels", wanted.Key).With(entry, "matchLabels", entry.Key)
	}
	return selector
}

// isKind takes Kind, version/Kind and group/version/Kind. One with a subresource is about other requests.
func isKind(selector string, s *engine.Subject) bool {
	parts := strings.Split(selector, "/")
	if last := len(parts) - 1; last > 0 && parts[last] == "*" && (last == 3 || parts[last-1] != strings.ToLower(parts[last-1])) {
		parts = parts[:last]
	}
	own := []string{s.Group, s.Version, s.Kind}
	return len(parts) <= len(own) && slices.EqualFunc(parts, own[len(own)-len(parts):], wildcard.Match)
}

func isUser(subject *manifest.Node, s *engine.Subject) bool {
	name, user := subject.Get("name").String(), s.Request.User
	switch subject.Get("kind").String() {
	case "ServiceAccount":
		name = "system:serviceaccount:" + subject.Get("namespace").String() + ":" + name
	case "Group":
		return slices.ContainsFunc(s.Groups(), func(group string) bool { return wildcard.Match(name, group) })
	}
	return wildcard.Match(name, user.User)
}

// podControllers lack ReplicaSet, which Kyverno skips by default.
var podControllers = []string{"DaemonSet", "Deployment", "Job", "StatefulSet", "ReplicationController", "CronJob"}

// autogenKinds returns the controllers to which Kyverno copies a policy's rules for pods.
func autogenKinds(policy manifest.Object) []string {
	for _, rule := range policy.Get("spec", "rules").Items() {
		if rule.Get("generate") != nil || rule.Get("mutate").Find(func(n *manifest.Node) bool { return n.Key == "patchesJson6902" }) != nil {
			return nil
		}
		for _, filter := range slices.Concat(filtersOf(rule.Get("match")), filtersOf(rule.Get("exclude"))) {
			resources := filter.Get("resources")
			kinds := resources.Get("kinds").Strings()
			if !resources.Only("name", "names", "selector", "annotations").IsEmpty() || len(kinds) > 1 && slices.ContainsFunc(kinds, isPod) {
				return nil
			}
		}
	}
	if chosen := policy.Annotation("pod-policies.kyverno.io/autogen-controllers"); chosen != "" && chosen != "all" {
		return strings.Split(chosen, ",")
	}
	return podControllers
}

func isPod(kind string) bool { return kind == "Pod" || strings.HasSuffix(kind, "/Pod") }

// namesPods reports whether a rule asks for pods by their kind, and not by a wildcard.
func namesPods(rule *manifest.Node) bool {
	return slices.ContainsFunc(filtersOf(rule.Get("match")), func(filter *manifest.Node) bool {
		return slices.ContainsFunc(filter.Get("resources", "kinds").Strings(), isPod)
	})
}
