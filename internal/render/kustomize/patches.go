package kustomize

import (
	"strings"

	"landfall/internal/manifest"
)

// patchText returns the text of an entry that has either a path or an inline field.
func (l *layer) patchText(entry *manifest.Node, inlineField string, trim func(string) string) (*input, error) {
	path, written := entry.Get("path"), trim(entry.Get(inlineField).String())
	switch {
	case path.String() == "" && written == "":
		return nil, manifest.Errorf(entry.At, "the patch has neither a path nor a text").WithHint("give path or %s", inlineField)
	case path.String() != "" && written != "":
		return nil, manifest.Errorf(path.At, "the patch has both a path and a text").WithHint("keep one, or make two entries")
	case written != "":
		return inline(entry.Get(inlineField), written), nil
	}
	return l.open(path.Text, path.At)
}

// applyPatch follows an entry of patches, which may be of either form.
func (l *layer) applyPatch(a *assembly, entry *manifest.Node) error {
	file, err := l.patchText(entry, "patch", strings.TrimSpace)
	if err != nil {
		return err
	}
	documents, err := file.documents()
	if err != nil {
		return err
	}
	target := entry.Get("target")
	l.noteIdle(a, "patch", target, (*selector).picks)
	if len(documents) > 0 && documents[0].Is(manifest.List) && !documents[0].IsEmpty() {
		if target == nil {
			return manifest.Errorf(entry.At, "a JSON patch needs a target").WithHint("add a target with the object's kind and name")
		}
		return a.patchWithOperations(file, documents[0], target, (*resource).remembered)
	}
	patches, err := l.resourcesIn(a, file)
	if err != nil {
		return err
	}
	allowed := allowedChanges{entry.Get("options", "allowNameChange").True(), entry.Get("options", "allowKindChange").True()}
	if target == nil || len(patches) == 0 {
		return a.patchNamed(patches, allowed)
	}
	if len(patches) > 1 {
		return manifest.Errorf(patches[1].At, "a patch with a target must be one document").
			WithNote(target.At, "the target").WithHint("remove the target, or make an entry for each document")
	}
	picker, err := readSelector(target)
	if err != nil {
		return err
	}
	patch := withPlainMetadata(patches[0])
	return a.updateAt(a.placesWith(picker.terms()...), a.writing(patch, func(r *resource) (*resource, error) {
		if !picker.picks(r) {
			return r, nil
		}
		return a.mergeInto(r, patch, allowed)
	}))
}

// applyStrategicPatches follows patchesStrategicMerge, whose entries are paths or texts.
func (l *layer) applyStrategicPatches(a *assembly, entries []*manifest.Node, at manifest.Position) error {
	var patches []*manifest.Node
	remarks := len(a.unchecked)
	for _, entry := range entries {
		var file *input
		var err error
		if isInline(entry) {
			file = inline(entry, entry.String())
		} else {
			file, err = l.open(entry.Text, entry.At)
			if err != nil {
				return err
			}
		}
		nodes, err := l.resourcesIn(a, file)
		if err != nil {
			return err
		}
		for _, node := range nodes {
			patches = append(patches, withPlainMetadata(node))
		}
	}
	if len(patches) == 0 && len(a.unchecked) == remarks {
		return manifest.Errorf(at, "the strategic merge patches are all empty").WithHint("remove them")
	}
	return a.patchNamed(patches, allowedChanges{})
}

// applyJSONPatch follows an entry of patchesJson6902.
func (l *layer) applyJSONPatch(a *assembly, entry *manifest.Node, inlineField string) error {
	if entry.Get("target", "name").String() == "" {
		return manifest.Errorf(entry.Nearest("target"), "the JSON patch's target has no name").WithHint("name the object, or move the entry to patches")
	}
	file, err := l.patchText(entry, inlineField, func(written string) string { return written })
	if err != nil {
		return err
	}
	documents, err := file.documents()
	if err != nil {
		return err
	}
	if len(documents) == 0 || documents[0].IsEmpty() {
		return manifest.Errorf(entry.At, "the JSON patch is empty").WithHint("remove the entry")
	}
	l.noteIdle(a, "patch", entry.Get("target"), (*selector).picks)
	return a.patchWithOperations(file, documents[0], entry.Get("target"), func(r *resource) *resource { return r })
}

