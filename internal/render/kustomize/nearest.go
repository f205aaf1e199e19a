package kustomize

import (
	"strings"

	"landfall/internal/manifest"
)

// notFound explains that nothing has an identity, with the object that comes nearest.
func (a *assembly) notFound(want id, at manifest.Position, message string) *manifest.Error {
	failure := manifest.Errorf(at, "%s", message).WithHint("add the object to resources, or remove this")
	nearest, differences := a.nearest(want)
	if nearest == nil {
		return failure
	}
	var edits []string
	for _, difference := range differences {
		edits = append(edits, difference.edit())
	}
	field := differences[0].field
	place := nearest.node.Nearest("metadata", field)
	if field == "kind" || field == "apiVersion" {
		place = nearest.node.Nearest(field)
	}
	return failure.WithNote(place, "the nearest is %s, whose %s differs", nearest.ref(), field).WithHint("%s", strings.Join(edits, ", and "))
}

// difference is a field in which an object differs from the one that is wanted.
type difference struct{ field, value string }

func (d difference) edit() string {
	if d.value == "" {
		return "remove the " + d.field + " here"
	}
	return `write "` + d.field + ": " + d.value + `" here`
}

// nearest finds the object that is most likely meant. An empty field of want matches anything.
func (a *assembly) nearest(want id) (best *resource, fewest []difference) {
	var names []string
	for _, r := range a.resources {
		if want.kind == "" || r.kind == want.kind {
			names = append(names, r.name, r.original().name)
		}
	}
	nearName, _ := manifest.Closest(want.name, names)
	for _, r := range a.resources {
		var found []difference
		if !r.hadName(want.name) {
			if !r.hadName(nearName) {
				continue
			}
			found = append(found, difference{"name", nearName})
		}
		if want.kind != "" && r.kind != want.kind {
			found = append(found, difference{"kind", r.kind})
		}
		if want.version != "" && (r.group != want.group || r.version != want.version) {
			found = append(found, difference{"apiVersion", r.apiVersion()})
		}
		if want.namespace != "" && !r.clusterScoped && r.id().namespace != want.namespace {
			found = append(found, difference{"namespace", r.namespace})
		}
		sameKind := best != nil && best.kind != want.kind && r.kind == want.kind
		if len(found) > 0 && (best == nil || sameKind || len(found) < len(fewest) && r.kind == best.kind) {
			best, fewest = r, found
		}
	}
	return best, fewest
}

// ambiguous explains that something fits several objects.
func (a *assembly) ambiguous(at manifest.Position, subject string, places []int) *manifest.Error {
	const shown = 3
	failure := manifest.Errorf(at, "%s fits %d objects", subject, len(places))
	for _, place := range places[:min(len(places), shown)] {
		failure = failure.WithNote(a.resources[place].node.At, "%s", a.resources[place].ref())
	}
	return failure
}
