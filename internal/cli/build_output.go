package cli

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/atomicfile"
	"landfall/internal/manifest"
	"landfall/internal/render/kustomize"
	"landfall/internal/source"
)

// buildOutput writes what build has rendered to the path of -o.
type buildOutput struct {
	path      string
	decrypted func() bool            // whether the output may hold plaintext
	hasRead   func(path string) bool // whether the build has read a file, whose links are resolved
}

// writeFile writes all objects to the one file.
func (o buildOutput) writeFile(text []byte) error {
	if err := o.refuseInput(o.path); err != nil {
		return err
	}
	return o.write(o.path, text)
}

// writeEach writes a file for each object, and returns notices of the files of other objects.
func (o buildOutput) writeEach(objects []manifest.Object) ([]manifest.Note, error) {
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
		if err := o.refuseInput(filepath.Join(o.path, names[i])); err != nil {
			return nil, err
		}
		current[names[i]] = true
	}
	for i, text := range texts {
		if err := o.write(filepath.Join(o.path, names[i]), text); err != nil {
			return nil, err
		}
	}
	var notices []manifest.Note
	entries, err := os.ReadDir(o.path)
	for _, entry := range entries {
		if isObjects, _ := filepath.Match("*_*_*.yaml", entry.Name()); isObjects && !current[entry.Name()] {
			notices = append(notices, leftOver(filepath.Join(o.path, entry.Name()), "no object of this build has this file"))
		}
	}
	return notices, err
}

// writeRoot writes one root of a tree to the file at path.
func (o buildOutput) writeRoot(path string, objects []manifest.Object) error {
	// Another root may well include this file, so it does not count that it has been read.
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

// otherRoots returns notices of the roots' files that are not among those just written.
func (o buildOutput) otherRoots(written []string) []manifest.Note {
	slices.Sort(written)
	var notices []manifest.Note
	_ = filepath.WalkDir(o.path+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if _, current := slices.BinarySearch(written, path); err == nil && !current && entry.Name() == renderedFile {
			notices = append(notices, leftOver(path, "this file's root is gone, or did not build"))
		}
		return nil
	})
	return notices
}

// leftOver only tells of a file. It may be another build's, so it is not ours to remove.
func leftOver(path, why string) manifest.Note {
	return manifest.Note{At: manifest.WholeFile(source.Resolved(path)), Text: why + "; remove it, unless it should still be deployed"}
}

func (o buildOutput) refuseInput(path string) error {
	if resolved := source.Resolved(path); o.hasRead(resolved) && !isOutputInChart(resolved) {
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
		if !isChart(dir) {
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

func (o buildOutput) write(path string, text []byte) error {
	if o.decrypted() {
		return atomicfile.WritePrivate(path, text)
	}
	return atomicfile.Write(path, text)
}
