package gatekeeper

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"landfall/internal/admit/engine"
	"landfall/internal/manifest"
)

// A step of a location is a field, or with a key the items of a list: [name: app], [name: *].
type step struct{ field, key, value string }

const word = `\s*("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\w*-]+)\s*`

var (
	stepPattern = regexp.MustCompile(`^(?:\[` + word + `:` + word + `\]|\.?` + word + `)`)
	escape      = regexp.MustCompile(`\\(.)`)
)

// parseLocation returns nil for a text that is none.
func parseLocation(text string) []step {
	unquoted := func(word string) string {
		if strings.HasPrefix(word, `"`) || strings.HasPrefix(word, "'") {
			return escape.ReplaceAllString(word[1:len(word)-1], "$1")
		}
		return word
	}
	const maxSteps = 64
	var steps []step
	for text != "" {
		match := stepPattern.FindStringSubmatch(text)
		if match == nil || len(steps) == maxSteps {
			return nil
		}
		steps, text = append(steps, step{unquoted(match[3]), unquoted(match[1]), unquoted(match[2])}), text[len(match[0]):]
	}
	return steps
}

// A mutator is an Assign, AssignMetadata, AssignImage or ModifySet.
type mutator struct {
	manifest.Object
	installed  *installation
	parameters *manifest.Node
	location   []step
	// mustExist has the path tests, by the number of steps that they cover.
	mustExist map[int]bool
}

func newMutator(object manifest.Object, installed *installation) *mutator {
	m := &mutator{object, installed, object.Get("spec", "parameters"), parseLocation(object.Get("spec", "location").String()), map[int]bool{}}
	for _, test := range m.parameters.Get("pathTests").Items() {
		m.mustExist[len(parseLocation(test.Get("subPath").String()))] = test.Get("condition").String() == "MustExist"
	}
	if m.Kind() == "AssignMetadata" {
		m.mustExist[len(m.location)] = false
	}
	return m
}

func (m *mutator) mutate(s *engine.Subject) (engine.Patch, error) {
	if m.Kind() != "AssignMetadata" && !slices.ContainsFunc(m.Get("spec", "applyTo").Items(), func(target *manifest.Node) bool {
		has := func(list, value string) bool { return slices.Contains(target.Get(list).Strings(), value) }
		return has("groups", s.Group) && has("versions", s.Version) && has("kinds", s.Kind)
	}) {
		return engine.Patch{}, nil
	}
	matched, unsure := m.installed.matches("mutation-webhook", m.Get("spec", "match"), s)
	if !matched && unsure == nil {
		return engine.Patch{}, nil
	}
	set, err := m.setter(s)
	if err != nil {
		return engine.Patch{}, err
	}
	after, _ := m.walk(s.Value(), 0, set).(map[string]any)
	if reflect.DeepEqual(after, s.Value()) {
		return engine.Patch{}, nil
	}
	patch, err := s.PatchTo(after)
	return patch, cmp.Or(err, unsure)
}

// setter returns what becomes of the value at the location. Nil stands for none.
func (m *mutator) setter(s *engine.Subject) (func(old any) any, error) {
	assign := m.parameters.Get("assign")
	switch {
	case m.location == nil:
		return nil, engine.Unknown("its location cannot be read")
	case m.Kind() == "ModifySet":
		return m.modifySet, nil
	case m.Kind() == "AssignImage":
		return m.assignImage, s.BlindSpot(func() engine.Words { return engine.Words{"image": true} })
	case assign.Get("fromMetadata") != nil:
		return func(any) any {
			return engine.Field(s.Value(), "metadata", assign.Get("fromMetadata", "field").String())
		}, nil
	case assign.Get("value") != nil:
		return func(any) any { return assign.Get("value").Value() }, nil
	}
	return nil, engine.Needs("external data")
}

// passes reports whether the path test for a number of steps, if there is one, holds.
func (m *mutator) passes(depth int, exists bool) bool {
	must, tested := m.mustExist[depth]
	return !tested || must == exists
}

// walk returns a value with the location below it set. It changes nothing in place, and makes what is missing on the way.
func (m *mutator) walk(value any, depth int, set func(any) any) any {
	switch {
	case !m.passes(depth, value != nil):
		return value
	case depth == len(m.location):
		return set(value)
	case m.location[depth].key != "":
		return m.walkList(value, depth, set)
	}
	fields, isMap := value.(map[string]any)
	name := m.location[depth].field
	child := m.walk(fields[name], depth+1, set)
	if value != nil && !isMap || reflect.DeepEqual(child, fields[name]) {
		return value
	}
	changed := map[string]any{}
	maps.Copy(changed, fields)
	changed[name] = child
	return changed
}

func (m *mutator) walkList(value any, depth int, set func(any) any) any {
	wanted, items, found := m.location[depth], slices.Clone(engine.Items(value)), false
	for i, item := range items {
		if key, _ := manifest.FromValue(engine.Field(item, wanted.key), manifest.Position{}); wanted.value == "*" || key.String() == wanted.value {
			items[i], found = m.walk(item, depth+1, set), true
		}
	}
	if !found && wanted.value != "*" {
		if item, made := m.walk(nil, depth+1, set).(map[string]any); made {
			if item[wanted.key] == nil {
				item[wanted.key] = wanted.value
			}
			items = append(items, item)
		}
	}
	if len(items) == 0 {
		return value
	}
	return items
}

func (m *mutator) modifySet(old any) any {
	items, prune := slices.Clone(engine.Items(old)), m.parameters.Get("operation").String() == "prune"
	for _, value := range engine.Items(m.parameters.Get("values", "fromList").Value()) {
		same := func(item any) bool { return reflect.DeepEqual(item, value) }
		if prune {
			items = slices.DeleteFunc(items, same)
		} else if !slices.ContainsFunc(items, same) {
			items = append(items, value)
		}
	}
	if items == nil {
		return old
	}
	return items
}

func (m *mutator) assignImage(old any) any {
	domain, rest := engine.CutRegistry(engine.Text(old))
	path, tag := rest, ""
	if i := strings.IndexAny(rest, ":@"); i >= 0 {
		path, tag = rest[:i], rest[i:]
	}
	part := func(name, own string) string { return cmp.Or(m.parameters.Get(name).String(), own) }
	return strings.TrimPrefix(part("assignDomain", domain)+"/", "/") + part("assignPath", path) + part("assignTag", tag)
}
