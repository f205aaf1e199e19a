package kustomize

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/source"
)

// ErrOutsideFolder marks a path that only the load restriction refuses.
var ErrOutsideFolder = errors.New("outside the folder of the kustomization")

// input is a file, or a text that stands in for one.
type input struct {
	source *manifest.Source // what positions point into
	text   []byte           // the contents: unlike source.Text, decrypted
	// documents parses the text, once.
	documents func() ([]*manifest.Node, error)
	// unchecked, if it is set, lists what documents had to leave out.
	unchecked func() []finding.Unchecked
}

func newInput(source *manifest.Source, text []byte) *input {
	return &input{source: source, text: text, documents: sync.OnceValues(func() ([]*manifest.Node, error) {
		return manifest.ParseAs(source, text)
	})}
}

func (b *Builder) resolve(path string) (source.Entry, error) { return b.options.Files.Resolve(path) }

// read returns a file as it is stored, before any decryption.
func (b *Builder) read(path string) (*input, error) {
	return b.files.Do(path, func() (*input, error) {
		file, err := b.options.Files.Open(path)
		if err != nil {
			return nil, err
		}
		return &input{source: file.Source, text: file.Source.Text, documents: file.Documents}, nil
	})
}

// absolute returns the path that a name in this kustomization stands for.
func (l *layer) absolute(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(l.dir, name)
}

// locate resolves a name that was written at a position.
func (l *layer) locate(name string, at manifest.Position) (source.Entry, error) {
	if name == "" {
		return source.Entry{}, manifest.Errorf(at, "the path is empty").WithHint("remove the entry")
	}
	found, err := l.resolve(l.absolute(name))
	if errors.Is(err, fs.ErrNotExist) {
		failure := manifest.Errorf(at, "%s does not exist", name).WithHint("add it or correct the path, which starts from the folder of the kustomization")
		failure.Err = &fs.PathError{Op: "open", Path: l.absolute(name), Err: err}
		if nearest, ok := l.nearestPath(name); ok {
			failure.Hint = "did you mean " + nearest + "?"
		}
		return source.Entry{}, failure
	} else if err != nil {
		return source.Entry{}, manifest.Errorf(at, "%s: %w", name, err)
	}
	return found, nil
}

// nearestPath corrects the first part of a name that does not exist.
func (l *layer) nearestPath(name string) (string, bool) {
	parts := strings.Split(name, "/")
	for i := range parts {
		path := l.absolute(strings.Join(parts[:i+1], "/"))
		if _, err := l.resolve(path); err != nil {
			nearest, ok := manifest.Closest(parts[i], l.options.Files.Names(filepath.Dir(path)))
			parts[i] = nearest
			corrected := strings.Join(parts, "/")
			return corrected, ok && filesAlike(name, corrected) && !slices.Contains(l.spec.Get("resources").Strings(), corrected)
		}
	}
	return "", false
}

// filesAlike holds the stems and the extensions of two names apart, so that a long extension makes no two stems near.
// It is true of .yml and .yaml, or if one name has no extension, and false of .sh and .yaml.
func filesAlike(a, b string) bool {
	near := func(a, b string) bool {
		_, isSlip := manifest.Closest(a, []string{b})
		return a == b || isSlip
	}
	a, b = filepath.Base(a), filepath.Base(b)
	extA, extB := filepath.Ext(a), filepath.Ext(b)
	return extA == "" || extB == "" || near(extA, extB) && near(strings.TrimSuffix(a, extA), strings.TrimSuffix(b, extB))
}

// openRaw reads a file that the kustomization names, as it is stored, under the load restriction.
func (l *layer) openRaw(name string, at manifest.Position) (*input, error) {
	if file, isRemote, err := l.remoteFile(name, at); isRemote {
		return file, err
	}
	found, err := l.locate(name, at)
	if err != nil {
		return nil, err
	}
	if found.IsDir() {
		return nil, manifest.Errorf(at, "%s is a folder, and a file is needed here", name).WithHint("name each file")
	}
	reachable := l.options.Reach != "" && l.checkout == "" && source.Within(l.options.Reach, found.Path)
	if l.restricted && !source.Within(l.dir, found.Path) && !reachable {
		failure := manifest.Errorf(at, "%s is a link that leads outside the folder of the kustomization", name)
		if !source.Within(l.dir, l.absolute(name)) {
			failure = manifest.Errorf(at, "%s lies %w", name, ErrOutsideFolder)
		}
		return nil, failure.WithHint("move the file in, include its folder as a base, or pass --load-restrictor LoadRestrictionsNone")
	}
	return l.read(found.Path)
}

// openDocument reads a file of settings, which YAML 1.1 governs. It returns nil for an empty file.
func (l *layer) openDocument(entry *manifest.Node) (*manifest.Node, error) {
	file, err := l.open(entry.String(), entry.At)
	if err != nil {
		return nil, err
	}
	documents, err := file.documents()
	if err != nil || len(documents) == 0 {
		return nil, err
	}
	return documents[0].AsYAML11(), nil
}
