// Package links finds the faults that lie between objects, which no schema can see: a name
// that leads nowhere, a selector or a port that misses, an object that comes too late, a
// right that is lacking, a file that nothing lists, and text in a string that does not parse.
//
// A Plan goes in, and a Report for each unit and pod comes out. The cluster may hold what the
// repository does not, so an absent object is a finding only with evidence (absent.go).
// The references are rows of one table (table.go). All types are safe for concurrent use.
package links

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/placeholder"
	"landfall/internal/plan"
	"landfall/internal/render"
	"landfall/internal/secret"
	"landfall/internal/source"
	"landfall/internal/workload"
)

// A Report is what was found of a unit or a pod.
type Report struct {
	Findings  []finding.Finding
	Unchecked []finding.Unchecked
	// Needs are the absent objects that are not worth a line in the report, unless a change removes them.
	Needs []finding.Need
}

// A Tree holds what the units of one Plan have and name. Each part is gathered on first use.
type Tree struct {
	plan      *plan.Plan
	files     *source.FS
	ofUnit    once.Map[*plan.Unit, *contents]
	clusters  func() map[*plan.Cluster][]*plan.Unit
	ofCluster once.Map[*plan.Cluster, *inventory]
	// whole and unplaced are only outlines: of all units, and of those whose cluster is not known.
	whole, unplaced func() *inventory
	read            func() map[string]bool
	strays          once.Map[string, []stray]
	balances        once.Map[string, int]
}

// New returns the Tree of a plan that was made from some files.
func New(made *plan.Plan, files *source.FS) *Tree {
	t := &Tree{plan: made, files: files}
	t.clusters = sync.OnceValue(func() map[*plan.Cluster][]*plan.Unit {
		units := map[*plan.Cluster][]*plan.Unit{}
		for _, unit := range made.Surroundings() {
			units[unit.Cluster] = append(units[unit.Cluster], unit)
		}
		return units
	})
	t.unplaced = sync.OnceValue(func() *inventory {
		return t.outlined(slices.DeleteFunc(slices.Clone(made.Surroundings()), func(unit *plan.Unit) bool { return unit.Parent != nil && !unit.Anywhere }))
	})
	t.whole = sync.OnceValue(func() *inventory { return t.outlined(made.Surroundings()) })
	t.read = sync.OnceValue(t.readPaths)
	return t
}

func (t *Tree) contentsOf(unit *plan.Unit) *contents {
	held, _ := t.ofUnit.Do(unit, func() (*contents, error) { return survey(unit), nil })
	return held
}

func (t *Tree) merged(units []*plan.Unit) *inventory {
	all := newInventory(newContents())
	for _, unit := range units {
		own := t.contentsOf(unit)
		for _, one := range own.items {
			all.put(one)
		}
		all.addMakers(own)
		if unit.Parent != nil {
			all.deployed.add(unit.By.ID(unit.Parent.KnownNamespace()), unit)
		}
	}
	return all
}

// outlined is merged for what only may be there. It has one item of each ID, and not what they name.
func (t *Tree) outlined(units []*plan.Unit) *inventory {
	all := newInventory(newContents())
	for _, unit := range units {
		own := t.contentsOf(unit)
		for _, one := range own.items {
			if len(all.index[one.id]) == 0 || one.kind == service || one.template() != nil {
				all.putOutline(one)
			}
		}
		all.addMakers(own)
	}
	return all
}

func (t *Tree) inventoryOfCluster(home *plan.Cluster) *inventory {
	held, _ := t.ofCluster.Do(home, func() (*inventory, error) { return t.merged(t.clusters()[home]), nil })
	return held
}

// A Unit is one unit among all that may go to its cluster.
type Unit struct {
	tree *Tree
	unit *plan.Unit
	own  *inventory
	// certain is what goes to its cluster for sure, and possible adds what may. Both start with own.
	certain, possible func() []*inventory
	unlisted          func() []stray
}

// Unit returns the links of a unit that has a View.
func (t *Tree) Unit(unit *plan.Unit) *Unit {
	u := &Unit{tree: t, unit: unit, own: newInventory(t.contentsOf(unit))}
	named := unit.View.State().Named
	u.certain = sync.OnceValue(func() []*inventory {
		if !named {
			return []*inventory{u.own}
		}
		return []*inventory{u.own, t.inventoryOfCluster(unit.Cluster)}
	})
	u.possible = sync.OnceValue(func() []*inventory {
		if !named || unit.Cluster.IsOpen() {
			return []*inventory{u.own, t.whole()}
		}
		return append(slices.Clip(u.certain()), t.unplaced())
	})
	u.unlisted = sync.OnceValue(u.findUnlisted)
	return u
}

