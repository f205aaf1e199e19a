package kernel

import (
	"slices"
	"strings"
)

// Caps is a set of capabilities. Bit N is capability N of linux/capability.h.
type Caps uint64

// The capabilities, in the kernel's order.
const (
	Chown Caps = 1 << iota
	DACOverride
	DACReadSearch
	FOwner
	FSetID
	Kill
	SetGID
	SetUID
	SetPCap
	LinuxImmutable
	NetBindService
	NetBroadcast
	NetAdmin
	NetRaw
	IPCLock
	IPCOwner
	SysModule
	SysRawIO
	SysChroot
	SysPtrace
	SysPacct
	SysAdmin
	SysBoot
	SysNice
	SysResource
	SysTime
	SysTTYConfig
	Mknod
	Lease
	AuditWrite
	AuditControl
	SetFCap

	// AllCaps is every capability that Linux has.
	AllCaps Caps = 1<<len(capNames) - 1
)

var capNames = [...]string{
	"CHOWN", "DAC_OVERRIDE", "DAC_READ_SEARCH", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID", "SETPCAP",
	"LINUX_IMMUTABLE", "NET_BIND_SERVICE", "NET_BROADCAST", "NET_ADMIN", "NET_RAW", "IPC_LOCK", "IPC_OWNER",
	"SYS_MODULE", "SYS_RAWIO", "SYS_CHROOT", "SYS_PTRACE", "SYS_PACCT", "SYS_ADMIN", "SYS_BOOT", "SYS_NICE",
	"SYS_RESOURCE", "SYS_TIME", "SYS_TTY_CONFIG", "MKNOD", "LEASE", "AUDIT_WRITE", "AUDIT_CONTROL", "SETFCAP",
	"MAC_OVERRIDE", "MAC_ADMIN", "SYSLOG", "WAKE_ALARM", "BLOCK_SUSPEND", "AUDIT_READ", "PERFMON", "BPF",
	"CHECKPOINT_RESTORE",
}

// CapNamed returns the capability with a name such as "chown" or "NET_RAW", or the empty set.
func CapNamed(name string) Caps {
	if bit := slices.Index(capNames[:], strings.ToUpper(name)); bit >= 0 {
		return 1 << bit
	}
	return 0
}

// Has reports whether the set holds all of other.
func (c Caps) Has(other Caps) bool {
	return c&other == other
}

// Names returns the names in the set, without "CAP_", in alphabetical order. It is never nil.
func (c Caps) Names() []string {
	names := []string{}
	for bit, name := range capNames {
		if c.Has(1 << bit) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Summary is Names, but the full set is just "ALL".
func (c Caps) Summary() []string {
	if c.Has(AllCaps) {
		return []string{"ALL"}
	}
	return c.Names()
}

func (c Caps) String() string {
	return strings.Join(c.Summary(), ", ")
}
