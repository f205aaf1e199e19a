package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func (p *Policy) safeSysctl(name string) bool {
	switch name {
	case "kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.tcp_syncookies",
		"net.ipv4.ping_group_range", "net.ipv4.ip_unprivileged_port_start":
		return true
	case "net.ipv4.tcp_keepalive_time", "net.ipv4.tcp_fin_timeout", "net.ipv4.tcp_keepalive_intvl", "net.ipv4.tcp_keepalive_probes":
		return p.release >= sinceKeepalive
	case "net.ipv4.ip_local_reserved_ports", "net.ipv4.tcp_rmem", "net.ipv4.tcp_wmem":
		return p.release >= sinceTCPBuffers
	}
	return false
}

func (t *trial) checkSysctls() {
	for i, sysctl := range t.Pod.Spec.SecurityContext.Sysctls {
		matches := func(pattern string) bool {
			prefix, wild := strings.CutSuffix(pattern, "*")
			return pattern == sysctl.Name || wild && strings.HasPrefix(sysctl.Name, prefix)
		}
		rule, text := "forbiddenSysctls", fmt.Sprintf("sysctl %q is not allowed", sysctl.Name)
		if !slices.ContainsFunc(t.Policy.get(rule).Strings(), matches) {
			rule, text = "allowedUnsafeSysctls", "unsafe "+text
			if t.Policy.safeSysctl(sysctl.Name) || slices.ContainsFunc(t.Policy.get(rule).Strings(), matches) {
				continue
			}
		}
		t.refuse(nil, rule, Violation{
			Field: "sysctls", Path: []string{"spec", "securityContext", "sysctls", strconv.Itoa(i)}, Value: sysctl.Name,
			Text: text, Entry: fmt.Sprintf("pod.spec.securityContext.sysctls[%d]: Forbidden: %s", i, text),
		})
	}
}
