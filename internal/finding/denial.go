package finding

// An Operation is what a process tried to do.
type Operation string

// Operations that the kernel judges.
const (
	OpRead       Operation = "read"       // open a file to read it, or list a folder
	OpWrite      Operation = "write"      // change an existing file
	OpCreate     Operation = "create"     // make a file, folder, link or socket
	OpRemove     Operation = "remove"     // delete or rename
	OpEnter      Operation = "enter"      // change into a folder
	OpExecute    Operation = "execute"    // start a program
	OpChmod      Operation = "chmod"      // change a mode or a time stamp
	OpChown      Operation = "chown"      // change an owner or group
	OpBind       Operation = "bind"       // listen on a port
	OpSetUser    Operation = "set-user"   // switch to another uid
	OpSetGroups  Operation = "set-groups" // switch to another gid or other groups
	OpPrivileged Operation = "privileged" // any other call that needs a capability
)

// Operations that fail with no denied call: the program checks for itself.
const (
	OpEscalate     Operation = "escalate"      // become root through a set-uid program
	OpLookUpUser   Operation = "look-up-user"  // find the uid in /etc/passwd
	OpRequireRoot  Operation = "require-root"  // insist on uid 0
	OpRefuseRoot   Operation = "refuse-root"   // insist on another uid
	OpRequireUser  Operation = "require-user"  // insist on the ids of the image, whose uid is Wanted
	OpRequireOwner Operation = "require-owner" // insist on who owns a file
	OpRequireMode  Operation = "require-mode"  // insist that a file is private
)

// The errors of a denied call, by their names in errno.h.
const (
	EACCES = "EACCES"
	EPERM  = "EPERM"
	EROFS  = "EROFS"
)

// A Denial holds the facts of one thing that a process is denied, for the
// tools that act on a finding.
type Denial struct {
	Operation Operation
	// Errno is EACCES, EPERM or EROFS, or empty where the program itself objects.
	Errno string
	// Program is the name of the command that tried it.
	Program string
	// UID and GID are the process's at that moment, which differ from the
	// container's after a step down.
	UID int64
	GID int64

	// Path is absolute, with links resolved.
	Path string
	Port int
	// MakesFolder says, for OpCreate, that Path is a folder: one to make, or to write in.
	MakesFolder bool
	// Wanted is the uid that OpSetUser or OpChown asks for, or 0 if it is not known.
	Wanted int64
	// Capabilities, named without CAP_, would together cure it if the container
	// added them. It is empty where adding any does nothing, as for most
	// processes that are not root.
	Capabilities []string

	// Volume is the pod's name of the volume that holds Path, and MountPath is
	// where it is mounted. Both are empty for a path in the image.
	Volume    string
	MountPath string
	// Obstacle is the file or folder that stands in the way: for a new file,
	// its folder. It is nil where no file is concerned.
	Obstacle *Obstacle
	// Writer is the other container that made the obstacle, if one did.
	Writer *Writer
}

// An Obstacle is a file or folder as the denied process found it.
type Obstacle struct {
	Path string
	UID  int64
	GID  int64
	// Mode has the twelve permission bits, as chmod counts them.
	Mode   uint32
	Folder bool
	// ShipsFiles is true where the image has files at or below Path, which a
	// volume mounted there would hide.
	ShipsFiles bool
}

// A Writer is the container that left a file on a shared volume.
type Writer struct {
	// Task is the Tekton task, or empty outside a pipeline.
	Task      string
	Container string
	UID       int64
}

// Rule names the rule under which the denial is reported, whether it was
// predicted or seen in a real run. It reads Operation, Errno, UID,
// Capabilities and Writer.
func (d Denial) Rule() Rule {
	switch d.Operation {
	case OpBind:
		return PortDenied
	case OpEscalate:
		return EscalationBlocked
	case OpLookUpUser:
		return NoPasswdEntry
	case OpRequireRoot, OpRefuseRoot, OpRequireUser:
		return UserRejected
	case OpRequireOwner, OpRequireMode:
		return OwnershipRejected
	case OpExecute:
		return ExecDenied
	case OpSetUser, OpSetGroups, OpPrivileged:
		return CapabilityMissing
	}
	switch {
	case d.Errno == EROFS:
		return ReadOnlyFilesystem
	case d.UID == 0 && len(d.Capabilities) > 0:
		return CapabilityMissing
	case d.Writer != nil:
		return WorkspaceConflict
	case d.Operation == OpChown:
		return CapabilityMissing
	case d.Operation == OpRead || d.Operation == OpEnter:
		return ReadDenied
	}
	return WriteDenied
}
