package kyverno

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"landfall/internal/admit/engine"
	"landfall/internal/manifest"
)

// maxSteps bounds the queries and elements of one rule on one object.
const maxSteps = 100_000

// A scope is the variables of a rule, or of one element of its foreach.
type scope struct {
	subject *engine.Subject
	values  map[string]any
	// pending are the context entries that no query has named yet.
	pending []*manifest.Node
	depth   int
	steps   *int
}

func newScope(s *engine.Subject) *scope {
	return &scope{subject: s, values: maps.Clone(builtins(s)), steps: new(int)}
}

// builtins returns the variables that every rule has.
func builtins(s *engine.Subject) map[string]any {
	if s.Memo == nil {
		namespace, name, _ := serviceaccount.SplitUsername(s.Request.User.User) // both are empty for any other user
		request := s.Review()
		request["namespace"], request["name"] = s.Home(), s.Name // even if they are empty
		s.Memo = map[string]any{"request": withFloats(request), "serviceAccountNamespace": namespace, "serviceAccountName": name}
	}
	return s.Memo.(map[string]any)
}

// withFloats copies a value with the one kind of number that JMESPath has.
func withFloats(value any) any {
	switch value := value.(type) {
	case int64:
		return float64(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = withFloats(item)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, field := range value {
			fields[key] = withFloats(field)
		}
		return fields
	}
	return value
}

func (c *scope) step() error {
	*c.steps++
	if *c.steps > maxSteps {
		return engine.ErrTooLarge
	}
	return nil
}

// enter returns the scope of an element.
func (c *scope) enter(element any, index int) *scope {
	inner := &scope{subject: c.subject, values: maps.Clone(c.values), pending: slices.Clone(c.pending), depth: c.depth + 1, steps: c.steps}
	for _, suffix := range []string{"", strconv.Itoa(c.depth)} {
		inner.values["element"+suffix], inner.values["elementIndex"+suffix] = element, float64(index)
	}
	return inner
}

// declare adds a block's context.
func (c *scope) declare(block *manifest.Node) {
	c.pending = append(c.pending, block.Get("context").Items()...)
}

func (c *scope) query(text string) (any, error) {
	q := compileQuery(text)
	if err := cmp.Or(q.err, c.step()); err != nil {
		return nil, err
	}
	if q.readsRoles {
		return nil, errRoles
	}
	if q.readsUser && c.subject.UnknownUser() != nil {
		return nil, c.subject.UnknownUser()
	}
	if slices.Contains(q.words, "images") && c.values["images"] == nil {
		c.values["images"] = imagesOf(c.subject.Value())
	}
	for {
		i := slices.IndexFunc(c.pending, func(entry *manifest.Node) bool { return slices.Contains(q.words, entry.Get("name").String()) })
		if i < 0 {
			return q.search(c.values)
		}
		// An entry sees only those before it, so one name can be defined in terms of itself.
		entry, later := c.pending[i], c.pending[i+1:]
		c.pending = slices.Clone(c.pending[:i])
		value, err := c.load(entry)
		if err != nil {
			c.pending = slices.Concat(c.pending, []*manifest.Node{entry}, later)
			return nil, err
		}
		c.values[entry.Get("name").String()], c.pending = value, append(c.pending, later...)
	}
}

func (c *scope) load(entry *manifest.Node) (any, error) {
	switch {
	case entry.Get("variable") != nil:
		return c.variable(entry.Get("variable"))
	case entry.Get("configMap") != nil:
		reference, err := c.substitute(entry.Get("configMap").Value())
		if err != nil {
			return nil, err
		}
		id := manifest.ID{Kind: "ConfigMap", Namespace: engine.Text(reference, "namespace"), Name: engine.Text(reference, "name")}
		if id.Namespace == "" {
			id.Namespace = "default"
		}
		found, err := c.subject.Get(id)
		if err == nil && found == nil {
			err = fmt.Errorf("configmaps %q not found", id.Name)
		}
		return withFloats(found), err
	case entry.Get("imageRegistry") != nil:
		return nil, engine.Needs("a registry, for %s", entry.Get("name"))
	}
	return nil, engine.Needs("a call to an API, for %s", entry.Get("name"))
}

func (c *scope) variable(definition *manifest.Node) (any, error) {
	fields, err := c.substitute(definition.Value())
	if err != nil {
		return nil, err
	}
	value, path := engine.Field(fields, "value"), engine.Text(fields, "jmesPath")
	if path != "" && value != nil {
		value, err = compileQuery(path).search(value)
	} else if path != "" {
		value, err = c.query(path)
	}
	switch fallback := engine.Field(fields, "default"); {
	case engine.IsUnknown(err):
		return nil, err
	case value != nil && err == nil:
		return value, nil
	case fallback != nil:
		return fallback, nil
	}
	return nil, errors.Join(err, errors.New("a variable evaluated to nil"))
}

// substitute returns a copy of a value, with the variables of its keys and strings filled in.
func (c *scope) substitute(value any) (_ any, err error) {
	switch value := value.(type) {
	case string:
		return c.expand(value)
	case []any:
		items := make([]any, len(value))
		for i := 0; i < len(value) && err == nil; i++ {
			items[i], err = c.substitute(value[i])
		}
		return items, err
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, field := range value {
			name, keyErr := c.expand(key)
			filled, fieldErr := c.substitute(field)
			fields[asText(name)] = filled
			// The order of a map must not choose between an error and an unknown.
			if fault := errors.Join(keyErr, fieldErr); fault != nil && (err == nil || engine.IsUnknown(fault)) {
				err = fault
			}
		}
		return fields, err
	}
	return withFloats(value), nil
}

var (
	// innermost is a variable with no other inside it, though it may hold a JMESPath hash.
	innermost = regexp.MustCompile(`\\?\{\{(?:\{[^{}]*\}|[^{}])*\}\}`)
	reference = regexp.MustCompile(`(^|[^\\])\$\(\.{0,2}/[^ ]*\)`)
)

// expand fills in a string. One that is a single variable takes that variable's type.
func (c *scope) expand(text string) (any, error) {
	if strings.Contains(text, "$(") {
		if reference.MatchString(text) {
			return nil, engine.Unknown("landfall does not follow a $(…) reference")
		}
		text = strings.ReplaceAll(text, `\$(`, "$(")
	}
	for strings.Contains(text, "{{") {
		spans := slices.DeleteFunc(innermost.FindAllStringIndex(text, -1), func(span []int) bool { return text[span[0]] == '\\' })
		if len(spans) == 0 {
			break
		}
		start, end := spans[0][0], spans[0][1]
		expression, shallow := strings.CutPrefix(text[start+2:end-2], "-")
		if strings.TrimSpace(expression) == "@" {
			return nil, engine.Unknown("landfall follows {{ @ }} only in a patch outside any foreach")
		}
		value, err := c.query(expression)
		if err != nil || end-start == len(text) {
			return value, err
		}
		filled := asText(value)
		if shallow {
			filled = strings.ReplaceAll(filled, "{{", `\{{`)
		}
		text = text[:start] + filled + text[end:]
		*c.steps += len(text) / 64
	}
	return strings.ReplaceAll(text, `\{{`, "{{"), nil
}

func asText(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	encoded, _ := json.Marshal(value) // it is made of JSON's types
	return string(encoded)
}
