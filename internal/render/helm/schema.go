package helm

import (
	"fmt"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// errSchemaRefuses is the kind of ErrValuesRefused that comes before any template has run.
var errSchemaRefuses = fmt.Errorf("%w, by its schema", ErrValuesRefused)

// validate checks the values of an instance and its children against their values.schema.json.
// It returns what could not be checked.
func (r resolvedValues) validate(i *instance, values table, prefix []string) ([]finding.Unchecked, error) {
	var unchecked []finding.Unchecked
	if i.schema != nil {
		schema, err := i.compiledSchema()
		if err != nil {
			return nil, err
		}
		if schema.skipped != "" {
			unchecked = []finding.Unchecked{{At: i.schema.At(0, 0), Reason: "the values of chart " + i.name + " were not checked against " + schema.skipped}}
		}
		if schema.validator != nil {
			if err := schema.validator.Validate(values); err != nil {
				return nil, r.schemaError(i, err, prefix)
			}
		}
	}
	for _, child := range i.children {
		own, _ := values[child.name].(table)
		below, err := r.validate(child, own, slices.Concat(prefix, []string{child.name}))
		if err != nil {
			return nil, err
		}
		unchecked = append(unchecked, below...)
	}
	return unchecked, nil
}

// schemaError points at the user's line for the key that failed. The validator's
// message is a chain of "validating SCHEMA-PATH: ", then "KEYWORD: DETAIL".
func (r resolvedValues) schemaError(i *instance, err error, prefix []string) error {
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
		if set := lastSet(r.layers, key); set != nil {
			at = set.At
		}
	}
	message, _, _ = strings.Cut(message, "\n")
	return &manifest.Error{
		At: at, Message: subject + " not fit the schema of chart " + i.name + ": " + message,
		Hint: "correct the values to match values.schema.json", Err: errSchemaRefuses,
	}
}
