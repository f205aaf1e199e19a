package argo

import (
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// dependencies returns the names that a task of a DAG, or a member of a container set, waits for.
func dependencies(task *manifest.Node) []*manifest.Node {
	names, depends := slices.Clone(task.Get("dependencies").Items()), task.Get("depends").String()
	if strings.Contains(depends, "{{") {
		return names
	}
	for _, word := range strings.FieldsFunc(depends, func(r rune) bool { return strings.ContainsRune("&|!() \t\r\n", r) }) {
		name, _, _ := strings.Cut(word, ".")
		names = append(names, manifest.NewString(name, task.Nearest("depends")))
	}
	return names
}

// inOrder returns the items of a list, each after those that it waits for, and a dependency that closes a cycle if there is one.
func inOrder(list *manifest.Node) (ordered []*manifest.Node, cycle *manifest.Node) {
	byName, done := map[string]*manifest.Node{}, map[*manifest.Node]bool{}
	for _, item := range list.Items() {
		byName[item.Get("name").String()] = item
	}
	var visit func(item, from *manifest.Node)
	visit = func(item, from *manifest.Node) {
		if finished, seen := done[item]; seen || item == nil {
			if seen && !finished {
				cycle = from
			}
			return
		}
		done[item] = false
		for _, name := range dependencies(item) {
			visit(byName[name.Text], name)
		}
		done[item], ordered = true, append(ordered, item)
	}
	for _, item := range list.Items() {
		visit(item, nil)
	}
	return ordered, cycle
}
