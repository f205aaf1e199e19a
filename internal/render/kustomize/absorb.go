package kustomize

import (
	"cmp"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render/versions"
)

// absorb adds generated objects, or lets each merge into or replace the one that has or had its identity.
func (a *assembly) absorb(objects []generated) error {
	for _, object := range objects {
		a.size += object.node.Size()
		behavior := object.behavior.String()
		combines := behavior == "merge" || behavior == "replace"
		switch matches := a.having(object.name, func(had id) bool { return had == object.id() }); {
		case len(matches) == 0 && (!combines || a.mayBeHidden(object.node.At)):
			a.put(len(a.resources), object.resource)
		case len(matches) == 1 && combines:
			old, err := a.asMergedInto(a.resources[matches[0]], object)
			if err != nil {
				return object.blame(err)
			}
			a.put(matches[0], a.combine(old, object, behavior == "merge"))
		default:
			return object.blame(a.cannotAbsorb(object, matches))
		}
	}
	return nil
}

func (a *assembly) cannotAbsorb(object generated, matches []int) error {
	at := object.node.Nearest("metadata", "name")
	switch len(matches) {
	case 0:
		failure := a.notFound(object.id(), at, "no such object exists yet; cannot merge or replace")
		if len(failure.Notes) == 0 {
			failure.Hint = "remove behavior to create the object, or include the base that has it"
		} else if strings.HasSuffix(failure.Notes[0].Text, "namespace differs") {
			failure.At = object.node.Nearest("metadata", "namespace")
			failure.Hint += "; generators run before this kustomization's namespace is set"
		}
		return failure
	case 1:
		edit := `add "behavior: merge" to the generator`
		if object.node.Get("metadata").At != object.node.At {
			edit = `add the annotation "` + behaviorAnnotation + `: merge" to it`
		}
		failure := manifest.Errorf(at, "the object exists already; behavior must be merge or replace").
			WithNote(a.resources[matches[0]].node.Nearest("metadata", "name"), "the other %s", a.resources[matches[0]].ref()).
			WithHint("%s (or replace), or give it another name", edit)
		if object.behavior.String() != "" {
			failure.At = object.behavior.At
			failure.Hint = "write merge or replace here, in lower case"
		}
		return failure
	}
	return a.ambiguous(at, "the name", matches).WithHint("use the present name and namespace of one")
}

// asMergedInto returns an old object with its stringData moved to data, if the release does that before a merge.
func (a *assembly) asMergedInto(old *resource, object generated) (*resource, error) {
	plain := old.node.Get("stringData")
	if plain.IsEmpty() || object.behavior.String() != "merge" || object.gvk != (gvk{version: "v1", kind: "Secret"}) ||
		!a.meets(versions.StringDataMerged, object.behavior.At) {
		return old, nil
	}
	if !plain.Is(manifest.Map) {
		return nil, manifest.Errorf(plain.At, "stringData must be a map, not %s", plain.Kind).WithHint("write its entries as key: value")
	}
	data := old.node.Get("data")
	encoded, given := manifest.NewMap(plain.At), plain.FieldFinder()
	encoded.Children = slices.DeleteFunc(slices.Clone(data.Fields()), func(field *manifest.Node) bool { return given(field.Key) != nil })
	for _, field := range plain.WithoutRepeatedKeys().Fields() {
		if !field.IsScalar() {
			return nil, manifest.Errorf(field.At, "a value of stringData must be a string, not %s", field.Kind).WithHint(`write it as a block, after "|"`)
		}
		encoded.Children = append(encoded.Children, newField(field.Key, text(wrappedBase64(field.String()), field.At)))
	}
	return old.with(old.node.Without("stringData").With(encoded, "data")), nil
}

// combine returns the generated object in the place of an old one: with its name, labels,
// annotations and history and, on a merge, the keys of its data and binaryData.
func (a *assembly) combine(old *resource, object generated, merge bool) *resource {
	node := object.node.With(old.node.Get("metadata", "name"), "metadata", "name").Without("metadata", "namespace")
	if old.namespace != "" {
		node = node.With(old.node.Get("metadata", "namespace"), "metadata", "namespace")
	}
	paths := [][]string{{"metadata", "labels"}, {"metadata", "annotations"}}
	if merge {
		paths = append(paths, []string{"data"}, []string{"binaryData"})
	}
	for _, path := range paths {
		node = withUnion(node, old.node, path)
	}
	if from := old.node.Get("metadata", "annotations", originAnnotation); merge && from != nil {
		node = node.With(from, "metadata", "annotations", originAnnotation)
	}
	if merge {
		a.warnOfLoss(old, object)
	}
	if !old.marked {
		return old.with(withStringMap(node, "annotations", func(key string) bool { return key != historyMark }))
	}
	return old.noted(func(h *history) { h.needsHash = h.needsHash && object.needsHash }).with(node)
}

// withUnion gives a map of strings the entries of the old object's that it lacks.
func withUnion(node, old *manifest.Node, path []string) *manifest.Node {
	own := node.Get(path...)
	ownField := own.FieldFinder()
	union := manifest.NewMap(cmp.Or(own.Position(), old.Nearest(path...)))
	for _, field := range slices.Concat(old.Get(path...).Fields(), own.Fields()) {
		if mine := ownField(field.Key); mine != nil && mine != field || field.Style&manifest.RepeatedKey != 0 {
			continue
		}
		value := field.Text
		if len(path) == 1 {
			value = field.String()
		}
		union.Children = append(union.Children, newField(field.Key, text(value, field.At)))
	}
	if union.IsEmpty() {
		return node.Without(path...)
	}
	return node.With(union, path...)
}

// warnOfLoss reports what a merge drops without a word.
func (a *assembly) warnOfLoss(old *resource, object generated) {
	warn := func(lost string, at manifest.Position, label, fix string) {
		a.findings = append(a.findings, finding.Finding{
			Rule: finding.SilentLoss, Severity: finding.Warning, Object: old.ref(),
			Message: "the merge drops " + lost, At: object.behavior.At, Label: "keeps only data, binaryData, labels and annotations",
			Because: []manifest.Note{{At: at, Text: label}}, Fix: fix,
		})
	}
	given := func(key string) bool {
		return object.node.Get("stringData", key) != nil || object.node.Get("data", key) != nil
	}
	if lost := slices.DeleteFunc(old.node.Get("stringData").Keys(), given); len(lost) > 0 {
		warn("the stringData keys "+strings.Join(lost, ", "), old.node.Nearest("stringData"), "set here, and gone from the output",
			"repeat those keys in the merged Secret, or use a patch instead of a merge")
	}
	if was := old.node.Get("type"); cmp.Or(was.String(), "Opaque") != "Opaque" && cmp.Or(object.node.Get("type").String(), "Opaque") == "Opaque" {
		warn("the type "+was.Text, was.At, "set here; the output is Opaque", `add "type: `+was.Text+`" to the merged Secret`)
	}
	optedOut := object.node.Get("metadata").At == object.node.At // a built-in generator, which was told disableNameSuffixHash
	if old.needsHash && !object.needsHash && !optedOut {
		warn("the name's hash suffix, so pods will not roll when it changes", old.node.At, "this generator asks for a hash",
			`add the annotation `+hashAnnotation+`: "true" to the merged object`)
	}
}
