package fix

import (
	"slices"

	"landfall/internal/check"
	"landfall/internal/manifest"
	"landfall/internal/plan"
)

// A fileIndex lists, for each file, the paths of some roots.
type fileIndex map[string][]string

// add lists a root under each file that some node of the tree is from.
func (index fileIndex) add(root *plan.Unit, tree *manifest.Node) {
	var last *manifest.Source
	tree.Rewrite(func(node *manifest.Node) *manifest.Node {
		if source := node.At.Source; source != nil && source != last {
			if last = source; !slices.Contains(index[source.Name], root.Path) {
				index[source.Name] = append(index[source.Name], root.Path)
			}
		}
		return node
	})
}

// indexFiles finds out which roots each file feeds.
func (f *fixer) indexFiles(result *check.Result) {
	f.users, f.readers = fileIndex{}, fileIndex{}
	for _, root := range result.Units {
		for _, object := range root.Objects {
			f.users.add(root, object.Node)
			if chart := (place{object: object}).chartOf(); chart != nil {
				f.users.add(root, chart.Values)
			}
		}
	}
	for file, roots := range f.users {
		f.readers[file] = slices.Clip(roots)
	}
	for _, pod := range result.Pods {
		for _, root := range pod.Units {
			f.readers.add(root, pod.Workload.Tree)
		}
	}
}

// othersUse reports whether a file feeds a root that the change is not meant for.
func (f *fixer) othersUse(file string, meant []*plan.Unit) bool {
	return slices.ContainsFunc(f.users[file], func(user string) bool {
		return !slices.ContainsFunc(meant, func(root *plan.Unit) bool { return root.Path == user })
	})
}

// markReaders marks a root, and those whose pods some files feed.
func (f *fixer) markReaders(paths map[string]bool, root string, files []string) {
	paths[root] = true
	for _, file := range files {
		for _, reader := range f.readers[file] {
			paths[reader] = true
		}
	}
}

// sharers returns the problem's roots, and all others in which a copy of its pod has it too.
// A check of some roots knows only of those.
func (f *fixer) sharers(in *state, p problem) []*plan.Unit {
	roots, owner := slices.Clip(p.roots), p.pod.Workload.Owner.At
	for _, path := range f.users[owner.File()] {
		if slices.ContainsFunc(roots, func(root *plan.Unit) bool { return root.Path == path }) {
			continue
		}
		if v := in.views[path]; slices.ContainsFunc(v.pods, func(pod *check.Pod) bool {
			return pod.Workload.Owner.At.Compare(owner) == 0 && in.sharedBy(p.problemID, path, pod)
		}) {
			roots = append(roots, v.roots[0])
		}
	}
	return roots
}
