// Package source gives the stages their files: those of the disk, those of a git
// commit, or either under edits that are held in memory.
//
// All three have the same absolute paths, so what is made of one compares with what is
// made of another. A file is read once, and a text is parsed once wherever it lies.
package source

import (
	"bytes"
	"errors"
	"hash/maphash"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"landfall/internal/manifest"
	"landfall/internal/once"
)

// An FS holds files as they were when they were first read. It is safe for concurrent use.
// Its methods take clean absolute paths.
type FS struct {
	*stored
	edits  map[string][]byte
	edited *once.Map[string, *File]
	// editedIn has the paths of the edits by their folder.
	editedIn map[string][]string
}

// stored is what an FS shares with those that add edits to it.
type stored struct {
	store
	*texts
	entries  once.Map[string, Entry]
	listings once.Map[string, []Entry]
	files    once.Map[string, *File]
	read     sync.Map // the paths of files
	lastEdit sync.Map // path to the *File that last stood in for it
}

// texts is what an FS shares with those of other commits.
type texts struct {
	describe func(*manifest.Source)
	first    sync.Map // a hash of the text to the first *File that had it
}

// A store is where an FS reads from. No path that it is given has a link before its last name.
type store interface {
	typeOf(path string) (fs.FileMode, error)
	follow(link string) (string, error)
	list(dir string) ([]Entry, error)
	readFile(path string) (*manifest.Source, error)
}

// An Entry is a file, a folder or, in a listing, a link.
type Entry struct {
	Path string
	Type fs.FileMode
}

// IsDir reports whether the entry is a folder.
func (e Entry) IsDir() bool { return e.Type.IsDir() }

// IsLink reports whether the entry is a symbolic link.
func (e Entry) IsLink() bool { return e.Type&fs.ModeSymlink != 0 }

// Name returns the last part of the entry's path.
func (e Entry) Name() string { return filepath.Base(e.Path) }

// A File is a text, and its documents as they are written.
type File struct {
	Source    *manifest.Source
	Documents func() ([]*manifest.Node, error)
}

// Disk returns the files of this machine. describe, which may be nil, sees each source before anyone else does.
func Disk(describe func(*manifest.Source)) *FS {
	return &FS{stored: &stored{store: disk{}, texts: &texts{describe: describe}}}
}

// IsCommit reports whether the files are those of a commit, which no other program can see.
func (f *FS) IsCommit() bool { return f.store != disk{} }

// WithEdits returns the files with other contents, by path, in place of theirs or beside them.
func (f *FS) WithEdits(edits map[string][]byte) *FS {
	editedIn := map[string][]string{}
	for path := range edits {
		editedIn[filepath.Dir(path)] = append(editedIn[filepath.Dir(path)], path)
	}
	return &FS{stored: f.stored, edits: edits, edited: new(once.Map[string, *File]), editedIn: editedIn}
}

// Changed lists the files that differ in another FS of the same disk or commit.
func (f *FS) Changed(other *FS) []string {
	var paths []string
	for path, text := range f.edits {
		if theirs, ok := other.edits[path]; !ok || !bytes.Equal(text, theirs) {
			paths = append(paths, path)
		}
	}
	for path := range other.edits {
		if _, ok := f.edits[path]; !ok {
			paths = append(paths, path)
		}
	}
	return paths
}

// Resolve follows the links in a path. Its error is a bare cause, such as fs.ErrNotExist.
func (f *FS) Resolve(path string) (Entry, error) {
	if len(f.edits) > 0 {
		parent, err := f.resolve(filepath.Dir(path))
		edited := filepath.Join(parent.Path, filepath.Base(path))
		if _, ok := f.edits[edited]; ok && err == nil {
			return Entry{Path: edited}, nil
		}
	}
	return f.resolve(path)
}

func (s *stored) resolve(path string) (Entry, error) {
	return s.entries.Do(path, func() (Entry, error) {
		if filepath.Dir(path) == path {
			return Entry{path, fs.ModeDir}, nil
		}
		parent, err := s.resolve(filepath.Dir(path))
		if err != nil {
			return Entry{}, err
		}
		entry := Entry{Path: filepath.Join(parent.Path, filepath.Base(path))}
		entry.Type, err = s.typeOf(entry.Path)
		if err == nil && entry.IsLink() {
			entry.Path, err = s.follow(entry.Path)
			if err == nil {
				entry.Type, err = s.typeOf(entry.Path)
			}
		}
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			err = failure.Err
		}
		if err != nil {
			return Entry{}, err
		}
		return entry, nil
	})
}

