package kustomize

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"landfall/internal/manifest"
	"landfall/internal/once"
)

// selector picks objects for a patch or a replacement.
type selector struct {
	group, version, kind, name, namespace pattern
	labels, annotations                   labels.Selector // nil matches anything
}

// pattern is a regular expression for a whole value. The empty one matches anything.
type pattern struct {
	literal  string
	compiled *regexp.Regexp // nil for a plain word, which is most of them
	start    string         // of all that compiled matches
}

// compiledPatterns saves much, since the dots of an API group make it a pattern.
var compiledPatterns once.Map[string, pattern]

func compilePattern(text string) (p pattern, err error) {
	p.literal = text
	p.compiled, err = regexp.Compile("^(?:" + text + ")$")
	if unanchored, err := regexp.Compile(text); err == nil {
		p.start, _ = unanchored.LiteralPrefix()
	}
	return p, err
}

func (p pattern) matches(value string) bool {
	if p.compiled != nil {
		return p.compiled.MatchString(value)
	}
	return p.literal == "" || p.literal == value
}

func (p pattern) matchesEither(a, b string) bool { return p.matches(a) || a != b && p.matches(b) }

// exactName returns the one name that the selector can match, or "".
func (s *selector) exactName() string {
	if s.name.compiled != nil {
		return ""
	}
	return s.name.literal
}

// terms returns some that every object has which the selector picks.
func (s *selector) terms() []term {
	if name := s.exactName(); name != "" {
		return []term{nameTerm(name)}
	}
	var terms []term
	if s.name.start != "" {
		terms = append(terms, term{facet{"name", len(s.name.start)}, s.name.start})
	}
	if s.namespace.compiled == nil && s.namespace.literal != "" {
		terms = append(terms, term{facet{field: "namespace"}, s.namespace.literal})
	}
	return slices.Concat(terms, pairTerms("labels", s.labels), pairTerms("annotations", s.annotations))
}

func pairTerms(field string, pairs labels.Selector) (terms []term) {
	if pairs == nil {
		return nil
	}
	requirements, _ := pairs.Requirements()
	for _, requirement := range requirements {
		if value, isExact := pairs.RequiresExactMatch(requirement.Key()); isExact {
			terms = append(terms, pairTerm(field, requirement.Key(), value))
		}
	}
	return terms
}

func readSelector(node *manifest.Node) (*selector, error) {
	s := &selector{}
	patterns := map[string]*pattern{"group": &s.group, "version": &s.version, "kind": &s.kind, "name": &s.name, "namespace": &s.namespace}
	for _, field := range node.Fields() {
		var err error
		switch p := patterns[field.Key]; {
		case field.Text == "":
		case field.Key == "labelSelector":
			s.labels, err = labels.Parse(field.Text)
		case field.Key == "annotationSelector":
			s.annotations, err = labels.Parse(field.Text)
		case regexp.QuoteMeta(field.Text) == field.Text:
			p.literal = field.Text
		default:
			*p, err = compiledPatterns.Do(field.Text, func() (pattern, error) { return compilePattern(field.Text) })
		}
		if err != nil {
			return nil, manifest.Errorf(field.At, "invalid %s: %w", field.Key, err).
				WithHint(`names are regular expressions, so "any" is ".*"; selectors are as in kubectl -l`)
		}
	}
	return s, nil
}

func (s *selector) matchesKind(kind gvk) bool {
	return s.kind.matches(kind.kind) && s.group.matches(kind.group) && s.version.matches(kind.version)
}

func (s *selector) matchesID(identity id) bool {
	return s.name.matches(identity.name) && s.matchesKind(identity.gvk) && s.namespace.matches(identity.namespace)
}

func (s *selector) matchesMetadata(r *resource) bool {
	return (s.labels == nil || s.labels.Matches(labelNode{r.node.Get("metadata", "labels")})) &&
		(s.annotations == nil || s.annotations.Matches(labelNode{r.node.Get("metadata", "annotations")}))
}

// labelNode shows a map to a label selector, with no copy.
type labelNode struct{ node *manifest.Node }

func (l labelNode) Lookup(key string) (string, bool) {
	field := l.node.WithoutRepeatedKeys().Get(key)
	return field.String(), field != nil && l.node.Is(manifest.Map)
}

func (l labelNode) Has(key string) bool {
	_, found := l.Lookup(key)
	return found
}

func (l labelNode) Get(key string) string {
	value, _ := l.Lookup(key)
	return value
}

// picks is a patch's rule: the name and the namespace may each be the first or the present one.
func (s *selector) picks(r *resource) bool {
	if !s.matchesKind(r.gvk) || !s.matchesMetadata(r) {
		return false
	}
	present, first := r.id(), r.original()
	return s.name.matchesEither(present.name, first.name) && s.namespace.matchesEither(present.namespace, first.namespace)
}

// picksAnyID is a replacement's rule: one whole identity must match, the present one as it is written.
func (s *selector) picksAnyID(r *resource) bool {
	return s.matchesID(id{r.gvk, r.name, r.namespace}) || r.anyFormerID(s.matchesID)
}

func (s *selector) namesAnID() bool {
	return s.group.literal+s.version.literal+s.kind.literal+s.name.literal+s.namespace.literal != ""
}
