package compare

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/plan"
	"landfall/internal/render"
	"landfall/internal/secret/sops"
	"landfall/internal/source"
)

// edits are the lines that a change adds to its files and takes from them. They tell what caused a difference.
type edits struct {
	files []string
	// lines has those of each file, and added and removed have the same by their number on their own side.
	lines          map[string][]edit
	added, removed map[lineKey]manifest.Position
	encrypted      map[string]bool
	near           map[*plan.Unit][]edit
	inputs         map[*plan.Unit][]string
}

type lineKey struct {
	file string
	line int
}

// An edit is one line. One that was removed is at the place that it has left, if the file is still there.
type edit struct {
	at   manifest.Position
	text string
}

func newEdits(now, then *source.FS) *edits {
	e := &edits{
		files: now.Since(then), lines: map[string][]edit{}, added: map[lineKey]manifest.Position{}, removed: map[lineKey]manifest.Position{},
		encrypted: map[string]bool{}, near: map[*plan.Unit][]edit{}, inputs: map[*plan.Unit][]string{},
	}
	for _, path := range e.files {
		current, _ := now.Read(path) // either may be absent
		old, _ := then.Read(path)
		e.add(path, old, current)
	}
	return e
}

func (e *edits) add(path string, old, current *manifest.Source) {
	text := func(file *manifest.Source) string {
		if file == nil || bytes.IndexByte(file.Text, 0) >= 0 {
			return ""
		}
		return strings.ReplaceAll(string(file.Text), "\r\n", "\n")
	}
	was, now := text(old), text(current)
	e.encrypted[path] = was != now && strings.Contains(was, sops.Marker) && strings.Contains(now, sops.Marker)
	length, from, to := strings.Count(strings.TrimSuffix(now, "\n"), "\n")+1, 1, 1
	for _, hunk := range hunks(was, now, 0) {
		from, to = hunk.FromLine, to+hunk.FromLine-from
		for _, line := range hunk.Lines {
			at := current.At(min(to, length), 0)
			if current == nil {
				at = old.At(from, 0)
			}
			switch line.Kind {
			case udiff.Insert:
				e.added[lineKey{path, to}] = at
				to++
			case udiff.Delete:
				e.removed[lineKey{path, from}] = at
				from++
			default:
				from, to = from+1, to+1
				continue
			}
			if content := strings.TrimSpace(line.Content); content != "" && content != "---" && content[0] != '#' {
				e.lines[path] = append(e.lines[path], edit{at, content})
			}
		}
	}
}

func hunks(was, now string, context int) []*udiff.Hunk {
	diff, _ := udiff.ToUnifiedDiff("", "", was, udiff.Lines(was, now), context) // its own edits always apply
	return diff.Hunks
}

// cause returns the edited line that a difference most likely comes from. Either node may be nil.
func (e *edits) cause(p pair, was, now *manifest.Node) manifest.Position {
	if at := cmp.Or(within(now, e.added), within(was, e.removed)); at.Known() {
		return at
	}
	node, near := cmp.Or(now, was), slices.Concat(e.nearTo(p.now.unit), e.nearTo(p.was.unit))
	if strings.Contains(node.Text, "\n") { // a generator's file
		inFile := func(line edit) bool { return filepath.Base(line.at.File()) == node.Key }
		differs := func(line edit) bool {
			return strings.Contains(now.String(), line.text) != strings.Contains(was.String(), line.text)
		}
		if at := cmp.Or(firstEdit(near, inFile), firstEdit(near, differs)); at.Known() {
			return at
		}
	}
	clues := []string{node.Text, filepath.Base(node.At.File()), filepath.Base(filepath.Dir(node.At.File())), node.Key}
	if node.At.Known() && node.At.Source.Chart != nil { // its template is the same, or was fetched
		key := node.At.Source.Chart.Key
		clues = slices.Concat(clues[:1], key[max(len(key)-1, 0):], []string{"version:", "targetRevision:", "tag:"})
	}
	// A tag or a variable is a part of the value, and may be set in any file.
	words := strings.FieldsFunc(node.Text, func(r rune) bool { return strings.ContainsRune(":@/ ", r) })
	for _, clue := range slices.Concat(clues[:1], words[max(len(words)-1, 0):], clues[1:]) {
		if at := firstEdit(near, func(line edit) bool { return len(clue) > 1 && strings.Contains(line.text, clue) }); at.Known() {
			return at
		}
	}
	if at := e.variableIn(node); at.Known() {
		return at
	}
	if len(near) > 0 {
		return near[0].at
	}
	return origin(node)
}

func firstEdit(lines []edit, wanted func(edit) bool) manifest.Position {
	if i := slices.IndexFunc(lines, wanted); i >= 0 {
		return lines[i].at
	}
	return manifest.Position{}
}

