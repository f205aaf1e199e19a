package helm

import (
	"slices"
	"text/template/parse"
)

// A site is a piece of a template that writes: literal text, or an action.
//
// text/template hands its writer the very slice that a text node holds, so the
// address of that slice names the node. An action is announced by a marker, a
// text node that the writer swallows. That is how output is traced to its line
// without changing it, and how a loop that writes nothing can still be stopped.
type site struct {
	file     *templateFile // nil in text given to tpl
	offset   int
	isMarker bool
	reads    []reference
}

// A reference is a values key that an action may print. Whether it did is told later, by comparing.
type reference struct {
	path   []string
	rooted bool // at .Values; otherwise at the dot that the template was given
}

// maxReferences keeps the guesses about one action few.
const maxReferences = 8

// A scope knows what the dot and the variables may stand for.
type scope struct {
	dot       []reference
	variables map[string][]reference
}

// A marking adds the sites of one parsed template to a run.
type marking struct {
	*run
	file *templateFile
}

func (r *run) mark(tree *parse.Tree, file *templateFile) {
	given := []reference{{}}
	marking{r, file}.list(tree.Root, scope{dot: given, variables: map[string][]reference{"$": given}})
}

func (m marking) list(list *parse.ListNode, in scope) {
	if list == nil {
		return
	}
	marked := make([]parse.Node, 0, 2*len(list.Nodes))
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.TextNode:
			if len(node.Text) > 0 {
				m.sites[&node.Text[0]] = &site{file: m.file, offset: int(node.Pos)}
			}
		case *parse.ActionNode:
			marked = append(marked, m.marker(node.Pos, m.pipe(node.Pipe, in)))
			if len(node.Pipe.Decl) == 0 { // it prints
				node.Pipe.Cmds = append(node.Pipe.Cmds, finiteCall(node.Pos))
			}
		case *parse.TemplateNode:
			marked = append(marked, m.marker(node.Pos, m.pipe(node.Pipe, in)))
		case *parse.IfNode:
			m.pipe(node.Pipe, in)
			m.list(node.List, in)
			m.list(node.ElseList, in)
		case *parse.WithNode:
			m.list(node.List, scope{dot: m.pipe(node.Pipe, in), variables: in.variables})
			m.list(node.ElseList, in)
		case *parse.RangeNode:
			m.pipe(node.Pipe, in)
			m.list(node.List, scope{variables: in.variables})
			m.list(node.ElseList, in)
			node.List.Nodes = slices.Insert(node.List.Nodes, 0, m.marker(node.Pos, nil))
		}
		marked = append(marked, node)
	}
	list.Nodes = marked
}

func (m marking) marker(at parse.Pos, reads []reference) parse.Node {
	text := make([]byte, 1)
	m.sites[&text[0]] = &site{file: m.file, offset: int(at), isMarker: true, reads: reads}
	return &parse.TextNode{NodeType: parse.NodeText, Pos: at, Text: text}
}

// pipe returns the keys that a pipeline reads, and notes them for the variables that it sets.
func (m marking) pipe(pipe *parse.PipeNode, in scope) []reference {
	if pipe == nil {
		return nil
	}
	m.checkEdition(pipe)
	var reads []reference
	for _, command := range pipe.Cmds {
		for _, argument := range command.Args {
			reads = append(reads, m.argument(argument, in)...)
		}
	}
	guardComparisons(pipe)
	reads = reads[:min(len(reads), maxReferences)]
	for _, variable := range pipe.Decl {
		in.variables[variable.Ident[0]] = reads
	}
	return reads
}

// finiteCall returns a command that passes a value on, unless it has no end.
func finiteCall(at parse.Pos, value ...parse.Node) *parse.CommandNode {
	name := parse.NewIdentifier(finiteFunction).SetPos(at)
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: at, Args: append([]parse.Node{name}, value...)}
}

// guardComparisons checks the operands of eq and ne, which print two maps in their error.
func guardComparisons(pipe *parse.PipeNode) {
	for i, command := range slices.Backward(pipe.Cmds) {
		name, _ := command.Args[0].(*parse.IdentifierNode)
		operands := command.Args[1:]
		if name == nil || name.Ident != "eq" && name.Ident != "ne" || len(operands)+min(i, 1) == 2 && slices.ContainsFunc(operands, isLiteral) {
			continue
		}
		for j, operand := range operands {
			if !isLiteral(operand) {
				operands[j] = &parse.PipeNode{NodeType: parse.NodePipe, Pos: command.Pos, Cmds: []*parse.CommandNode{finiteCall(command.Pos, operand)}}
			}
		}
		if i > 0 {
			pipe.Cmds = slices.Insert(pipe.Cmds, i, finiteCall(command.Pos))
		}
	}
}

func isLiteral(node parse.Node) bool {
	return slices.Contains([]parse.NodeType{parse.NodeString, parse.NodeNumber, parse.NodeBool, parse.NodeNil}, node.Type())
}

func (m marking) argument(node parse.Node, in scope) []reference {
	switch node := node.(type) {
	case *parse.DotNode:
		return in.dot
	case *parse.FieldNode:
		return m.fields(in.dot, node.Ident)
	case *parse.VariableNode:
		return m.fields(in.variables[node.Ident[0]], node.Ident[1:])
	case *parse.ChainNode:
		return m.fields(m.argument(node.Node, in), node.Field)
	case *parse.PipeNode:
		return m.pipe(node, in)
	case *parse.IdentifierNode:
		m.random = m.random || makesUpValues(node.Ident)
	}
	return nil
}

func (m marking) fields(bases []reference, fields []string) []reference {
	m.historic = m.historic || readsHistory(fields)
	return extended(bases, fields)
}

// extended follows fields from each base. Whatever holds a field Values is taken for the top-level dot.
func extended(bases []reference, fields []string) []reference {
	if i := slices.Index(fields, "Values"); i >= 0 {
		return []reference{{path: fields[i+1:], rooted: true}}
	}
	references := make([]reference, len(bases))
	for i, base := range bases {
		references[i] = reference{path: slices.Concat(base.path, fields), rooted: base.rooted}
	}
	return references
}
