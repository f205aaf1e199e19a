package yamledit

import (
	"fmt"
	"slices"
)

// Rename returns the file in which the field at path has another key, and all else as it was.
func (f *File) Rename(path Path, key string) (*File, error) {
	last := len(path) - 1
	if f.Has(path[:last].Join(key)) {
		return nil, fmt.Errorf("there is a %s beside %s already", key, path[last])
	}
	i, path := f.locate(path)
	old := f.sections[i]
	parent := old.lookup(path[:last])
	for k := 0; parent != nil && stride(parent) == 2 && k < len(parent.Content); k += 2 {
		written := parent.Content[k]
		if written.Value != path[last] {
			continue
		}
		edited, err := old.spliced(splice{old.contentStart(written), old.end(written), quotedLike(written, key)})
		if err != nil || edited.lookup(path[:last].Join(key)) == nil {
			break
		}
		sections := slices.Clone(f.sections)
		sections[i] = edited
		return newFile(f.bom, sections...), nil
	}
	return nil, ErrLayout
}
