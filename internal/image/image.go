// Package image turns an image reference into its configuration and a read-only
// file tree, from an OCI layout, an image archive or a registry.
//
// Nothing is unpacked. A layer is read when a lookup first reaches it, in one
// streaming pass that records every entry and keeps the scripts and configuration
// files. Both are cached by the layer's digest. Images are untrusted: their paths
// are only ever keys of an index.
package image

import (
	"context"
	"fmt"
	"path"
	"slices"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Config is what an image says about the process to start.
type Config = v1.Config

// An Image is immutable and safe for concurrent use.
type Image struct {
	Digest       string // of the manifest for the chosen platform
	OS           string
	Architecture string
	Config       Config
	Layers       []*Layer // lowest first

	entries sync.Map // path to *Entry: every container of an image looks up much the same paths
}

// Kind is the type of a file.
type Kind uint8

// The kinds of file. Special stands for devices, pipes and sockets.
const (
	File Kind = iota
	Dir
	Symlink
	Special
	whiteout // hides the entry of the same name in lower layers
	hardLink // to a file of a lower layer
)

// Format is how the kernel would run a file, judged by its first bytes.
type Format uint8

// The formats of a file.
const (
	Data   Format = iota // not something that the kernel can run
	Script               // starts with #!
	ELF
)

// FileCaps is a file's security.capability attribute. Bit N is capability N.
type FileCaps struct {
	Permitted, Inheritable uint64
	Effective              bool
}

// An Entry describes one file of an image.
type Entry struct {
	Kind     Kind
	Mode     uint32 // the low twelve bits of st_mode
	UID, GID int64
	Size     int64
	Link     string // a symlink's target
	Caps     FileCaps
	Format   Format

	layer    *Layer
	content  location
	opaque   bool // a folder that hides what lower layers have in it
	implicit bool // a folder that the layer only names as a parent
}

// Lstat returns the entry at an absolute, clean path, or nil if there is none.
// It follows no symlink, in any part of the path. The caller must not change the entry.
func (i *Image) Lstat(ctx context.Context, name string) (*Entry, error) {
	if known, ok := i.entries.Load(name); ok {
		return known.(*Entry), nil
	}
	entry, err := lstat(ctx, i.Layers, name)
	if err == nil {
		i.entries.Store(name, entry)
	}
	return entry, err
}

func lstat(ctx context.Context, layers []*Layer, name string) (*Entry, error) {
	var implied *Entry
	if name == "/" { // runtimes make the root themselves
		return &Entry{Kind: Dir, Mode: 0o755}, nil
	}
	size := 0
	for at, layer := range slices.Backward(layers) {
		files, err := layer.indexWithin(ctx, &size)
		if err != nil {
			return nil, err
		}
		entry := files.find(name)
		switch {
		case entry == nil:
		case entry.Kind == whiteout, implied != nil && entry.Kind != Dir:
			return implied, nil
		case entry.implicit:
			implied = entry
		case entry.Kind == hardLink:
			return lstat(ctx, layers[:at], entry.Link)
		default:
			entry.layer = layer
			return entry, nil
		}
		if files.hidesLower(path.Dir(name)) {
			break
		}
	}
	return implied, nil
}

// List returns the sorted names in the folder at a path such as Lstat takes.
func (i *Image) List(ctx context.Context, dir string) ([]string, error) {
	present, size := map[string]bool{}, 0
	for _, layer := range slices.Backward(i.Layers) {
		files, err := layer.indexWithin(ctx, &size)
		if err != nil {
			return nil, err
		}
		for name, kind := range files.children(dir) {
			if _, decided := present[name]; !decided {
				present[name] = kind != whiteout
			}
		}
		if files.hidesLower(dir) {
			break
		}
	}
	names := make([]string, 0, len(present))
	for name, there := range present {
		if there {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// Read returns the content of a regular file of at most MaxFileSize bytes.
// Scripts and configuration files come from the cache; any other file costs a
// pass over its layer, the first time. The caller must not change the result.
func (e *Entry) Read(ctx context.Context) ([]byte, error) {
	if e.Kind != File || e.Size == 0 {
		return nil, nil
	}
	if e.Size > MaxFileSize {
		return nil, fmt.Errorf("%w: it has %d bytes, and the limit is %d", ErrTooLarge, e.Size, MaxFileSize)
	}
	return e.layer.read(ctx, e)
}

// Kept reports whether Read is cheap.
func (e *Entry) Kept() bool {
	return e.Size == 0 || e.content.chunk > 0
}
