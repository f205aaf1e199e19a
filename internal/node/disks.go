package node

import (
	"fmt"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/image"
	"landfall/internal/manifest"
	"landfall/internal/node/kernel"
	"landfall/internal/workload"
)

// Disks holds the storage that outlives a pod. Pods that are mounted on the same
// Disks see each other's files. It is not safe for concurrent use.
type Disks struct {
	shared map[string]*kernel.Volume // by Volume.ID
}

// NewDisks returns storage that no pod has used.
func NewDisks() *Disks {
	return &Disks{shared: map[string]*kernel.Volume{}}
}

// A Sandbox is one start of a pod, with its volumes mounted.
type Sandbox struct {
	Pod *Pod
	// Attached has an entry for each of Pod.Volumes.
	Attached map[*Volume]*Attachment
}

// An Attachment is a volume as one pod mounted it.
type Attachment struct {
	Files *kernel.Volume
	// Walked is true if the kubelet gave everything in it to the pod's fsGroup. Why says why, or why not.
	Walked bool
	Why    manifest.Note
}

// Mount does what the kubelet does before a pod's first container: it sets up the
// volumes and applies fsGroup. Call it again for a later pod, or for the same one
// replaced. overlapping says that another pod still has the pod's claims mounted.
func (d *Disks) Mount(pod *Pod, overlapping bool) *Sandbox {
	sandbox := &Sandbox{Pod: pod, Attached: map[*Volume]*Attachment{}}
	for _, volume := range pod.Volumes {
		files := d.shared[volume.ID]
		if files == nil {
			files = volume.fresh()
		}
		if volume.ID != "" {
			d.shared[volume.ID] = files
		}
		sandbox.Attached[volume] = pod.attach(volume, files, overlapping)
	}
	sandbox.makeWorkingDirs()
	return sandbox
}

// Attachment returns the state of the pod's volume with that name, or nil.
func (s *Sandbox) Attachment(name string) (*Volume, *Attachment) {
	for volume, attachment := range s.Attached {
		if volume.Name == name {
			return volume, attachment
		}
	}
	return nil, nil
}

func (v *Volume) fresh() *kernel.Volume {
	if v.Kind == Generated {
		return kernel.NewVolume(v.Top, v.Files[0].Content)
	}
	files := kernel.NewVolume(v.Top, kernel.Content{Unknown: true})
	for _, file := range v.Files {
		files.Put(file.Path, file.Attributes, file.Content)
	}
	return files
}

func (p *Pod) attach(volume *Volume, files *kernel.Volume, overlapping bool) *Attachment {
	attachment := &Attachment{Files: files}
	attachment.Walked, attachment.Why = p.Walks(volume, files.Top(), overlapping)
	// Where the walk is only guessed not to happen, whatever it would have changed is in doubt.
	inDoubt := p.FSGroup != nil && volume.Ownership.Guessed && !volume.Ownership.Applies
	if !attachment.Walked && !inDoubt {
		return attachment
	}
	unproven := p.mayIgnoreFSGroup(volume)
	files.Sweep("fsGroup", [3]any{p.FSGroup.Value, attachment.Walked, unproven}, func(entry *kernel.Attributes) {
		switch {
		case unproven && entry.Origin == kernel.Written:
			entry.Unknown = "whether the storage behind volume " + volume.Name + " takes fsGroup"
		case attachment.Walked:
			*entry = p.withFSGroup(volume, *entry)
		case entry.Unknown == "":
			entry.Unknown = fmt.Sprintf("whether fsGroup applies to volume %s is not known; %s", volume.Name, settingsHint)
		}
	})
	return attachment
}

// mayIgnoreFSGroup is true for a workspace of whose storage nothing is known. What earlier
// tasks wrote there is not taken as repaired by fsGroup, and a denial is a warning.
func (p *Pod) mayIgnoreFSGroup(volume *Volume) bool {
	claim := p.Workload.Claim(volume.Name)
	return p.Workload.Task != nil && volume.Ownership.Guessed && claim != nil && (claim.Spec == nil || claim.Spec.StorageClassName == nil)
}

// Walks says whether the kubelet applies the pod's fsGroup to a volume whose top folder is now as given, and why.
func (p *Pod) Walks(volume *Volume, top kernel.Attributes, overlapping bool) (bool, manifest.Note) {
	policy := p.security().FSGroupChangePolicy
	onlyOnMismatch := policy != nil && *policy == corev1.FSGroupChangeOnRootMismatch && volume.Kind != EmptyDir && volume.Kind != Projected
	switch {
	case !volume.Ownership.Applies:
		return false, volume.Ownership.Why
	case p.FSGroup == nil:
		return false, note(p.Workload.At("spec", "securityContext"), "the pod sets no fsGroup")
	case volume.ReadOnly && volume.Kind != Projected:
		return false, note(volume.At, "the kubelet does not apply fsGroup to a read-only volume")
	case volume.local && overlapping:
		return false, note(volume.Ownership.Why.At, "the kubelet does not apply fsGroup to a local volume that another pod has mounted")
	case onlyOnMismatch && top.GID == p.FSGroup.Value && top.Mode == p.withFSGroup(volume, top).Mode:
		return false, note(p.Workload.At("spec", "securityContext", "fsGroupChangePolicy"),
			"with OnRootMismatch the kubelet skips the whole volume, because its top folder already has the group")
	}
	return true, volume.Ownership.Why
}

// withFSGroup returns an entry of a volume as the kubelet's walk leaves it.
func (p *Pod) withFSGroup(volume *Volume, entry kernel.Attributes) kernel.Attributes {
	entry.GID = p.FSGroup.Value
	switch {
	case entry.Kind == image.Symlink:
	case volume.Kind == Projected:
		entry.Mode |= 0o440
	default:
		entry.Mode |= 0o660
	}
	if entry.IsDir() {
		entry.Mode |= kernel.ModeSetGID | 0o110
	}
	return entry
}

// makeWorkingDirs does the work of Tekton's working-dir-initializer, in its own /workspace.
func (s *Sandbox) makeWorkingDirs() {
	task := s.Pod.Workload.Task
	if task == nil {
		return
	}
	for _, process := range s.Pod.Processes {
		if process.Container.Role != workload.Injected || process.Container.Name != "working-dir-initializer" {
			continue
		}
		for _, mount := range process.Mounts {
			if mount.Path == "/workspace" {
				makeDirsAs(process, s.Attached[mount.Volume].Files, task.WorkingDirs)
			}
		}
	}
}

func makeDirsAs(process *Process, volume *kernel.Volume, dirs []string) {
	maker := volume.FS().Admin(kernel.WorkDir)
	maker.Credentials = process.Credentials
	for _, dir := range dirs {
		maker.MkdirAll(path.Join("/", strings.TrimPrefix(dir, "/workspace/")), 0o755)
	}
	volume.Walk(func(_ string, entry *kernel.Attributes, _ kernel.Content) {
		if entry.Origin == kernel.WorkDir && !process.User.Known {
			entry.Unknown = "the user of Tekton's working-dir-initializer, which makes this folder, is not known"
		}
	})
}
