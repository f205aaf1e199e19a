package kustomize

import (
	_ "embed"
	"maps"
	"slices"
	"strings"
	"sync"

	"landfall/internal/manifest"
)

// builtinTypes is what merging and scoping need of the schema that kustomize
// carries. TestBuiltinSchema derives it.
//
//go:embed schema.txt
var builtinTypes string

// builtinSchemaVersion is the one value that openapi.version may have.
const builtinSchemaVersion = "v1.21.2"

// schema says which lists merge by key, and which kinds have no namespace.
type schema struct {
	kinds         map[gvk]*shape
	clusterScoped map[gvk]bool
	types         map[string]*shape // by definition name; only the built-in schema keeps them
}

// shape is the schema of one value. Nil means that nothing is known of it.
type shape struct {
	fields    map[string]*shape
	anyField  *shape
	items     *shape
	merges    bool     // a list whose items are merged, not replaced
	mergeKeys []string // none for a list of scalars
}

func (s *shape) field(key string) *shape {
	if s == nil {
		return nil
	}
	if field, ok := s.fields[key]; ok {
		return field
	}
	return s.anyField
}

// builtinSchema reads schema.txt. Its lines are "kind API-VERSION/KIND cluster|namespaced|- TYPE",
// "field TYPE NAME TYPE" and "list TYPE NAME ITEM-TYPE KEY...", in which "-" is no type.
var builtinSchema = sync.OnceValue(func() *schema {
	s := &schema{kinds: map[gvk]*shape{}, clusterScoped: map[gvk]bool{}}
	types := map[string]*shape{"-": nil}
	s.types = types
	named := func(name string) *shape {
		if _, ok := types[name]; !ok {
			types[name] = &shape{fields: map[string]*shape{}}
		}
		return types[name]
	}
	for line := range strings.Lines(builtinTypes) {
		switch words := strings.Fields(line); words[0] {
		case "kind":
			s.kinds[kindNamed(words[1])] = named(words[3])
			if words[2] != "-" {
				s.clusterScoped[kindNamed(words[1])] = words[2] == "cluster"
			}
		case "field":
			named(words[1]).fields[words[2]] = named(words[3])
		case "list":
			named(words[1]).fields[words[2]] = &shape{merges: true, items: named(words[3]), mergeKeys: words[4:]}
		}
	}
	return s
})

func (s *schema) isClusterScoped(kind gvk) bool {
	if scoped, known := builtinSchema().clusterScoped[kind]; known || s == nil {
		return scoped
	}
	return s.clusterScoped[kind]
}

func (s *schema) shapeOf(kind gvk) *shape {
	if s == nil {
		s = builtinSchema()
	}
	return s.kinds[kind]
}

type schemaKey struct {
	source      *manifest.Source
	withBuiltin bool
}

// adoptSchema follows the openapi field. The first one that a build meets holds
// for the rest of it, and hides the built-in schema unless that has been used.
func (l *layer) adoptSchema(a *assembly) error {
	path, version := l.spec.Get("openapi", "path"), l.spec.Get("openapi", "version")
	var document *manifest.Node
	if path != nil {
		var err error
		document, err = l.openDocument(path)
		if err != nil {
			return err
		}
	}
	switch {
	case a.schema != nil:
	case path != nil && version != nil:
		return manifest.Errorf(version.At, "openapi has both a path and a version").WithHint("keep one")
	case path != nil && document != nil && !document.Is(manifest.Map):
		return manifest.Errorf(document.At, "not an OpenAPI document: it is %s", document.Kind)
	case path != nil:
		a.schema, _ = l.schemas.Do(schemaKey{document.Position().Source, a.usedBuiltinSchema}, func() (*schema, error) {
			return readSchema(document, a.usedBuiltinSchema), nil
		})
	case version.String() == builtinSchemaVersion:
		a.schema = builtinSchema()
	case version.String() != "":
		return manifest.Errorf(version.At, "the only built-in schema is %s", builtinSchemaVersion).WithHint("remove the version, or give a path")
	}
	return nil
}

// readSchema reads an OpenAPI 2 document.
func readSchema(document *manifest.Node, withBuiltin bool) *schema {
	const kindKey = "x-kubernetes-group-version-kind"
	s := &schema{kinds: map[gvk]*shape{}, clusterScoped: map[gvk]bool{}}
	if withBuiltin {
		maps.Copy(s.kinds, builtinSchema().kinds)
	}
	reader := shapeReader{named: map[string]*shape{}, builtin: withBuiltin}
	for _, definition := range document.Get("definitions").Fields() {
		reader.named[definition.Key] = &shape{}
	}
	for _, definition := range document.Get("definitions").Fields() {
		if read := reader.read(definition); read != nil {
			*reader.named[definition.Key] = *read
		}
		for _, kind := range definition.Get(kindKey).Items() {
			s.kinds[selectorOf(kind)] = reader.named[definition.Key]
		}
	}
	for _, path := range document.Get("paths").Fields() {
		if kind := path.Get("get", kindKey); kind.Is(manifest.Map) {
			scoped, seen := s.clusterScoped[selectorOf(kind)]
			s.clusterScoped[selectorOf(kind)] = (scoped || !seen) && !strings.Contains(path.Key, "namespaces/{namespace}")
		}
	}
	return s
}

type shapeReader struct {
	named   map[string]*shape
	builtin bool // references may lead into the built-in schema
}

func (r shapeReader) read(node *manifest.Node) *shape {
	if !node.Is(manifest.Map) {
		return nil
	}
	if name, ok := strings.CutPrefix(node.Get("$ref").String(), "#/definitions/"); ok {
		if r.named[name] == nil && r.builtin {
			return builtinSchema().types[name]
		}
		return r.named[name]
	}
	s := &shape{fields: map[string]*shape{}, anyField: r.read(node.Get("additionalProperties"))}
	for _, property := range node.Get("properties").Fields() {
		s.fields[property.Key] = r.read(property)
	}
	if node.Get("type").String() == "array" {
		s.items = r.read(node.Get("items"))
	}
	s.merges = slices.Contains(strings.Split(node.Get("x-kubernetes-patch-strategy").String(), ","), "merge")
	if keys := node.Get("x-kubernetes-list-map-keys"); keys != nil {
		s.mergeKeys = keys.Strings()
	} else if key := node.Get("x-kubernetes-patch-merge-key"); key != nil {
		s.mergeKeys = []string{key.Text}
	}
	return s
}
