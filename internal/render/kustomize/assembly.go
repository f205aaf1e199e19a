package kustomize

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// assembly is what a kustomization has gathered so far. Once it is complete it
// is shared among builds, and must not change.
type assembly struct {
	resources []*resource
	config    *config
	vars      []*manifest.Node
	included  map[*kustomization]bool

	schema            *schema // nil stands for the built-in one
	usedBuiltinSchema bool
	hasCharts         bool

	findings  []finding.Finding
	unchecked []finding.Unchecked
}

func (a *assembly) include(k *kustomization) {
	if a.included == nil {
		a.included = map[*kustomization]bool{}
	}
	a.included[k] = true
}

// add appends what a file or base gave.
func (a *assembly) add(part *assembly, entry *manifest.Node) (err error) {
	if len(a.resources)+len(part.resources) > MaxObjects {
		return manifest.Errorf(entry.At, "more than %d objects in one build", MaxObjects).WithHint("split the kustomization")
	}
	a.resources = append(a.resources, part.resources...)
	maps.Copy(a.included, part.included)
	a.schema = part.schema
	a.usedBuiltinSchema = a.usedBuiltinSchema || part.usedBuiltinSchema
	a.addRemarks(part)
	if a.config, err = a.config.merged(part.config); err != nil {
		return err
	}
	return a.addVars(part.vars)
}

// addRemarks takes over what a part has to say besides its objects.
func (a *assembly) addRemarks(part *assembly) {
	a.hasCharts = a.hasCharts || part.hasCharts
	for _, found := range part.findings {
		if !slices.ContainsFunc(a.findings, func(known finding.Finding) bool { return known.At == found.At && known.Message == found.Message }) {
			a.findings = append(a.findings, found)
		}
	}
	for _, item := range part.unchecked {
		if !slices.Contains(a.unchecked, item) {
			a.unchecked = append(a.unchecked, item)
		}
	}
}

// update replaces each resource with what change makes of it. Nil removes it.
func (a *assembly) update(change func(*resource) (*resource, error)) error {
	kept := a.resources[:0]
	for _, r := range a.resources {
		changed, err := change(r)
		if err != nil {
			return r.blame(err)
		}
		if changed != nil {
			kept = append(kept, changed)
		}
	}
	a.resources = kept
	return nil
}

// blame names the resource in an error that names no object yet.
func (r *resource) blame(err error) error {
	if fault, ok := errors.AsType[*manifest.Error](err); ok && fault.Object == "" {
		named := *fault
		named.Object = r.ref()
		return &named
	}
	return err
}

func (a *assembly) checkUnique(problem, hint string) error {
	seen := make(map[id]*resource, len(a.resources))
	for _, r := range a.resources {
		if first := seen[r.id()]; first != nil {
			failure := manifest.Errorf(r.node.At, "%s", problem).WithHint("%s", hint)
			if first.node.At == r.node.At {
				return r.blame(failure.WithHint("two bases include this file; keep one, or give each its own namePrefix or namespace"))
			}
			return r.blame(failure.WithNote(first.node.At, "the other one"))
		}
		seen[r.id()] = r
	}
	return nil
}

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
