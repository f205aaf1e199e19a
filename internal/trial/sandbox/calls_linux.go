package sandbox

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path"
	"sync"

	"golang.org/x/sys/unix"

	"landfall/internal/finding"
	"landfall/internal/node/kernel"
)

// A watchedCall is a system call that checks a permission.
type watchedCall struct {
	name      string
	operation finding.Operation
	// args has a letter for each argument that matters: d a folder's descriptor, p a path,
	// f a file's descriptor, o the flags of open, a the mode of access, u a uid, g a gid, s a socket address.
	args string
	// target is as args, for the new name of a rename.
	target string
	needs  kernel.Caps
}

var watchedCalls = sync.OnceValue(func() []watchedCall {
	var calls []watchedCall
	add := func(operation finding.Operation, namesAndArgs ...string) {
		for i := 0; i < len(namesAndArgs); i += 2 {
			calls = append(calls, watchedCall{name: namesAndArgs[i], operation: operation, args: namesAndArgs[i+1]})
		}
	}
	add(finding.OpRead, "open", "po", "openat", "dpo", "access", "pa", "faccessat", "dpa", "faccessat2", "dpa",
		"stat", "p", "lstat", "p", "newfstatat", "dp", "statx", "dp")
	add(finding.OpWrite, "truncate", "p", "creat", "p", "connect", "-s")
	add(finding.OpCreate, "mkdir", "p", "mkdirat", "dp", "mknod", "p", "mknodat", "dp", "symlink", "-p", "symlinkat", "-dp", "link", "-p", "linkat", "--dp")
	add(finding.OpRemove, "unlink", "p", "unlinkat", "dp", "rmdir", "p")
	calls = append(calls,
		watchedCall{name: "rename", operation: finding.OpRemove, args: "p", target: "-p"},
		watchedCall{name: "renameat", operation: finding.OpRemove, args: "dp", target: "--dp"},
		watchedCall{name: "renameat2", operation: finding.OpRemove, args: "dp", target: "--dp"})
	add(finding.OpChmod, "chmod", "p", "fchmod", "f", "fchmodat", "dp", "fchmodat2", "dp", "utimensat", "dp")
	add(finding.OpChown, "chown", "pug", "lchown", "pug", "fchown", "fug", "fchownat", "dpug")
	add(finding.OpEnter, "chdir", "p")
	add(finding.OpExecute, "execve", "p", "execveat", "dp")
	add(finding.OpBind, "bind", "-s")
	add(finding.OpSetUser, "setuid", "u", "setreuid", "-u", "setresuid", "-u")
	add(finding.OpSetGroups, "setgid", "g", "setregid", "-g", "setresgid", "-g", "setgroups", "")
	for _, call := range []watchedCall{
		{name: "socket", needs: kernel.NetRaw}, {name: "chroot", needs: kernel.SysChroot}, {name: "kill", needs: kernel.Kill},
		{name: "mount", needs: kernel.SysAdmin}, {name: "unshare", needs: kernel.SysAdmin}, {name: "sethostname", needs: kernel.SysAdmin},
		{name: "capset", needs: kernel.SetPCap}, {name: "setpriority", needs: kernel.SysNice}, {name: "mlockall", needs: kernel.IPCLock},
	} {
		call.operation = finding.OpPrivileged
		calls = append(calls, call)
	}
	return calls
})

// An invocation is a watched call of a thread that is stopped at its end.
type invocation struct {
	*watchedCall
	tid  int
	args [6]uint64
}

// events lists what the call may have been denied. The kernel does not say which name of a rename it was.
func (c invocation) events() []Event {
	if c.target != "" {
		return []Event{c.event(finding.OpCreate, c.target), c.event(c.operation, c.watchedCall.args)}
	}
	if event := c.event(c.operation, c.watchedCall.args); event.Operation != "" {
		return []Event{event}
	}
	return nil
}

