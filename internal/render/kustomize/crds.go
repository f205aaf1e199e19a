package kustomize

import (
	"cmp"
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// maxDefinitionFields bounds the walk of a crds file, in which each reference repeats a type.
const maxDefinitionFields = 1_000_000

// readDefinitions reads a file under crds: OpenAPI definitions by type name, whose
// x-kubernetes extensions mark the fields that transformers must know of.
func readDefinitions(document *manifest.Node) (*config, error) {
	if document != nil && !document.Is(manifest.Map) {
		return nil, manifest.Errorf(document.At, "a crds file must be a map of type names")
	}
	w := definitionWalk{types: map[string]*manifest.Node{}, found: &config{specs: map[string]fieldSpecs{}}}
	for _, definition := range document.Fields() {
		if !definition.Is(manifest.Map) && !definition.IsNull() {
			return nil, manifest.Errorf(definition.At, "a crds file holds OpenAPI definitions, and %s is %s", definition.Key, definition.Kind).
				WithHint("a CustomResourceDefinition belongs under resources")
		}
		w.types[definition.Key] = cmp.Or(definition.Get("Schema"), definition.Get("schema")).Get("properties")
	}
	for _, name := range document.Keys() {
		if properties := w.types[name]; properties.Get("kind") != nil && properties.Get("apiVersion") != nil && properties.Get("metadata") != nil {
			w.walk(gvk{kind: name[strings.LastIndex(name, ".")+1:]}, []string{name}, "")
		}
	}
	if w.visited > maxDefinitionFields {
		return nil, manifest.Errorf(document.At, "the definitions expand to more than %d fields", maxDefinitionFields)
	}
	return (*config)(nil).merged(w.found)
}

type definitionWalk struct {
	types   map[string]*manifest.Node // each type's properties
	found   *config
	visited int
}

// walk visits the last of the types, which the others lead to along a path.
func (w *definitionWalk) walk(kind gvk, types []string, path string) {
	for _, property := range w.types[types[len(types)-1]].Fields() {
		w.visited++
		if w.visited > maxDefinitionFields {
			return
		}
		spec := func(path string) *fieldSpec {
			spec := newFieldSpec(kind, path, false)
			spec.at = property.At
			return spec
		}
		here := path + property.Key
		for extension, transformer := range map[string]string{
			"x-kubernetes-annotation": "commonAnnotations", "x-kubernetes-label-selector": "commonLabels", "x-kubernetes-identity": "namePrefix",
		} {
			if property.Get(extension).Is(manifest.String) {
				w.found.specs[transformer] = append(w.found.specs[transformer], spec(here))
			}
		}
		version, target := property.Get("x-kubernetes-object-ref-api-version"), property.Get("x-kubernetes-object-ref-kind")
		if version != nil && target != nil {
			key := cmp.Or(property.Get("x-kubernetes-object-ref-name-key").String(), "name")
			w.found.references = append(w.found.references, reference{gvk{version: version.Text, kind: target.Text}, fieldSpecs{spec(here + "/" + key)}})
		}
		if next := property.Get("$ref").String(); next != "" && !slices.Contains(types, next) {
			w.walk(kind, append(slices.Clip(types), next), here+"/")
		}
	}
}
