package predict

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/node"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

// remedy words what to do. Each line of this file is applied by a case in cmd/landfall/testdata/advice.yaml.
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
		return "leave out the write, and set it with the pod's securityContext.sysctls, on the node, or in a privileged init container"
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
		return c.shareWithWriter(d)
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
	case d.Blocker.Path == home && d.Operation == finding.OpCreate && !c.KeepsDataIn(home):
		return "set HOME to a writable folder, such as an emptyDir"
	case d.Errno == finding.EACCES && d.Operation == finding.OpCreate && d.Blocker.Path != "/":
		return fmt.Sprintf("%s, or in the image give %s to group %d with chgrp and chmod g=u", mountScratch(d), d.Blocker.Path, d.GID)
	case d.Blocker.UID != 0:
		return fmt.Sprintf("run as uid %d, which owns %s, or in the image give it to group %d with chgrp and chmod g=u", d.Blocker.UID, d.Blocker.Path, d.GID)
	}
	return fmt.Sprintf("in the image, give uid %d access to %s", d.UID, d.Path)
}

// shareWithWriter offers the group only where the two containers have one in common, or fsGroup can give them one.
func (c *container) shareWithWriter(d *dryrun.Denial) string {
	same, open := "run both as one user, with runAsUser for the whole pod or run", "have "+d.Writer.Container+" open its files to the group with chmod -R g+rwX"
	switch {
	case d.GID == d.Blocker.GID || slices.Contains(c.Credentials.Groups, d.Blocker.GID):
		return same + "; or " + open
	case c.Pod.FSGroup == nil && c.takesFSGroup(d):
		return same + "; or set fsGroup, and " + open
	}
	return same
}

func openPassage(folder kernel.Info) string {
	if folder.Mode&0o010 != 0 {
		return fmt.Sprintf("add %d to the pod's supplementalGroups", folder.GID)
	}
	return "mount an emptyDir at " + folder.Path + " as well, which hides what the image has there"
}
