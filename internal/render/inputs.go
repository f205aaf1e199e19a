package render

import (
	"bytes"
	"errors"
	"path/filepath"
	"slices"

	"landfall/internal/render/kustomize"
	"landfall/internal/source"
)

// Inputs are the local files and folders that a recipe reads, as far as they can be told without rendering it.
type Inputs struct {
	Files []string
	// Kustomizations and Charts are folders. Any file in one may be read.
	Kustomizations, Charts []string
	// OfPlugins are the files and folders that the settings of its plugins name.
	OfPlugins []string
	// Remote is true if it also names something that is not here, such as a remote base.
	Remote bool
}

// Inputs follows a recipe's entries to all that they lead to.
func (r *Renderer) Inputs(recipe Recipe) Inputs {
	inputs := Inputs{Files: slices.Clip(recipe.Files)}
	switch recipe.Kind {
	case Chart, Release:
		for _, name := range recipe.Options.ValuesFiles {
			inputs.Files = append(inputs.Files, source.Resolved(name))
		}
		inputs.Remote = !filepath.IsAbs(recipe.Path)
		if !inputs.Remote {
			inputs.Charts = []string{recipe.Path}
		}
	case Kustomization, Component:
		r.follow(recipe.Path, r.reader().Outline(recipe.Path, recipe.Kustomization), &inputs, map[string]bool{recipe.Path: true})
	case Manifests:
	}
	return inputs
}

func (r *Renderer) follow(dir string, outline kustomize.Outline, inputs *Inputs, seen map[string]bool) {
	inputs.Kustomizations, inputs.Remote = append(inputs.Kustomizations, dir), inputs.Remote || outline.Remote
	inputs.OfPlugins = append(inputs.OfPlugins, outline.OfPlugins...)
	if outline.File != "" {
		inputs.Files = append(inputs.Files, outline.File)
	}
	for _, path := range outline.Paths {
		if seen[path] {
			continue
		}
		seen[path] = true
		entry, _ := r.Files.Resolve(path) // the outline has only what is there
		switch {
		case !entry.IsDir():
			inputs.Files = append(inputs.Files, path)
		case r.KindOf(path) == Chart:
			inputs.Charts = append(inputs.Charts, path)
		default:
			r.follow(path, r.reader().Outline(path, nil), inputs, seen)
		}
	}
}

// All returns the files and the folders, but for those of plugins.
func (i Inputs) All() []string { return slices.Concat(i.Files, i.Kustomizations, i.Charts) }

// MayRead reports whether a change to a file may change the recipe's objects.
func (i Inputs) MayRead(file string) bool {
	return slices.ContainsFunc(append(i.All(), i.OfPlugins...), func(input string) bool { return source.Within(input, file) })
}

// BlankResources returns the manifests that a kustomization reads and that hold nothing at all, as a failed redirection leaves them.
func (r *Renderer) BlankResources(recipe Recipe) []string {
	if recipe.Kind != Kustomization {
		return nil
	}
	return slices.DeleteFunc(r.Inputs(recipe).Files, func(path string) bool {
		file, err := r.read(path)
		return err != nil || !IsManifestName(path) || !isBlank(file)
	})
}

var errMentioned = errors.New("mentioned")

// Mention reports whether a word is in any of the files. It is a cheap test of whether rendering them can give some object.
func (r *Renderer) Mention(inputs Inputs, word string) bool {
	inFile := func(path string) bool {
		mentioned, _ := r.mentions.Do([2]string{path, word}, func() (bool, error) {
			file, err := r.read(path)
			return err == nil && (bytes.Contains(file.Source.Text, []byte(word)) || isUTF16(file.Source.Text)), nil
		})
		return mentioned
	}
	inChart := func(dir string) bool {
		mentioned, _ := r.mentions.Do([2]string{dir + "/", word}, func() (bool, error) {
			return errors.Is(r.Files.Walk(dir, func(entry source.Entry) error {
				if entry.Type.IsRegular() && inFile(entry.Path) {
					return errMentioned
				}
				return nil
			}), errMentioned), nil
		})
		return mentioned
	}
	return slices.ContainsFunc(inputs.Files, inFile) || slices.ContainsFunc(inputs.Charts, inChart)
}

func isUTF16(text []byte) bool {
	return bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff"))
}
