package node

import (
	"context"
	"fmt"
	"strings"

	"landfall/internal/image"
	"landfall/internal/node/kernel"
	"landfall/internal/placeholder"
)

// Create does what the runtime does up to the exec of the command: it mounts everything,
// makes what is missing and enters the working directory. The process must have an
// Image. A container that restarts is created again, and loses what it wrote outside volumes.
//
// A denial means that the container cannot be created. Pod.Findings has those that are certain.
func (s *Sandbox) Create(ctx context.Context, p *Process) (*kernel.Task, *kernel.Denial) {
	return s.create(ctx, p, true)
}

// create leaves out what every container has unless whole is set, which saves reading layers.
func (s *Sandbox) create(ctx context.Context, p *Process, whole bool) (*kernel.Task, *kernel.Denial) {
	fs := kernel.NewFS(ctx, p.Image)
	if whole {
		p.prepareRoot(fs)
		p.mountSystem(fs)
		p.makeImageVolumes(fs)
	}
	for _, mount := range p.Mounts {
		if mount.Implicit && !whole || placeholder.HasUnknown(mount.Path) {
			continue
		}
		if denial := s.mount(ctx, fs, p, mount); denial != nil {
			return nil, denial
		}
	}
	runtime := fs.Admin(kernel.WorkDir)
	if denial := enterWorkDir(runtime, p.Dir); denial != nil {
		return nil, denial
	}
	if root := fs.Root(); p.ReadOnlyRoot {
		root.ReadOnly, root.At = true, p.Container.At(contextKey, "readOnlyRootFilesystem")
	}
	return &kernel.Task{Credentials: p.Credentials, FS: fs, Network: s.Pod.Network, Dir: runtime.Dir, Umask: 0o022, MaxID: s.Pod.MaxID}, nil
}

func (s *Sandbox) mount(ctx context.Context, fs *kernel.FS, p *Process, mount Mount) *kernel.Denial {
	var files *kernel.Volume
	switch attachment := s.Attached[mount.Volume]; {
	case attachment != nil:
		files = attachment.Files
	case mount.Volume.Kind == ImageCopy:
		files = kernel.NewFS(ctx, p.Image).Copy(mount.Path)
	default:
		files = s.Pod.attach(mount.Volume, mount.Volume.fresh(), false).Files
	}
	placed := kernel.Mount{Path: mount.Path, ReadOnly: mount.ReadOnly, Name: mount.Volume.Name, Volume: files, SubPath: mount.SubPath, At: mount.At}
	_, denial := fs.Mount(placed)
	if !denial.Is(kernel.ENOTDIR) || mount.isCertain() {
		return denial
	}
	// What is mounted here was only guessed to be a folder, or a file. Take the user to be right.
	other := files.Top()
	other.Kind, other.Unknown = image.File, "what is mounted at "+mount.Path+" is not known"
	if denial.Blocker.IsDir() {
		other.Kind, other.Unlisted = image.Dir, other.Unknown
	}
	placed.Volume, placed.SubPath = kernel.NewVolume(other, kernel.Content{Unknown: true}), ""
	_, denial = fs.Mount(placed)
	if mount.Implicit {
		return nil
	}
	return denial
}

// isCertain reports whether the manifests show that what is mounted is a file, or that it is a folder.
func (m Mount) isCertain() bool {
	switch m.Volume.Kind {
	case Projected:
		return !m.Implicit && (m.SubPath == "" || m.Volume.Top.Unlisted == "" && !placeholder.HasUnknown(m.SubPath))
	case EmptyDir, Claim:
		return m.SubPath == "" && m.Volume.Top.Unlisted == ""
	default:
		return false
	}
}

// prepareRoot makes the runtime's own changes to the top of the image.
func (p *Process) prepareRoot(fs *kernel.FS) {
	runtime := fs.Admin(kernel.MountPoint)
	runtime.Chmod("/", p.Pod.Runtime.RootMode)
	if p.Pod.Runtime.MakesRun {
		runtime.MkdirAll("/run", 0o755)
	}
}

