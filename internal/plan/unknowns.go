package plan

import (
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/placeholder"
)

// readByProcesses are the fields whose text a shell or a program gets, where ${NAME} would mean something else.
var readByProcesses = []string{"command", "args", "env", "workingDir", "mountPath", "subPath", "script", "data", "stringData"}

// markUnknowns puts placeholder.Unknown for the variables that a deployer fills with what cannot be known here.
// A deployer's own objects keep them, for what they declare.
func (g *graph) markUnknowns(objects []manifest.Object, names []string) []manifest.Object {
	if len(names) == 0 {
		return objects
	}
	var pairs []string
	for _, name := range names {
		pairs = append(pairs, "${"+name+"}", placeholder.Unknown)
	}
	replacer := strings.NewReplacer(pairs...)
	var mark func(node *manifest.Node, read bool) *manifest.Node
	mark = func(node *manifest.Node, read bool) *manifest.Node {
		read = read || slices.Contains(readByProcesses, node.Key)
		if read && strings.Contains(node.Text, "${") {
			marked := *node
			marked.Text = replacer.Replace(node.Text)
			return &marked
		}
		return node.MapChildren(func(child *manifest.Node) *manifest.Node { return mark(child, read) })
	}
	marked := slices.Clone(objects)
	for i, object := range objects {
		if !g.Follows(object) {
			marked[i].Node = mark(object.Node, false)
		}
	}
	return marked
}
