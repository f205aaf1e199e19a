package sops

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"landfall/internal/manifest"
)

func parseYAML(source *manifest.Source, text []byte) ([]*item, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	reader := yamlReader{source: source}
	var documents []*item
	for {
		var raw yaml.Node
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, yamlSyntaxError(source, text)
		}
		document, err := reader.document(&raw)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

// yamlSyntaxError borrows the manifest reader's wording, which never quotes the text.
func yamlSyntaxError(source *manifest.Source, text []byte) error {
	_, err := manifest.ParseAs(source, text)
	return cmp.Or(err, error(manifest.Errorf(source.At(0, 0), "invalid YAML")))
}

// yamlReader places comments where sops does, since their paths are part of their ciphertext.
type yamlReader struct {
	source  *manifest.Source
	depth   int
	inAlias int
	growth  int
}

func (r *yamlReader) at(raw *yaml.Node) manifest.Position { return r.source.At(raw.Line, raw.Column) }

func (r *yamlReader) comments(raw *yaml.Node, inline bool, texts ...string) []*item {
	var comments []*item
	for _, text := range texts {
		for line := range strings.SplitSeq(text, "\n") {
			if line != "" {
				comments = append(comments, &item{kind: commentItem, value: line[1:], inline: inline, at: r.at(raw)})
			}
		}
	}
	return comments
}

// surround puts a node's own comments at both ends of its item's children.
func (r *yamlReader) surround(it *item, raw *yaml.Node) {
	if before := r.comments(raw, false, raw.HeadComment, raw.LineComment); before != nil {
		it.children = append(before, it.children...)
	}
	it.add(r.comments(raw, false, raw.FootComment)...)
}

func (r *yamlReader) document(raw *yaml.Node) (*item, error) {
	body := raw.Content[0]
	document, err := r.value(body)
	switch {
	case err != nil:
		return nil, err
	case document.kind == scalarItem && document.value == nil:
		document.kind = mapItem
	case document.kind != mapItem:
		return nil, manifest.Errorf(r.at(body), "a document of a SOPS file must be a map").WithHint("put the data under a key")
	}
	r.surround(document, body)
	r.surround(document, raw)
	return document, nil
}

func (r *yamlReader) value(raw *yaml.Node) (*item, error) {
	it, err := r.untagged(raw)
	if err == nil && raw.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(raw.ShortTag(), "!!") {
		it.tag = raw.Tag
	}
	return it, err
}

func (r *yamlReader) untagged(raw *yaml.Node) (*item, error) {
	r.depth++
	defer func() { r.depth-- }()
	if r.inAlias > 0 {
		r.growth += 1 + len(raw.Value)/16
	}
	switch {
	case r.depth > manifest.MaxDepth:
		return nil, tooDeep(r.at(raw))
	case r.growth > manifest.MaxAliasGrowth:
		return nil, manifest.Errorf(r.at(raw), "aliases expand to more than %d nodes", manifest.MaxAliasGrowth).
			WithHint("remove aliases that repeat other aliases")
	case raw.Kind == yaml.AliasNode:
		return r.alias(raw)
	case raw.Kind == yaml.MappingNode:
		return r.mapping(raw)
	case raw.Kind == yaml.SequenceNode:
		return r.sequence(raw)
	default:
		return r.scalar(raw)
	}
}

func tooDeep(at manifest.Position) error {
	return manifest.Errorf(at, "nested more than %d levels deep", manifest.MaxDepth).WithHint("flatten the document")
}

func (r *yamlReader) alias(raw *yaml.Node) (*item, error) {
	r.inAlias++
	defer func() { r.inAlias-- }()
	target, err := r.value(raw.Alias)
	if err == nil && target.kind != scalarItem {
		r.surround(target, raw.Alias)
	}
	return target, err
}

func (r *yamlReader) scalar(raw *yaml.Node) (*item, error) {
	scalar := &item{value: raw.Value, at: r.at(raw)}
	if tag := raw.ShortTag(); tag == "!!str" || tag == "!!merge" {
		return scalar, nil
	}
	scalar.value = nil
	err := raw.Decode(&scalar.value)
	switch scalar.value.(type) {
	case int64, uint64:
		return nil, manifest.Errorf(scalar.at, "SOPS cannot hold an integer this large").WithHint("put it in quotes")
	case string:
	default:
		scalar.written = raw.Value
	}
	if err != nil {
		return nil, manifest.Errorf(scalar.at, "the value does not fit its tag").WithHint("remove the tag")
	}
	return scalar, nil
}

func (r *yamlReader) sequence(raw *yaml.Node) (*item, error) {
	list := &item{kind: listItem, at: r.at(raw)}
	for _, element := range raw.Content {
		value, err := r.value(element)
		if err != nil {
			return nil, err
		}
		list.add(r.comments(element, false, element.HeadComment)...)
		list.add(r.comments(element, true, element.LineComment)...)
		list.add(value)
		list.add(r.comments(element, false, element.FootComment)...)
	}
	return list, nil
}

func (r *yamlReader) mapping(raw *yaml.Node) (*item, error) {
	fields := &item{kind: mapItem, at: r.at(raw)}
	seen := make(map[string]bool, len(raw.Content)/2)
	for i := 0; i < len(raw.Content); i += 2 {
		key, rawValue := raw.Content[i], raw.Content[i+1]
		if tag := key.ShortTag(); key.Kind != yaml.ScalarNode || tag != "!!str" && tag != "!!merge" {
			return nil, manifest.Errorf(r.at(key), "a key of a SOPS file must be a string").WithHint("put the key in quotes")
		}
		if seen[key.Value] {
			return nil, manifest.Errorf(r.at(key), "the key %q is repeated", key.Value).WithHint("remove one of the two")
		}
		seen[key.Value] = true
		value, err := r.value(rawValue)
		if err != nil {
			return nil, err
		}
		value.key, value.at = key.Value, r.at(key)
		fields.add(r.comments(key, false, key.HeadComment, key.LineComment)...)
		if rawValue.Kind == yaml.ScalarNode || rawValue.Kind == yaml.AliasNode {
			fields.add(r.comments(key, false, rawValue.HeadComment)...)
			fields.add(r.comments(key, true, rawValue.LineComment)...)
			fields.add(value)
			fields.add(r.comments(key, false, rawValue.FootComment)...)
		} else {
			r.surround(value, rawValue)
			fields.add(value)
		}
		fields.add(r.comments(key, false, key.FootComment)...)
	}
	return fields, nil
}
