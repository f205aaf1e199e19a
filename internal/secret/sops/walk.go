package sops

import "strings"

// leafSite is where a leaf stands. Its slices are valid only during the visit.
type leafSite struct {
	path     []string // the keys that lead to it; list positions are not part of it
	comments []string // those just above it and above each of its parents; a comment's include itself
}

// additionalData binds a ciphertext to its path.
func (p leafSite) additionalData() string { return strings.Join(p.path, ":") + ":" }

// name is the path as a message gives it.
func (p leafSite) name() string { return strings.Join(p.path, ".") }

// eachLeaf visits each comment and each scalar but null, in the order of the file.
func (c *Content) eachLeaf(visit func(leaf item, at leafSite)) {
	c.mapLeaves(func(leaf item, at leafSite) item {
		visit(leaf, at)
		return leaf
	})
}

// mapLeaves returns a copy in which change has replaced the leaves that eachLeaf visits.
func (c *Content) mapLeaves(change func(leaf item, at leafSite) item) *Content {
	changed := &Content{format: c.format, documents: make([]*item, len(c.documents))}
	for i, document := range c.documents {
		changed.documents[i] = new(document.mapLeaves(leafSite{}, change))
	}
	return changed
}

func (it *item) mapLeaves(at leafSite, change func(leaf item, at leafSite) item) item {
	if it.kind == scalarItem || it.kind == commentItem {
		if it.value == nil {
			return *it
		}
		return change(*it, at)
	}
	copied, children := *it, make([]item, len(it.children))
	copied.children = make([]*item, len(children))
	outer := len(at.comments)
	for i, child := range it.children {
		inner := at
		if child.kind == commentItem {
			at.comments = append(at.comments, child.text())
			inner = at
		} else if it.kind == mapItem {
			inner.path = append(inner.path, child.key)
		}
		children[i] = child.mapLeaves(inner, change)
		copied.children[i] = &children[i]
		if child.kind != commentItem {
			at.comments = at.comments[:outer]
		}
	}
	return copied
}
