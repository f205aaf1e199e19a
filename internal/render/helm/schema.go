package helm

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"landfall/internal/manifest"
)

// validate checks the values of an instance and its children against their values.schema.json.
func (p *placer) validate(i *instance, values table, prefix []string) error {
	if i.schema != nil {
		if !json.Valid(i.schema.Text) {
			return manifest.Errorf(i.schema.At(0, 0), "the schema is not valid JSON").WithHint("correct or remove it")
		}
		if schema, ok := compileSchema(i.schema.Text); ok {
			if err := schema.Validate(values); err != nil {
				return p.schemaError(i, err, prefix)
			}
		}
	}
	for _, child := range i.children {
		own, _ := values[child.name].(table)
		if err := p.validate(child, own, slices.Concat(prefix, []string{child.name})); err != nil {
			return err
		}
	}
	return nil
}

// compileSchema reports false for a schema that only Helm's validator understands,
// such as one of draft 4 with a boolean exclusiveMinimum: a guess could refuse
// good values. A schema at a URL is not fetched, and allows anything.
func compileSchema(text []byte) (*jsonschema.Resolved, bool) {
	var schema jsonschema.Schema
	if json.Unmarshal(text, &schema) != nil {
		return nil, false
	}
	if strings.Contains(schema.Schema, "/draft-0") {
		schema.Schema = "http://json-schema.org/draft-07/schema#"
	} else {
		schema.Schema = ""
	}
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{
		BaseURI: "file:///values.schema.json",
		Loader:  func(*url.URL) (*jsonschema.Schema, error) { return &jsonschema.Schema{}, nil },
	})
	return resolved, err == nil
}

// schemaError points at the user's line for the key that failed. The validator's
// message is a chain of "validating SCHEMA-PATH: ", then "KEYWORD: DETAIL".
func (p *placer) schemaError(i *instance, err error, prefix []string) error {
	key, message := prefix, err.Error()
	for strings.HasPrefix(message, "validating ") {
		var place string
		place, message, _ = strings.Cut(message, ": ")
		if steps := strings.Split(place, "/"); len(steps) > 2 && steps[len(steps)-2] == "properties" {
			key = slices.Concat(key, steps[len(steps)-1:])
		}
	}
	at, subject := i.schema.At(0, 0), "the values do"
	if len(key) > 0 {
		subject = "the value of " + strings.Join(key, ".") + " does"
		if set := lastSet(p.layers, key); set != nil {
			at = set.At
		}
	}
	message, _, _ = strings.Cut(message, "\n")
	return &manifest.Error{
		At: at, Message: subject + " not fit the schema of chart " + i.name + ": " + message,
		Hint: "correct the values to match values.schema.json", Err: ErrValuesRefused,
	}
}
