package programs

import (
	"strings"

	"github.com/hashicorp/hcl/hcl/ast"
	"github.com/hashicorp/hcl/hcl/parser"
)

// maxHCL bounds the parser's recursion. A larger file counts as unread.
const maxHCL = 64 << 10

// hclTree reads HCL, or the JSON that may stand for it, as yamlTree does. A block's labels count as keys.
func hclTree(in *instance, file, text string) {
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		yamlTree(in, file, text)
		return
	}
	if len(text) > maxHCL {
		in.incomplete = true
		return
	}
	tree, err := parser.Parse([]byte(text))
	if err != nil {
		in.incomplete = true
		return
	}
	in.addHCL("", tree.Node)
}

func (in *instance) addHCL(name string, node ast.Node) {
	in.SpendText(len(name))
	switch node := node.(type) {
	case *ast.ObjectType:
		in.addHCL(name, node.List)
	case *ast.ObjectList:
		for _, item := range node.Items {
			keys := []string{name}
			for _, key := range item.Keys {
				keys = append(keys, strings.Trim(key.Token.Text, `"`))
			}
			in.addHCL(strings.TrimPrefix(strings.Join(keys, "."), "."), item.Val)
		}
	case *ast.ListType:
		for _, inner := range node.List {
			in.addHCL(name, inner)
		}
	case *ast.LiteralType:
		in.file.add(name, strings.Trim(node.Token.Text, `"`))
	}
}