// makeImageVolumes is CRI-O's way with a VOLUME: one that is missing is made for the process.
func (p *Process) makeImageVolumes(fs *kernel.FS) {
	if p.Pod.Runtime.copiesImageVolume {
		return
	}
	runtime := fs.Admin(kernel.MountPoint)
	for _, dir := range p.imageVolumes() {
		if _, denial := runtime.Stat(dir); denial.Is(kernel.ENOENT) && runtime.MkdirAll(dir, 0o755) == nil {
			runtime.Chown(dir, p.User.Value, p.Group.Value)
		}
	}
}

// enterWorkDir makes the folder if it is missing, which root cannot do in a read-only volume.
func enterWorkDir(runtime *kernel.Task, dir string) *kernel.Denial {
	_, missing := runtime.Stat(dir)
	if missing.Is(kernel.ENOENT) {
		if missing.Blocker.Mount.ReadOnly && missing.Unknown == "" && !placeholder.HasUnknown(dir) {
			return &kernel.Denial{Errno: kernel.EROFS, Path: dir, Blocker: missing.Blocker}
		}
		runtime.MkdirAll(dir, 0o755)
	}
	return runtime.Chdir(dir)
}

// mountSystem mounts /dev, /proc and /sys, with as much in them as scripts rely on.
func (p *Process) mountSystem(fs *kernel.FS) {
	privileged := isTrue(p.security().Privileged)
	system := func(kind image.Kind, mode uint32) kernel.Attributes {
		return kernel.Attributes{Kind: kind, Mode: mode, Origin: kernel.FromSystem}
	}
	unlisted := func(mode uint32) kernel.Attributes {
		dir := system(image.Dir, mode)
		dir.Unlisted = "what the node's kernel shows there is not known"
		return dir
	}
	dev, proc := kernel.NewVolume(unlisted(0o755), kernel.Content{}), kernel.NewVolume(unlisted(0o555), kernel.Content{})
	link := func(target string) kernel.Attributes {
		return kernel.Attributes{Kind: image.Symlink, Mode: 0o777, Link: target, Origin: kernel.FromSystem}
	}
	for name := range strings.FieldsSeq("null zero full random urandom tty ptmx") {
		dev.Put(name, system(image.Special, 0o666), kernel.Content{})
	}
	dev.Put("fd", link("/proc/1/fd"), kernel.Content{})
	proc.Put("self", link("1"), kernel.Content{})
	proc.Put("1", unlisted(0o555), kernel.Content{})
	proc.Put("1/fd", unlisted(0o555), kernel.Content{})
	// runc gives the pipes of the standard streams to the container's user.
	pipe := kernel.Attributes{Kind: image.Special, Mode: p.Pod.Runtime.StreamMode, UID: p.User.Value, Origin: kernel.FromSystem}
	for descriptor, name := range []string{"stdin", "stdout", "stderr"} {
		proc.Put(fmt.Sprint("1/fd/", descriptor), pipe, kernel.Content{})
		dev.Put(name, link(fmt.Sprint("/proc/1/fd/", descriptor)), kernel.Content{})
	}
	for _, mount := range []kernel.Mount{
		{Path: "/dev", Volume: dev},
		{Path: "/dev/shm", Volume: kernel.NewVolume(system(image.Dir, 0o1777), kernel.Content{})},
		{Path: "/proc", Volume: proc},
		{Path: "/proc/sys", Volume: kernel.NewVolume(unlisted(0o555), kernel.Content{}), ReadOnly: !privileged},
		{Path: "/sys", Volume: kernel.NewVolume(unlisted(0o555), kernel.Content{}), ReadOnly: !privileged},
	} {
		_, _ = fs.Mount(mount) // fails only if the image has a file there, which the process then sees
	}
}
