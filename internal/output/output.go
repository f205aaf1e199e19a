// Package output writes rendered objects to files, for build -o. It never replaces an input.
package output

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/atomicfile"
	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/render/kustomize"
	"landfall/internal/source"
)

// A Target is the file or folder that -o names.
type Target struct {
	Path      string
	Decrypted func() bool            // whether the output may hold plaintext
	HasRead   func(path string) bool // whether the build has read a file, whose links are resolved
}

// WriteFile writes all objects to the one file.
func (o Target) WriteFile(text []byte) error {
	if err := o.refuseInput(o.Path); err != nil {
		return err
	}
	return o.write(o.Path, text)
}

// WriteEach writes a file for each object, and returns notices of the files of other objects.
func (o Target) WriteEach(objects []manifest.Object) ([]manifest.Note, error) {
	names, err := kustomize.OutputNames(objects)
	if err != nil {
		return nil, err
	}
	texts, current := make([][]byte, len(objects)), map[string]bool{}
	for i, object := range objects {
		texts[i], err = object.AppendYAML(nil)
		if err != nil {
			return nil, err
		}
		if err := o.refuseInput(filepath.Join(o.Path, names[i])); err != nil {
			return nil, err
		}
		current[names[i]] = true
	}
	for i, text := range texts {
		if err := o.write(filepath.Join(o.Path, names[i]), text); err != nil {
			return nil, err
		}
	}
	var notices []manifest.Note
	entries, err := os.ReadDir(o.Path)
	for _, entry := range entries {
		if isObjects, _ := filepath.Match("*_*_*.yaml", entry.Name()); isObjects && !current[entry.Name()] {
			notices = append(notices, LeftOver(filepath.Join(o.Path, entry.Name()), "no object of this build has this file"))
		}
	}
	return notices, err
}

// WriteUnit writes one unit of a tree to the file at path.
func (o Target) WriteUnit(path string, objects []manifest.Object) error {
	// Another unit may well include this file, so it does not count that it has been read.
	resolved := source.Resolved(path)
	if slices.ContainsFunc(objects, func(object manifest.Object) bool { return object.At.File() == resolved }) {
		return replacesInput(path)
	}
	text, err := manifest.EmitYAML(objects)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return o.write(path, text)
}

// LeftOver only tells of a file. It may be another build's, so it is not ours to remove.
func LeftOver(path, why string) manifest.Note {
	return manifest.Note{At: manifest.WholeFile(source.Resolved(path)), Text: why + "; remove it, unless it should still be deployed"}
}

func (o Target) refuseInput(path string) error {
	if resolved := source.Resolved(path); o.HasRead(resolved) && !isOutputInChart(resolved) {
		return replacesInput(path)
	}
	return nil
}

func replacesInput(path string) error {
	return manifest.Errorf(manifest.WholeFile(source.Resolved(path)), "the output would replace this file, which is an input of the build").
		WithHint("give -o another path")
}

// isOutputInChart tells an earlier output in a chart's folder, all of which is read, from the chart's own files.
func isOutputInChart(path string) bool {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if !source.Disk(nil).Exists(filepath.Join(dir, render.ChartFile)) {
			continue
		}
		first, _, _ := strings.Cut(strings.TrimPrefix(path, dir+string(filepath.Separator)), string(filepath.Separator))
		source, err := manifest.ReadFile(path)
		if err != nil || slices.Contains(append(kustomize.FileNames(), "templates", "crds", "files"), first) {
			return false
		}
		objects, err := manifest.ReadObjects(source)
		return err == nil && (len(objects) > 0 || len(source.Text) == 0)
	}
	return false
}

func (o Target) write(path string, text []byte) error {
	if o.Decrypted() {
		return atomicfile.WritePrivate(path, text)
	}
	return atomicfile.Write(path, text)
}
