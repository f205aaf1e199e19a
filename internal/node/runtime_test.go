package node_test

import (
	"fmt"
	"testing"

	"landfall/internal/node"
	"landfall/internal/node/kernel"
)

func TestSysctls(t *testing.T) {
	images := testImages(t)
	for _, test := range []struct{ name, cluster, more, want string }{
		{name: "net.ipv4.tcp_rmem"},
		{name: "net/ipv4/ip_local_port_range"},
		{name: "net.ipv4.tcp_rmem", cluster: "kubernetes-1.31", want: "warning"},
		{name: "net.core.somaxconn", want: "warning"},
		{name: "net.core.somaxconn", cluster: "gke-autopilot", want: "error"},
		{name: "vm.max_map_count", want: "error"},
		{name: "net.ipv4.tcp_syncookies", cluster: "kubernetes-1.28", more: "hostNetwork: true", want: "error"},
	} {
		pod := fmt.Sprintf("securityContext: {sysctls: [{name: %s, value: '1'}]}, %s", test.name, test.more)
		process, got := setup{cluster: test.cluster, pod: pod}.process(t, images), ""
		for _, found := range process.Pod.Findings {
			got += string(found.Severity)
		}
		if got != test.want || process.Starts != (got != "error") {
			t.Errorf("%+v: got %q, and it starts: %t", test, got, process.Starts)
		}
	}
}

func TestAutopilotDropsNetRawUnlessItIsAdded(t *testing.T) {
	images := testImages(t)
	for container, want := range map[string]bool{"": false, "securityContext: {capabilities: {add: [NET_RAW]}}": true} {
		if got := (setup{cluster: "gke-autopilot", container: container}).process(t, images).Caps.Has(kernel.NetRaw); got != want {
			t.Errorf("%q: got %t", container, got)
		}
	}
}

func TestTheTopOfTheImageOnCRIO(t *testing.T) {
	images := testImages(t)
	for runtime, want := range map[string]bool{"cri-o": true, "containerd-2": false} {
		task := create(t, node.NewDisks(), setup{
			runtime: runtime, pod: "automountServiceAccountToken: false", container: "securityContext: {capabilities: {drop: [ALL]}}",
		}.process(t, images))
		_, absent := task.Stat("/run")
		if denied := task.Mkdir("/top", 0o755).Is(kernel.EACCES); denied != want || (absent == nil) != want {
			t.Errorf("%s: mkdir is denied: %t; /run: %v", runtime, denied, absent)
		}
	}
}
