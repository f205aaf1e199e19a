package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// errSchemaRefuses is the kind of ErrValuesRefused that comes before any template has run.
var errSchemaRefuses = fmt.Errorf("%w, by its schema", ErrValuesRefused)

// validate checks the values of an instance and its children against their values.schema.json.
// It returns what could not be checked.
func (r resolvedValues) validate(ctx context.Context, i *instance, values table, prefix []string) ([]finding.Unchecked, error) {
	var unchecked []finding.Unchecked
	if i.schema != nil {
		schema, err := i.schema.compile(ctx, i.version)
		if err != nil {
			return nil, err
		}
		i.differences = append(i.differences, schema.met...)
		if schema.skipped != "" {
			unchecked = []finding.Unchecked{{At: i.schema.At(0, 0), Reason: "the values of chart " + i.name + " were not checked against " + schema.skipped}}
		}
		if schema.validator != nil {
			if found := misfitsIn(schema.validator.Validate(values), schema.skipped != ""); len(found) > 0 {
				return nil, r.schemaError(i, found, prefix)
			}
		}
	}
	for _, child := range i.children {
		own, _ := values[child.name].(table)
		below, err := r.validate(ctx, child, own, slices.Concat(prefix, []string{child.name}))
		if err != nil {
			return nil, err
		}
		unchecked = append(unchecked, below...)
	}
	return unchecked, nil
}

// A misfit is one way in which a value fails a schema.
type misfit struct {
	key   []string
	stray string // the key under it that is not allowed, if that is the fault
	text  string
}

// misfitsIn returns the causes of a validator's error, the deepest first: of the alternatives
// that a value fails, the one that it got furthest in is likeliest to be meant. If parts of the
// schema were taken to allow anything, it leaves out what may be due to that.
func misfitsIn(err error, hasGaps bool) []misfit {
	var found []misfit
	printer := message.NewPrinter(language.English)
	var visit func(failure *jsonschema.ValidationError)
	visit = func(failure *jsonschema.ValidationError) {
		for _, cause := range failure.Causes {
			visit(cause)
		}
		if len(failure.Causes) > 0 {
			return
		}
		one := misfit{key: failure.InstanceLocation}
		if additional, ok := failure.ErrorKind.(*kind.AdditionalProperties); ok {
			slices.Sort(additional.Properties)
			one.stray = additional.Properties[0]
		}
		one.text = failure.ErrorKind.LocalizedString(printer)
		found = append(found, one)
	}
	if failure, ok := errors.AsType[*jsonschema.ValidationError](err); ok && (!hasGaps || isCertain(failure)) {
		visit(failure)
	}
	slices.SortFunc(found, func(a, b misfit) int {
		return cmp.Or(len(b.key)-len(a.key), slices.Compare(a.key, b.key), strings.Compare(a.text, b.text))
	})
	return found
}

// isCertain reports whether a failure stands whatever a missing part of the schema says, and drops its causes
// that do not. A part that allows too much can make a value fail only through not, oneOf, if and unevaluated….
func isCertain(failure *jsonschema.ValidationError) bool {
	causes := len(failure.Causes)
	failure.Causes = slices.DeleteFunc(failure.Causes, func(cause *jsonschema.ValidationError) bool { return !isCertain(cause) })
	switch failure.ErrorKind.(type) {
	case *kind.Not:
		return false
	case *kind.OneOf, *kind.AnyOf:
		return causes > 0 && len(failure.Causes) == causes
	}
	_, place, _ := strings.Cut(failure.SchemaURL, "#")
	return !strings.Contains(place, "/then") && !strings.Contains(place, "/unevaluated") && (causes == 0 || len(failure.Causes) > 0)
}

// schemaError points at the line that set the first value that failed.
func (r resolvedValues) schemaError(i *instance, found []misfit, prefix []string) error {
	var texts []string
	for _, one := range found {
		if slices.Equal(one.key, found[0].key) {
			texts = append(texts, one.text)
		}
	}
	key, subject := slices.Concat(prefix, found[0].key), "the values do"
	if len(key) > 0 {
		subject = "the value of " + strings.Join(key, ".") + " does"
	}
	if found[0].stray != "" {
		key = append(key, found[0].stray)
	}
	at := i.schema.At(0, 0)
	if len(key) > 0 {
		at = cmp.Or(lastSet(r.layers, key).Position(), r.root.Default(key).Position(), at)
	}
	return &manifest.Error{
		At: at, Message: subject + " not fit the schema of chart " + i.name + ": " + strings.Join(slices.Compact(texts), "; "),
		Hint: "correct the values to match values.schema.json", Err: errSchemaRefuses,
	}
}
