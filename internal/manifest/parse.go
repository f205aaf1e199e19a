package manifest

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"runtime"
	"sync"

	"go.yaml.in/yaml/v3"
)

// Limits on what is read. Each is far above what a real manifest needs.
const (
	MaxFileSize = 128 << 20
	// MaxEntries bounds the fields and list items of a file: the parser needs some hundred bytes for each.
	MaxEntries = 5_000_000
	MaxDepth   = 500
	// MaxAliasGrowth bounds what aliases add to one file, in nodes; 16 bytes of text count as a node.
	MaxAliasGrowth = 1_000_000
)

// The library's tree is many times the size of its text, so no more large texts
// are parsed at once than there are cores to do it.
const largeText = 64 << 10

var largeParses = make(chan struct{}, runtime.GOMAXPROCS(0))

// Parse reads the documents of a YAML or JSON source, leaving out the empty
// ones. Aliases and merge keys are expanded. Scalars are typed as in YAML 1.2.
// Where tools read a text in other ways, the tree has marks: see AsKubectl and AsYAML12.
func Parse(source *Source) ([]*Node, error) {
	return ParseAs(source, source.Text)
}

// ParseAs is Parse for a text that must not be shown, such as a decrypted one.
// Its positions name source.
func ParseAs(source *Source, text []byte) ([]*Node, error) {
	if len(text) > MaxFileSize {
		return nil, tooLarge(source.At(0, 0))
	}
	if err := CheckUnlocked(source, text); err != nil {
		return nil, err
	}
	wide := isUTF16(text)
	text = asUTF8(text)
	if len(text) > MaxEntries && countEntries(text) > MaxEntries {
		return nil, Errorf(source.At(0, 0), "more than %d fields and list items", MaxEntries).WithHint("split the file")
	}
	if len(text) > largeText {
		largeParses <- struct{}{}
		defer func() { <-largeParses }()
	}
	if documents, isJSON, err := parseJSON(source, text); isJSON {
		return documents, err
	}
	return parseYAML(source, text, wide)
}

func parseYAML(source *Source, text []byte, wasUTF16 bool) ([]*Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	tree := treeBuilder{source: source}
	bare := bareSeparators(text)
	ended := sync.OnceValue(func() *yaml.Node { return lastLeafWithNewline(text) })
	var documents []*Node
	for count := 0; ; count++ {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, syntaxError(source, text, err)
		}
		tree.documentLine = document.Line
		tree.unterminated = unterminatedBlock(&document, text, ended)
		node, err := tree.build(document.Content[0], 0)
		if err != nil {
			return nil, err
		}
		if count > 0 && bare[document.Line] {
			node.Style |= Unseparated | AfterBareReturn
		} else if count > 0 && wasUTF16 {
			node.Style |= Unseparated
		}
		if node.Kind != Null {
			documents = append(documents, node)
		}
	}
}

// countEntries counts, without parsing, the marks that can start a field or a list item.
func countEntries(text []byte) int {
	count := 0
	for i, c := range text[:len(text)-1] {
		switch c {
		case ',', '[', '{':
			count++
		case '-', '?', ':':
			if next := text[i+1]; next <= ' ' || next > '~' {
				count++
			}
		}
	}
	return count
}

// ScalarKind returns the kind that a text has when it is written without quotes.
func ScalarKind(text string) Kind {
	return kindOfTag((&yaml.Node{Kind: yaml.ScalarNode, Value: text}).ShortTag())
}

func kindOfTag(tag string) Kind {
	switch tag {
	case "!!int":
		return Int
	case "!!bool":
		return Bool
	case "!!null":
		return Null
	case "!!float":
		return Float
	case "!!timestamp":
		return Timestamp
	}
	return String
}

// treeBuilder turns the YAML library's nodes into Nodes.
type treeBuilder struct {
	source  *Source
	anchors map[*yaml.Node]anchor
	size    int // of the tree so far, with aliases expanded
	growth  int // the part of size that aliases added
	deepest int

	// Of the document in hand:
	documentLine int
	unterminated *yaml.Node
}

type anchor struct {
	node         *Node
	size, height int
}

func (b *treeBuilder) at(raw *yaml.Node) Position { return b.source.At(raw.Line, raw.Column) }

func (b *treeBuilder) build(raw *yaml.Node, depth int) (*Node, error) {
	node := new(Node)
	return node, b.fill(node, raw, depth)
}

func (b *treeBuilder) fill(node *Node, raw *yaml.Node, depth int) error {
	if raw.Kind == yaml.AliasNode {
		return b.fillAlias(node, raw, depth)
	}
	if depth > MaxDepth {
		return b.tooDeep(raw)
	}
	sizeBefore, deepestBefore := b.size, b.deepest
	b.size += 1 + len(raw.Value)/16
	b.deepest = depth
	node.At = b.at(raw)
	if raw.Style&yaml.FlowStyle != 0 {
		node.Style = Flow
	}
	var err error
	switch raw.Kind {
	case yaml.MappingNode:
		err = b.fillMap(node, raw, depth)
	case yaml.SequenceNode:
		err = b.fillList(node, raw, depth)
	default:
		err = b.fillScalar(node, raw)
	}
	if raw.Anchor != "" {
		if b.anchors == nil {
			b.anchors = map[*yaml.Node]anchor{}
		}
		unnamed := *node
		b.anchors[raw] = anchor{node: &unnamed, size: b.size - sizeBefore, height: b.deepest - depth}
	}
	b.deepest = max(b.deepest, deepestBefore)
	return err
}

