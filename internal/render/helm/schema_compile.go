package helm

import (
	"encoding/json"
	"errors"
	"maps"
	"math"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"landfall/internal/manifest"
)

// Helm's own validator compiles five meta-schemas whenever the program starts. The
// one here knows drafts 7 and 2020-12, so a schema is first brought into their form.

const schemaAddress = "file:///values.schema.json"

// A valuesSchema is a compiled values.schema.json.
type valuesSchema struct {
	validator *jsonschema.Resolved // nil if none of it can be applied
	skipped   string               // what is not applied, and why
}

func compileSchema(file *manifest.Source) (valuesSchema, error) {
	var root any
	if err := json.Unmarshal(file.Text, &root); err != nil {
		return valuesSchema{}, manifest.Errorf(file.At(0, 0), "the schema is not valid JSON: %w", err).WithHint("correct or remove it")
	}
	parts := schemaParts{named: map[string]table{}}
	if top, ok := root.(table); ok {
		draft, _ := top["$schema"].(string)
		base, _ := url.Parse(schemaAddress)
		parts.named[schemaAddress] = top
		parts.collect(top, base, draft)
		if strings.Contains(draft, "/draft-0") {
			top["$schema"] = "http://json-schema.org/draft-07/schema#"
		}
	}
	remote := parts.dropRemoteReferences()
	if parts.loop() {
		return valuesSchema{}, manifest.Errorf(file.At(0, 0), "the schema's $refs go round in a circle").WithHint("correct or remove it")
	}
	parts.joinDefinitions()
	validator, err := resolveSchema(root)
	switch {
	case err != nil:
		return valuesSchema{skipped: "its schema, which cannot be compiled: " + err.Error()}, nil
	case remote != "":
		return valuesSchema{validator: validator, skipped: "the parts of its schema that are at a URL, such as " + remote}, nil
	}
	return valuesSchema{validator: validator}, nil
}

func resolveSchema(root any) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	text, err := json.Marshal(root)
	if err = errors.Join(err, json.Unmarshal(text, &schema)); err != nil {
		return nil, err
	}
	return schema.Resolve(&jsonschema.ResolveOptions{BaseURI: schemaAddress})
}

// schemaParts is a schema with all that it holds.
type schemaParts struct {
	all        []table
	named      map[string]table // by $id or anchor
	references []schemaReference
}

type schemaReference struct {
	from table
	to   *url.URL
}

// The keywords that hold schemas: for the same value, for what it contains, and by name.
const (
	sameValueKeywords  = "allOf anyOf oneOf not if then else dependencies dependentSchemas"
	innerValueKeywords = `properties patternProperties additionalProperties propertyNames unevaluatedProperties
items prefixItems additionalItems contains unevaluatedItems definitions $defs`
	byNameKeywords = "properties patternProperties definitions $defs dependencies dependentSchemas"
)

func subschemas(schema table, keywords string) []table {
	var found []table
	for keyword := range strings.FieldsSeq(keywords) {
		items, _ := schema[keyword].([]any)
		if fields, ok := schema[keyword].(table); ok && slices.Contains(strings.Fields(byNameKeywords), keyword) {
			for _, name := range slices.Sorted(maps.Keys(fields)) {
				items = append(items, fields[name])
			}
		} else if ok {
			items = []any{fields}
		}
		for _, item := range items {
			if one, ok := item.(table); ok {
				found = append(found, one)
			}
		}
	}
	return found
}

func (p *schemaParts) collect(schema table, base *url.URL, draft string) {
	p.all = append(p.all, schema)
	modernize(schema, draft)
	for _, keyword := range []string{"$id", "$anchor", "$dynamicAnchor", "$ref", "$dynamicRef"} {
		text, given := schema[keyword].(string)
		if strings.HasSuffix(keyword, "nchor") {
			text = "#" + text
		}
		address, err := base.Parse(text)
		switch {
		case !given || err != nil:
		case strings.HasSuffix(strings.ToLower(keyword), "ref"):
			p.references = append(p.references, schemaReference{schema, address})
		case address.Fragment == "":
			base = address
			fallthrough
		default:
			p.named[address.String()] = schema
		}
	}
	for _, part := range subschemas(schema, sameValueKeywords+" "+innerValueKeywords) {
		p.collect(part, base, draft)
	}
}

