package secret

import (
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/secret/sops"
)

// KeptFile is a SOPS file that Keep mode has handed to a build as it is.
type KeptFile struct {
	Name string
	// Parsed says that the build took its ciphertext for values. Otherwise it took the file
	// whole, which the program that gets it may decrypt.
	Parsed bool
}

func (r *Reader) noteKept(source *manifest.Source, parsed bool) {
	if r == nil {
		return
	}
	file, err := r.parse(source)
	isForUs := func(part *sops.File) bool { return part.Encrypted() && !decryptedInCluster(part) }
	if err != nil || file != nil && slices.ContainsFunc(file.parts, isForUs) {
		r.kept.Store(KeptFile{Name: source.Name, Parsed: parsed}, true)
	}
}

// Kept lists, by name, the files that have been left encrypted so far.
func (r *Reader) Kept() []KeptFile {
	var files []KeptFile
	for file := range r.kept.Range {
		files = append(files, file.(KeptFile))
	}
	slices.SortFunc(files, func(a, b KeptFile) int { return strings.Compare(a.Name, b.Name) })
	return files
}
