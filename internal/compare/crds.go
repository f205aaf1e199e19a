package compare

import (
	"fmt"
	"slices"
	"strings"

	"landfall/internal/manifest"
)

const crdKind = "CustomResourceDefinition"

func versionsOf(crd manifest.Object) string {
	var names []string
	for _, version := range crd.Get("spec", "versions").Items() {
		names = append(names, version.Get("name").String())
	}
	return strings.Join(names, ", ")
}

// sumUpSchema returns the differences of a CRD that are to be listed, and a summary of the rest.
func (d *differ) sumUpSchema() (listed []difference, summary []Field) {
	const mostListed = 5
	var inSchema []difference
	for _, found := range d.found {
		switch n := len(found.path); {
		case slices.Contains(found.path, "openAPIV3Schema"):
			inSchema = append(inSchema, found)
		case n == 3 && found.path[1] == "versions" && found.was == nil:
			found.note = "added"
			listed = append(listed, found)
		case n == 3 && found.path[1] == "versions" && found.now == nil:
			found.note = "removed"
			listed = append(listed, found)
		default:
			listed = append(listed, found)
		}
	}
	if len(inSchema) <= mostListed {
		return append(listed, inSchema...), nil
	}
	var added, removed []string
	descriptions := 0
	for _, found := range inSchema {
		steps := found.path[slices.Index(found.path, "openAPIV3Schema")+1:]
		isProperty := len(steps) > 1 && steps[len(steps)-2] == "properties"
		name := strings.Join(slices.DeleteFunc(slices.Clone(steps), func(step string) bool { return step == "properties" || step == "items" }), ".")
		switch {
		case isProperty && found.was == nil:
			added = append(added, name)
		case isProperty && found.now == nil:
			removed = append(removed, name)
		case found.path[len(found.path)-1] == "description":
			descriptions++
		}
	}
	note := fmt.Sprintf("fields added: %s; removed: %s; descriptions changed: %d; other changes: %d",
		briefly(added), briefly(removed), descriptions, len(inSchema)-len(added)-len(removed)-descriptions)
	return listed, []Field{{Path: "schema", Action: Changed, At: d.edits.cause(d.pair, inSchema[0].was, inSchema[0].now), Note: note}}
}

// briefly lists the first few names and counts the rest.
func briefly(names []string) string {
	const most = 5
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > most+1:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