// modernize rewrites the keywords of other drafts, and drops those that only describe.
func modernize(schema table, draft string) {
	for _, keyword := range []string{"$schema", "title", "description", "default", "examples", "deprecated", "$comment"} {
		delete(schema, keyword)
	}
	if id, _ := schema["$id"].(string); strings.Contains(id, "#/") { // generators write each part's path here
		delete(schema, "$id")
	}
	if step, _ := schema["multipleOf"].(float64); step != math.Trunc(step) { // the validator divides in binary, and would refuse 0.3 for 0.1
		delete(schema, "multipleOf")
	}
	for exclusive, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if on, isDraft4 := schema[exclusive].(bool); isDraft4 {
			if delete(schema, exclusive); on && schema[bound] != nil {
				schema[exclusive] = schema[bound]
			}
		}
	}
	if strings.Contains(draft, "/draft-0") {
		return
	}
	if tuple, ok := schema["items"].([]any); ok { // 2019-09
		schema["prefixItems"], schema["items"] = tuple, true
		if rest := schema["additionalItems"]; rest != nil {
			schema["items"] = rest
		}
	}
	dependencies, _ := schema["dependencies"].(table) // Helm obeys it in every draft
	for name, needs := range dependencies {
		if names, ok := needs.([]any); ok {
			needs = table{"required": names}
		}
		conditions, _ := schema["allOf"].([]any)
		schema["allOf"] = append(conditions, table{"if": table{"required": []any{name}}, "then": needs})
	}
	delete(schema, "dependencies")
}

// dropRemoteReferences lets a schema in another file allow anything: a stranger's chart
// must not make us call a server. It returns the first such address.
func (p *schemaParts) dropRemoteReferences() (first string) {
	for _, reference := range p.references {
		if p.named[withoutFragment(reference.to)] == nil {
			if first == "" {
				first = reference.to.Redacted()
			}
			delete(reference.from, "$ref")
		}
	}
	return first
}

// joinDefinitions moves the top's definitions into its $defs: the validator takes only one of them.
func (p *schemaParts) joinDefinitions() {
	top := p.named[schemaAddress]
	defs, ok := top["$defs"].(table)
	if !ok || top["definitions"] == nil {
		return
	}
	defs["definitions"] = table{"$defs": top["definitions"]}
	delete(top, "definitions")
	for _, reference := range p.references {
		if text, ok := reference.from["$ref"].(string); ok {
			reference.from["$ref"] = strings.Replace(text, "#/definitions/", "#/$defs/definitions/$defs/", 1)
		}
	}
}

func withoutFragment(address *url.URL) string {
	file, _, _ := strings.Cut(address.String(), "#")
	return file
}

func (p *schemaParts) target(address *url.URL) table {
	pointer, isPointer := strings.CutPrefix(address.Fragment, "/")
	if !isPointer {
		return p.named[address.String()]
	}
	steps := strings.Split(pointer, "/")
	for i, step := range steps {
		steps[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(step)
	}
	value, _ := valueAt(p.named[withoutFragment(address)], steps)
	schema, _ := value.(table)
	return schema
}

// loop reports whether a schema comes to be applied to a value again while it
// is being applied to it. The validator would overflow the stack.
func (p *schemaParts) loop() bool {
	identity := func(schema table) uintptr { return reflect.ValueOf(schema).Pointer() }
	targets, open := map[uintptr][]table{}, map[uintptr]bool{}
	for _, reference := range p.references {
		targets[identity(reference.from)] = append(targets[identity(reference.from)], p.target(reference.to))
	}
	var loops func(schema table) bool
	loops = func(schema table) bool {
		id := identity(schema)
		if isOpen, seen := open[id]; seen {
			return isOpen
		}
		open[id] = true
		open[id] = slices.ContainsFunc(append(subschemas(schema, sameValueKeywords), targets[id]...), loops)
		return open[id]
	}
	return len(p.references) > 0 && slices.ContainsFunc(p.all, loops)
}
