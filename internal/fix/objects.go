package fix

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/fix/yamledit"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/workload"
)

// Some findings carry their own edits, and need no search. Those are made before any pod
// is cured, since they may change which units and pods there are.

// A correction is the edits for one line of the input, which overlays may report under several names.
type correction struct {
	findings []check.Finding
}

// correctObjects makes the edits that findings carry, until none is left to try.
func (f *fixer) correctObjects(ctx context.Context, plan *Plan) (edits, *check.Result, error) {
	current := corrected{result: plan.Before}
	tried := map[finding.Identity]bool{}
	for {
		batch := corrections(current.result, tried)
		if len(batch) == 0 {
			return current.edits, current.result, ctx.Err()
		}
		current = f.correctEach(ctx, current, batch, plan, false)
	}
}

// corrected is some edits, and the check of all units with them.
type corrected struct {
	edits  edits
	result *check.Result
}

// correctEach checks a whole batch at once, and halves it only where that fails. Each half is then suspect.
func (f *fixer) correctEach(ctx context.Context, from corrected, batch []correction, plan *Plan, suspect bool) corrected {
	// An earlier half may have moved the lines of this one, or cleared it.
	batch = slices.DeleteFunc(corrections(from.result, map[finding.Identity]bool{}), func(now correction) bool {
		return !slices.ContainsFunc(batch, func(c correction) bool { return c.findings[0].Identity() == now.findings[0].Identity() })
	})
	if len(batch) == 0 || ctx.Err() != nil {
		return from
	}
	next, remedies, err := f.correct(ctx, from, batch, suspect)
	switch {
	case err == nil:
		plan.Cured = append(plan.Cured, remedies...)
		f.indexFiles(next.result)
		return next
	case len(batch) > 1:
		half := len(batch) / 2
		return f.correctEach(ctx, f.correctEach(ctx, from, batch[:half], plan, true), batch[half:], plan, true)
	}
	obstacle, ok := errors.AsType[*manifest.Error](err)
	if !ok {
		obstacle = manifest.Errorf(batch[0].findings[0].At, "%w", err)
	}
	advice := batch[0].remedy(nil)
	advice.Obstacles = []*manifest.Error{obstacle}
	plan.Left = append(plan.Left, advice)
	return from
}

// correct lands a batch, and fails unless a new check bears it out.
func (f *fixer) correct(ctx context.Context, from corrected, batch []correction, suspect bool) (corrected, []Remedy, error) {
	start, e := (&state{}).with(from.edits, from.result), from.edits
	remedies, touched := make([]Remedy, len(batch)), map[string]bool{}
	for i, c := range batch {
		changes := c.changes()
		if slices.ContainsFunc(changes, func(c change) bool { return f.isVariable(from.edits, c) }) {
			return from, nil, errors.New("the value is made from a variable, which an edit here would drop")
		}
		next, files, err := f.land(ctx, start, e, changes, false)
		if err != nil {
			return from, nil, err
		}
		e, remedies[i] = next, c.remedy(files)
		f.markReaders(touched, changes[0].units[0].Path, files)
	}
	if suspect { // the units that it touches mostly show that it fails, for far less
		near, err := f.recheck(ctx, e, touched)
		if err == nil {
			err = bearsOut(from.result, near, batch, touched)
		}
		if err != nil {
			return from, nil, err
		}
	}
	result, err := f.checker.WithEdits(e.contents()).Paths(ctx, f.paths)
	if err != nil {
		return from, nil, err
	}
	return corrected{e, result}, remedies, bearsOut(from.result, result, batch, touched)
}

// bearsOut returns why edits do not count: a finding stays, or they bring an error into the units that they
// touch. What an error had only hidden, in pods or in a unit that was not reached, is not their doing.
func bearsOut(before, after *check.Result, batch []correction, touched map[string]bool) error {
	known, meant, forWarning := map[finding.Identity]finding.Severity{}, map[finding.Identity]bool{}, false
	for _, found := range slices.Backward(before.Findings) {
		known[found.Identity()] = found.Severity
	}
	for _, c := range batch {
		for _, found := range c.findings {
			meant[found.Identity()], forWarning = true, forWarning || found.Severity == finding.Warning
		}
	}
	for _, found := range after.Findings {
		isNew := found.Severity == finding.Error && known[found.Identity()] != finding.Error
		isNear := found.Pod == nil && slices.ContainsFunc(found.Units, func(unit *plan.Unit) bool { return touched[unit.Path] })
		switch {
		case meant[found.Identity()]:
			return errors.New("the finding stays after that edit")
		case isNew && (isNear || forWarning) && !slices.ContainsFunc(batch, func(c correction) bool { return c.uncovers(found) }):
			return fmt.Errorf("that edit would bring another error: %s", found.Message)
		}
	}
	return nil
}

