package node

import (
	"fmt"
	"math"

	"landfall/internal/cluster"
	"landfall/internal/node/kernel"
)

const (
	crioCaps = kernel.Chown | kernel.DACOverride | kernel.FOwner | kernel.FSetID | kernel.Kill |
		kernel.SetGID | kernel.SetUID | kernel.SetPCap | kernel.NetBindService
	containerdCaps = crioCaps | kernel.NetRaw | kernel.SysChroot | kernel.Mknod | kernel.AuditWrite | kernel.SetFCap
)

var (
	pingClosed = [2]int64{1, 0}
	pingOpen   = [2]int64{0, math.MaxInt32}
)

// A Runtime lists the ways in which container runtimes differ.
type Runtime struct {
	Name        string // such as "containerd 2" or "CRI-O 1.20"
	DefaultCaps kernel.Caps
	RootMode    uint32 // of /, whatever the image says
	StreamMode  uint32 // of the pipes that standard output and error go to
	MakesRun    bool   // /run is there even if the image has none

	network           kernel.Network
	crio              bool // the wording of errors, and the spelling of capabilities
	addsPrimaryGroup  bool // the gid is also a supplementary group
	keepsNamesake     bool // a group named like the user counts, if it lists the user
	inheritable       bool // the container's set is inheritable too
	strictGroups      bool // supplementalGroupsPolicy is supported
	needsSandboxUser  bool // the pod's runAsGroup is refused without its runAsUser
	addsPasswdLine    bool
	addsGroupLine     bool
	copiesImageVolume bool // else a missing VOLUME is only created
	mayEnterAsUser    bool // the working directory may be entered without root's powers
}

// runtimeOf is the one table of these differences.
func runtimeOf(profile cluster.Profile) Runtime {
	closed := kernel.Network{UnprivilegedPortStart: 1024, PingGroups: pingClosed}
	if profile.Runtime == cluster.CRIO {
		// cri-o/cri-o: server/container_create.go, utils/utils.go, internal/factory/container.
		version := profile.Kubernetes
		crio := Runtime{
			Name: fmt.Sprintf("CRI-O 1.%d", version), DefaultCaps: crioCaps, network: closed, crio: true, RootMode: 0o555, MakesRun: true,
			keepsNamesake: true, addsPasswdLine: true, StreamMode: 0o777, // conmon opens them to all
			mayEnterAsUser:   version == 20, // shipped with runc 1.0.0-rc93
			addsPrimaryGroup: version >= 23,
			inheritable:      version < 24,
			addsGroupLine:    version >= 25,
			strictGroups:     version >= 31,
		}
		if profile.Platform == cluster.OpenShift { // openshift/machine-config-operator: crio.yaml
			crio.network.PingGroups = pingOpen
		}
		return crio
	}
	// containerd/containerd: oci/spec_opts.go, and sandbox_run_linux.go of its CRI plugin.
	containerd := Runtime{
		Name: "containerd 1", DefaultCaps: containerdCaps, network: closed, RootMode: 0o755,
		addsPrimaryGroup: true, needsSandboxUser: true, copiesImageVolume: true, StreamMode: 0o600,
	}
	if profile.Platform == cluster.Autopilot {
		containerd.DefaultCaps &^= kernel.NetRaw
	}
	if profile.Runtime != cluster.Containerd1 {
		containerd.Name, containerd.strictGroups = "containerd 2", true
		containerd.network = kernel.Network{PingGroups: pingOpen}
	}
	return containerd
}
