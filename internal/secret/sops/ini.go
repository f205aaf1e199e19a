package sops

import (
	"bytes"
	"fmt"
	"strings"

	"gopkg.in/ini.v1"

	"landfall/internal/manifest"
)

// parseINI gives a map of sections. The library keeps no line numbers.
func parseINI(source *manifest.Source, text []byte) (*item, error) {
	at := source.At(0, 0)
	file, err := ini.LoadSources(ini.LoadOptions{AllowNonUniqueSections: true}, text)
	if err != nil {
		return nil, manifest.Errorf(at, "invalid INI").WithHint("every line must be a [section], NAME = value, or a comment")
	}
	document := &item{kind: mapItem, at: at}
	for _, section := range file.Sections() {
		fields := &item{key: section.Name(), kind: mapItem, at: at}
		addComment := func(comment string) {
			if comment != "" {
				fields.add(&item{kind: commentItem, value: strings.TrimLeft(comment, comment[:1]+" "), at: at})
			}
		}
		addComment(section.Comment)
		for _, key := range section.Keys() {
			fields.add(&item{key: key.Name(), value: key.Value(), at: at})
			addComment(key.Comment)
		}
		document.add(fields)
	}
	return document, nil
}

// checkINIKept refuses a plaintext of which parseINI, like sops, would lose a part.
func checkINIKept(source *manifest.Source, text []byte) error {
	if err := checkNoLineJoined(source, text); err != nil {
		return err
	}
	cut, cutErr := ini.LoadSources(ini.LoadOptions{AllowNonUniqueSections: true}, text)
	whole, err := ini.LoadSources(ini.LoadOptions{AllowNonUniqueSections: true, AllowShadows: true, IgnoreInlineComment: true}, text)
	if cutErr != nil || err != nil || len(cut.Sections()) != len(whole.Sections()) {
		return nil //nolint:nilerr // there is nothing to compare
	}
	for i, section := range whole.Sections() {
		for _, key := range section.Keys() {
			kept := cut.Sections()[i].Key(key.Name()).Value()
			emptiedLater := kept == "" && key.Value() != "" && !strings.ContainsAny(key.Value(), "#;") // an empty repeat is no shadow
			switch {
			case len(key.ValueWithShadows()) > 1 || emptiedLater:
				return manifest.Errorf(source.At(0, 0), "SOPS would keep only the last %s of [%s]", key.Name(), section.Name()).WithHint(asBinary)
			case isCutShort(key.Value(), kept):
				return manifest.Errorf(source.At(0, 0), `SOPS would cut the value of %s in [%s] short: it takes "#" or ";" for the start of a comment`, key.Name(), section.Name()).
					WithHint("put the value between backticks, or " + asBinary)
			}
		}
	}
	return nil
}

// checkNoLineJoined refuses a value that ends in a backslash, which would swallow the next key.
func checkNoLineJoined(source *manifest.Source, text []byte) error {
	joined, joinedErr := ini.LoadSources(ini.LoadOptions{AllowNonUniqueSections: true}, text)
	apart, err := ini.LoadSources(ini.LoadOptions{AllowNonUniqueSections: true, IgnoreContinuation: true}, text)
	if joinedErr != nil || err != nil {
		return nil //nolint:nilerr // what follows is no key, so the lines are meant to be joined
	}
	for i, section := range apart.Sections()[:min(len(apart.Sections()), len(joined.Sections()))] {
		for _, key := range section.Keys() {
			if strings.HasSuffix(key.Value(), `\`) && joined.Sections()[i].Key(key.Name()).Value() != key.Value() {
				return manifest.Errorf(source.At(0, 0), "SOPS would join the value of %s in [%s] to the next line: it ends in a backslash", key.Name(), section.Name()).
					WithHint("put the value between backticks, or " + asBinary)
			}
		}
	}
	return nil
}

// isCutShort reports whether kept lacks a part of value that was not meant as a comment.
func isCutShort(value, kept string) bool {
	mark := strings.IndexAny(value, "#;")
	switch {
	case mark < 0 || kept == value:
		return false
	case strings.HasPrefix(kept, `"`) && strings.Count(kept, `"`) == 1, strings.HasPrefix(kept, "'") && strings.Count(kept, "'") == 1:
		return true // between quotes
	case mark == 0: // "#fff" is a value, and "; not set" a comment
		return !strings.HasPrefix(value[1:], " ")
	}
	return value[mark-1] != ' ' && value[mark-1] != '\t'
}

func emitINI(document *item) ([]byte, error) {
	file := ini.Empty(ini.LoadOptions{AllowNonUniqueSections: true})
	file.DeleteSection(ini.DefaultSection)
	for _, fields := range document.values() {
		section, err := file.NewSection(fields.key)
		if err != nil {
			return nil, fmt.Errorf("writing INI: %w", err)
		}
		comment := &section.Comment // a comment follows what it belongs to
		for _, field := range fields.children {
			if field.kind == commentItem {
				// The library panics on an empty line, which a comment that starts with a lone "#" has.
				*comment = strings.Join(strings.FieldsFunc(field.text(), func(r rune) bool { return r == '\n' }), "\n")
				continue
			}
			key, err := section.NewKey(field.key, flatText(field))
			if err != nil {
				return nil, fmt.Errorf("writing INI: %w", err)
			}
			comment = &key.Comment
		}
	}
	var out bytes.Buffer
	_, err := file.WriteTo(&out)
	return out.Bytes(), err
}
