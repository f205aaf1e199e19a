package predict

import (
	"fmt"
	"path"
	"slices"

	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/node"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

// causes leads from a denial to the lines of manifests and policies behind it.
func (c *container) causes(rule finding.Rule, d *dryrun.Denial) []manifest.Note {
	switch rule {
	case finding.CapabilityMissing:
		return slices.Concat(c.obstacle(d), c.whyNoCapability(d))
	case finding.ExecDenied:
		if len(d.Capabilities) > 0 {
			return append([]manifest.Note{remark("the kernel refuses a file whose capabilities the container lacks, even to root")}, c.CapsWhy...)
		}
	case finding.PortDenied:
		return append([]manifest.Note{c.Pod.NetworkWhy}, c.whyNoCapability(d)...)
	case finding.EscalationBlocked:
		return append(slices.Clone(c.NoNewPrivsWhy), remark("under no_new_privs a set-uid program gains nothing"))
	case finding.NoPasswdEntry:
		return append(c.whyUser(d), remark("the image's /etc/passwd has no line for uid %d, and %s adds none here", d.UID, c.Pod.Runtime.Name))
	case finding.UserRejected:
		return append(c.whyUser(d), remark("it tests the uid itself, so no capability, mode or mount helps"))
	case finding.ReadOnlyFilesystem:
		return c.whyReadOnly(d)
	}
	return slices.Concat(c.obstacle(d), c.whyFSGroupFails(d), c.whyUser(d))
}

func (c *container) whyUser(d *dryrun.Denial) []manifest.Note {
	if d.UID != c.User.Value {
		return nil
	}
	return slices.Clone(c.User.Why)
}

func (c *container) whyNoCapability(d *dryrun.Denial) []manifest.Note {
	if d.UID != 0 {
		return append(c.whyUser(d), remark("a process that is not root holds no capabilities, even those that its container adds"))
	}
	notes := slices.Clone(c.CapsWhy)
	policy := c.Pod.Verdict.Policy
	if policy == nil || policy.Kind != cluster.PSP && policy.Kind != cluster.SCC {
		return notes
	}
	return append(notes, remark("allowing privileged pods in %s changes nothing, and neither does allowedCapabilities alone: "+
		"they only let a container ask, and this one does not ask for these", policy.Name))
}

func (c *container) whyReadOnly(d *dryrun.Denial) []manifest.Note {
	mount := d.Blocker.Mount
	switch volume, _ := c.sandbox.Attachment(mount.Name); {
	case mount.Path == "/":
		return slices.Clone(c.ReadOnlyRootWhy)
	case mount.Name == "":
		return []manifest.Note{remark("the runtime mounts %s read-only unless the container is privileged", mount.Path)}
	case volume != nil && volume.Kind == node.Projected:
		return []manifest.Note{{At: mount.At, Text: "a Secret, ConfigMap or projected volume is always mounted read-only"}}
	}
	return []manifest.Note{{At: mount.At, Text: "volume " + mount.Name + " is mounted read-only"}}
}

// obstacle says what is in the way, and who put it there.
func (c *container) obstacle(d *dryrun.Denial) []manifest.Note {
	blocker := d.Blocker
	if blocker.Mount == nil {
		return nil
	}
	is := fmt.Sprintf("%s is %d:%d with mode %04o", blocker.Path, blocker.UID, blocker.GID, blocker.Mode)
	volume, _ := c.sandbox.Attachment(blocker.Mount.Name)
	if writer := c.writer(d); writer != nil {
		by := writer.Title()
		if d.Writer.Task != "" && writer.Pod != c.Pod {
			by += " of task " + d.Writer.Task
		}
		return []manifest.Note{{At: writer.Container.At("name"), Text: fmt.Sprintf("%s runs as uid %s and writes there first: %s", by, writer.User, is)}}
	}
	switch {
	case blocker.Origin == kernel.FromImage:
		return []manifest.Note{remark("in the image, %s", is)}
	case blocker.Origin == kernel.MountPoint:
		note := remark("the runtime makes the missing parents of this mount as root: %s", is)
		if mount := c.mountBelow(blocker.Path); mount != nil {
			note.At = mount.At
		}
		return []manifest.Note{note}
	case blocker.Origin == kernel.WorkDir:
		return []manifest.Note{{At: c.Container.At("workingDir"), Text: "a missing working directory is made before the container starts: " + is}}
	case blocker.Origin == kernel.SubPath:
		return []manifest.Note{{At: blocker.Mount.At, Text: "the kubelet makes a missing subPath as root: " + is}}
	case blocker.Origin == kernel.FromVolume && volume != nil && volume.Kind == node.Projected:
		return []manifest.Note{{At: volume.At, Text: "the kubelet writes these files as root: " + is}}
	case blocker.Origin == kernel.FromVolume && volume != nil:
		notes := []manifest.Note{{At: blocker.Mount.At, Text: "volume " + volume.Name + " hides what the image has there: " + is}}
		if volume.TopWhy.Text != "" {
			notes = append(notes, volume.TopWhy)
		}
		return notes
	}
	return []manifest.Note{remark("by then, %s", is)}
}

// mountBelow returns a mount somewhere below a folder other than the root, or nil.
func (c *container) mountBelow(folder string) *node.Mount {
	for i, mount := range c.Mounts {
		for above := path.Dir(mount.Path); len(above) > 1; above = path.Dir(above) {
			if above == folder {
				return &c.Mounts[i]
			}
		}
	}
	return nil
}

// whyFSGroupFails answers the reader's first thought about a denial on a volume.
func (c *container) whyFSGroupFails(d *dryrun.Denial) []manifest.Note {
	_, attached := c.sandbox.Attachment(d.Volume)
	if d.Volume == "" || attached == nil {
		return nil
	}
	why := attached.Why
	switch {
	case d.Operation == finding.OpRequireMode && attached.Walked:
		why = manifest.Note{At: c.Pod.Workload.At("spec", "securityContext", "fsGroup"), Text: "fsGroup opens every file to the group each time the volume is mounted"}
	case d.Operation == finding.OpRequireMode:
		return nil
	case d.Operation == finding.OpRequireOwner || d.Operation == finding.OpChmod || d.Operation == finding.OpChown:
		why = remark("fsGroup does not help: it changes the group of a volume's files, never their owner")
	case attached.Walked && d.Writer != nil && c.writer(d).Pod != c.Pod:
		why.Text = "fsGroup helps only if the storage takes it: " + why.Text
	case attached.Walked:
		why = remark("fsGroup does not help: it is applied once, before the pod's first container, and what is made later gets the umask's mode")
	case c.Pod.FSGroup != nil || !c.takesFSGroup(d):
		why.Text = "fsGroup does not help: " + why.Text
	}
	return []manifest.Note{why}
}

func (c *container) takesFSGroup(d *dryrun.Denial) bool {
	volume, _ := c.sandbox.Attachment(d.Volume)
	return volume != nil && volume.Ownership.Applies
}

// wouldFSGroupHelp reports whether the obstacle is there before the pod starts, on a volume that the kubelet would walk.
func (c *container) wouldFSGroupHelp(d *dryrun.Denial) bool {
	writer := c.writer(d)
	earlier := d.Blocker.Origin == kernel.FromVolume || d.Blocker.Origin == kernel.SubPath || writer != nil && writer.Pod != c.Pod
	return c.Pod.FSGroup == nil && d.Errno == finding.EACCES && earlier && c.takesFSGroup(d)
}
