package kustomize

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"landfall/internal/manifest"
)

// FileNames are the names that a kustomization file may have.
func FileNames() []string {
	return []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}
}

// Builder builds kustomizations. It is safe for concurrent use.
type Builder struct{ options Options }

// New returns a Builder.
func New(options Options) *Builder { return &Builder{options: options} }

// Build renders the kustomization in a folder.
func (b *Builder) Build(context.Context, string) (Result, error) {
	return Result{}, errors.ErrUnsupported
}

// ReadFile returns a file's contents as builds see them, before any decryption.
func (b *Builder) ReadFile(path string) (*manifest.Source, error) {
	if text, ok := b.options.Overlay[path]; ok {
		return manifest.NewSource(path, text), nil
	}
	return manifest.ReadFile(path)
}

// Siblings returns the names in the folder where a path would be.
func Siblings(path string) []string {
	entries, _ := os.ReadDir(filepath.Dir(path)) // a folder that cannot be listed has no suggestions
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// Outline is what a kustomization refers to.
type Outline struct {
	Component bool
	Paths     []string
}

// Outline reads the kustomization in a folder without building it.
func (b *Builder) Outline(string) Outline { return Outline{} }