// Objects checks the unit's judged objects, apart from what their pods need.
func (u *Unit) Objects() Report {
	var r Report
	if u.unit.Kind == render.Component { // it is half of something
		return r
	}
	judged := map[*manifest.Node]bool{}
	for _, object := range u.unit.Judged {
		judged[object.Node] = true
	}
	namespaces := map[string]bool{}
	for _, one := range u.own.written {
		if !judged[one.Node] {
			continue
		}
		for _, ref := range one.references {
			u.follow(&r, ref)
		}
		if !namespaces[one.id.Namespace] {
			namespaces[one.id.Namespace] = u.checkNamespace(&r, one)
		}
		for _, rule := range objectRules {
			r.Findings = append(r.Findings, rule(u, one)...)
		}
	}
	r.Findings = slices.Concat(r.Findings, u.checkUnlisted(), u.checkLeftFolder())
	return u.weighed(r)
}

// objectRules are the checks of one object that are no row of the table.
var objectRules = []func(*Unit, *item) []finding.Finding{
	(*Unit).checkSelector,
	(*Unit).checkOperatorGroup,
	(*Unit).checkRivalMakers,
	(*Unit).checkHoldings,
	(*Unit).checkAddresses,
	(*Unit).checkTemplateKeys,
	(*Unit).checkDefinitionOrder,
	(*Unit).checkDeployer,
	(*Unit).checkResourceNames,
	(*Unit).checkEmbedded,
	(*Unit).checkClaim,
	(*Unit).checkRequests,
	(*Unit).checkRepositoryType,
	(*Unit).checkStatefulName,
	(*Unit).checkPeriods,
	(*Unit).checkPolicyTypes,
	(*Unit).checkAppliedSize,
	(*Unit).checkMarks,
	(*Unit).checkMarkValues,
	(*Unit).checkResourceGroups,
}

// Pod checks what one of the unit's pods needs.
func (u *Unit) Pod(pod *workload.Pod) Report {
	var r Report
	if u.unit.Kind == render.Component || pod.MayBePatch {
		return r
	}
	for _, ref := range u.referencesOf(pod) {
		u.follow(&r, ref)
	}
	r.Findings = slices.Concat(r.Findings, checkProbes(pod), checkExpansions(pod), u.checkCalls(pod))
	return u.weighed(r)
}

// weighed keeps a finding from being surer than it is that the unit is deployed as it is here.
func (u *Unit) weighed(r Report) Report {
	doubt := u.unit.Doubt()
	if u.unit.IsDormant() {
		doubt = &manifest.Note{Text: "no entry point leads to it"}
	}
	for i, found := range r.Findings {
		found.Severity = cmp.Or(found.Severity, finding.Error)
		switch {
		case found.Severity != finding.Error || found.Rule == finding.EmbeddedInvalid:
		case u.unit.Partial && (found.Rule != finding.Miswired || found.Key == "selector") && found.Rule != finding.TwoOwners:
			found = found.Doubted(remark("a part of its root was not rendered, and may hold what it lacks"))
		case doubt != nil:
			found = found.Doubted(*doubt)
		}
		r.Findings[i] = found
	}
	return r
}

func note(at manifest.Position, format string, args ...any) manifest.Note {
	return manifest.Note{At: at, Text: fmt.Sprintf(format, args...)}
}

func remark(text string) manifest.Note { return manifest.Note{Text: text} }

// isOpen reports whether a text is still to be filled in, or cannot be read here.
func isOpen(text string) bool {
	return strings.ContainsAny(text, "${}<>()%* ") || strings.Contains(text, "__") || placeholder.HasUnknown(text) || secret.IsMasked(text)
}

// isOwnText reports whether a position is in a file of the repository, and not in a chart or base that was fetched.
func isOwnText(at manifest.Position) bool { return at.Known() && at.Source.Origin == "" }

// each visits the nodes at a path with dots, in which * is each item of a list or value of a map. It also gives the map that holds each.
func each(node *manifest.Node, path string, visit func(holder, node *manifest.Node)) {
	step, rest, more := strings.Cut(path, ".")
	var children []*manifest.Node
	if child := node.Get(step); child != nil {
		children = []*manifest.Node{child}
	} else if step == "*" && node != nil {
		children = node.Children
	}
	for _, child := range children {
		if more {
			each(child, rest, visit)
		} else {
			visit(node, child)
		}
	}
}

// collect returns the nodes at some paths of each.
func collect(node *manifest.Node, paths ...string) []*manifest.Node {
	var nodes []*manifest.Node
	for _, path := range paths {
		each(node, path, func(_, found *manifest.Node) { nodes = append(nodes, found) })
	}
	return nodes
}

// texts returns the distinct scalars at some paths, sorted.
func texts(node *manifest.Node, paths ...string) []string {
	var all []string
	for _, found := range collect(node, paths...) {
		if found.String() != "" {
			all = append(all, found.Text)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// retyped returns the edit that gives another text to a field of an object.
func retyped(object manifest.Object, field *manifest.Node, value any) []finding.Edit {
	path, ok := object.PathTo(func(node *manifest.Node) bool { return node == field })
	if !ok {
		return nil
	}
	return []finding.Edit{{Path: path, Action: finding.Set, Value: value}}
}
