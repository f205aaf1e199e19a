package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// parseJSON reads one JSON value, or a stream of objects as kubectl does. Not all of JSON is
// YAML: a stream is not, nor a character that is escaped as two halves. It reports false
// for a text that is left to the YAML parser.
func parseJSON(source *Source, text []byte) (documents []*Node, isJSON bool, err error) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	start := bytes.TrimLeft(text, " \t\r\n")
	if len(start) == 0 || start[0] != '{' && (start[0] != '[' || !json.Valid(start)) || !utf8.Valid(start) {
		return nil, false, nil
	}
	reader := jsonReader{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1, column: 1}
	reader.UseNumber()
	tree := treeBuilder{source: source}
	for count := 0; ; count++ {
		raw, err := reader.value(0)
		switch {
		case errors.Is(err, io.EOF) && reader.offset == len(text) && raw == nil:
			return documents, true, nil
		case err != nil && count < 2:
			return nil, false, nil
		case err != nil: // its message may quote a secret
			return nil, true, Errorf(source.At(reader.line, reader.column), "invalid JSON in a stream of objects").
				WithHint("correct it, or put a line with --- between the documents")
		}
		node, err := tree.build(raw, 0)
		if err != nil {
			return nil, true, err
		}
		if count > 0 {
			node.Style |= Unseparated
		}
		if node.Kind != Null {
			documents = append(documents, node)
		}
	}
}

// A jsonReader gives values in the form that the YAML library would.
type jsonReader struct {
	*json.Decoder
	text                 []byte
	offset, line, column int // of the last token
}

// advance moves to the start of the next token.
func (r *jsonReader) advance() {
	next := len(r.text) - len(bytes.TrimLeft(r.text[r.InputOffset():], " \t\r\n,:"))
	passed := r.text[r.offset:next]
	if last := bytes.LastIndexByte(passed, '\n'); last >= 0 {
		r.line, r.column = r.line+bytes.Count(passed, []byte("\n")), 1
		passed = passed[last+1:]
	}
	r.offset, r.column = next, r.column+utf8.RuneCount(passed)
}

// value returns the next value. With an error it returns nil only if no value had begun.
func (r *jsonReader) value(depth int) (*yaml.Node, error) {
	r.advance()
	token, err := r.Token()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line, Column: r.column}
	switch token := token.(type) {
	case json.Delim:
		node.Kind, node.Style = yaml.SequenceNode, yaml.FlowStyle
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		return node, r.fill(node, depth)
	case string:
		node.Value, node.Style = token, yaml.DoubleQuotedStyle
	case json.Number:
		node.Value = token.String()
	case bool:
		node.Value = strconv.FormatBool(token)
	default:
		node.Value = "null"
	}
	node.Tag = node.ShortTag()
	return node, nil
}

func (r *jsonReader) fill(node *yaml.Node, depth int) error {
	if depth > MaxDepth {
		return errors.ErrUnsupported // the YAML parser's caller says so, with the position
	}
	for r.More() {
		child, err := r.value(depth + 1)
		if err != nil {
			return err
		}
		node.Content = append(node.Content, child)
	}
	r.advance()
	_, err := r.Token()
	return err
}
