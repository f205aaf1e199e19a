package served

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"landfall/internal/cluster"
)

func TestTheKindsAreThoseOfTheLinkedRelease(t *testing.T) {
	newest := cluster.DefaultProfile().Kubernetes
	for _, api := range cluster.BuiltInAPIs() {
		if api.In(newest) && linkedTypes()[schema.FromAPIVersionAndKind(api.APIVersion, api.Kind)] == nil && api.Kind != "APIService" {
			t.Errorf("the library has no %+v", api)
		}
	}
	// These are sent to a subresource, or never to the server.
	others := strings.Fields("DeploymentRollback Eviction RangeAllocation Scale TokenRequest")
	for kind, of := range linkedTypes() {
		if _, isObject := of.FieldByName("ObjectMeta"); !isObject || slices.Contains(others, kind.Kind) {
			continue
		}
		i := slices.IndexFunc(versionsOf()[kind.Kind], func(api cluster.API) bool { return api.APIVersion == kind.GroupVersion().String() })
		if i < 0 {
			t.Errorf("the table lacks %v", kind)
			continue
		}
		api := versionsOf()[kind.Kind][i]
		if typed, ends := reflect.New(of).Interface().(interface{ APILifecycleRemoved() (int, int) }); ends {
			// A type may be deleted before its time.
			if _, removed := typed.APILifecycleRemoved(); api.In(removed) && removed <= newest || api.Until != removed && !api.IsOptIn() {
				t.Errorf("%+v is removed in 1.%d", api, removed)
			}
		} else if api.Until != 0 && !api.IsOptIn() {
			t.Errorf("%+v is never removed", api)
		}
	}
}

func TestTheFieldsAreThoseOfTheLinkedRelease(t *testing.T) {
	reached := map[string]reflect.Type{}
	var reach func(of reflect.Type)
	reach = func(of reflect.Type) {
		switch kind := of.Kind(); {
		case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
			reach(of.Elem())
		case kind == reflect.Struct && reached[typeName(of)] == nil:
			reached[typeName(of)] = of
			for declared := range of.Fields() {
				reach(declared.Type)
			}
		}
	}
	for _, of := range linkedTypes() {
		reach(of)
	}
	for name := range changedFields {
		if reached[name] == nil {
			t.Errorf("no kind has a %s", name)
			continue
		}
		for key, f := range fieldsOf(reached[name]) {
			if (f.of == nil) != (f.until > 0) || max(f.since, f.until) > cluster.DefaultProfile().Kubernetes {
				t.Errorf("%s.%s is %+v", name, key, f)
			}
		}
	}
}
