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
	for _, folder := range []string{"bench", "cmd", "internal"} {
		eachGoFile(t, folder, func(files *token.FileSet, file *ast.File) {
			for node := range ast.Preorder(file) {
				init := headerOf(node)
				if assignment, ok := init.(*ast.AssignStmt); init != nil && (!ok || assignment.Tok != token.DEFINE) {
					t.Errorf("%s: make this a statement of its own, before the if or switch", files.Position(init.Pos()))
				}
			}
		})
	}
}

func headerOf(node ast.Node) ast.Stmt {
	switch statement := node.(type) {
	case *ast.IfStmt:
		return statement.Init
	case *ast.SwitchStmt:
		return statement.Init
	case *ast.TypeSwitchStmt:
		return statement.Init
	}
	return nil
}

func eachGoFile(t *testing.T, folder string, visit func(*token.FileSet, *ast.File)) {
	t.Helper()
	files := token.NewFileSet()
	err := filepath.WalkDir(Repository(folder), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err == nil {
			visit(files, file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
