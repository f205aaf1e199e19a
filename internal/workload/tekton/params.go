package tekton

import (
	"maps"
	"strconv"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/placeholder"
)

// values maps the name of a parameter to a string, a list or a map.
type values map[string]*manifest.Node

// A scope gives the meaning of each $(...) at one level of a run.
type scope struct {
	params values
	// variable returns the value of anything but a parameter, or nil for text
	// that is not Tekton's, such as a shell's $(date).
	variable func(expression string) *manifest.Node
	budget   *budget
}

func text(value string) *manifest.Node { return manifest.NewString(value, manifest.Position{}) }

func unknownValue() *manifest.Node { return text(placeholder.Unknown) }

// given returns the values in a list of params, filled in from the scope.
func (s *scope) given(params *manifest.Node) values {
	given := values{}
	for _, param := range params.Items() {
		if value := param.Get("value"); value != nil {
			given[param.Get("name").String()] = s.fill(value)
		}
	}
	return given
}

// bind returns the values that a definition sees: those given, then those that
// it inherits, then its defaults. It also returns the first declaration left without one.
func bind(declared *manifest.Node, given, inherited values) (bound values, unset *manifest.Node) {
	bound = values{}
	maps.Copy(bound, inherited)
	maps.Copy(bound, given)
	for _, param := range declared.Items() {
		name, byDefault := param.Get("name").String(), param.Get("default")
		switch value := bound[name]; {
		case value.Is(manifest.Map):
			bound[name] = overlay(byDefault, value)
		case value != nil:
		case !byDefault.IsNull():
			bound[name] = byDefault
		case unset == nil:
			unset = param
		}
	}
	return bound, unset
}

// lookup returns the value of an expression, or nil if it is not Tekton's.
func (s *scope) lookup(expression string) *manifest.Node {
	rest, isParam := strings.CutPrefix(strings.TrimPrefix(expression, "inputs."), "params")
	if !isParam || s.params == nil {
		return s.variable(expression)
	}
	name, selector, ok := splitParam(rest)
	if !ok {
		return nil
	}
	value := s.params[name]
	if index, isIndex := strings.CutPrefix(selector, "["); isIndex && index != "*]" {
		i, err := strconv.Atoi(strings.TrimSuffix(index, "]"))
		value = value.Index(i)
		if err != nil {
			return nil
		}
	} else if key, isKey := strings.CutPrefix(selector, "."); isKey {
		value = value.Get(key)
		if value == nil {
			value = s.params[name+selector] // old releases allowed a dot in a name
		}
	}
	if value == nil || selector == "[*]" && value.IsScalar() { // Tekton leaves the latter as it is written
		return unknownValue()
	}
	return value
}

// splitParam splits `.name[0]` or `["name"].key` after the name.
func splitParam(rest string) (name, selector string, ok bool) {
	for _, quote := range []string{`"`, `'`} {
		if inner, quoted := strings.CutPrefix(rest, "["+quote); quoted {
			return strings.Cut(inner, quote+"]")
		}
	}
	name, ok = strings.CutPrefix(rest, ".")
	if end := strings.IndexAny(name, ".["); end >= 0 {
		return name[:end], name[end:], ok
	}
	return name, "", ok
}

// fill returns the tree with every variable replaced. An array that is a whole
// item of a list is spliced into it.
func (s *scope) fill(node *manifest.Node) *manifest.Node {
	switch {
	case node.Is(manifest.String):
		return s.fillString(node)
	case node.Is(manifest.List):
		items := make([]*manifest.Node, 0, len(node.Children))
		for _, item := range node.Children {
			if filled := s.fill(item); item.IsScalar() && filled.Is(manifest.List) {
				items = append(items, filled.Children...)
			} else {
				items = append(items, filled.Named(""))
			}
		}
		return node.WithChildren(items)
	}
	return node.MapChildren(s.fill)
}

func (s *scope) fillString(node *manifest.Node) *manifest.Node {
	if !strings.Contains(node.Text, "$(") {
		return node
	}
	filled := *node
	if inner, ok := strings.CutPrefix(node.Text, "$("); ok && strings.Index(inner, ")") == len(inner)-1 {
		// The whole value comes from elsewhere, so that is where it was set.
		value := s.lookup(strings.TrimSuffix(inner, ")"))
		if value != nil && !value.IsScalar() && s.budget.spend(len(value.JSON())) {
			return value.Rewrite(asString)
		}
		if value.Position().Known() && node.Key != "script" {
			filled.At = value.At
		}
	}
	filled.Text = replaceBetween(node.Text, "$(", ")", func(expression string) (string, bool) {
		value := s.lookup(expression)
		if value != nil && (!value.IsScalar() || !s.budget.spend(len(value.Text))) {
			return placeholder.Unknown, true
		}
		return value.String(), value != nil
	})
	return &filled
}

// asString reads a number or boolean in a parameter as the string that it is to Tekton.
func asString(node *manifest.Node) *manifest.Node {
	if !node.IsScalar() || node.Is(manifest.String) {
		return node
	}
	return manifest.NewString(node.String(), node.At)
}

// replaceBetween replaces each innermost opener...closer for which value has an answer.
func replaceBetween(text, opener, closer string, value func(inner string) (string, bool)) string {
	var out strings.Builder
	for {
		before, after, closed := strings.Cut(text, closer)
		if !closed {
			return out.String() + text
		}
		piece := before + closer
		if start := strings.LastIndex(before, opener); start >= 0 {
			if replacement, ok := value(before[start+len(opener):]); ok {
				piece = before[:start] + replacement
			}
		}
		out.WriteString(piece)
		text = after
	}
}
