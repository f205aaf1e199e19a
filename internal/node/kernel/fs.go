package kernel

import (
	"context"
	"maps"
	"path"
	"slices"

	"landfall/internal/image"
	"landfall/internal/manifest"
)

// The special bits of a mode.
const (
	ModeSetUID = 0o4000
	ModeSetGID = 0o2000
	ModeSticky = 0o1000
)

// Origin says how an entry came to be.
type Origin uint8

// The origins of an entry.
const (
	Written    Origin = iota // by a process: see Info.Writer
	FromImage                // also the copy that containerd makes of a VOLUME
	FromVolume               // the top folder of a volume, or what it holds from the start
	FromSystem               // /proc, /sys, /dev, /etc/hosts and the like
	MountPoint               // made by the runtime to mount on, or a parent of that
	WorkDir                  // made by the runtime as the working directory, or a parent of that
	SubPath                  // made by the kubelet for a subPath
)

// Attributes are what an inode holds besides its content.
type Attributes struct {
	Kind     image.Kind
	Mode     uint32 // the low twelve bits of st_mode
	UID, GID int64
	Size     int64
	Link     string // a symlink's target
	Caps     image.FileCaps
	Format   image.Format
	// Costly is true of an image's file that ReadFile would need a pass over its layer for.
	Costly bool

	Origin Origin
	Writer any // the Actor of the task that created it
	// Unknown is set where the owner and mode are a guess, and says so.
	Unknown string
	// Unlisted is set on a folder that may hold entries that the model lacks, and says why.
	Unlisted string
}

// Info describes an entry as one container sees it.
type Info struct {
	Attributes
	Path  string // absolute, with no links in it
	Mount *Mount // the mount that it lies in; nil only in the zero Info
}

// IsDir reports whether the entry is a folder.
func (a Attributes) IsDir() bool {
	return a.Kind == image.Dir
}

// Content is what a file holds. The zero value is an empty file.
type Content struct {
	Data    []byte         // must not be changed
	Unknown bool           // Data means nothing: a Secret's value, a program's output, a binary
	Source  *manifest.Node // the ConfigMap value that it came from, if any
	// Confidential marks a script from a Secret. It may be followed, but not shown.
	Confidential bool
}

// A Volume is a tree of files that can be mounted in any number of containers.
type Volume struct {
	top *inode
}

// A Mount places a volume, or a part of one, in a container.
type Mount struct {
	Path     string // where, with no links in it
	ReadOnly bool
	// Name is that of the pod's volume. It is empty for the root and for what the runtime mounts.
	Name    string
	Volume  *Volume
	SubPath string
	At      manifest.Position // of the volumeMount, or of readOnlyRootFilesystem

	top *inode
}

type inode struct {
	Attributes
	content  Content
	children map[string]*inode // those looked up or changed so far; nil marks one that is absent

	changes *changes // those of its volume
	noted   int      // its place in changes.reached, from 1

	// What still shows through from an image.
	image *image.Image
	lower string       // the path in it, for a folder
	entry *image.Entry // for a file that has not been written
}

// An FS is the file system of one container.
type FS struct {
	// OnLookup, if set, is told of each folder that a name is looked up in, so that the work can be bounded.
	OnLookup func(folder string)

	ctx    context.Context
	root   *Mount
	mounts map[mountPoint]*Mount
	order  []*Mount
	err    error
}

type mountPoint struct {
	parent *Mount
	node   *inode
}

// NewFS returns a file system whose root is a private, writable view of an image.
// Layers are read under ctx, as calls reach them.
func NewFS(ctx context.Context, img *image.Image) *FS {
	top := &inode{Attributes: Attributes{Kind: image.Dir, Mode: 0o755, Origin: FromImage}, image: img, lower: "/"}
	fs := volumeOf(top).FS()
	fs.ctx = ctx
	return fs
}

// FS returns a file system whose root is the volume.
func (v *Volume) FS() *FS {
	return &FS{root: &Mount{Path: "/", Volume: v, top: v.top}, mounts: map[mountPoint]*Mount{}}
}

// Root returns the mount of the image.
func (f *FS) Root() *Mount {
	return f.root
}

// Mounts returns what has been mounted in it, in order.
func (f *FS) Mounts() []*Mount {
	return f.order
}

// Err returns the first failure to read the image. After one, no answer can be trusted.
func (f *FS) Err() error {
	return f.err
}

// Admin returns a task of root that passes every check, as the runtime does while it sets a container up.
func (f *FS) Admin(origin Origin) *Task {
	return &Task{FS: f, Dir: "/", Umask: 0o022, Origin: origin, forced: true}
}

func (f *FS) failed(err error) *Denial {
	if f.err == nil {
		f.err = err
	}
	return &Denial{Errno: EIO, Unknown: err.Error()}
}

// child returns the entry of a folder, or nil.
func (f *FS) child(dir *inode, name string) (*inode, *Denial) {
	if node, decided := dir.children[name]; decided || dir.image == nil {
		return node.reach(), nil
	}
	lower := path.Join(dir.lower, name)
	entry, err := dir.image.Lstat(f.ctx, lower)
	if err != nil {
		return nil, f.failed(err)
	}
	var node *inode
	if entry != nil {
		node = &inode{Attributes: Attributes{
			Kind: entry.Kind, Mode: entry.Mode, UID: entry.UID, GID: entry.GID, Size: entry.Size,
			Link: entry.Link, Caps: entry.Caps, Format: entry.Format, Costly: !entry.Kept(), Origin: FromImage,
		}}
		if entry.Kind == image.Dir {
			node.image, node.lower = dir.image, lower
		} else {
			node.entry = entry
		}
	}
	dir.set(name, node)
	return node, nil
}

func (f *FS) names(dir *inode) ([]string, *Denial) {
	names := slices.Collect(maps.Keys(dir.children))
	if dir.image != nil {
		lower, err := dir.image.List(f.ctx, dir.lower)
		if err != nil {
			return nil, f.failed(err)
		}
		names = append(names, lower...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		node, decided := dir.children[name]
		return decided && node == nil
	}), nil
}

// read returns the content of a file. A binary's is unknown: it would cost a pass over its layer.
func (f *FS) read(node *inode) (Content, *Denial) {
	switch {
	case node.entry == nil:
		return node.content, nil
	case node.Kind != image.File || node.Format == image.ELF || node.Size > image.MaxFileSize:
		return Content{Unknown: true}, nil
	}
	data, err := node.entry.Read(f.ctx)
	if err != nil {
		return Content{}, f.failed(err)
	}
	return Content{Data: data}, nil
}
