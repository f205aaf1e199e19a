package check

import (
	"context"
	"slices"
)

// WithOverlay returns a Checker that sees other contents, by absolute path, in place of the files on disk.
func (c *Checker) WithOverlay(contents map[string][]byte) *Checker {
	edited := *c
	edited.options.Render.Overlay = contents
	return &edited
}

// Again renders and checks some roots of an earlier result anew, and takes the
// tree's other roots as they were. Its result holds just those roots, in their order in earlier.
func (c *Checker) Again(ctx context.Context, earlier *Result, changed []*Root) (*Result, error) {
	var fresh, sources []*Root
	parents := map[string]*Root{} // by path, so that each is rendered once
	tree := make([]*Root, len(earlier.Roots))
	for i, old := range earlier.Roots {
		root := new(*old)
		if tree[i] = root; !slices.Contains(changed, old) {
			continue
		}
		if fresh = append(fresh, root); root.parent == nil {
			sources = append(sources, root)
		} else if parents[root.Path] == nil {
			parents[root.Path] = new(*root.parent)
			sources = append(sources, parents[root.Path])
		}
	}
	renderers := &renderers{checker: c}
	if err := c.renderAll(ctx, renderers, sources); err != nil {
		return nil, err
	}
	declared := map[string][]*Root{}
	for path, parent := range parents {
		declared[path] = releasesOf(ctx, renderers, parent, catalogOf(tree))
	}
	for _, root := range fresh {
		if root.parent == nil {
			continue
		}
		root.parent = parents[root.Path]
		if releases := declared[root.Path]; root.nth < len(releases) {
			*root = *releases[root.nth]
		} else { // the edit broke the root that declares it
			root.Objects, root.findings, root.unchecked = nil, root.parent.findings, root.parent.unchecked
		}
	}
	return c.run(ctx, tree, func(root *Root) bool { return slices.Contains(fresh, root) })
}
