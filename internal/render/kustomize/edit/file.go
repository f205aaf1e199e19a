// Package edit changes a kustomization file as `kustomize edit` does: it writes
// every field anew in the order that it had, with the comments moved above it.
//
// Unlike kustomize it keeps line ends and the comments at the end of the file,
// and replaces the file in one step, so that a build beside it never sees half.
package edit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"landfall/internal/atomicfile"
	"landfall/internal/manifest"
	"landfall/internal/render/kustomize"
)

// A File is a kustomization that is being edited. Its methods take fields by their names in the file.
type File struct {
	path   string
	text   string // as it was read
	fields types.Kustomization

	labelsClaims []int // see claims.go
}

// Open reads the kustomization in the current folder. As for any edit by kustomize, its type is
// filled in, and bases and the like move to their successors.
func Open() (*File, error) {
	found := existing(".")
	if len(found) == 0 {
		return nil, errors.New("there is no kustomization.yaml here; run this in the kustomization's folder, or run `kustomize create`")
	} else if len(found) > 1 {
		return nil, fmt.Errorf("there is more than one kustomization file (%s); keep one", strings.Join(found, ", "))
	}
	source, err := manifest.ReadFile(found[0])
	if err != nil {
		return nil, err
	}
	file := &File{path: found[0], text: string(source.Text)}
	if err := file.read(source); err != nil {
		return nil, err
	}
	file.fields.FixKustomization()
	return file, nil
}

// Create starts a kustomization in the current folder, which must have none.
func Create() (*File, error) {
	if found := existing("."); len(found) > 0 {
		return nil, fmt.Errorf("%s exists already; change it with `kustomize edit`", found[0])
	}
	file := &File{path: kustomize.FileNames()[0]}
	file.fields.FixKustomization()
	return file, nil
}

func existing(dir string) []string {
	var found []string
	for _, name := range kustomize.FileNames() {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			found = append(found, name)
		}
	}
	return found
}

// read refuses whatever writing the file again would lose.
func (f *File) read(source *manifest.Source) error {
	documents, err := manifest.Parse(source)
	if err != nil || len(documents) == 0 {
		return err
	}
	if len(documents) > 1 {
		return manifest.Errorf(documents[1].At, "a kustomization must be one document").WithHint("move the others to files of their own")
	}
	if err := kustomize.CheckShape(documents[0]); err != nil {
		return err
	}
	if err := f.fields.Unmarshal(f.setClaimsAside(documents[0], source.Text)); err != nil {
		return manifest.Errorf(source.At(0, 0), "%w", err)
	}
	return nil
}

// Fix moves patchesJson6902 and patchesStrategicMerge to patches, and commonLabels to labels.
func (f *File) Fix() error { return f.fields.FixKustomizationPreMarshalling(filesys.MakeFsOnDisk()) }

// Save writes the file.
func (f *File) Save() error {
	text, err := f.format()
	if err != nil {
		return err
	}
	return atomicfile.Update(atomicfile.Change{Path: f.path, Old: []byte(f.text), New: text})
}
