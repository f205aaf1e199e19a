package manifest

import (
	"bytes"
	"slices"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
)

// This file finds what kubectl and kustomize make of a text before YAML gets it: both cut
// it into documents at the bytes "\n---", and kubectl ends its last line.

func isUTF16(text []byte) bool {
	return bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff"))
}

// asUTF8 decodes a text that starts with the mark of UTF-16, as kubectl does.
func asUTF8(text []byte) []byte {
	if !isUTF16(text) {
		return text
	}
	decoded, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder().Bytes(text) // it replaces what is invalid
	return decoded
}

// bareSeparators returns the lines, as YAML counts them, of each "---" that follows a bare carriage return.
func bareSeparators(text []byte) map[int]bool {
	if !bytes.Contains(text, []byte("\r---")) {
		return nil
	}
	lines, line := map[int]bool{}, 1
	for i, c := range text {
		if c == '\n' || c == '\r' && !bytes.HasPrefix(text[i+1:], []byte("\n")) {
			line++
		}
		if c == '\r' && bytes.HasPrefix(text[i+1:], []byte("---")) {
			lines[line] = true
		}
	}
	return lines
}

func lastLeaf(raw *yaml.Node) *yaml.Node {
	for len(raw.Content) > 0 {
		raw = raw.Content[len(raw.Content)-1]
	}
	return raw
}

// unterminatedBlock returns the block of text that ends a document, if a newline after the whole text would add to it.
func unterminatedBlock(document *yaml.Node, text []byte, ended func() *yaml.Node) *yaml.Node {
	leaf := lastLeaf(document)
	if leaf.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0 || bytes.HasSuffix(text, []byte("\n")) {
		return nil
	}
	if other := ended(); other.Line != leaf.Line || other.Value == leaf.Value {
		return nil
	}
	return leaf
}

// lastLeafWithNewline returns the last scalar that a text has once its last line is ended.
func lastLeafWithNewline(text []byte) *yaml.Node {
	decoder, leaf := yaml.NewDecoder(bytes.NewReader(slices.Concat(text, []byte("\n")))), new(yaml.Node)
	for {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return leaf
		}
		leaf = lastLeaf(&document)
	}
}
