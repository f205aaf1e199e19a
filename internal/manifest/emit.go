package manifest

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

// EmitYAML returns the objects as one YAML stream, in the very bytes that kustomize and kubectl print.
func EmitYAML(objects []Object) ([]byte, error) {
	out := make([]byte, 0, SizeOf(objects))
	for i, object := range objects {
		if i > 0 {
			out = append(out, "---\n"...)
		}
		var err error
		out, err = object.AppendYAML(out)
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

// SizeOf estimates the bytes of the objects' YAML.
func SizeOf(objects []Object) int {
	size := 0
	for _, object := range objects {
		size += object.Size()
	}
	return size
}

// Size estimates the bytes of the tree's YAML.
func (n *Node) Size() int { return n.roughSize(0) }

func (n *Node) roughSize(indent int) int {
	size := indent + len(n.Key) + len(n.Text) + len(n.Text)*indent/40 + 4
	for _, child := range n.Children {
		size += child.roughSize(indent + 2)
	}
	return size
}

// AppendYAML appends the tree as sigs.k8s.io/yaml would write its JSON: sorted
// keys, lines folded after column 80. That route costs fifteen times as much,
// so only a document with rare content takes it.
func (n *Node) AppendYAML(out []byte) ([]byte, error) {
	if !n.IsScalar() && !n.IsEmpty() {
		e := emitter{out: out}
		e.block(n, 0)
		if !e.gaveUp {
			return append(e.out, '\n'), nil
		}
	}
	text, err := yaml.JSONToYAML(n.JSON())
	if err != nil {
		return nil, Errorf(n.Position(), "cannot be written as YAML: it holds a control character").
			WithHint("remove the character, or encode the value in base64")
	}
	return append(out, text...), nil
}

const (
	foldColumn   = 80
	maxSimpleKey = 128
)

type emitter struct {
	out    []byte
	column int     // in characters
	sorted []*Node // a stack of the open maps' fields
	gaveUp bool
}

// block writes a map or list that has children. The first goes where the cursor is.
func (e *emitter) block(n *Node, indent int) {
	if n.Kind == List {
		for i, item := range n.Children {
			if i > 0 {
				e.newLine(indent)
			}
			e.write("- ")
			e.value(item, indent+2)
		}
		return
	}
	start := len(e.sorted)
	e.sorted = append(e.sorted, n.Children...)
	fields := e.sorted[start:]
	slices.SortFunc(fields, func(a, b *Node) int { return compareKeys(a.Key, b.Key) })
	for i, field := range fields {
		if i > 0 {
			e.newLine(indent)
		}
		e.field(field, indent)
	}
	e.sorted = e.sorted[:start]
}

func (e *emitter) field(field *Node, indent int) {
	if len(field.Key) > maxSimpleKey || strings.ContainsAny(field.Key, "\n\r") {
		e.gaveUp = true
	}
	e.text(field.Key, noFolding)
	e.write(":")
	switch {
	case len(field.Children) == 0:
		e.write(" ")
		e.value(field, indent+2)
	case field.Kind == List:
		e.newLine(indent)
		e.block(field, indent)
	default:
		e.newLine(indent + 2)
		e.block(field, indent+2)
	}
}

func (e *emitter) value(n *Node, indent int) {
	switch {
	case len(n.Children) > 0:
		e.block(n, indent)
	case n.Kind == String || n.Kind == Timestamp:
		e.text(n.Text, indent)
	case n.Kind == Int || n.Kind == Float:
		e.number(n)
	default:
		e.out = n.appendJSON(e.out)
	}
}

func (e *emitter) number(n *Node) {
	text, finite := n.number()
	if !finite || text == "-0" {
		e.gaveUp = true
	}
	_, notSigned := strconv.ParseInt(text, 10, 64)
	if notSigned != nil {
		if _, notUnsigned := strconv.ParseUint(text, 10, 64); notUnsigned != nil {
			value, _ := strconv.ParseFloat(text, 64)
			text = strconv.FormatFloat(value, 'g', -1, 64)
		}
	}
	e.write(text)
}

func (e *emitter) write(text string) {
	e.out = append(e.out, text...)
	e.column += utf8.RuneCountInString(text)
}

func (e *emitter) newLine(indent int) {
	const spaces = "                                                                "
	e.out = append(e.out, '\n')
	e.column = indent
	for ; indent > len(spaces); indent -= len(spaces) {
		e.out = append(e.out, spaces...)
	}
	e.out = append(e.out, spaces[:indent]...)
}

// compareKeys orders keys as the library does: letters after other characters,
// and runs of digits by their value.
func compareKeys(a, b string) int {
	i := 0
	for i < len(a) && i < len(b) && a[i] == b[i] {
		i++
	}
	if i == len(a) || i == len(b) {
		return len(a) - len(b)
	}
	for i > 0 && !utf8.RuneStart(a[i]) {
		i--
	}
	runeA, _ := utf8.DecodeRuneInString(a[i:])
	runeB, _ := utf8.DecodeRuneInString(b[i:])
	switch letterA, letterB := unicode.IsLetter(runeA), unicode.IsLetter(runeB); {
	case letterA && letterB:
		return int(runeA - runeB)
	case letterA:
		return 1
	case letterB:
		return -1
	}
	// After a digit other than 0, a 0 is part of the number and not a leading zero.
	var seed int64
	shared := a[len(strings.TrimRightFunc(a[:i], unicode.IsDigit)):i]
	if (runeA == '0' || runeB == '0') && strings.Trim(shared, "0") != "" {
		seed = 1
	}
	valueA, digitsA := leadingNumber(a[i:], seed)
	valueB, digitsB := leadingNumber(b[i:], seed)
	switch {
	case valueA < valueB:
		return -1
	case valueA > valueB:
		return 1
	case digitsA != digitsB:
		return digitsA - digitsB
	}
	return int(runeA - runeB)
}

func leadingNumber(text string, value int64) (int64, int) {
	digits := 0
	for _, r := range text {
		if !unicode.IsDigit(r) {
			break
		}
		value = value*10 + int64(r-'0')
		digits++
	}
	return value, digits
}
