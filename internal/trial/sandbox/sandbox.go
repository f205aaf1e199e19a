// Package sandbox runs containers under runc or crun, cut off from the machine, and
// reports what the kernel denied them.
//
// A Sandbox is a second landfall process, the supervisor, which is the first process of
// new user, mount, PID and network namespaces. None of its ids is the caller's. All that
// containers write goes to its tmpfs, so that when it ends, for whatever reason, the
// kernel takes every process, mount and file with it. It traces the containers' system
// calls that check a permission. It knows nothing of Kubernetes: the caller says what to do.
package sandbox

import (
	"fmt"
	"net/http"
	"time"

	"landfall/internal/finding"
	"landfall/internal/image"
	"landfall/internal/node/kernel"
)

// Command is the hidden argument with which the program must call Supervise.
const Command = "try-supervisor"

// Options configure a Sandbox.
type Options struct {
	// Runtime is the name or path of the OCI runtime; by default runc, else crun.
	Runtime string
	// ImageDir is where unpacked images are kept between runs. If it is empty or
	// cannot be written, they are unpacked in memory.
	ImageDir string
	// IDs are the uids and gids that containers will need beyond 65535.
	IDs    []int64
	Limits Limits
}

// Limits hold for all the containers of a sandbox together.
type Limits struct {
	Memory    int64 // bytes resident
	Disk      int64 // bytes written, in volumes and over images
	Processes int   // threads count too
}

// An UnavailableError says what this machine lacks for running containers.
type UnavailableError struct {
	Missing, Remedy string
}

func (e *UnavailableError) Error() string {
	return fmt.Sprintf("containers cannot be run here: %s", e.Missing)
}

// An Entry is a file or folder. Its Path is relative in a volume, where the top is ".", and absolute in a container.
type Entry struct {
	Path     string
	Kind     image.Kind
	Mode     uint32
	UID, GID int64
	Link     string
	Data     []byte // for a file that is to be created
}

// A Container is a process to start, with its file system.
type Container struct {
	Image       string // the digest of an image that Unpack has seen
	Argv, Env   []string
	Dir         string
	Hostname    string
	Credentials kernel.Credentials
	ReadOnly    bool
	OpenInput   bool    // its standard input stays open, and never has anything to read
	Made        []Entry // what to add to the image, by relative path
	Mounts      []Mount
	// RootMode is the mode of /, and StreamMode that of the pipe for its output.
	RootMode, StreamMode uint32
	// MemoryLimit, if set, is not enforced. State.Excess says if it was passed.
	MemoryLimit int64
}

// A Mount is a volume, or else a private copy of what the image has at Path.
type Mount struct {
	Path     string
	Volume   int // 0 for the copy
	SubPath  string
	ReadOnly bool
}

// A Probe is one test of whether a server is ready. One of Command, URL and Port is set.
type Probe struct {
	Command []string
	URL     string // on loopback
	Header  http.Header
	Port    int
	Timeout time.Duration
	// Hold keeps the connection to Port open until Stop. Echo then sends the server's greeting back to it.
	Hold, Echo bool
}

// State is what is known of a container so far.
type State struct {
	// Started is false while, or if, the runtime has not executed the command.
	Started bool
	// Identity is what the kernel gave the command.
	Identity kernel.Credentials
	Ended    bool
	ExitCode int    // 128 plus the signal, if one ended it
	Limit    string // the limit for which it was killed, if it was
	// LastFailed is the name of the program with which the latest chain of failures began.
	LastFailed string
	// Idle is how long its processes have all been asleep.
	Idle time.Duration
	// Ports are those on which something in the sandbox listens.
	Ports []int
	// Users has "uid:gid" of each process that is alive, sorted and without repeats.
	Users []string
	// Workers counts the live processes that the first one forked, with no exec since.
	Workers int
	// NetworkTries counts the times, some way apart, at which it opened a socket for the network.
	NetworkTries int
	Excess       Excess
	Log          string // the end of its output
	Events       []Event
}

// An Excess is the most memory that a container was seen to use, if that was past its limit.
type Excess struct {
	Bytes   int64
	Program string // the one that used most
}

// An Event is a denied call. Repeats are left out.
type Event struct {
	Call      string
	Operation finding.Operation
	Errno     kernel.Errno
	Program   string
	By        kernel.Credentials

	Path   string
	Access kernel.Access // what an open asked for
	Folder bool          // a folder was to be created
	// Way describes the entries on the way to Path, as far as they exist, with links resolved.
	Way      []Entry
	Port     int
	UID, GID int64       // the ids that a chown or a change of user asked for, or kernel.Keep
	Needs    kernel.Caps // for a call that needs nothing but a capability
	// Suspected marks a request whose answer cannot be seen, such as one over netlink.
	Suspected bool

	// ByMain and ByWorker say that the caller was the first process, or a fork of it.
	ByMain, ByWorker bool
	// Fatal is true if the caller failed with nothing else in between, and Final if
	// that failure then passed from child to parent up to the first process.
	Fatal, Final bool
	Stopping     bool // it came after the request to stop
}