// causeOfObject is cause for a whole object that comes or goes: its own first line, or else the entry that lists its file or a folder above that.
func (e *edits) causeOfObject(p pair) manifest.Position {
	object, lines := p.now, e.added
	if object.Node == nil {
		object, lines = p.was, e.removed
	}
	if at := lines[lineKey{object.At.File(), object.At.Line}]; at.Known() {
		return at
	}
	if at := firstEdit(e.nearTo(object.unit), func(line edit) bool {
		entry, isEntry := strings.CutPrefix(line.text, "- ")
		return isEntry && source.Within(filepath.Join(filepath.Dir(line.at.File()), strings.Trim(entry, `"'`)), object.At.File())
	}); at.Known() {
		return at
	}
	return e.cause(p, p.was.Node, p.now.Node)
}

// regroups reports whether an object comes or goes only because its unit does, which nothing deploys and whose files are the same.
func (e *edits) regroups(p pair, before, after *side) bool {
	unit := p.latest().unit
	key := keyOfUnit(unit)
	return (p.was.Node == nil && before.units[key] == nil || p.now.Node == nil && after.units[key] == nil) &&
		unit.By.Node == nil && unit.Cluster.Name == "" && len(e.nearTo(unit)) == 0 && len(e.inputsOf(unit)) == 0
}

// areInputs reports whether units are made of all the edited files. Any other, such as the settings, may bear on every verdict.
func (e *edits) areInputs(sides ...*side) bool {
	others := slices.Clone(e.files)
	for _, s := range sides {
		for _, unit := range s.Rendered() {
			if len(others) == 0 {
				return true
			}
			inputs := e.inputsOf(unit)
			others = slices.DeleteFunc(others, func(path string) bool { return slices.Contains(inputs, path) })
		}
	}
	return len(others) == 0
}

// variableIn returns the edit that sets a variable which a node's line uses.
func (e *edits) variableIn(node *manifest.Node) manifest.Position {
	at := origin(node)
	written := at.Source.Line(at.Line)
	if !strings.Contains(written, "${") {
		return manifest.Position{}
	}
	for _, path := range e.files {
		for _, line := range e.lines[path] {
			if end := strings.IndexAny(line.text, ":="); end > 0 && strings.Contains(written, "${"+strings.Trim(line.text[:end], `- "`)) {
				return line.at
			}
		}
	}
	return manifest.Position{}
}

// origin returns the line that gave a node its value, which for a chart's may be one of the user's values.
func origin(node *manifest.Node) manifest.Position {
	if at := node.Position(); at.Known() && at.Source.Chart != nil && at.Source.Chart.SetAt.Known() {
		return at.Source.Chart.SetAt
	}
	return node.Position()
}

// within returns the first of some lines that a tree is written on.
func within(tree *manifest.Node, lines map[lineKey]manifest.Position) (found manifest.Position) {
	tree.Find(func(node *manifest.Node) bool {
		for _, at := range []manifest.Position{origin(node), node.At} {
			for line := at.Line; line <= at.Line+strings.Count(node.Text, "\n") && !found.Known(); line++ {
				if line == at.Line || strings.Contains(node.Text, strings.TrimSpace(at.Source.Line(line))) {
					found = lines[lineKey{at.File(), line}]
				}
			}
		}
		return found.Known()
	})
	return found
}

// nearTo returns the edits in a unit's own files, and then in those of the units that lead to it.
func (e *edits) nearTo(unit *plan.Unit) []edit {
	if unit == nil {
		return nil
	}
	if _, known := e.near[unit]; !known {
		const enough = 1000
		var lines []edit
		paths := append(e.inputsOf(unit), unit.By.Position().File())
		if unit.Kind == render.Release {
			slices.Reverse(paths) // its values are likelier than its templates
		}
		for _, path := range once.DropRepeats(paths) {
			lines = append(lines, e.lines[path]...)
		}
		lines = append(lines, e.nearTo(unit.Parent)...)
		e.near[unit] = lines[:min(len(lines), enough)]
	}
	return e.near[unit]
}

// inputsOf returns the edited files that a unit is made of.
func (e *edits) inputsOf(unit *plan.Unit) []string {
	if found, known := e.inputs[unit]; known {
		return slices.Clone(found)
	}
	inputs := unit.Inputs()
	e.inputs[unit] = slices.DeleteFunc(slices.Clone(e.files), func(path string) bool {
		return !slices.Contains(inputs.Files, path) && !(render.Inputs{Charts: inputs.Charts}).MayRead(path) &&
			(!e.encrypted[path] || !slices.Contains(inputs.Kustomizations, filepath.Dir(path))) // a generator may name it
	})
	return slices.Clone(e.inputs[unit])
}

// touch reports whether a unit that does not build may read an edited file.
func (e *edits) touch(unit *plan.Unit) bool {
	return slices.ContainsFunc(e.files, unit.Inputs().MayRead)
}

// encryptedInputs returns the encrypted files that have changed and that a unit reads, but for those that are told of already.
func (e *edits) encryptedInputs(s *side, told map[string]bool) []string {
	return slices.DeleteFunc(slices.Clone(e.files), func(path string) bool {
		return !e.encrypted[path] || told[path] || !slices.ContainsFunc(s.Units, func(unit *plan.Unit) bool { return slices.Contains(e.inputsOf(unit), path) })
	})
}
