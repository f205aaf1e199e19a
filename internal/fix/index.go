package fix

import (
	"slices"

	"landfall/internal/check"
	"landfall/internal/manifest"
	"landfall/internal/plan"
)

// A fileIndex lists, for each file, the paths of some units.
type fileIndex map[string][]string

// add lists a unit under each file that some node of the tree is from.
func (index fileIndex) add(unit *plan.Unit, tree *manifest.Node) {
	var last *manifest.Source
	tree.Rewrite(func(node *manifest.Node) *manifest.Node {
		if source := node.At.Source; source != nil && source != last {
			last = source
			if !slices.Contains(index[source.Name], unit.Path) {
				index[source.Name] = append(index[source.Name], unit.Path)
			}
		}
		return node
	})
}

// indexFiles finds out which units each file feeds.
func (f *fixer) indexFiles(result *check.Result) {
	f.users, f.readers = fileIndex{}, fileIndex{}
	for _, unit := range result.Units {
		for _, object := range unit.Objects {
			f.users.add(unit, object.Node)
			if chart := (place{object: object}).chartOf(); chart != nil {
				f.users.add(unit, chart.Values)
			}
		}
	}
	for file, unitPaths := range f.users {
		f.readers[file] = slices.Clip(unitPaths)
	}
	for _, pod := range result.Pods {
		for _, unit := range pod.Units {
			f.readers.add(unit, pod.Workload.Tree)
		}
	}
}

// othersUse reports whether a file feeds a unit that the change is not meant for.
func (f *fixer) othersUse(file string, meant []*plan.Unit) bool {
	return slices.ContainsFunc(f.users[file], func(user string) bool {
		return !slices.ContainsFunc(meant, func(unit *plan.Unit) bool { return unit.Path == user })
	})
}

// markReaders marks a unit, and those whose pods some files feed.
func (f *fixer) markReaders(paths map[string]bool, unitPath string, files []string) {
	paths[unitPath] = true
	for _, file := range files {
		for _, reader := range f.readers[file] {
			paths[reader] = true
		}
	}
}

// sharers returns the problem's units, and all others in which a copy of its pod has it too.
// A check of some units knows only of those.
func (f *fixer) sharers(in *state, p problem) []*plan.Unit {
	units, owner := slices.Clip(p.units), p.pod.Workload.Owner.At
	for _, path := range f.users[owner.File()] {
		if slices.ContainsFunc(units, func(unit *plan.Unit) bool { return unit.Path == path }) {
			continue
		}
		if v := in.views[path]; slices.ContainsFunc(v.pods, func(pod *check.Pod) bool {
			return pod.Workload.Owner.At.Compare(owner) == 0 && in.sharedBy(p.problemID, path, pod)
		}) {
			units = append(units, v.units[0])
		}
	}
	return units
}