// uncovers reports whether a finding lies within an unknown field that the correction renames or moves, and so was not seen before.
func (c correction) uncovers(found check.Finding) bool {
	return slices.ContainsFunc(c.findings, func(stray check.Finding) bool {
		last := stray.Edits[len(stray.Edits)-1]
		name := last.Path[len(last.Path)-1]
		if last.Action == finding.Rename {
			name = fmt.Sprint(last.Value)
		}
		return stray.Rule == finding.UnknownField && stray.Object == found.Object && strings.Contains("."+found.Key, "."+name+".")
	})
}

// corrections groups the findings whose edits have not been tried, and marks them as tried.
func corrections(result *check.Result, tried map[finding.Identity]bool) []correction {
	var all []correction
	index := map[string]int{}
	for _, found := range result.Findings {
		if len(found.Edits) == 0 || tried[found.Identity()] {
			continue
		}
		key := fmt.Sprint(found.At, found.Edits)
		if _, ok := index[key]; !ok {
			index[key], all = len(all), append(all, correction{})
		}
		all[index[key]].findings = append(all[index[key]].findings, found)
	}
	for _, c := range all {
		for _, found := range c.findings {
			tried[found.Identity()] = true
		}
	}
	return all
}

func (c correction) changes() []change {
	var whole place
	for _, found := range c.findings {
		for _, unit := range found.Units {
			holder, object := holderOf(unit, found.Object)
			if !whole.found() {
				whole.object = object
			}
			if holder != nil {
				whole.units = append(whole.units, holder)
			}
		}
	}
	var changes []change
	for _, edit := range c.findings[0].Edits {
		verb := map[finding.Action]verb{finding.Set: set, finding.Remove: unset, finding.Rename: rename}[edit.Action]
		changes = append(changes, change{whole.at(edit.Path...), verb, inOrder(edit.Value)})
	}
	return changes
}

// inOrder gives a tree that is moved a form that keeps the order of its keys.
func inOrder(value any) any {
	tree, isTree := value.(*manifest.Node)
	switch {
	case !isTree:
		return value
	case tree.IsScalar():
		return tree.Value()
	}
	parts := []any{}
	for _, child := range tree.Children {
		if tree.Kind == manifest.Map {
			parts = append(parts, child.Key)
		}
		parts = append(parts, inOrder(child))
	}
	if tree.Kind == manifest.Map {
		return yamledit.Map(parts)
	}
	return parts
}

// holderOf finds an object in a unit, or in one that deploys it.
func holderOf(unit *plan.Unit, ref string) (*plan.Unit, manifest.Object) {
	for ; unit != nil; unit = unit.Parent {
		for _, object := range unit.Objects {
			if object.Ref() == ref || (workload.Options{Namespace: unit.Namespace}).Ref(object) == ref {
				return unit, object
			}
		}
	}
	return nil, manifest.Object{}
}

// isVariable reports whether a change would put a fixed text in place of one that a deployer fills in.
func (f *fixer) isVariable(e edits, c change) bool {
	at := c.node().Position()
	if c.verb != set || !at.Known() {
		return false
	}
	file, err := f.disk.open(e, at.File())
	if err != nil {
		return false
	}
	path := pathIn(file, c.node())
	return path != nil && strings.Contains(file.Scalar(path), "${")
}

func (c correction) remedy(files []string) Remedy {
	first := c.findings[0]
	remedy := Remedy{UnitPath: first.Units[0].Path, Object: first.Object}
	for _, edit := range first.Edits {
		text := string(edit.Action) + " " + strings.Join(edit.Path, ".")
		if edit.Action != finding.Remove {
			value, _ := json.Marshal(edit.Value) // it was read from YAML
			if word, isText := edit.Value.(string); isText && !manifest.AmbiguousUnquoted(word) {
				value = []byte(word)
			}
			text += " to " + string(value)
		}
		remedy.Steps = append(remedy.Steps, Step{Text: text, Files: files})
	}
	return remedy
}
