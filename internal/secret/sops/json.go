package sops

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"landfall/internal/manifest"
)

// jsonReader keeps the order of fields, which the MAC depends on.
type jsonReader struct {
	source  *manifest.Source
	text    []byte
	decoder *json.Decoder
	line    int // of the byte at offset
	offset  int
}

func parseJSON(source *manifest.Source, text []byte) (*item, error) {
	r := &jsonReader{source: source, text: text, decoder: json.NewDecoder(bytes.NewReader(text)), line: 1}
	r.decoder.UseNumber()
	document, err := r.value(0)
	if err != nil {
		return nil, err
	}
	if _, err := r.decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, manifest.Errorf(r.here(), "invalid JSON: text follows the end of the object").WithHint("keep one object in a file")
	}
	if document.kind != mapItem {
		return nil, manifest.Errorf(document.at, "a SOPS file in JSON must hold an object").WithHint("put the data under a key")
	}
	return document, nil
}

func (r *jsonReader) here() manifest.Position {
	offset := int(r.decoder.InputOffset())
	r.line += bytes.Count(r.text[r.offset:offset], []byte("\n"))
	r.offset = offset
	return r.source.At(r.line, 0)
}

// token drops the library's message, which quotes the text.
func (r *jsonReader) token() (json.Token, error) {
	token, err := r.decoder.Token()
	switch {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, manifest.Errorf(r.here(), "invalid JSON: the text ends too soon").WithHint("close every string and bracket")
	case err != nil:
		return nil, manifest.Errorf(r.here(), "invalid JSON").WithHint("check the commas and quotes here and on the next line")
	default:
		return token, nil
	}
}

func (r *jsonReader) value(depth int) (*item, error) {
	token, err := r.token()
	if err != nil {
		return nil, err
	}
	it := &item{value: token, at: r.here()}
	switch token := token.(type) {
	case json.Number:
		it.value, err = strconv.Atoi(token.String())
		if err != nil {
			it.value, err = token.Float64()
		}
		it.written = token.String()
		if err != nil {
			return nil, manifest.Errorf(it.at, "SOPS cannot hold a number this large").WithHint("put it in quotes")
		}
	case json.Delim:
		if depth > manifest.MaxDepth {
			return nil, tooDeep(it.at)
		}
		it.value, it.kind = nil, listItem
		if token == '{' {
			it.kind = mapItem
		}
		err = r.children(it, depth)
	}
	return it, err
}

func (r *jsonReader) children(parent *item, depth int) error {
	for r.decoder.More() {
		var key string
		if parent.kind == mapItem {
			token, err := r.token()
			if err != nil {
				return err
			}
			key, _ = token.(string)
		}
		child, err := r.value(depth + 1)
		if err != nil {
			return err
		}
		child.key = key
		parent.add(child)
	}
	_, err := r.token()
	return err
}

func emitJSON(document *item, indent *string) ([]byte, error) {
	compact, err := appendJSON(nil, document)
	if err != nil {
		return nil, fmt.Errorf("writing JSON: %w", err)
	}
	if indent == nil {
		indent = new("\t")
	}
	var out bytes.Buffer
	err = json.Indent(&out, compact, "", *indent)
	return append(out.Bytes(), '\n'), err
}

func appendJSON(out []byte, it *item) ([]byte, error) {
	if it.kind == scalarItem {
		text, err := json.Marshal(it.value)
		return append(out, text...), err
	}
	brackets := "[]"
	if it.kind == mapItem {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, child := range it.values() {
		if i > 0 {
			out = append(out, ',')
		}
		if it.kind == mapItem {
			key, _ := json.Marshal(child.key) // every string has a JSON form
			out = append(append(out, key...), ':')
		}
		var err error
		out, err = appendJSON(out, child)
		if err != nil {
			return nil, err
		}
	}
	return append(out, brackets[1]), nil
}
