package helm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/render/remote"
	"landfall/internal/render/versions"
)

const (
	schemaAddress = "file:///values.schema.json"
	// anySchema is the address that stands in for those that cannot be reached.
	anySchema = "urn:landfall:any"

	maxSchemaFetches = 100
)

// A schemaFile is a values.schema.json.
type schemaFile struct {
	*manifest.Source
	remote   *remote.Fetcher
	compiled once.Map[versions.Version, valuesSchema]
}

// A valuesSchema is a schema as one release of Helm applies it.
type valuesSchema struct {
	validator *jsonschema.Schema // nil if none of it can be applied
	skipped   string             // what is not applied, and why
	met       []versions.Difference
}

func (f *schemaFile) compile(ctx context.Context, version versions.Version) (valuesSchema, error) {
	return f.compiled.Do(version, func() (valuesSchema, error) {
		root, err := jsonschema.UnmarshalJSON(bytes.NewReader(f.Text))
		if err != nil {
			return valuesSchema{}, manifest.Errorf(f.At(0, 0), "the schema is not valid JSON: %w", err).WithHint("correct or remove it")
		}
		loader := &schemaLoader{ctx: ctx, file: f, edition: &edition{version: version}}
		schema, err := loader.compile(root)
		schema.met = loader.differences
		return schema, err
	})
}

// A schemaLoader compiles one schema, and gives the compiler the documents that it refers to.
type schemaLoader struct {
	*edition
	ctx     context.Context //nolint:containedctx // the library's loaders take none
	file    *schemaFile
	fetches int
}

func (l *schemaLoader) compile(root any) (valuesSchema, error) {
	validator, err := l.compileOnce(root)
	failure, _ := errors.AsType[*jsonschema.LoadURLError](err)
	switch {
	case err == nil:
		return valuesSchema{validator: validator}, nil
	case failure != nil && errors.Is(failure.Err, remote.ErrUnavailable):
		validator, err = l.compileOnce(withoutURLs(root))
		if err != nil {
			return valuesSchema{skipped: "its schema: " + failure.Err.Error()}, nil //nolint:nilerr // it still needs what cannot be had
		}
		return valuesSchema{validator: validator, skipped: "the parts of its schema that are at a URL: " + failure.Err.Error()}, nil
	case !l.has(versions.NewSchemaDrafts): // its validator takes much that this one does not
		return valuesSchema{skipped: "its schema, which cannot be compiled: " + describeFault(err)}, nil
	case failure != nil:
		hint := "copy what it refers to into the schema"
		if errors.Is(failure.Err, errRefusedByEdition) {
			hint += "; or " + chooseVersion
		}
		return valuesSchema{}, manifest.Errorf(l.mention(failure.URL), "%s cannot follow the schema's reference to %s: %w", l.edition, remote.Redacted(failure.URL), failure.Err).WithHint("%s", hint)
	}
	return valuesSchema{}, manifest.Errorf(l.file.At(0, 0), "Helm refuses the schema: %s", describeFault(err)).WithHint("correct or remove it")
}

// describeFault puts on one line why a schema does not compile.
func describeFault(err error) string {
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if found := misfitsIn(invalid.Err, false); len(found) > 0 {
			return "at /" + strings.Join(found[0].key, "/") + ", " + found[0].text
		}
	}
	return strings.ReplaceAll(err.Error(), schemaAddress, "")
}

func (l *schemaLoader) compileOnce(root any) (*jsonschema.Schema, error) {
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(l)
	if !l.has(versions.NewSchemaDrafts) {
		compiler.DefaultDraft(jsonschema.Draft7)
	}
	if err := compiler.AddResource(schemaAddress, root); err != nil {
		return nil, err
	}
	return compiler.Compile(schemaAddress)
}

var errRefusedByEdition = errors.New("that release does not allow it")

// Load never reads a file. Helm would look for it at the root of its own machine, not in the chart.
func (l *schemaLoader) Load(address string) (any, error) {
	switch {
	case address == anySchema:
		return true, nil
	case strings.HasPrefix(address, "urn:") && l.meets(versions.SchemaURNsAllowed, l.mention(address)):
		return true, nil
	case strings.HasPrefix(address, "urn:"):
		return nil, errRefusedByEdition
	case !remote.IsURL(address):
		return nil, errors.New("a schema cannot refer to another file of its chart")
	case l.meets(versions.OutsideRefsRefused, l.mention(address)):
		return nil, errRefusedByEdition
	case l.fetches >= maxSchemaFetches:
		return nil, remote.Unavailable("it refers to more than %d files", maxSchemaFetches)
	}
	l.fetches++
	text, err := l.file.remote.Get(l.ctx, address)
	if err != nil {
		return nil, err
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	return document, nil
}

// mention returns the line of the schema that names an address, or else the file.
func (l *schemaLoader) mention(address string) manifest.Position {
	before, _, found := bytes.Cut(l.file.Text, []byte(strings.TrimPrefix(address, "file:///")))
	if !found {
		return l.file.At(0, 0)
	}
	return l.file.At(1+bytes.Count(before, []byte("\n")), 0)
}

// withoutURLs changes a schema so that each reference to a URL allows anything.
func withoutURLs(schema any) any {
	switch schema := schema.(type) {
	case table:
		if address, _ := schema["$ref"].(string); remote.IsURL(address) {
			schema["$ref"] = anySchema
		}
		for _, field := range schema {
			withoutURLs(field)
		}
	case []any:
		for _, item := range schema {
			withoutURLs(item)
		}
	}
	return schema
}
