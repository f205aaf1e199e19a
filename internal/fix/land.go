package fix

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"landfall/internal/fix/yamledit"
	"landfall/internal/manifest"
	"landfall/internal/render"
)

// land adds the changes of one cure to e, and names the files that they went to.
// Each goes into the file that set the field, or into the values of its chart.
// Where that cannot be, or if patches is set, it goes into a patch of the overlay.
func (f *fixer) land(ctx context.Context, from *state, e edits, changes []change, patches bool) (edits, []string, error) {
	// Positions hold only for the text that was checked, so all are looked up first.
	changes, spots := slices.Clone(changes), make([]spot, len(changes))
	for i, c := range changes {
		if !c.found() || c.verb == create && !takesObjects(c.units[0].Kind) {
			return nil, nil, errNoPlace
		}
		changes[i] = f.atSource(from.edits, c)
		spots[i].err = errNoPlace
		if !patches && c.verb != switchOff {
			spots[i] = f.spotOf(from.edits, changes[i])
		}
	}
	before := e
	for i, c := range changes {
		next, err := e, spots[i].err
		switch {
		case c.verb == rename && err != nil: // patches and values know no such change
			next, _, err = f.land(ctx, from, e, []change{c.up().at(fmt.Sprint(c.value)).set(c.node().Value()), c.unset()}, patches)
		case err == nil:
			next, err = f.editInPlace(e, c, spots[i])
		case !patches && c.chartOf() != nil:
			next, err = f.editValues(ctx, from, e, c)
		}
		if err != nil && c.units[0].Kind == render.Kustomization && c.verb != switchOff && c.verb != rename {
			next, err = f.patchOverlay(e, c, patches)
		}
		if err != nil {
			return nil, nil, err
		}
		e = next
	}
	return e, e.since(before), nil
}

// takesObjects is false for a chart, whose templates are never edited.
func takesObjects(kind render.Kind) bool {
	return kind == render.Manifests || kind == render.Kustomization
}

// A spot is where in a file a change's field is, or would be.
type spot struct {
	file string
	path yamledit.Path
	// err says why there is no such spot.
	err error
}

// spotOf finds the file that set the deepest part of the change's path that exists.
func (f *fixer) spotOf(e edits, c change) spot {
	for depth := len(c.path); depth >= 0; depth-- {
		node := c.object.Get(c.path[:depth]...)
		if node == nil {
			continue
		}
		anchor := node
		if depth == 0 {
			anchor = node.Get("kind") // a document has no key of its own to find it by
		}
		name := anchor.Position().File()
		if !anchor.Position().Known() || anchor.At.Source.Origin != "" || anchor.At.Source.Chart != nil || f.othersUse(name, c.units) {
			break
		}
		file, err := f.disk.open(e, name)
		if err != nil {
			return spot{err: err}
		}
		if entry := generatorAt(file, anchor.At); entry != nil && slices.Equal(c.path, []string{"metadata", "namespace"}) {
			return spot{file: name, path: entry.Join("namespace")}
		}
		path := pathIn(file, anchor)
		if path != nil && depth == 0 && path[len(path)-1] == "kind" {
			return spot{file: name, path: path[:len(path)-1].Join(c.path...)}
		}
		if path != nil && belongs(file, path, c.object, c.path[:depth]) {
			return spot{file: name, path: path.Join(c.path[depth:]...)}
		}
	}
	return spot{err: errNoPlace}
}

// generatorAt returns the path of the kustomization's generator that holds a position, or nil.
func generatorAt(file *yamledit.File, at manifest.Position) yamledit.Path {
	for _, path := range file.PathsAt(at.Line, at.Column) {
		if len(path) > 2 && (path[1] == "secretGenerator" || path[1] == "configMapGenerator") {
			return path[:3]
		}
	}
	return nil
}

// pathIn returns the path of a rendered node in the file that its position names, or nil.
func pathIn(file *yamledit.File, node *manifest.Node) yamledit.Path {
	paths := file.PathsAt(node.At.Line, node.At.Column)
	for _, path := range slices.Backward(paths) {
		last := path[len(path)-1]
		if _, err := strconv.Atoi(last); last == node.Key || node.Key == "" && err == nil {
			return path
		}
	}
	if len(paths) > 0 && slices.Contains(paths[0], "value") {
		return paths[0] // the value of a JSON patch
	}
	return nil
}

// belongs is false where a position leads to an anchor of which the field is
// only an alias: editing there would change the wrong container.
func belongs(file *yamledit.File, path yamledit.Path, object manifest.Object, field []string) bool {
	if slices.Contains(path, "value") && !slices.Contains(field, "value") {
		return true // a JSON patch has a shape of its own
	}
	for i := 1; i <= len(field); i++ {
		if i >= len(path) {
			return false
		}
		there, here := path[:len(path)-i+1], object.Get(field[:len(field)-i+1]...)
		if here.Key != "" && here.Key != there[len(there)-1] {
			return false
		}
		if name := here.Get("name"); here.Key == "" && name != nil && file.Scalar(there.Join("name")) != name.Text {
			return false
		}
	}
	document := path[:len(path)-len(field)]
	kind := object.Nearest("kind")
	inSameFile := slices.ContainsFunc(file.PathsAt(kind.Line, kind.Column), func(p yamledit.Path) bool { return p[len(p)-1] == "kind" })
	return !inSameFile || object.Get(field...).At.File() != kind.File() || slices.Equal(pathIn(file, object.Get("kind")), document.Join("kind"))
}

func (f *fixer) editInPlace(e edits, c change, s spot) (edits, error) {
	if c.verb == create && c.units[0].Kind != render.Manifests {
		return nil, errNoPlace
	}
	file, err := f.disk.open(e, s.file)
	if err != nil {
		return nil, err
	}
	if c.verb == create {
		file, err = file.Set(yamledit.Path{"-"}, c.value)
	} else {
		file, err = c.editAt(file, s.path)
	}
	if err != nil && !errors.Is(err, errNoPlace) {
		err = manifest.Errorf(manifest.WholeFile(s.file), "%w", err)
	}
	if err != nil {
		return nil, err
	}
	return e.with(s.file, file), nil
}
