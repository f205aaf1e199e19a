package yamledit

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A writer spells new nodes in the manner of a file. Lines end in "\n".
type writer struct {
	isJSON bool
	// step is how far a mapping is indented under its key, and listStep a list.
	step, listStep int
}

// writer takes the file's manner from its first nested mapping and list.
func (f *section) writer() writer {
	steps := map[yaml.Kind]int{}
	var visit func(node *yaml.Node)
	visit = func(node *yaml.Node) {
		for _, child := range node.Content {
			if isFlow(child) || len(child.Content) == 0 || len(steps) == 2 {
				continue
			}
			if _, known := steps[child.Kind]; !known && node.Kind == yaml.MappingNode {
				steps[child.Kind] = max(0, f.blockIndent(child)-f.blockIndent(node))
			}
			visit(child)
		}
	}
	visit(f.root)
	return writer{isJSON: f.isJSON, step: max(2, steps[yaml.MappingNode]), listStep: steps[yaml.SequenceNode]}
}

func spaces(n int) string { return strings.Repeat(" ", n) }

// entries spells a collection in block style. The first line is not indented,
// since it goes on from a dash or from indentation that is already there.
func (w writer) entries(node *yaml.Node, indent int) string {
	var lines []string
	for entry := range slices.Chunk(node.Content, stride(node)) {
		switch {
		case len(entry) == 2:
			lines = append(lines, w.inline(entry[0])+":"+w.afterKey(entry[1], indent))
		case needsLines(entry[0]):
			lines = append(lines, "- "+w.entries(entry[0], indent+2))
		default:
			lines = append(lines, "-"+w.afterKey(entry[0], indent))
		}
	}
	return strings.Join(lines, "\n"+spaces(indent))
}

// afterKey spells what follows the colon of a key in the given column.
func (w writer) afterKey(node *yaml.Node, indent int) string {
	switch {
	case fitsLiteral(node):
		return " " + literal(node.Value, indent+w.step)
	case !needsLines(node):
		return " " + w.inline(node)
	case node.Kind == yaml.SequenceNode:
		indent += w.listStep
	default:
		indent += w.step
	}
	return "\n" + spaces(indent) + w.entries(node, indent)
}

func needsLines(node *yaml.Node) bool { return len(node.Content) > 0 && !isFlow(node) }

// fitsLiteral reports whether node is text of several lines that a plain "|" or
// "|-" block can hold.
func fitsLiteral(node *yaml.Node) bool {
	text := node.Value
	return strings.Contains(text, "\n") && !strings.ContainsAny(text[:1], blanks) && !strings.Contains(text, "\r") &&
		strings.TrimRight(text, blanks) == strings.TrimSuffix(text, "\n")
}

func literal(text string, indent int) string {
	text, endsLine := strings.CutSuffix(text, "\n")
	var out strings.Builder
	out.WriteString("|")
	if !endsLine {
		out.WriteString("-")
	}
	for line := range strings.SplitSeq(text, "\n") {
		out.WriteString("\n")
		if line != "" {
			out.WriteString(spaces(indent) + line)
		}
	}
	return out.String()
}

// inline spells a node on one line, in a way that is valid in any context.
func (w writer) inline(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "{" + w.inlineEntries(node) + "}"
	case yaml.SequenceNode:
		return "[" + w.inlineEntries(node) + "]"
	}
	var value any
	if err := node.Decode(&value); err != nil {
		value = node.Value
	}
	isBare := node.Style == 0 && node.Value != "" && !strings.ContainsAny(node.Value, ",[]{}?\n")
	if isBare && !w.isJSON {
		return node.Value
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return node.Value // .inf or .nan
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func (w writer) inlineEntries(node *yaml.Node) string {
	var parts []string
	for entry := range slices.Chunk(node.Content, stride(node)) {
		text := w.inline(entry[0])
		if len(entry) == 2 {
			text += ": " + w.inline(entry[1])
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, ", ")
}

// ownLine spells the one entry of node for a flow collection that has an entry
// on each line. JSON is spread over lines, as its tools write it.
func (w writer) ownLine(node *yaml.Node, indent, step string) string {
	value := w.inline(node.Content[len(node.Content)-1])
	var spread bytes.Buffer
	if w.isJSON && json.Indent(&spread, []byte(value), indent, step) == nil {
		value = spread.String()
	}
	if node.Kind == yaml.MappingNode {
		return w.inline(node.Content[0]) + ": " + value
	}
	return value
}
