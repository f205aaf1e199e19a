package sandbox

import (
	"strings"

	specs "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"landfall/internal/node/kernel"
)

func (c *running) spec(mounts []specs.Mount) *specs.Spec {
	pseudo := func(kind, target, options string) specs.Mount {
		return specs.Mount{Destination: target, Type: kind, Source: kind, Options: strings.Fields(options)}
	}
	return &specs.Spec{
		Version:  "1.0.2",
		Hostname: c.Hostname,
		Root:     &specs.Root{Path: c.path(rootLayer, mergeName), Readonly: c.ReadOnly},
		Process:  c.process(),
		Mounts: append([]specs.Mount{
			pseudo("proc", "/proc", "nosuid noexec nodev"),
			pseudo("tmpfs", "/dev", "nosuid mode=755 size=1m nr_inodes=1k"),
			pseudo("devpts", "/dev/pts", "nosuid noexec newinstance ptmxmode=0666 mode=0620"),
			pseudo("mqueue", "/dev/mqueue", "nosuid noexec nodev"),
			{Destination: "/dev/shm", Type: "bind", Source: shmDir, Options: []string{"bind"}},
			pseudo("sysfs", "/sys", "nosuid noexec nodev ro"),
		}, mounts...),
		Linux: &specs.Linux{
			// The network and the user namespace are the supervisor's.
			Namespaces: []specs.LinuxNamespace{{Type: specs.PIDNamespace}, {Type: specs.MountNamespace}, {Type: specs.IPCNamespace}, {Type: specs.UTSNamespace}},
			// The kubelet's lists, which here hold for privileged containers too.
			MaskedPaths: strings.Fields("/proc/acpi /proc/asound /proc/interrupts /proc/kcore /proc/keys /proc/latency_stats /proc/sched_debug " +
				"/proc/scsi /proc/timer_list /proc/timer_stats /sys/devices/virtual/powercap /sys/firmware"),
			ReadonlyPaths: strings.Fields("/proc/bus /proc/fs /proc/irq /proc/sys /proc/sysrq-trigger"),
			Seccomp:       seccompProfile(),
		},
	}
}

func (c *running) process() *specs.Process {
	credentials := c.Credentials
	umask, firstToGo := uint32(0o022), 1000
	user := specs.User{UID: uint32(credentials.UID), GID: uint32(credentials.GID), Umask: &umask}
	for _, gid := range credentials.Groups {
		user.AdditionalGids = append(user.AdditionalGids, uint32(gid))
	}
	return &specs.Process{
		User: user, Args: c.Argv, Env: c.Env, Cwd: c.Dir, NoNewPrivileges: credentials.NoNewPrivs, OOMScoreAdj: &firstToGo,
		Rlimits: []specs.POSIXRlimit{{Type: "RLIMIT_CORE"}},
		Capabilities: &specs.LinuxCapabilities{
			Bounding: capNames(credentials.Bounding), Permitted: capNames(credentials.Permitted), Effective: capNames(credentials.Effective),
			Inheritable: capNames(credentials.Inheritable), Ambient: capNames(credentials.Ambient),
		},
	}
}

func capNames(caps kernel.Caps) []string {
	names := caps.Names()
	for i := range names {
		names[i] = "CAP_" + names[i]
	}
	return names
}

// seccompProfile hands the watched calls to the tracer, each with its place in the table.
// It takes away what reaches past namespaces, and io_uring, which would get past the tracer.
func seccompProfile() *specs.LinuxSeccomp {
	absent, noFamily := uint(unix.ENOSYS), uint(unix.EAFNOSUPPORT)
	family := func(operator specs.LinuxSeccompOperator) []specs.LinuxSeccompArg {
		return []specs.LinuxSeccompArg{{Index: 0, Op: operator, Value: unix.AF_VSOCK}}
	}
	profile := &specs.LinuxSeccomp{DefaultAction: specs.ActAllow, Syscalls: []specs.LinuxSyscall{
		{Action: specs.ActErrno, ErrnoRet: &absent, Names: strings.Fields(
			"io_uring_setup bpf perf_event_open userfaultfd keyctl add_key request_key open_by_handle_at syslog socketcall")},
		{Action: specs.ActErrno, ErrnoRet: &noFamily, Names: []string{"socket"}, Args: family(specs.OpGreaterEqual)},
	}}
	for i, call := range watchedCalls() {
		number := uint(i + 1)
		rule := specs.LinuxSyscall{Action: specs.ActTrace, ErrnoRet: &number, Names: []string{call.name}}
		if call.name == "socket" {
			rule.Args = family(specs.OpLessThan)
		}
		profile.Syscalls = append(profile.Syscalls, rule)
	}
	return profile
}
