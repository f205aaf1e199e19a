package kustomize

import (
	"bytes"
	"hash/maphash"
	"sync"

	"landfall/internal/manifest"
	"landfall/internal/once"
)

// Disk holds files as they were when they were first read. The zero value is ready.
type Disk struct {
	files    once.Map[string, *input]
	overlaid sync.Map // path → the *input that last stood in for it
	byText   sync.Map // a hash of the text → the first *input that had it
}

// HasRead reports whether a build has asked for the file at a path, which has no link in it.
func (d *Disk) HasRead(path string) bool { return d.files.Has(path) }

// standIn returns a text from an Overlay as a file. One overlay mostly repeats the last, whose parse is then kept.
func (d *Disk) standIn(path string, text []byte) *input {
	if last, ok := d.overlaid.Load(path); ok && bytes.Equal(last.(*input).text, text) {
		return last.(*input)
	}
	file := newInput(manifest.NewSource(path, text), text)
	d.overlaid.Store(path, file)
	return file
}

var textSeed = maphash.MakeSeed()

// sharingParse lets a file copy the tree of an earlier one with the same text, which costs
// less than parsing. Repositories often hold a copy of a file for each environment.
func (d *Disk) sharingParse(file *input) *input {
	earlier, seen := d.byText.LoadOrStore(maphash.Bytes(textSeed, file.text), file)
	twin := earlier.(*input)
	if !seen || !bytes.Equal(twin.text, file.text) {
		return file
	}
	parse := file.documents
	file.documents = sync.OnceValues(func() ([]*manifest.Node, error) {
		documents, err := twin.documents()
		if err != nil {
			return parse() // for an error that names this file
		}
		return manifest.Moved(documents, func(at manifest.Position) manifest.Position { return file.source.At(at.Line, at.Column) }), nil
	})
	return file
}

// ReadFile returns a file as builds see it, before any decryption. It is read once.
func (b *Builder) ReadFile(path string) (*manifest.Source, error) {
	file, err := b.read(path)
	if err != nil {
		return nil, err
	}
	return file.source, nil
}

func (b *Builder) read(path string) (*input, error) {
	if text, ok := b.options.Overlay[path]; ok {
		return b.files.Do(path, func() (*input, error) { return b.options.Disk.standIn(path, text), nil })
	}
	return b.options.Disk.files.Do(path, func() (*input, error) {
		source, err := manifest.ReadFile(path)
		if err != nil {
			return nil, err
		}
		b.options.Remotes.Describe(source)
		return b.options.Disk.sharingParse(newInput(source, source.Text)), nil
	})
}
