package kustomize

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// TestBuiltinSchema derives schema.txt from the library's schema. UPDATE=1 rewrites the file.
func TestBuiltinSchema(t *testing.T) {
	openapi.ResetOpenAPI()
	definitions := openapi.Schema().Definitions
	// A type matters if a merged list can be reached from it.
	matters := map[string]bool{}
	typeOf := func(s *spec.Schema) string {
		if name := strings.TrimPrefix(s.Ref.String(), "#/definitions/"); matters[name] {
			return name
		}
		return "-"
	}
	var lines map[string]bool
	for known := -1; known != len(matters); {
		known, lines = len(matters), map[string]bool{}
		for name, definition := range definitions {
			for key, property := range definition.Properties {
				strategy, keys := (&openapi.ResourceSchema{Schema: &property}).PatchStrategyAndKeyList()
				switch {
				case property.Items != nil && slices.Contains(strings.Split(strategy, ","), "merge"):
					lines[strings.Join(append([]string{"list", name, key, typeOf(property.Items.Schema)}, keys...), " ")] = true
				case typeOf(&property) != "-":
					lines[fmt.Sprint("field ", name, " ", key, " ", typeOf(&property))] = true
				default:
					continue
				}
				matters[name] = true
			}
		}
	}
	for name, definition := range definitions {
		kinds, _ := definition.Extensions["x-kubernetes-group-version-kind"].([]any)
		for _, entry := range kinds {
			fields := entry.(map[string]any)
			kind := gvk{fmt.Sprint(fields["group"]), fmt.Sprint(fields["version"]), fmt.Sprint(fields["kind"])}
			scope := "-"
			if namespaced, known := openapi.IsNamespaceScoped(kyaml.TypeMeta{APIVersion: kind.apiVersion(), Kind: kind.kind}); known {
				scope = map[bool]string{true: "namespaced", false: "cluster"}[namespaced]
			}
			if matters[name] {
				lines[fmt.Sprint("kind ", kind.apiVersion(), "/", kind.kind, " ", scope, " ", name)] = true
			}
		}
	}
	want := strings.Join(slices.Sorted(maps.Keys(lines)), "\n") + "\n"
	if os.Getenv("UPDATE") != "" {
		if err := os.WriteFile("schema.txt", []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, builtinTypes); diff != "" {
		t.Errorf("schema.txt is out of date (-want +got):\n%s", diff)
	}
}
