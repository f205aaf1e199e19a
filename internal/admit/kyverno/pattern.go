package kyverno

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/go-logr/logr"
	"github.com/kyverno/kyverno/pkg/engine/anchor"
	"github.com/kyverno/kyverno/pkg/engine/validate"

	"landfall/internal/manifest"
	"landfall/internal/once"
)

// A constantPattern has no variables, so its answer rests only on the fields that it names. Most objects agree in those.
type constantPattern struct {
	named   outline
	answers once.Map[string, *validate.PatternError]
}

// An outline has the fields that a pattern names at one level, for a map or for each item of a list. Nil stands for all.
type outline map[string]outline

// constantPatterns has nil for a pattern with variables.
var constantPatterns once.Map[*manifest.Node, *constantPattern]

// mismatchOf returns nil if a value matches a pattern.
func (c *scope) mismatchOf(written *manifest.Node, value any) (*validate.PatternError, error) {
	match := func() (*validate.PatternError, error) {
		pattern, err := c.substitute(written.Value())
		if err != nil {
			return nil, err
		}
		mismatch, _ := errors.AsType[*validate.PatternError](validate.MatchPattern(logr.Discard(), value, pattern))
		return mismatch, nil
	}
	constant, _ := constantPatterns.Do(written, func() (*constantPattern, error) {
		if text := string(written.JSON()); strings.Contains(text, "{{") || strings.Contains(text, "$(") {
			return nil, nil
		}
		return &constantPattern{named: outlineOf(written)}, nil
	})
	if constant == nil {
		return match()
	}
	key, _ := json.Marshal(constant.named.of(value)) // it is made of JSON's types
	return constant.answers.Do(string(key), match)
}

func outlineOf(pattern *manifest.Node) outline {
	if pattern.Is(manifest.List) && len(pattern.Children) == 1 {
		return outlineOf(pattern.Children[0])
	}
	if !pattern.Is(manifest.Map) {
		return nil
	}
	named := outline{}
	for _, field := range pattern.Children {
		key := field.Key
		if parsed := anchor.Parse(key); parsed != nil {
			key = parsed.Key()
		}
		if _, twice := named[key]; twice || strings.ContainsAny(key, "*?") {
			return nil
		}
		named[key] = outlineOf(field)
	}
	return named
}

// of returns as much of a value as the outline names.
func (o outline) of(value any) any {
	if o == nil {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for key, inner := range o {
			if field, has := value[key]; has {
				kept[key] = inner.of(field)
			}
		}
		return kept
	case []any:
		kept := make([]any, len(value))
		for i, item := range value {
			kept[i] = o.of(item)
		}
		return kept
	}
	return value
}
