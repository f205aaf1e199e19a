package node

import (
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/finding"
	"landfall/internal/node/kernel"
)

// The sysctls that decide what needs a capability.
const (
	PortStartSysctl = "net.ipv4.ip_unprivileged_port_start"
	PingSysctl      = "net.ipv4.ping_group_range"
)

const (
	// userNamespaceMaxID is the last id that the kubelet maps for hostUsers: false.
	userNamespaceMaxID = 65535
	// From this version of Kubernetes, supplementalGroupsPolicy and hostUsers are on by default.
	firstWithGroupsPolicy = 33
)

// setUpSandbox works out what the containers share, and what stops them all.
func (p *Pod) setUpSandbox() {
	security := p.security()
	if isFalse(p.Spec.HostUsers) && p.node.Cluster.Kubernetes >= firstWithGroupsPolicy {
		p.MaxID = userNamespaceMaxID
	}
	if security.FSGroup != nil {
		id := p.fieldID("fsGroup", *security.FSGroup)
		p.FSGroup = &id
	}
	p.setNetwork()
	p.checkSysctls()
	if security.RunAsGroup != nil && security.RunAsUser == nil && p.Runtime.needsSandboxUser {
		p.stop(finding.Finding{
			Rule:    finding.GroupWithoutUser,
			Message: "the pod will be admitted, but its sandbox cannot be created",
			At:      p.Workload.At("spec", "securityContext", "runAsGroup"),
			Label:   "set for the pod, with no runAsUser beside it",
			Because: append(p.fieldID("runAsGroup", *security.RunAsGroup).byPolicy(),
				remark("%s gives the sandbox the pod's own user and group, whatever the containers and their images set", p.Runtime.Name)),
			Symptom: fmt.Sprintf("FailedCreatePodSandBox: user group \"%d\" is specified without user", *security.RunAsGroup),
			Fix:     "set runAsUser beside it, or move runAsGroup to the containers",
		})
	}
	if p.wantsStrictGroups() && !p.Runtime.strictGroups {
		p.stop(finding.Finding{
			Rule:    finding.StartRefused,
			Message: "the pod will be admitted, but the kubelet will reject it",
			At:      p.Workload.At("spec", "securityContext", "supplementalGroupsPolicy"),
			Label:   p.Runtime.Name + " does not support Strict",
			Symptom: "SupplementalGroupsPolicyNotSupported: Pod was rejected: SupplementalGroupsPolicy=Strict is not supported in this node",
			Fix:     "remove supplementalGroupsPolicy, or use nodes with containerd 2 or CRI-O 1.31",
		})
	}
}

func (p *Pod) wantsStrictGroups() bool {
	policy := p.security().SupplementalGroupsPolicy
	return policy != nil && *policy == corev1.SupplementalGroupsPolicyStrict && p.node.Cluster.Kubernetes >= firstWithGroupsPolicy
}

func (p *Pod) setNetwork() {
	p.Network = p.Runtime.network
	p.NetworkWhy = remark("%s leaves %s at %d", p.Runtime.Name, PortStartSysctl, p.Network.UnprivilegedPortStart)
	if p.MaxID > 0 {
		p.Network.PingGroups = pingClosed
	}
	if p.Spec.HostNetwork {
		// systemd opens ping sockets to all on most nodes, and to assume so gives no false error.
		p.Network = kernel.Network{UnprivilegedPortStart: 1024, PingGroups: pingOpen}
		p.NetworkWhy = note(p.Workload.At("spec", "hostNetwork"), "the node's own %s applies, which is 1024 unless its owner changed it", PortStartSysctl)
		return
	}
	for i, sysctl := range p.security().Sysctls {
		switch strings.ReplaceAll(sysctl.Name, "/", ".") {
		case PortStartSysctl:
			if start, err := strconv.Atoi(strings.TrimSpace(sysctl.Value)); err == nil {
				p.Network.UnprivilegedPortStart = start
				p.NetworkWhy = note(p.Workload.At("spec", "securityContext", "sysctls", strconv.Itoa(i)), "the pod sets %s to %d", PortStartSysctl, start)
			}
		case PingSysctl:
			var groups [2]int64
			if _, err := fmt.Sscan(sysctl.Value, &groups[0], &groups[1]); err == nil {
				p.Network.PingGroups = groups
			}
		}
	}
}
