package sops

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"gopkg.in/ini.v1"

	"landfall/internal/manifest"
)

// Dotenv and INI have no nesting, so their metadata's paths are joined with these.
const (
	mapStep      = "__map_"
	listStep     = "__list_"
	dotenvPrefix = metadataKey + "_"
)

func parseDotenv(source *manifest.Source, text []byte) (*item, error) {
	document := &item{kind: mapItem, at: source.At(1, 1)}
	number := 0
	for line := range strings.SplitSeq(string(text), "\n") {
		number++
		if strings.Contains(line, Marker) || strings.HasPrefix(line, dotenvPrefix) {
			line = strings.TrimRight(line, " \t\r") // these count only in a plain value
		}
		key, value, isPair := strings.Cut(line, "=")
		switch at := source.At(number, 1); {
		case strings.TrimSpace(line) == "":
		case line[0] == '#':
			document.add(&item{kind: commentItem, value: line[1:], at: at})
		case isPair:
			document.add(&item{key: key, value: strings.ReplaceAll(value, `\n`, "\n"), at: at})
		default:
			return nil, manifest.Errorf(at, "the line is neither NAME=value nor a comment").
				WithHint(`keep each value on one line, with \n for a line break`)
		}
	}
	return document, nil
}

func emitDotenv(document *item) []byte {
	var out bytes.Buffer
	for _, child := range document.children {
		if child.kind == commentItem {
			out.WriteString("#" + child.text() + "\n")
		} else {
			out.WriteString(child.key + "=" + strings.ReplaceAll(flatText(child), "\n", `\n`) + "\n")
		}
	}
	return out.Bytes()
}

func flatText(scalar *item) string {
	_, text := scalarNode(scalar.value)
	return text
}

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

// flatten lists the scalars under an item, each keyed by its whole path.
func flatten(it *item, key string) []*item {
	if it.kind == scalarItem {
		return []*item{{key: key, value: it.value}}
	}
	var flat []*item
	for i, child := range it.children {
		step := mapStep + child.key
		if it.kind == listItem {
			step = listStep + strconv.Itoa(i)
		}
		flat = append(flat, flatten(child, key+step)...)
	}
	return flat
}

// unflatten undoes flatten for fields whose keys start with prefix. A list comes back as a map
// keyed by index, in the order of the file, which is all that reading metadata needs.
func unflatten(fields []*item, prefix string) *item {
	root := &item{kind: mapItem}
	known := map[string]*item{}
	for _, field := range fields {
		path := strings.ReplaceAll(strings.TrimPrefix(field.key, prefix), listStep, mapStep)
		parent, end := root, 0
		const deepest = 6 // key_groups, 0, kms, 0, context, NAME
		for _, step := range strings.SplitN(path, mapStep, deepest) {
			end += len(step)
			if known[path[:end]] == nil {
				known[path[:end]] = &item{key: step, kind: mapItem, at: field.at}
				parent.add(known[path[:end]])
			}
			parent = known[path[:end]]
			end += len(mapStep)
		}
		parent.kind, parent.value = scalarItem, strings.ReplaceAll(field.text(), `\n`, "\n")
		if !root.at.Known() {
			root.at = field.at
		}
	}
	return root
}
