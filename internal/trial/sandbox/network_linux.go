package sandbox

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"landfall/internal/node/kernel"
)

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	loopback.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback)
}

func setNetwork(network kernel.Network) error {
	set := func(name, value string) error { return os.WriteFile("/proc/sys/net/ipv4/"+name, []byte(value), 0) }
	// Pods take turns in one network, and a real pod would not meet the last one's closed connections.
	_ = set("tcp_max_tw_buckets", "0")
	// The kernel takes only gids that are mapped. These are the last with and without root.
	var pingErr error
	for _, last := range []int64{network.PingGroups[1], upperHalf - 2, usualIDs - 1} {
		pingErr = set("ping_group_range", fmt.Sprint(network.PingGroups[0], min(last, network.PingGroups[1])))
		if pingErr == nil {
			break
		}
	}
	return errors.Join(pingErr, set("ip_unprivileged_port_start", strconv.Itoa(network.UnprivilegedPortStart)))
}

// listeningPorts returns the ports of listening TCP sockets and of unconnected UDP ones.
func listeningPorts() []int {
	var ports []int
	for table, state := range map[string]string{"tcp": "0A", "tcp6": "0A", "udp": "07", "udp6": "07"} {
		text, _ := os.ReadFile("/proc/self/net/" + table)
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) > 3 && fields[3] == state {
				_, hex, _ := strings.Cut(fields[1], ":")
				port, _ := strconv.ParseUint(hex, 16, 16)
				ports = append(ports, int(port))
			}
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}
