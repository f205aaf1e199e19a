package kernel

import (
	"maps"
	"path"
	"slices"
	"strings"

	"landfall/internal/image"
)

// NewVolume returns a volume that is one folder, or one file if top says so.
func NewVolume(top Attributes, content Content) *Volume {
	node := &inode{Attributes: top}
	if top.Kind == image.File {
		node.store(content)
		node.Caps = top.Caps
	}
	return volumeOf(node)
}

// Top describes the volume's top folder as it is now.
func (v *Volume) Top() Attributes {
	return v.top.Attributes
}

// Put adds an entry at a relative path with no check, and root's folders of mode 0755 above it.
func (v *Volume) Put(name string, attributes Attributes, content Content) {
	dir := v.top
	parts := strings.Split(strings.Trim(path.Clean("/"+name), "/"), "/")
	for _, part := range parts[:len(parts)-1] {
		if next := dir.children[part]; next == nil || !next.IsDir() {
			dir.set(part, &inode{Attributes: Attributes{Kind: image.Dir, Mode: 0o755, Origin: attributes.Origin}})
		}
		dir = dir.children[part]
	}
	dir.set(parts[len(parts)-1], NewVolume(attributes, content).top)
}

// Walk visits the entries that the model knows of, parents first, by their path
// from the top, which is ".". The visitor may change the attributes.
func (v *Volume) Walk(visit func(name string, attributes *Attributes, content Content)) {
	var walk func(name string, node *inode)
	walk = func(name string, node *inode) {
		visit(name, &node.Attributes, node.content)
		for _, child := range slices.Sorted(maps.Keys(node.children)) {
			if node.children[child] != nil {
				walk(path.Join(name, child), node.children[child])
			}
		}
	}
	walk(".", v.top)
}

// subPath returns the entry that a subPath names. The kubelet makes what is
// missing, owned by root and with the mode of the volume's top.
func (v *Volume) subPath(name string) *inode {
	node := v.top
	for part := range strings.SplitSeq(strings.Trim(path.Clean("/"+name), "/"), "/") {
		if part == "" || !node.IsDir() {
			break
		}
		if node.children[part] == nil {
			made := Attributes{Kind: image.Dir, Mode: v.top.Mode, Origin: SubPath, Unknown: v.top.Unknown, Unlisted: node.Unlisted}
			if node.Mode&ModeSetGID != 0 {
				made.GID = node.GID
			}
			node.set(part, &inode{Attributes: made})
		}
		node = node.children[part].reach()
	}
	return node
}

// Mount attaches a volume at m.Path, making the mount point and its parents as the
// runtime would. It fails where a file would cover a folder, or a folder a file.
func (f *FS) Mount(m Mount) (*Mount, *Denial) {
	m.top = m.Volume.subPath(m.SubPath)
	runtime := f.Admin(MountPoint)
	at, denial := runtime.makePath(m.Path, m.top.IsDir())
	if denial != nil {
		return nil, denial
	}
	if at.node.IsDir() != m.top.IsDir() {
		return nil, at.deny(ENOTDIR, at.path)
	}
	m.Path = at.path
	f.mounts[mountPoint{at.mount, at.node}] = &m
	f.order = append(f.order, &m)
	return &m, nil
}

// Copy returns a volume that holds the image's folder at a path, as containerd makes for
// a VOLUME. It is for use before anything is mounted there.
func (f *FS) Copy(dir string) *Volume {
	found, denial := f.Admin(FromImage).find(dir, true)
	if denial != nil || !found.node.IsDir() || found.mount != f.root {
		return NewVolume(Attributes{Kind: image.Dir, Mode: 0o755, Origin: FromImage}, Content{})
	}
	return volumeOf(&inode{Attributes: found.node.Attributes, image: found.node.image, lower: found.node.lower})
}

// makePath returns the entry at a path, making it and its parents if need be. As
// in runc, a link that leads nowhere is followed, and its target made.
func (t *Task) makePath(name string, asDir bool) (*dirEntry, *Denial) {
	for {
		found, denial := t.resolve(name, true)
		switch {
		case denial.Is(ENOENT) && found != nil:
			t.create(found, image.Dir, 0o755)
		case denial != nil:
			return nil, denial
		case found.node != nil:
			return found, nil
		case asDir:
			t.create(found, image.Dir, 0o755)
		default:
			t.create(found, image.File, 0o644)
		}
	}
}
