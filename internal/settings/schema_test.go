package settings

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/xeipuuv/gojsonschema"

	"landfall/internal/manifest"
	"landfall/internal/testenv"
)

func readSchema(t *testing.T) *manifest.Node {
	t.Helper()
	source, err := manifest.ReadFile(testenv.Repository("docs", "landfall.schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	documents, err := manifest.Parse(source)
	if err != nil {
		t.Fatal(err)
	}
	return documents[0]
}

func TestTheSchemaHasEveryKey(t *testing.T) {
	var compare func(schema *manifest.Node, of reflect.Type)
	compare = func(schema *manifest.Node, of reflect.Type) {
		fields := keysOf(of)
		if of == reflect.TypeFor[PathFlags]() || of == reflect.TypeFor[Cluster]() {
			for _, key := range wholeRun {
				delete(fields, key)
			}
		}
		got, want := slices.Sorted(slices.Values(schema.Get("properties").Keys())), slices.Sorted(maps.Keys(fields))
		if !slices.Equal(got, want) {
			t.Errorf("the schema of %s has %v, want %v", of, got, want)
		}
		for key, field := range fields {
			if field.Type.Kind() == reflect.Slice && field.Type.Elem().Kind() == reflect.Struct {
				compare(schema.Get("properties", key, "items"), field.Type.Elem())
			}
		}
	}
	compare(readSchema(t), reflect.TypeFor[File]())
}

func TestTheSchemaJudgesFiles(t *testing.T) {
	schema := gojsonschema.NewBytesLoader(readSchema(t).JSON())
	for text, want := range map[string]bool{
		string(sample(t).tree.JSON()):       true,
		`{"clustre": ["gke"]}`:              false,
		`{"accept": [{"rule": "refused"}]}`: false,
	} {
		result, err := gojsonschema.Validate(schema, gojsonschema.NewStringLoader(text))
		if err != nil {
			t.Fatal(err)
		}
		if result.Valid() != want {
			t.Errorf("%s: valid is %t: %v", text, result.Valid(), result.Errors())
		}
	}
}
