package kustomize

import (
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/render/versions"
)

// ownLabels leads to the labels of the object itself.
var ownLabels = fieldSpecs{{path: "metadata/labels", steps: []string{"metadata", "labels"}, create: true}}

// IncludeClaimTemplates is the field of labels that the library's types.Label does not have yet.
const IncludeClaimTemplates = "includeVolumeClaimTemplates"

func hasClaimTemplates(r *resource) bool {
	return r.kind == "StatefulSet" && r.group == "apps" && r.node.Get("spec", "volumeClaimTemplates") != nil
}

// applyLabels follows an entry of labels.
func (a *assembly) applyLabels(entry *manifest.Node) error {
	claims := entry.Get(IncludeClaimTemplates)
	if err := a.requireField(versions.ClaimTemplatesApart, claims); err != nil {
		return err
	}
	lists := []fieldSpecs{a.config.specs["labels"]}
	if entry.Get("includeSelectors").True() {
		lists = append(lists, a.config.specs["commonLabels"])
	} else {
		if templates := entry.Get("includeTemplates"); templates.True() {
			lists = append(lists, a.config.specs["templateLabels"])
			if slices.ContainsFunc(a.resources, hasClaimTemplates) {
				a.meets(versions.ClaimTemplatesApart, templates.At)
			}
		}
		if claims.True() {
			lists = append(lists, a.config.specs["volumeClaimTemplateLabels"])
		}
		lists = append(lists, ownLabels)
	}
	specs := readFieldSpecs(entry.Get("fields"))
	for _, more := range lists {
		var err error
		specs, err = specs.merged(more)
		if err != nil {
			return err
		}
	}
	return a.addPairs(entry.Get("pairs"), specs)
}

// addPairs puts labels or annotations into the maps that specs lead to.
func (a *assembly) addPairs(pairs *manifest.Node, specs fieldSpecs) error {
	if pairs.IsEmpty() {
		return nil
	}
	values := make([]*manifest.Node, len(pairs.Children))
	for i, pair := range pairs.Children {
		values[i] = newField(pair.Key, text(pair.String(), pair.At))
		values[i].Style |= shared
	}
	s := setter{blank: manifest.NewMap(pairs.At), set: func(e *edit, entries *manifest.Node) (*manifest.Node, error) {
		if entries.IsNull() {
			return entries, nil
		}
		if !entries.Is(manifest.Map) {
			return nil, manifest.Errorf(entries.At, "%s must be a map, not %s", entries.Key, entries.Kind).WithNote(pairs.At, "these are added to it")
		}
		for _, value := range values {
			entries = e.setField(entries, value)
		}
		return entries, nil
	}}
	return a.update(a.writing(pairs, func(r *resource) (*resource, error) { return s.apply(r, specs...) }))
}
