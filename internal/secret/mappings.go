package secret

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"landfall/internal/settings"
	"landfall/internal/source"
)

// Mappings finds the raw KMS files that the user and the repository's settings name.
// It is safe for concurrent use, and nil finds none.
type Mappings struct {
	// Given come from the user, and win over the settings.
	Given []RawFile
	// Variable gives the value of a variable that a mapping may use, and else "".
	Variable func(name string) string

	finding  sync.Once
	settings *settings.Finder
	byDir    memo[string, []RawFile]
}

// Near returns the mappings that may concern an absolute path: the user's, and those of the
// nearest settings above it.
func (m *Mappings) Near(path string) ([]RawFile, error) {
	if m == nil {
		return nil, nil
	}
	m.finding.Do(func() { m.settings = settings.NewFinder(source.Disk(nil)) })
	dir := filepath.Dir(path)
	return m.byDir.get(dir, func() ([]RawFile, error) {
		files := slices.Clone(m.Given)
		found, err := m.settings.Find(dir)
		if found != nil {
			for _, mapping := range found.KMS {
				files = append(files, RawFile{KMSFile: mapping, Dir: found.Dir, settings: found})
			}
		}
		for i := range files {
			files[i].variable = m.Variable
		}
		return files, err
	})
}

// Raw returns the plaintext that raw ciphertext gives an absolute path, whether or not a file is
// there, or nil if the path has no mapping. In Keep mode none has. Masked, the text is Placeholder.
func (r *Reader) Raw(ctx context.Context, path string) ([]byte, error) {
	if r.Mode() == Keep {
		return nil, nil
	}
	files, err := r.mappings.Near(path)
	found := slices.IndexFunc(files, func(file RawFile) bool { return file.PlaintextPath() == path })
	switch {
	case found < 0:
		return nil, err
	case r.masks():
		if !strings.Contains(files[found].Ciphertext, "$") { // else the file is chosen at deploy time
			if _, err := files[found].Read(); err != nil {
				return nil, err
			}
		}
		return []byte(Placeholder), nil
	}
	return r.rawTexts.get(path, func() ([]byte, error) {
		plaintext, err := files[found].Decrypt(ctx, r.keys)
		if err != nil {
			return nil, err
		}
		r.used.Store(true)
		r.redactor.Add(string(plaintext))
		return append([]byte{}, plaintext...), nil // not nil, even for an empty file
	})
}
