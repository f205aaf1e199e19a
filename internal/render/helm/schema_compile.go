package helm

import (
	"encoding/json"
	"errors"
	"math"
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
	var remote string
	if top, ok := root.(table); ok {
		parts := partsOf(top)
		if parts.loop() {
			return valuesSchema{}, manifest.Errorf(file.At(0, 0), "the schema's $refs go round in a circle").WithHint("correct or remove it")
		}
		remote = parts.flatten()
	}
	validator, err := resolveSchema(root)
	switch {
	case err != nil:
		return valuesSchema{skipped: "its schema, which cannot be compiled: " + err.Error()}, nil //nolint:nilerr // Helm's validator may take it
	case remote != "":
		return valuesSchema{validator: validator, skipped: "the parts of its schema that are not in the file, such as " + remote}, nil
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

// modernize brings a schema into the form of draft 7 if it is old, else of 2020-12. It drops what only describes.
func modernize(schema table, isOld bool) {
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
			delete(schema, exclusive)
			if on && schema[bound] != nil {
				schema[exclusive] = schema[bound]
			}
		}
	}
	if isOld {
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