func (a *assembly) patchWithOperations(file *input, list, target *manifest.Node, prepare func(*resource) *resource) error {
	operations, err := readOperations(file, list)
	if err != nil {
		return err
	}
	picker, err := readSelector(target)
	if err != nil {
		return err
	}
	a.noteEmptyKeys(operations)
	return a.updateAt(a.placesWith(picker.terms()...), a.writing(list, func(r *resource) (*resource, error) {
		if !picker.picks(r) {
			return r, nil
		}
		r = prepare(r)
		patched, err := jsonPatch(r.node, operations)
		if err != nil {
			return nil, err
		}
		a.noteDropped(r, patched, operations)
		if r.marked { // no JSON patch can remove the history
			patched = patched.With(r.node.Get("metadata", "annotations", historyMark), "metadata", "annotations", historyMark)
		}
		return r.with(withStringMap(patched, "annotations", everyKey)), nil
	}))
}

// withPlainMetadata is what kustomize does to all but the untargeted entries of
// patches: a null label or annotation then sets the text "null" instead of removing it.
func withPlainMetadata(patch *manifest.Node) *manifest.Node {
	return withStringMap(withStringMap(patch, "labels", everyKey), "annotations", everyKey)
}

// patchNamed merges each patch into the one object that has, or had, its identity.
func (a *assembly) patchNamed(patches []*manifest.Node, allowed allowedChanges) error {
	for _, patch := range patches {
		named := a.newResource(patch)
		target, err := a.findPatched(named)
		if err != nil {
			return err
		}
		if err := a.updateNamed(named.name, func(r *resource) (*resource, error) {
			if r != target {
				return r, nil
			}
			return a.mergeInto(r, patch, allowed)
		}); err != nil {
			return err
		}
	}
	return nil
}

// findPatched returns a patch's object, or nil if that may be one that is still encrypted.
func (a *assembly) findPatched(patch *resource) (*resource, error) {
	want := patch.id()
	switch found := a.having(want.name, func(had id) bool { return had == want }); {
	case len(found) == 1:
		return a.resources[found[0]], nil
	case len(found) > 1:
		return nil, patch.blame(a.ambiguous(patch.node.At, "the patch", found).WithHint("use an object's present name and namespace, or give the patch a target"))
	case a.mayBeHidden(patch.node.At):
		return nil, nil
	}
	return nil, patch.blame(a.notFound(want, patch.node.Nearest("metadata", "name"), "the patch has no object to change"))
}

// allowedChanges are a patch's options.
type allowedChanges struct{ name, kind bool }

// mergeInto returns the patched resource, or nil if the patch deletes it.
func (a *assembly) mergeInto(r *resource, patch *manifest.Node, allowed allowedChanges) (*resource, error) {
	a.usedBuiltinSchema = a.usedBuiltinSchema || a.schema == nil
	if allowed.name || allowed.kind {
		r = r.remembered()
	}
	merged, err := strategicMerge(r.node, patch, a.schema)
	if err != nil || merged.IsEmpty() {
		a.deleted = append(a.deleted, r.name)
		return nil, err
	}
	restore := func(path ...string) {
		if old := r.node.Get(path...); old.String() == "" {
			merged = merged.Without(path...)
		} else {
			merged = merged.With(old, path...)
		}
	}
	restore("apiVersion")
	restore("metadata", "namespace")
	if !allowed.kind {
		restore("kind")
	}
	if !allowed.name {
		restore("metadata", "name")
	}
	return r.with(merged), nil
}