func (b *treeBuilder) tooDeep(raw *yaml.Node) error {
	return Errorf(b.at(raw), "nested more than %d levels deep", MaxDepth).WithHint("flatten the document")
}

func (b *treeBuilder) fillAlias(node *Node, raw *yaml.Node, depth int) error {
	if raw.Alias.Line < b.documentLine { // the library allows it, but kubectl, kustomize and Helm give it one document at a time
		return Errorf(b.at(raw), "an alias refers to an anchor of an earlier document").WithHint(`repeat the value: an anchor ends at "---"`)
	}
	target, done := b.anchors[raw.Alias]
	if !done {
		return Errorf(b.at(raw), "an alias refers to the node that holds it").WithHint("move the alias out of its anchor")
	}
	b.size += target.size
	b.growth += target.size
	b.deepest = max(b.deepest, depth+target.height)
	if b.growth > MaxAliasGrowth {
		return Errorf(b.at(raw), "aliases expand to more than %d nodes", MaxAliasGrowth).WithHint("remove aliases that repeat other aliases")
	}
	if b.deepest > MaxDepth {
		return b.tooDeep(raw)
	}
	*node = *target.node
	node.At = b.at(raw)
	return nil
}

func (b *treeBuilder) fillScalar(node *Node, raw *yaml.Node) error {
	node.Kind, node.Text = kindOfTag(raw.Tag), raw.Value
	if raw.Style&^yaml.TaggedStyle != 0 {
		node.Style |= Quoted
	}
	if raw.Style&yaml.FoldedStyle != 0 {
		node.Style |= Folded
	}
	if raw == b.unterminated {
		node.Style |= Unterminated
	}
	if raw.Style&yaml.TaggedStyle == 0 {
		return nil
	}
	if raw.Tag == "!!binary" {
		data, err := base64.StdEncoding.DecodeString(raw.Value)
		if err != nil {
			return Errorf(node.At, "a !!binary value is not base64")
		}
		node.Text = string(data)
	}
	if node.Kind == String {
		node.Style |= Quoted
	} else if written := ScalarKind(node.Text); written != node.Kind && (written != Int || node.Kind != Float) {
		return Errorf(node.At, "the value is %s, not %s as its tag says", written, node.Kind).WithHint("remove the tag %s", raw.Tag)
	}
	return nil
}

func (b *treeBuilder) fillList(node *Node, raw *yaml.Node, depth int) error {
	items := make([]Node, len(raw.Content))
	node.Kind, node.Children = List, make([]*Node, len(items))
	for i := range items {
		node.Children[i] = &items[i]
		if err := b.fill(&items[i], raw.Content[i], depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (b *treeBuilder) fillMap(node *Node, raw *yaml.Node, depth int) error {
	fields := make([]Node, len(raw.Content)/2)
	node.Kind, node.Children = Map, make([]*Node, 0, len(fields))
	var merged []*Node
	var keys keySet
	for i := range fields {
		var key Node
		rawKey, field := raw.Content[2*i], &fields[i]
		if err := b.fill(&key, rawKey, depth+1); err != nil {
			return err
		}
		if !key.IsScalar() {
			return Errorf(key.At, "a key is %s", key.Kind).WithHint(`quote a value that starts with "{{", or render the template first`)
		}
		if err := b.fill(field, raw.Content[2*i+1], depth+1); err != nil {
			return err
		}
		field.Key, field.At = key.Text, key.At
		if rawKey.Tag == "!!merge" {
			merged = append(merged, field)
			continue
		}
		if key.Kind != String {
			field.Style |= OddKey
		} else if key.Style&Quoted == 0 && oldBoolean(key.Text) != "" {
			field.Style |= OldBooleanKey
		}
		if !keys.add(node, field) {
			field.Style |= RepeatedKey
			node.Children = append(node.Children, field)
		}
	}
	if len(merged) == 0 {
		return nil
	}
	if err := mergeInto(node, &keys, merged); err != nil {
		return err
	}
	addLateMerges(node, fields, merged)
	return nil
}

// keySet tells repeated keys: by a scan in a small map, and by an index in a large one.
type keySet struct{ index map[string]bool }

// add appends the field to the map unless its key is taken.
func (s *keySet) add(node, field *Node) bool {
	const scanLimit = 32
	if s.index == nil && len(node.Children) > scanLimit {
		s.index = make(map[string]bool, cap(node.Children))
		for _, child := range node.Children {
			s.index[child.Key] = true
		}
	}
	if s.index != nil {
		if s.index[field.Key] {
			return false
		}
		s.index[field.Key] = true
	} else if node.FieldIndex(field.Key) >= 0 {
		return false
	}
	node.Children = append(node.Children, field)
	return true
}
