package node

import (
	"fmt"
	"strconv"
	"strings"

	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// isSafeSysctl follows pkg/kubelet/sysctl/safe_sysctls.go through the minor versions of Kubernetes.
func isSafeSysctl(name string, version int) bool {
	switch name {
	case "kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.tcp_syncookies", PingSysctl, PortStartSysctl:
		return true
	case "net.ipv4.ip_local_reserved_ports":
		return version >= 27
	case "net.ipv4.tcp_keepalive_time", "net.ipv4.tcp_fin_timeout", "net.ipv4.tcp_keepalive_intvl", "net.ipv4.tcp_keepalive_probes":
		return version >= 29
	case "net.ipv4.tcp_rmem", "net.ipv4.tcp_wmem":
		return version >= 32
	case "net.ipv4.tcp_slow_start_after_idle", "net.ipv4.tcp_notsent_lowat":
		return version >= 37
	}
	return false
}

// ownsSysctl reports whether a sysctl belongs to a namespace that the pod has to itself.
func (p *Pod) ownsSysctl(name string) bool {
	switch {
	case strings.HasPrefix(name, "net."):
		return !p.Spec.HostNetwork
	case name == "kernel.sem", strings.HasPrefix(name, "kernel.shm"), strings.HasPrefix(name, "kernel.msg"), strings.HasPrefix(name, "fs.mqueue."):
		return !p.Spec.HostIPC
	}
	return name == "kernel.domainname" || name == "kernel.hostname" || strings.HasPrefix(name, "user.")
}

// checkSysctls does the kubelet's admission. A node's owner can allow an unsafe sysctl, but only one that the pod owns.
func (p *Pod) checkSysctls() {
	profile := p.node.Cluster.Profile
	for i, sysctl := range p.security().Sysctls {
		name := strings.ReplaceAll(sysctl.Name, "/", ".")
		f := finding.Finding{
			Rule: finding.StartRefused, Message: "the pod will be admitted, but the kubelet will reject it",
			At: p.Workload.At("spec", "securityContext", "sysctls", strconv.Itoa(i)), Label: sysctl.Name + " is not a safe sysctl",
			Symptom: fmt.Sprintf("SysctlForbidden: Pod was rejected: forbidden sysctl: %q not allowlisted", sysctl.Name),
			Fix:     "remove the sysctl",
		}
		switch {
		case !p.ownsSysctl(name):
			f.Label, f.Fix = sysctl.Name+" would change the whole node, which no pod may ask for", "remove the sysctl, and set it on the nodes"
		case isSafeSysctl(name, profile.Kubernetes):
			continue
		case profile.Platform == cluster.Autopilot:
			f.Message = "the pod will not start: GKE Autopilot allows no unsafe sysctl"
		default:
			f.Severity, f.Message = finding.Warning, "the pod will be admitted, but the kubelet may reject it"
			f.Because = []manifest.Note{remark("whether the nodes' allowedUnsafeSysctls has it is not known; by default that list is empty")}
			f.Fix = "remove the sysctl, or add it to allowedUnsafeSysctls in the kubelet's configuration"
		}
		p.stop(f)
	}
}
