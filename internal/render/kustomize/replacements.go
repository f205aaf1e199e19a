package kustomize

import (
	"cmp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/utils"

	"landfall/internal/manifest"
)

// applyReplacements follows a list whose entries are replacements, or paths of files with one or more.
func (l *layer) applyReplacements(a *assembly, list *manifest.Node) error {
	for _, entry := range list.Items() {
		replacements, err := l.readReplacements(entry)
		if err != nil {
			return err
		}
		for _, replacement := range replacements {
			for _, target := range replacement.Get("targets").Items() {
				l.noteIdle(a, "replacement", target.Get("select"), func(s *selector, r *resource) bool { return s.picksAnyID(r) && s.matchesMetadata(r) })
			}
			if err := a.replace(replacement); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *layer) readReplacements(entry *manifest.Node) ([]*manifest.Node, error) {
	path := entry.Get("path")
	if path.String() == "" {
		if entry.Get("targets").IsEmpty() {
			entry = entry.Without("targets")
		}
		return []*manifest.Node{entry}, nil
	}
	if entry.Get("source") != nil || !entry.Get("targets").IsEmpty() {
		return nil, manifest.Errorf(path.At, "the replacement has both a path and its own source or targets").WithHint("make two entries")
	}
	document, err := l.openDocument(path)
	if err != nil {
		return nil, err
	}
	if document == nil {
		return nil, manifest.Errorf(path.At, "%s holds no replacement", path.Text).WithHint("remove the entry")
	}
	if !document.Is(manifest.List) {
		document = manifest.NewList(document.At, document)
	}
	document, err = conform[[]types.Replacement](document, pluginRules)
	return document.Items(), err
}

// replacement is one value on its way to its targets.
type replacement struct {
	value   *manifest.Node
	written int // bytes
	// A target that is the source object itself changes the value for the targets after it.
	source *resource
	path   []string
}

func (a *assembly) replace(entry *manifest.Node) error {
	source, literal := entry.Get("source"), entry.Get("sourceValue")
	if (source == nil) == (literal == nil) || entry.Get("targets") == nil {
		return manifest.Errorf(entry.At, "a replacement needs targets, and either a source or a sourceValue")
	}
	var work replacement
	if literal != nil {
		value := bare(literal.Text, literal.At)
		work.value = &value
	} else if err := work.read(a, source); err != nil || work.value == nil {
		return err
	}
	for _, target := range entry.Get("targets").Items() {
		if err := work.writeTo(a, target); err != nil {
			return err
		}
	}
	return nil
}

// read takes the value from its source. It leaves none if the source may be an object that is still encrypted.
func (w *replacement) read(a *assembly, source *manifest.Node) error {
	r, err := a.findSource(source)
	if r == nil {
		return err
	}
	fieldPath := cmp.Or(source.Get("fieldPath").String(), types.DefaultReplacementFieldPath)
	path := utils.SmarterPathSplitter(fieldPath, ".")
	w.value, err = lookUp(r.node, path, source.Nearest("fieldPath"))
	if err != nil {
		return r.blame(err)
	}
	if w.value.IsEmpty() {
		return r.blame(manifest.Errorf(source.Nearest("fieldPath"), "the source's %s is empty", fieldPath).WithNote(w.value.At, "the field"))
	}
	delimiter := source.Get("options", "delimiter").String()
	if delimiter == "" {
		w.source, w.path = r, path
		return nil
	}
	parts := strings.Split(w.value.Text, delimiter)
	index, _ := source.Get("options", "index").Int()
	if !w.value.IsScalar() || index < 0 || index >= int64(len(parts)) {
		return r.blame(manifest.Errorf(source.Nearest("options", "index"), "the source's %s has no part %d", fieldPath, index).
			WithHint("split at %q it has %d, counted from 0", delimiter, len(parts)))
	}
	part := retexted(w.value, parts[index])
	w.value = &part
	return nil
}

func (a *assembly) findSource(source *manifest.Node) (*resource, error) {
	want := id{selectorOf(source), source.Get("name").String(), source.Get("namespace").String()}
	matches := func(had id) bool {
		return (want.name == "" || want.name == had.name) && want.selects(had.gvk) && (want.namespace == "" || want.namespace == had.namespace)
	}
	found := slices.DeleteFunc(a.placesOf(want.name), func(place int) bool {
		r := a.resources[place]
		return !matches(id{r.gvk, r.name, cmp.Or(r.namespace, defaultNamespace)}) && !r.anyFormerID(matches)
	})
	switch {
	case len(found) == 1:
		return a.resources[found[0]], nil
	case len(found) > 1:
		return nil, a.ambiguous(source.At, "the replacement's source", found).WithHint("give its kind, name and namespace")
	case a.mayBeHidden(source.At):
		a.unsound = len(a.faults) > 0 // its targets keep what it should have replaced
		return nil, nil
	case want.group == "":
		want.version = "" // the group may be left out here
	}
	name := strings.Trim(manifest.Ref(want.kind, want.namespace, want.name), "/")
	return nil, a.notFound(want, source.At, "the replacement's source, "+name+", does not exist")
}

func (w *replacement) writeTo(a *assembly, target *manifest.Node) error {
	if target.Get("select") == nil {
		return manifest.Errorf(target.At, "the replacement's target has no select").WithHint("say which objects to change")
	}
	var selectors []*selector
	for _, node := range slices.Concat([]*manifest.Node{target.Get("select")}, target.Get("reject").Items()) {
		s, err := readSelector(node)
		if err != nil {
			return err
		}
		selectors = append(selectors, s)
	}
	paths := target.Get("fieldPaths").Items()
	if len(paths) == 0 {
		paths = []*manifest.Node{manifest.NewString(types.DefaultReplacementFieldPath, target.At)}
	}
	return a.updateNamed(selectors[0].exactName(), a.writing(w.value, func(r *resource) (*resource, error) {
		rejects := func(s *selector) bool {
			return s.namesAnID() && s.picksAnyID(r) || (s.labels != nil || s.annotations != nil) && s.matchesMetadata(r)
		}
		if !selectors[0].picksAnyID(r) || !selectors[0].matchesMetadata(r) || slices.ContainsFunc(selectors[1:], rejects) {
			return r, nil
		}
		return w.writeFields(a, r, paths, target.Get("options"))
	}))
}

func (w *replacement) writeFields(a *assembly, r *resource, paths []*manifest.Node, options *manifest.Node) (*resource, error) {
	for _, path := range paths {
		w.written += w.value.Size()
		if w.written > maxCopied {
			return nil, manifest.Errorf(path.At, "the replacement writes more than %d MiB", maxCopied>>20)
		}
		node, err := (&fieldWrite{assembly: a, value: w.value, path: path, steps: utils.SmarterPathSplitter(path.String(), "."), options: options}).run(r.node)
		if err != nil {
			return nil, err
		}
		isSource := r == w.source
		r = r.with(node)
		if isSource {
			w.source = r
			if value, err := lookUp(node, w.path, path.At); err == nil && value.IsScalar() {
				w.value = value
			}
		}
	}
	return r, nil
}

// retexted returns a scalar with other text and, as far as it can, the same type.
func retexted(scalar *manifest.Node, value string) manifest.Node {
	node := *scalar
	node.Text, node.Style = value, node.Style&^mistyped
	switch written := manifest.ScalarKind(value); {
	case node.Style&manifest.Quoted != 0:
	case node.Style&untyped != 0:
		node.Kind = written
	case node.Kind != manifest.String && node.Kind != written && (node.Kind != manifest.Float || written != manifest.Int):
		node.Style |= mistyped
	}
	return node
}
