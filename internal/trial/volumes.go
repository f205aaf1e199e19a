package trial

import (
	"path"
	"slices"

	"landfall/internal/node"
	"landfall/internal/node/kernel"
	"landfall/internal/trial/sandbox"
)

// volumes keeps the sandbox's volumes and the model's alike. The model does all that a kubelet
// and a runtime do to them, and push makes that real; pull shows the model what containers did.
type volumes struct {
	box  *sandbox.Sandbox
	real map[*kernel.Volume]*realVolume
}

type realVolume struct {
	id    int
	known map[string]ownership // as of the last push or pull
}

type ownership struct {
	uid, gid int64
	mode     uint32
}

func entryOf(name string, attributes *kernel.Attributes, content kernel.Content) sandbox.Entry {
	return sandbox.Entry{
		Path: name, Kind: attributes.Kind, Mode: attributes.Mode, UID: attributes.UID, GID: attributes.GID, Link: attributes.Link, Data: content.Data,
	}
}

// isSystem is true of /proc, /sys and /dev, which the runtime mounts by itself.
func isSystem(volume *kernel.Volume) bool {
	return volume.Top().Origin == kernel.FromSystem && volume.Top().IsDir()
}

func isImageCopy(volume *kernel.Volume) bool {
	return volume.Top().Origin == kernel.FromImage
}

func (v volumes) push(fs *kernel.FS, mounted *node.Sandbox) {
	for _, mount := range fs.Mounts() {
		if isSystem(mount.Volume) || isImageCopy(mount.Volume) {
			continue
		}
		actual := v.real[mount.Volume]
		volume, _ := mounted.Attachment(mount.Name)
		projecting := actual == nil && volume != nil && volume.Kind == node.Projected
		if actual == nil {
			actual = &realVolume{id: len(v.real) + 1, known: map[string]ownership{}}
			v.real[mount.Volume] = actual
		}
		var projected, changed []sandbox.Entry
		mount.Volume.Walk(func(name string, attributes *kernel.Attributes, content kernel.Content) {
			now := ownership{attributes.UID, attributes.GID, attributes.Mode}
			if projecting && (attributes.Origin == kernel.FromVolume || name == ".") {
				projected = append(projected, entryOf(name, attributes, content))
			} else if before, there := actual.known[name]; !there || before != now {
				changed = append(changed, entryOf(name, attributes, content))
			}
			actual.known[name] = now
		})
		if projecting {
			changed = append(sandbox.Linked(projected), changed...)
		}
		v.box.Sync(actual.id, changed)
	}
}

func (v volumes) mounts(fs *kernel.FS) []sandbox.Mount {
	var mounts []sandbox.Mount
	for _, mount := range fs.Mounts() {
		placed := sandbox.Mount{Path: mount.Path, SubPath: mount.SubPath, ReadOnly: mount.ReadOnly}
		if actual := v.real[mount.Volume]; actual != nil {
			placed.Volume = actual.id
		}
		if !isSystem(mount.Volume) {
			mounts = append(mounts, placed)
		}
	}
	return mounts
}

// madeByRuntime lists what the model added to the image: mount points, the working directory and CRI-O's VOLUMEs.
func madeByRuntime(fs *kernel.FS) []sandbox.Entry {
	var made []sandbox.Entry
	fs.Root().Volume.Walk(func(name string, attributes *kernel.Attributes, content kernel.Content) {
		if attributes.Origin != kernel.FromImage {
			made = append(made, entryOf(name, attributes, content))
		}
	})
	return made
}

// pull reads the volumes that some containers could write. What is new there is put down to the one whose user owns it.
func (v volumes) pull(writers []*containerRun) {
	done := map[*kernel.Volume]bool{}
	for _, writer := range writers {
		for _, mount := range writer.task.FS.Mounts() {
			if actual := v.real[mount.Volume]; actual != nil && mount.Name != "" && !mount.ReadOnly && !done[mount.Volume] {
				done[mount.Volume] = true
				actual.observe(mount.Volume, v.box.List(actual.id), func(uid int64) *containerRun {
					if at := slices.IndexFunc(writers, func(run *containerRun) bool { return run.process.User.Value == uid }); at >= 0 {
						return writers[at]
					}
					return writer
				})
			}
		}
	}
}

func (r *realVolume) observe(model *kernel.Volume, entries []sandbox.Entry, writerOf func(uid int64) *containerRun) {
	found := make(map[string]sandbox.Entry, len(entries))
	clear(r.known)
	for _, entry := range entries {
		found[entry.Path], r.known[entry.Path] = entry, ownership{entry.UID, entry.GID, entry.Mode}
	}
	var gone []string
	model.Walk(func(name string, attributes *kernel.Attributes, _ kernel.Content) {
		entry, there := found[name]
		if !there || entry.Kind != attributes.Kind && name != "." {
			gone = append(gone, name)
			return
		}
		attributes.UID, attributes.GID, attributes.Mode, attributes.Link = entry.UID, entry.GID, entry.Mode, entry.Link
		delete(found, name)
	})
	admin := model.FS().Admin(kernel.Written)
	for _, name := range slices.Backward(gone) {
		admin.Remove(path.Join("/", name))
	}
	for _, entry := range entries {
		if _, isNew := found[entry.Path]; isNew {
			model.Put(entry.Path, kernel.Attributes{
				Kind: entry.Kind, Mode: entry.Mode, UID: entry.UID, GID: entry.GID, Link: entry.Link, Writer: writerOf(entry.UID).process,
			}, kernel.Content{Unknown: true})
		}
	}
}
