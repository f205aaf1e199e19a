package fix

import (
	"fmt"
	"slices"
	"strings"

	"landfall/internal/fix/yamledit"
	"landfall/internal/manifest"
)

// atSource turns a change of a field that a kustomize replacement fills, after
// every patch, into a change of the field that it is filled from. It returns
// any other change as it is.
func (f *fixer) atSource(e edits, c change) change {
	at := c.node().Position()
	if c.verb != set || !at.Known() {
		return c
	}
	file, err := f.disk.open(e, at.File())
	if err != nil {
		return c
	}
	for _, path := range file.PathsAt(at.Line, at.Column) {
		if n := len(path); n > 4 && path[n-4] == "targets" && path[n-2] == "fieldPaths" {
			if source := sourceOf(file, path[:n-4].Join("source"), c.place); source.node().Is(manifest.String) {
				return source.set(fmt.Sprint(c.value))
			} else if source.node().IsScalar() {
				return source.set(c.value)
			}
		}
	}
	return c
}

// sourceOf returns the field that a replacement copies whole, if the unit shows which one that is.
func sourceOf(file *yamledit.File, source yamledit.Path, target place) place {
	kind, name := file.Scalar(source.Join("kind")), file.Scalar(source.Join("name"))
	path := strings.Split(file.Scalar(source.Join("fieldPath")), ".")
	// An overlay may have put a prefix and a suffix around the name.
	objects := slices.DeleteFunc(slices.Clone(target.units[0].Objects), func(object manifest.Object) bool {
		return kind != "" && object.Kind() != kind || !strings.Contains(object.Name(), name) || object.Get(path...).String() != target.node().String()
	})
	if len(objects) != 1 || file.Has(source.Join("options")) {
		return place{}
	}
	return place{target.units, objects[0], path}
}
