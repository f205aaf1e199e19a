package testenv

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"testing"
)

// A header may declare what its statement needs. One that changes something else is easily read past.
func TestNoHeaderHasASideEffect(t *testing.T) {
	files := token.NewFileSet()
	visit := func(node ast.Node) bool {
		var init ast.Stmt
		switch statement := node.(type) {
		case *ast.IfStmt:
			init = statement.Init
		case *ast.SwitchStmt:
			init = statement.Init
		case *ast.TypeSwitchStmt:
			init = statement.Init
		}
		if assignment, ok := init.(*ast.AssignStmt); init != nil && (!ok || assignment.Tok != token.DEFINE) {
			t.Errorf("%s: make this a statement of its own, before the if or switch", files.Position(init.Pos()))
		}
		return true
	}
	for _, folder := range []string{"bench", "cmd", "internal"} {
		err := filepath.WalkDir(Repository(folder), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".go" {
				return err
			}
			file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
			if err == nil {
				ast.Inspect(file, visit)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}