// Exists reports whether a path leads anywhere.
func (f *FS) Exists(path string) bool {
	_, err := f.Resolve(path)
	return err == nil
}

// List returns the entries of a folder by name, with its links as they are. The caller must not change them.
func (f *FS) List(dir string) ([]Entry, error) {
	folder, err := f.resolve(dir)
	if err != nil {
		return nil, manifest.Errorf(manifest.WholeFile(dir), "%w", err)
	}
	entries, err := f.listings.Do(folder.Path, func() ([]Entry, error) { return f.list(folder.Path) })
	for _, path := range f.editedIn[folder.Path] {
		if i, listed := slices.BinarySearchFunc(entries, path, func(e Entry, path string) int { return strings.Compare(e.Path, path) }); !listed {
			entries = slices.Insert(slices.Clone(entries), i, Entry{Path: path})
		}
	}
	return entries, err
}

// Names returns the names in a folder, as the candidates for a mistyped one.
func (f *FS) Names(dir string) []string {
	entries, _ := f.List(dir) // a folder that cannot be listed has none
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// Read returns the text of a regular file.
func (f *FS) Read(path string) (*manifest.Source, error) {
	file, err := f.Open(path)
	if err != nil {
		return nil, err
	}
	return file.Source, nil
}

// Open returns a regular file, under the name that its links lead to.
func (f *FS) Open(path string) (*File, error) {
	entry, err := f.Resolve(path)
	if err != nil {
		return nil, manifest.Errorf(manifest.WholeFile(path), "%w", err)
	}
	path = entry.Path
	if text, ok := f.edits[path]; ok {
		return f.edited.Do(path, func() (*File, error) { return f.standIn(path, text), nil })
	}
	return f.files.Do(path, func() (*File, error) {
		text, err := f.readFile(path)
		if err != nil {
			return nil, err
		}
		f.read.Store(path, true)
		if f.describe != nil {
			f.describe(text)
		}
		return f.sharingParse(text), nil
	})
}

// HasRead reports whether the file at a path with no link in it has been opened.
func (f *FS) HasRead(path string) bool {
	_, read := f.read.Load(path)
	return read
}

// standIn returns an edit as a file. One set of edits mostly repeats the last, whose parse is then kept.
func (s *stored) standIn(path string, text []byte) *File {
	if last, ok := s.lastEdit.Load(path); ok && bytes.Equal(last.(*File).Source.Text, text) {
		return last.(*File)
	}
	file := NewFile(manifest.NewSource(path, text))
	s.lastEdit.Store(path, file)
	return file
}

// NewFile returns a text that lies in no FS as a file.
func NewFile(text *manifest.Source) *File {
	return &File{text, sync.OnceValues(func() ([]*manifest.Node, error) { return manifest.Parse(text) })}
}

var textSeed = maphash.MakeSeed()

// sharingParse lets a file copy the tree of an earlier one with the same text, which costs
// less than parsing. Repositories often hold a copy of a file for each environment.
func (t *texts) sharingParse(text *manifest.Source) *File {
	file := NewFile(text)
	earlier, seen := t.first.LoadOrStore(maphash.Bytes(textSeed, text.Text), file)
	twin := earlier.(*File)
	switch {
	case !seen || !bytes.Equal(twin.Source.Text, text.Text):
		return file
	case twin.Source.Name == text.Name && twin.Source.Origin == text.Origin: // in another commit
		return twin
	}
	text.Text = twin.Source.Text // one copy is enough
	return &File{text, sync.OnceValues(func() ([]*manifest.Node, error) {
		documents, err := twin.Documents()
		if err != nil {
			return file.Documents() // for an error that names this file
		}
		return manifest.Moved(documents, func(at manifest.Position) manifest.Position { return text.At(at.Line, at.Column) }), nil
	})}
}
