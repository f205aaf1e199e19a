package fix

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"landfall/internal/atomicfile"
	"landfall/internal/manifest"
	"landfall/internal/render/kustomize"
)

// A File is one file that a plan changes.
type File struct {
	Path string
	// Before is nil for a new file.
	Before, After []byte
}

// files lists new files, then the kustomizations that include them, then the
// rest. So nothing names what is not yet there, wherever the writing stops.
func (d *disk) files(e edits) []File {
	var created, kustomizations, others []File
	for _, path := range slices.Sorted(maps.Keys(e)) {
		// A file that cannot be opened was edited only by being made.
		switch before, err := d.open(nil, path); {
		case err != nil:
			created = append(created, File{Path: path, After: e[path].Bytes()})
		case bytes.Equal(before.Bytes(), e[path].Bytes()):
		case slices.Contains(kustomize.FileNames(), filepath.Base(path)):
			kustomizations = append(kustomizations, File{path, before.Bytes(), e[path].Bytes()})
		default:
			others = append(others, File{path, before.Bytes(), e[path].Bytes()})
		}
	}
	return slices.Concat(created, kustomizations, others)
}

// Write puts the plan's files in place. It changes none if one is read-only,
// has changed since it was read, or finds no room.
func (p *Plan) Write() error {
	const hint = "--diff shows the edits"
	changes := make([]atomicfile.Change, len(p.Files))
	for i, file := range p.Files {
		if info, err := os.Stat(file.Path); err == nil && info.Mode()&0o200 == 0 {
			return manifest.Errorf(manifest.WholeFile(file.Path), "the file is read-only").WithHint("no file was changed; " + hint)
		}
		changes[i] = atomicfile.Change{Path: file.Path, Old: append([]byte{}, file.Before...), New: file.After} // a nil Old would replace anything
	}
	if err := atomicfile.Update(changes...); err != nil {
		return manifest.Errorf(manifest.Position{}, "%w", err).WithHint(hint)
	}
	return nil
}
