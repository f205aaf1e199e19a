package helm

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"landfall/internal/cache"
	"landfall/internal/manifest"
	"landfall/internal/render/remote"
	"landfall/internal/render/versions"
)

// judged renders a chart with a schema, and returns all that is said of its values.
func judged(t *testing.T, engine *Engine, schema, values string, version versions.Version) (string, []versions.Difference) {
	t.Helper()
	dir := extract(t, chartHead+"-- mine.yaml --\n"+values+"\n-- c/values.schema.json --\n"+schema)
	chart, err := engine.Load(t.Context(), filepath.Join(dir, "c"), Tree{})
	if err != nil {
		t.Fatal(err)
	}
	rendered, err := chart.Render(t.Context(), Release{Version: version, Values: readValues(t, filepath.Join(dir, "mine.yaml"))})
	said := "passes"
	if err != nil {
		said = err.Error()
	} else if len(rendered.Unchecked) > 0 {
		said = "unchecked: " + rendered.Unchecked[0].Reason
	}
	return strings.ReplaceAll(said, chart.at.File()[:len(chart.at.File())-len("c/Chart.yaml")], ""), rendered.Differences
}

func TestWhatASchemaSays(t *testing.T) {
	const seven, far = `"$schema": "http://json-schema.org/draft-07/schema#", `, `{"$ref": "http://127.0.0.1:1/k8s.json#/definitions/Pod"}`
	old := versions.Version{Major: 3, Minor: 18, Patch: 4}
	for _, c := range []struct {
		schema, values, want string
		version              versions.Version
	}{
		{schema: `{` + seven + `"properties": {"ip": {"format": "ipv4"}}}`, values: "a: 1\nip: notanip", want: "mine.yaml:2:1: the value of ip does not fit the schema of chart c: 'notanip' is not valid ipv4"},
		{schema: `{"properties": {"ip": {"format": "ipv4"}}}`, values: "ip: notanip", want: "passes"},
		{schema: `{"properties": {"ip": {"format": "ipv4"}}}`, values: "ip: notanip", want: "not valid ipv4", version: old},
		{schema: `{"properties": {"a": {"additionalProperties": false}}}`, values: "a:\n  z: 1\n  b: 1", want: "mine.yaml:3:3: the value of a does not fit the schema of chart c: additional properties 'b', 'z' not allowed"},
		{schema: `{"properties": {"a": {"items": {"anyOf": [{"type": "string"}, {"type": "null"}]}}}}`, values: "a: [x, 1]", want: "mine.yaml:1:8: the value of a.1 does not fit the schema of chart c: got number, want null; got number, want string"},
		{schema: `{"properties": {"a": {"multipleOf": 0.1}}}`, values: "a: 0.35", want: "multipleOf"},
		{schema: `{"properties": {"a": {"pattern": "(?!a)"}}}`, want: "Helm refuses the schema: at /properties/a/pattern"},
		{schema: `{"properties": {"a": {"pattern": "(?!a)"}}}`, want: "unchecked", version: old},
		{schema: `{"allOf": [{"$ref": "#"}]}`, want: "reference cycle"},
		{schema: "{\n" + `"$ref": "other.json"}`, want: "c/values.schema.json:2: Helm 4.2.0 cannot follow"},
		{schema: `{"$ref": "urn:example:a"}`, want: "passes"},
		{schema: `{"$ref": "urn:example:a"}`, want: "does not allow it", version: helm3},
		{schema: `{"properties": {"a": ` + far + `}}`, values: "a: 1", want: "unchecked: the values of chart c were not checked against the parts of its schema that are at a URL"},
		{schema: `{"properties": {"a": ` + far + `}, "required": ["b"]}`, want: "missing property 'b'"},
		{schema: `{"properties": {"a": {"oneOf": [` + far + `, {"type": "number"}]}}}`, values: "a: 1", want: "unchecked"},
		{schema: `{"not": ` + far + `}`, want: "unchecked"},
		{schema: `{"if": ` + far + `, "then": {"required": ["b"]}}`, want: "unchecked"},
		{schema: `{"allOf": [` + far + `], "unevaluatedProperties": false}`, values: "a: 1", want: "unchecked"},
		{schema: `{"$id": "http://127.0.0.1:1/own.json", "$ref": "beside.json"}`, want: "unchecked: the values of chart c were not checked against its schema"},
	} {
		if got, _ := judged(t, newEngine(t), c.schema, c.values, c.version); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.schema, got, c.want)
		}
	}
}

func TestASchemaAtAURL(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.URL.Path != "/s.json" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, `{"properties": {"replicas": {}}, "additionalProperties": false}`)
	}))
	defer server.Close()
	schema, stored := `{"$ref": "`+server.URL+`/s.json"}`, cache.New(t.TempDir())
	engine := func(offline bool) *Engine {
		return New(Options{Remote: remote.New(remote.Options{Cache: stored, Offline: offline})})
	}
	const refused = "mine.yaml:1:1: the values do not fit the schema of chart c: additional properties 'replica' not allowed"
	for i, c := range []struct {
		offline  bool
		version  versions.Version
		want     string
		requests int64
	}{{offline: true, want: "--offline"}, {version: versions.Version{Major: 4, Minor: 3, Patch: 3}, want: "Helm 4.3.3 cannot follow"}, {want: refused, requests: 1}, {offline: true, want: refused, requests: 1}} {
		if got, _ := judged(t, engine(c.offline), schema, "replica: 2", c.version); !strings.Contains(got, c.want) || requests.Load() != c.requests {
			t.Errorf("run %d: got %s after %d requests", i, got, requests.Load())
		}
	}
	got, differences := judged(t, engine(true), schema, "replicas: 2", versions.Version{})
	if got != "passes" || len(differences) != 1 || differences[0].Change != versions.OutsideRefsRefused || differences[0].At.Line != 1 {
		t.Errorf("got %s, with %v", got, differences)
	}
	if got, _ := judged(t, engine(false), strings.Replace(schema, "s.json", "gone.json", 1), "", versions.Version{}); !strings.Contains(got, "cannot follow") {
		t.Errorf("got %s", got)
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(`{"$schema": "http://json-schema.org/draft-04/schema#", "properties": {"a": {"$ref": "#/definitions/n"}}, "definitions": {"n": {"minimum": 1, "exclusiveMinimum": true}}}`)
	f.Add(`{"$id": "x", "$dynamicAnchor": "d", "allOf": [{"not": {"$ref": "y"}}], "items": [true], "dependencies": {"a": ["b"]}, "properties": {"b": {"$dynamicRef": "#d"}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		file := &schemaFile{Source: manifest.NewSource("values.schema.json", []byte(text)), remote: newEngine(t).Remote}
		schema, err := file.compile(t.Context(), versions.Version{})
		_, placed := errors.AsType[*manifest.Error](err)
		switch {
		case schema.validator != nil:
			failure := schema.validator.Validate(table{"a": 1.0, "b": table{"b": []any{"text", nil}}})
			if (failure == nil) != (len(misfitsIn(failure, false)) == 0) {
				t.Errorf("no cause is found for %v", failure)
			}
		case !placed && schema.skipped == "":
			t.Errorf("the schema was skipped in silence: %v", err)
		}
	})
}
