package deploy

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"landfall/internal/cluster/kube"
)

// fieldSet is a FieldsV1 tree. Its keys are "f:NAME" for a field, "k:{KEYS}"
// and "v:VALUE" for a list item, and "." for the node itself.
type fieldSet = map[string]any

// manager is one entry of an object's managedFields.
type manager struct {
	name, operation, subresource, apiVersion, time string
	kind                                           string // of the object
	fields                                         fieldSet
}

func managersOf(object *kube.Object) []manager {
	if object == nil {
		return nil
	}
	entries, _ := child(object.Object, "metadata")["managedFields"].([]any)
	managers := make([]manager, len(entries))
	for i, entry := range entries {
		text := func(key string) string { value, _ := child(entry)[key].(string); return value }
		managers[i] = manager{text("manager"), text("operation"), text("subresource"), text("apiVersion"), text("time"), object.GetKind(), child(entry, "fieldsV1")}
		if object.GetKind() == secretKind {
			managers[i].fields = asData(managers[i].fields)
		}
	}
	return managers
}

// asData makes the owner of a Secret's stringData that of the data that it became.
func asData(fields fieldSet) fieldSet {
	texts := child(fields, "f:stringData")
	if texts == nil {
		return fields
	}
	data := without(child(fields, "f:data"))
	maps.Copy(data, texts)
	fields = without(fields, "f:stringData")
	fields["f:data"] = data
	return fields
}

func (m manager) applies() bool { return m.operation == string(metav1.ManagedFieldsOperationApply) }

func (m manager) isLandfall() bool {
	return m.name == kube.FieldManager && m.applies() && m.subresource == ""
}

// landfallManager returns what landfall last applied to an object.
func landfallManager(object *kube.Object) (manager, bool) {
	managers := managersOf(object)
	if i := slices.IndexFunc(managers, manager.isLandfall); i >= 0 {
		return managers[i], true
	}
	return manager{}, false
}

// isSettled reports whether applying desired would certainly change nothing:
// landfall owns exactly its fields, and the cluster has their values. This
// spares a dry run for most objects of most runs. In doubt, it says no.
func isSettled(desired, live *kube.Object) bool {
	own, applied := landfallManager(live)
	if !applied || own.apiVersion != desired.GetAPIVersion() {
		return false
	}
	return ownsExactly(withoutIdentity(desired.Object), live.Object, own.fields)
}

// withoutIdentity drops the fields that no manager owns.
func withoutIdentity(object map[string]any) map[string]any {
	rest := without(object, "apiVersion", "kind", "metadata")
	if metadata := without(child(object, "metadata"), "name", "namespace"); len(metadata) > 0 {
		rest["metadata"] = metadata
	}
	return rest
}

func ownsExactly(desired, live any, owned fieldSet) bool {
	parts := len(owned)
	if _, self := owned["."]; self {
		parts--
	}
	if parts == 0 { // a scalar, or a map or list that is replaced as a whole
		return reflect.DeepEqual(desired, live)
	}
	switch desired := desired.(type) {
	case map[string]any:
		for key, value := range desired {
			if part := child(owned, "f:"+key); part == nil || !ownsExactly(value, child(live)[key], part) {
				return false
			}
		}
		return len(desired) == parts
	case []any:
		items, _ := live.([]any)
		return len(desired) == parts && len(items) == parts && ownsItems(desired, items, owned)
	}
	return false
}

func ownsItems(desired, live []any, owned fieldSet) bool {
	matched := make([]bool, len(live))
	for selector, part := range owned {
		if selector == "." {
			continue
		}
		i := slices.IndexFunc(live, selects(selector))
		if i < 0 || matched[i] || !ownsExactly(desired[i], live[i], child(part)) {
			return false
		}
		matched[i] = true
	}
	return true
}

// selects returns a test for the list item that a key of a fieldSet stands for.
func selects(selector string) func(any) bool {
	form, text, _ := strings.Cut(selector, ":")
	var wanted any
	err := json.Unmarshal([]byte(text), &wanted)
	return func(element any) bool {
		if err != nil || form != "k" {
			return form == "v" && reflect.DeepEqual(wanted, element)
		}
		for key, value := range child(wanted) {
			if !reflect.DeepEqual(child(element)[key], value) {
				return false
			}
		}
		return true
	}
}
