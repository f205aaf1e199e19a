package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// intoKubeconform pipes each build into kubeconform, with the schemas that writeSchemas wrote.
func intoKubeconform(builds []command, schemas string) []command {
	for i := range builds {
		builds[i].argv = slices.Concat([]string{"sh", "-c", `"$@" | kubeconform -strict -ignore-missing-schemas -schema-location "$0"`,
			schemas + "/{{.ResourceKind}}{{.KindSuffix}}.json"}, builds[i].argv)
	}
	return builds
}

type schema = map[string]any

// writeSchemas gives each built-in kind a strict schema that stands alone, as kubeconform's own catalogue has them.
func (s *session) writeSchemas(dir string) error {
	module, err := s.moduleDir("k8s.io/kubernetes")
	if err != nil {
		return err
	}
	text, err := os.ReadFile(filepath.Join(module, "api", "openapi-spec", "swagger.json"))
	if err != nil {
		return err
	}
	var api struct{ Definitions map[string]schema }
	if err := json.Unmarshal(text, &api); err != nil {
		return err
	}
	files := map[string]string{}
	for name, definition := range api.Definitions {
		kinds, _ := definition["x-kubernetes-group-version-kind"].([]any)
		if len(kinds) != 1 || strings.Contains(name, "apiextensions") { // its catalogue has none for a CRD
			continue
		}
		kind := kinds[0].(schema)
		group, _, _ := strings.Cut(kind["group"].(string), ".")
		text, err := json.Marshal(inlined(definition, api.Definitions))
		if err != nil {
			return err
		}
		files[strings.ToLower(strings.ReplaceAll(fmt.Sprintf("%s-%s-%s.json", kind["kind"], group, kind["version"]), "--", "-"))] = string(text)
	}
	return writeTree(dir, files)
}

func inlined(part schema, definitions map[string]schema) schema {
	if reference, ok := part["$ref"].(string); ok {
		if strings.HasSuffix(reference, "IntOrString") || strings.HasSuffix(reference, "Quantity") {
			return schema{"type": []string{"string", "number"}}
		}
		name, others := strings.TrimPrefix(reference, "#/definitions/"), maps.Clone(definitions)
		delete(others, name) // where a type refers to itself, it takes anything
		return inlined(definitions[name], others)
	}
	if part == nil {
		return schema{}
	}
	part = maps.Clone(part)
	for _, key := range []string{"items", "additionalProperties"} {
		if inner, ok := part[key].(schema); ok {
			part[key] = inlined(inner, definitions)
		}
	}
	if properties, ok := part["properties"].(schema); ok {
		own := schema{}
		for name, property := range properties {
			own[name] = inlined(property.(schema), definitions)
		}
		part["properties"], part["additionalProperties"] = own, false
	}
	return part
}