// event reads the arguments that the letters name. Its Operation is empty if there is nothing to say.
func (c invocation) event(operation finding.Operation, letters string) Event {
	event := Event{Call: c.name, Operation: operation, Needs: c.needs, UID: kernel.Keep, GID: kernel.Keep, Folder: c.name == "mkdir" || c.name == "mkdirat"}
	dir := int32(unix.AT_FDCWD)
	for i, letter := range letters {
		switch arg := c.args[i]; letter {
		case 'd':
			dir = int32(arg)
		case 'p':
			event.Path = c.absolute(dir, c.text(arg))
		case 'f':
			event.Path = c.absolute(int32(arg), "")
		case 'o':
			event.Access = openAccess(arg)
		case 'a':
			event.Access = kernel.Access(arg & 0o7)
		case 'u':
			event.UID = id(arg)
		case 'g':
			event.GID = id(arg)
		case 's':
			c.address(&event, arg)
		}
	}
	if event.Access&kernel.Write != 0 {
		event.Operation = finding.OpWrite
	}
	return event
}

func id(arg uint64) int64 {
	if int32(arg) == -1 {
		return kernel.Keep
	}
	return int64(uint32(arg))
}

func openAccess(flags uint64) kernel.Access {
	access := map[uint64]kernel.Access{unix.O_RDONLY: kernel.Read, unix.O_WRONLY: kernel.Write, unix.O_RDWR: kernel.Read | kernel.Write}[flags&unix.O_ACCMODE]
	if flags&(unix.O_CREAT|unix.O_TRUNC) != 0 {
		access |= kernel.Write
	}
	return access
}

// address reads a struct sockaddr: a port, or the path of a Unix socket.
func (c invocation) address(event *Event, pointer uint64) {
	switch head := c.memory(pointer, 4); {
	case c.family() == unix.AF_UNIX:
		event.Path = c.absolute(unix.AT_FDCWD, c.text(pointer+2))
		if c.name == "bind" {
			event.Operation = finding.OpCreate
		}
	case c.name == "bind" && (c.family() == unix.AF_INET || c.family() == unix.AF_INET6) && len(head) == 4:
		event.Port = int(binary.BigEndian.Uint16(head[2:]))
	default:
		event.Operation = ""
	}
}

func (c invocation) family() uint16 {
	if head := c.memory(c.args[1], 2); len(head) == 2 {
		return binary.NativeEndian.Uint16(head)
	}
	return unix.AF_UNSPEC
}

func (c invocation) reachesOut() bool {
	return c.name == "connect" && c.family() != unix.AF_UNIX
}

func (c invocation) opensNetwork() bool {
	return c.name == "socket" && (c.args[0] == unix.AF_INET || c.args[0] == unix.AF_INET6)
}

func (c invocation) opensNetlink() bool {
	return c.name == "socket" && c.args[0] == unix.AF_NETLINK && (c.args[2] == unix.NETLINK_ROUTE || c.args[2] == unix.NETLINK_NETFILTER)
}

// memory reads what it can of the thread's memory.
func (c invocation) memory(pointer uint64, size int) []byte {
	data := make([]byte, size)
	local := unix.Iovec{Base: &data[0]}
	local.SetLen(size)
	n, _ := unix.ProcessVMReadv(c.tid, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(pointer), Len: size}}, 0)
	return data[:max(n, 0)]
}

func (c invocation) text(pointer uint64) string {
	text, _, _ := bytes.Cut(c.memory(pointer, unix.PathMax), []byte{0})
	return string(text)
}

// absolute returns a path as the container would name it from its root.
func (c invocation) absolute(dir int32, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	link := fmt.Sprintf("/proc/%d/fd/%d", c.tid, dir)
	if dir == unix.AT_FDCWD {
		link = fmt.Sprintf("/proc/%d/cwd", c.tid)
	}
	base, _ := os.Readlink(link)
	return path.Join("/", base, name)
}
