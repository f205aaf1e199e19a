package celpolicy

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"landfall/internal/manifest"
)

var (
	objectField = regexp.MustCompile(`\bobject((?:\.\??\w+|\[\??['"][^'"]+['"]\])+)`)
	pathStep    = regexp.MustCompile(`['"]([^'"]+)['"]|(\w+)`)
	variableUse = regexp.MustCompile(`\bvariables\.(\w+)`)
)

// FieldOf returns the deepest field that a rule names, itself or in its variables. In a list it is the first item that is denied alone.
func (p *Program) FieldOf(s *Subject, in Input, denial Denial) manifest.Position {
	text := denial.Expression.Text
	if text == "" {
		return s.Written.Nearest("metadata", "name")
	}
	for _, use := range variableUse.FindAllStringSubmatch(text, -1) {
		variables := p.Variables
		if i := slices.IndexFunc(variables, func(v Expression) bool { return v.Name == use[1] }); i >= 0 && len(text) < MaxSize {
			text += " " + variables[i].Text
		}
	}
	object := in.Object()
	var deepest []string
	for _, field := range objectField.FindAllStringSubmatch(text, -1) {
		if path := pathIn(object.Node, field[1]); len(path) > len(deepest) {
			deepest = path
		}
	}
	if len(deepest) == 0 {
		return s.Written.Nearest("metadata", "name")
	}
	const mostItems = 20
	list := object.Get(deepest...)
	for i, item := range list.Items()[:min(len(list.Items()), mostItems)] {
		alone := in.With(manifest.Object{Node: object.With(list.WithChildren([]*manifest.Node{item}), deepest...)})
		isSame := func(other Denial) bool { return other.Expression == denial.Expression }
		if len(list.Items()) == 1 || slices.ContainsFunc(p.Validate(alone), isSame) {
			return s.Written.Nearest(append(deepest, strconv.Itoa(i))...)
		}
	}
	return s.Written.Nearest(deepest...)
}

// pathIn returns as much of a chain of selections as a tree has.
func pathIn(tree *manifest.Node, selections string) []string {
	var path []string
	for _, step := range pathStep.FindAllStringSubmatch(selections, -1) {
		key := cmp.Or(step[1], step[2])
		tree = tree.Get(key)
		if tree == nil {
			break
		}
		path = append(path, key)
	}
	return path
}
