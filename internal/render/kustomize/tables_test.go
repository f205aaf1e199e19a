package kustomize

import (
	"slices"
	"strings"
	"testing"

	"landfall/internal/manifest"
)

// kindsAround returns kinds that a table's selector matches, and near ones that it may not.
func kindsAround(selector gvk) []gvk {
	kinds := []gvk{{"example.com", "v9", selector.kind}, {"", "v1", selector.kind}, {selector.group, "v1", selector.kind}}
	return slices.DeleteFunc(kinds, func(kind gvk) bool { return strings.Contains(kind.group, "/") || kind.kind == "" })
}

func object(kind gvk, name string) *manifest.Node {
	var at manifest.Position
	return manifest.NewMap(at).With(text(kind.apiVersion(), at), "apiVersion").With(text(kind.kind, at), "kind").With(text(name, at), "metadata", "name")
}

// withField gives an object the field that a spec names. A step that ends in "[]" is a list.
func withField(node *manifest.Node, steps []string, value *manifest.Node) *manifest.Node {
	if len(steps) == 0 {
		return value
	}
	if key, isList := strings.CutSuffix(steps[0], "[]"); isList {
		return node.With(manifest.NewList(value.At, withField(node.Get(key, "0"), steps[1:], value)), key)
	}
	return node.With(withField(node.Get(steps[0]), steps[1:], value), steps[0])
}

// everyKindWithEveryPath crosses a table's kinds with its paths, so that a row too many or too few shows.
func everyKindWithEveryPath(specs fieldSpecs, value *manifest.Node) (objects []manifest.Object) {
	kinds, paths := []gvk{{"example.com", "v1", "Other"}}, map[string][]string{}
	for _, spec := range specs {
		for _, kind := range kindsAround(spec.gvk) {
			if !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
		paths[spec.path] = spec.steps
	}
	for _, kind := range kinds {
		node := object(kind, "x")
		for _, path := range sortedKeys(paths) {
			if value != nil && path != "metadata/name" && (value.Is(manifest.Map) || !strings.HasPrefix(path, "metadata/") || len(paths[path]) > 2) {
				node = withField(node, paths[path], value)
			}
		}
		objects = append(objects, manifest.Object{Node: node})
	}
	return objects
}

func agreeOn(t *testing.T, options Options, kustomization string, objects []manifest.Object) string {
	t.Helper()
	written, err := manifest.EmitYAML(objects)
	if err != nil {
		t.Fatal(err)
	}
	files := tree{"all.yaml": string(written), "kustomization.yaml": "resources: [all.yaml]\n" + kustomization}
	out, built := agree(t, options, files.write(t), tree{"kustomization.yaml": kustomization})
	if !built {
		t.Fatal("both engines fail")
	}
	return out
}

func TestEveryTransformerRowAgreesWithTheLibrary(t *testing.T) {
	inEachRelease(t, testEveryTransformerRow)
}

func testEveryTransformerRow(t *testing.T, options Options) {
	var at manifest.Position
	pairs := manifest.NewMap(at).With(text("old", at), "key")
	for table, c := range map[string]struct {
		kustomization string
		value         *manifest.Node
	}{
		"namePrefix":        {"namePrefix: changed-", nil},
		"nameSuffix":        {"nameSuffix: -changed", nil},
		"namespace":         {"namespace: changed", text("old", at)},
		"commonLabels":      {"commonLabels: {key: changed}", pairs},
		"templateLabels":    {"labels: [{pairs: {key: changed}, includeTemplates: true}]", pairs},
		"commonAnnotations": {"commonAnnotations: {key: changed}", pairs},
		"images":            {"images: [{name: old, tagSuffix: changed}]", text("old:1", at)},
		"replicas":          {"replicas: [{name: x, count: 777}]\nnamePrefix: changed-", &manifest.Node{Kind: manifest.Int, Text: "1"}},
		"varReference": {"namePrefix: changed-\nvars: [{name: V, objref: {apiVersion: example.com/v1, kind: Other, name: x}}]",
			text("$(V)", at)},
	} {
		t.Run(table, func(t *testing.T) {
			for _, value := range []*manifest.Node{c.value, nil} { // nil tests which rows create their field
				if out := agreeOn(t, options, c.kustomization, everyKindWithEveryPath(builtinConfig(options.Version).specs[table], value)); !strings.Contains(out, "changed") && value != nil {
					t.Error("nothing changed")
				}
			}
		})
	}
}

func TestEveryReferenceRowAgreesWithTheLibrary(t *testing.T) { inEachRelease(t, testEveryReferenceRow) }

func testEveryReferenceRow(t *testing.T, options Options) {
	for _, reference := range builtinConfig(options.Version).references {
		t.Run(reference.target.kind, func(t *testing.T) {
			target := reference.target
			target.group, _, _ = strings.Cut(target.group, "/")
			target.version = "v1"
			objects := everyKindWithEveryPath(reference.from, text("target", manifest.Position{}))
			out := agreeOn(t, options, "nameSuffix: -changed", append(objects, manifest.Object{Node: object(target, "target")}))
			followed := strings.Count(out, "target-changed") - 1
			if want := len(reference.from) - 1; followed < want || followed == 0 && target.kind != "IngressClass" {
				t.Errorf("%d references were followed, fewer than the table's rows", followed)
			}
		})
	}
}

// Each kind of the built-in schema is scoped, and has its finalizers merged, as in the library.
func TestEveryKindOfTheSchemaAgreesWithTheLibrary(t *testing.T) {
	inEachRelease(t, testEveryKindOfTheSchema)
}

func testEveryKindOfTheSchema(t *testing.T, options Options) {
	var objects []manifest.Object
	for kind := range builtinSchema().kinds {
		if builtinSchema().kinds[kind].field("metadata") != nil {
			finalizers := manifest.NewList(manifest.Position{}, text("old", manifest.Position{}))
			objects = append(objects, manifest.Object{Node: object(kind, "x").With(finalizers, "metadata", "finalizers")})
		}
	}
	out := agreeOn(t, options, "namespace: ns\npatches: [{target: {name: x}, patch: '{kind: Any, metadata: {name: x, finalizers: [new]}}'}]", objects)
	if got := strings.Count(out, "  - new\n  - old\n"); got != len(objects) {
		t.Errorf("%d lists were merged, of %d", got, len(objects))
	}
}
