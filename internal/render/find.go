package render

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/render/kustomize"
	"landfall/internal/settings"
)

// StdinPath stands for standard input.
const StdinPath = "-"

// Kind says how a target is rendered.
type Kind string

// The kinds of target.
const (
	Kustomization Kind = "kustomization"
	// Component is a kustomize component that nothing includes. It may well not build alone.
	Component Kind = "component"
	Chart     Kind = "chart"
	Manifests Kind = "manifests"
)

// Target is a root: something that is deployed as a whole.
type Target struct {
	Kind Kind
	// Path is an absolute folder, or a chart's package. For files that the user named it is the first of them, or StdinPath.
	Path string
	// Files are the files of plain manifests.
	Files []string
	// Named is true if the user named the target, and false if a search found it.
	Named bool
	// Additions has the patches and images that a deployer writes into the kustomization. It may be nil.
	Additions *manifest.Node
}

// Find returns the targets that paths stand for. A kustomization or a chart is
// one, files and standard input together are one, and any other folder is searched.
func (r *Renderer) Find(paths ...string) ([]Target, error) {
	var targets []Target
	var files []string
	for _, path := range paths {
		if path == StdinPath {
			files = append(files, path)
			continue
		}
		full, info, err := locate(path)
		if err != nil {
			return nil, err
		}
		switch name := filepath.Base(full); {
		case info.IsDir():
		case name == chartFile || slices.Contains(kustomize.FileNames(), name):
			full = filepath.Dir(full)
		case filepath.Ext(name) == ".tgz":
			targets = append(targets, Target{Kind: Chart, Path: full, Named: true})
			continue
		default:
			files = append(files, full)
			continue
		}
		if kind := folderKind(full); kind != Manifests {
			targets = append(targets, Target{Kind: kind, Path: full, Named: true})
			continue
		}
		found, err := r.Search(full)
		if err != nil {
			return nil, err
		}
		targets = append(targets, found...)
	}
	if files = once.Each(files); len(files) > 0 {
		targets = append(targets, Target{Kind: Manifests, Path: files[0], Files: files, Named: true})
	}
	return once.EachBy(targets, func(target Target) string { return target.Path }), nil
}

const chartFile = "Chart.yaml"

func folderKind(dir string) Kind {
	return kindOfFolderWith(func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	})
}

func kindOfFolderWith(exists func(name string) bool) Kind {
	switch {
	case slices.ContainsFunc(kustomize.FileNames(), exists):
		return Kustomization
	case exists(chartFile):
		return Chart
	}
	return Manifests
}

// locate returns a path made absolute, with its links resolved.
func locate(path string) (string, fs.FileInfo, error) {
	full := settings.Resolved(path)
	info, err := os.Stat(full)
	if errors.Is(err, fs.ErrNotExist) {
		err = manifest.Errorf(manifest.WholeFile(full), "no such file or folder").WithHint("check the path").
			Suggest(filepath.Base(full), manifest.NamesIn(filepath.Dir(full)))
	}
	return full, info, err
}
