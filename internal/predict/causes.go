package predict

import (
	"fmt"
	"path"
	"slices"
	"strings"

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

// hasClaimAtOrBelow reports whether data would leave its claim if the folder were moved.
func (c *container) hasClaimAtOrBelow(folder string) bool {
	return folder != "/" && slices.ContainsFunc(c.Mounts, func(m node.Mount) bool {
		return m.Volume.Kind == node.Claim && strings.HasPrefix(m.Path+"/", folder+"/")
	})
}

func openPassage(folder kernel.Info) string {
	if folder.Mode&0o010 != 0 {
		return fmt.Sprintf("add %d to the pod's supplementalGroups", folder.GID)
	}
	return "mount an emptyDir at " + folder.Path + " as well, which hides what the image has there"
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

func (c *container) remedy(rule finding.Rule, d *dryrun.Denial, capabilities []string) string {
	switch {
	case rule == finding.PortDenied && len(capabilities) == 0:
		return fmt.Sprintf("listen on a port of 1024 or above, or set the pod's sysctl %s to %d", node.PortStartSysctl, d.Port)
	case len(capabilities) > 0 && rule != finding.ReadOnlyFilesystem:
		return c.addCapabilities(capabilities)
	case rule == finding.CapabilityMissing && d.Operation == finding.OpChown:
		return "leave out the chown, and give the files their owner in the image or with fsGroup"
	case rule == finding.CapabilityMissing:
		return "start the container as root with the capability, or keep the program from making this call"
	case rule == finding.EscalationBlocked:
		return "do this when the image is built or in an init container, or set allowPrivilegeEscalation: true"
	case rule == finding.NoPasswdEntry:
		return fmt.Sprintf("run as a uid that the image knows, or add uid %d to its /etc/passwd", d.UID)
	case d.Operation == finding.OpRequireRoot:
		return "give the container a command that skips this step, and do it when the image is built if it is needed"
	case d.Operation == finding.OpRefuseRoot:
		return "set runAsUser to the uid of the program's own account"
	case rule == finding.ReadOnlyFilesystem:
		return c.makeWritable(d)
	case rule == finding.ExecDenied:
		return "make " + d.Path + " executable, or run it with sh"
	case d.Operation == finding.OpRequireMode:
		return "copy it to an emptyDir and chmod it there, or give it a private mode at every start"
	}
	return c.grantAccess(d)
}

func (c *container) addCapabilities(names []string) string {
	add := "add " + sentence(names) + " to the container's securityContext.capabilities"
	if policy := c.Pod.Verdict.Policy; policy != nil && (policy.Kind == cluster.PSP || policy.Kind == cluster.SCC) {
		return fmt.Sprintf("%s, and see that %s %s lists them under allowedCapabilities; ALL can stay dropped", add, policy.Kind, policy.Name)
	}
	return add
}

func (c *container) makeWritable(d *dryrun.Denial) string {
	switch {
	case d.Volume != "":
		return "write somewhere else, such as an emptyDir, or mount a volume there that is not read-only"
	case d.Blocker.Mount.Path != "/":
		return "set it with the pod's securityContext.sysctls or on the node, or in a privileged init container"
	case d.Path == "/":
		return "set workingDir, or the program's own folder, to a volume"
	case d.Blocker.Path == "/" && !d.MakesFolder:
		return "write it under a folder with an emptyDir, or set readOnlyRootFilesystem: false"
	}
	return mountScratch(d)
}

func mountScratch(d *dryrun.Denial) string {
	folder := d.Blocker.Path
	switch {
	case d.MustBeNew && (d.Obstacle.ShipsFiles || folder == "/"):
		return "give mkdir -p, and mount an emptyDir at " + d.Path
	case d.MakesFolder && (d.Obstacle.ShipsFiles || folder == "/") && d.Path != folder:
		return "mount an emptyDir at " + d.Path
	case !d.Obstacle.Folder:
		folder = path.Dir(folder)
	}
	if d.Obstacle.ShipsFiles {
		return "mount an emptyDir at " + folder + ", and have an init container copy the image's files into it"
	}
	return "mount an emptyDir at " + folder
}

func (c *container) grantAccess(d *dryrun.Denial) string {
	home, _ := c.Getenv("HOME")
	switch below := c.mountBelow(d.Blocker.Path); {
	case below != nil && d.Blocker.Origin == kernel.FromImage && strings.HasPrefix(d.Path+"/", below.Path+"/"):
		return fmt.Sprintf("uid %d may not pass through %s to the volume: %s", d.UID, d.Blocker.Path, openPassage(d.Blocker))
	case c.wouldFSGroupHelp(d):
		return "set fsGroup in the pod's securityContext"
	case d.Writer != nil:
		return "run both as one user, with runAsUser for the whole pod or run; or have " + d.Writer.Container + " open its files to the group with chmod -R g+rwX"
	case d.Blocker.Origin == kernel.MountPoint:
		return "mount a writable volume, or a subPath of one, at " + d.Blocker.Path + " as well"
	case d.Blocker.Origin == kernel.WorkDir:
		return "set workingDir to a folder that exists, and let the script make its own"
	case d.Path == "/":
		return "set workingDir, or the program's own folder, to a volume"
	case d.Volume != "" && d.Operation == finding.OpRead:
		return "give the files a mode that the user may read, with defaultMode for a Secret or ConfigMap"
	case d.Volume != "":
		return fmt.Sprintf("use a folder below %s that uid %d owns, made by an init container if need be", d.MountPath, d.UID)
	case d.Blocker.Path == home && d.Operation == finding.OpCreate && !c.hasClaimAtOrBelow(home):
		return "set HOME to a writable folder, such as an emptyDir"
	case d.Errno == finding.EACCES && d.Operation == finding.OpCreate && d.Blocker.Path != "/":
		return fmt.Sprintf("%s, or in the image give %s to group 0 with chmod g=u", mountScratch(d), d.Blocker.Path)
	case d.Blocker.UID != 0:
		return fmt.Sprintf("run as uid %d, which owns %s, or in the image give it to group 0 with chmod g=u", d.Blocker.UID, d.Blocker.Path)
	}
	return fmt.Sprintf("in the image, give uid %d access to %s", d.UID, d.Path)
}
