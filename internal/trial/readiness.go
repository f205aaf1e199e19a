package trial

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"landfall/internal/node"
	"landfall/internal/trial/sandbox"
	"landfall/internal/workload"
)

// leastProbeTimeout is twice the kubelet's default, as all runs slower under the tracer.
const leastProbeTimeout = 2 * time.Second

// A readiness says how a container shows that it works.
type readiness struct {
	mayExit, mayServe bool
	probe             *sandbox.Probe
	ports             []int
	// slowStart is how long its probes say that it may take to start.
	slowStart time.Duration
}

// readinessOf lets no probe take longer than timeout.
func readinessOf(process *node.Process, timeout time.Duration) readiness {
	pod, role, spec := process.Pod.Workload, process.Container.Role, process.Spec
	r := readiness{mayExit: role == workload.Init || role == workload.Step || pod.Job}
	// A bare Pod that is never restarted may be either.
	r.mayServe = !r.mayExit || role == workload.Sidecar || role == workload.Main && pod.Owner.Kind() == "Pod"
	for _, port := range spec.Ports {
		r.ports = append(r.ports, int(port.ContainerPort))
	}
	if probe := cmp.Or(spec.ReadinessProbe, spec.StartupProbe, spec.LivenessProbe); probe != nil {
		r.slowStart = seconds(probe.InitialDelaySeconds)
		r.probe = convertProbe(probe.ProbeHandler, process)
		if r.probe != nil {
			r.probe.Timeout = min(max(seconds(probe.TimeoutSeconds), leastProbeTimeout), timeout)
		}
	}
	if startup := spec.StartupProbe; startup != nil {
		const defaultPeriod, defaultFailures = 10, 3
		r.slowStart = max(r.slowStart, seconds(startup.InitialDelaySeconds)+
			seconds(cmp.Or(startup.PeriodSeconds, defaultPeriod))*time.Duration(cmp.Or(startup.FailureThreshold, defaultFailures)))
	}
	return r
}

func seconds(count int32) time.Duration { return time.Duration(count) * time.Second }

func convertProbe(handler corev1.ProbeHandler, process *node.Process) *sandbox.Probe {
	number := func(port intstr.IntOrString) int {
		for _, named := range process.Spec.Ports {
			if named.Name != "" && named.Name == port.StrVal {
				return int(named.ContainerPort)
			}
		}
		return port.IntValue()
	}
	switch get := handler.HTTPGet; {
	case handler.Exec != nil && len(handler.Exec.Command) > 0:
		return &sandbox.Probe{Command: process.Expand(handler.Exec.Command)}
	case get != nil:
		scheme := strings.ToLower(cmp.Or(string(get.Scheme), "http"))
		url := scheme + "://127.0.0.1:" + strconv.Itoa(number(get.Port)) + "/" + strings.TrimPrefix(get.Path, "/")
		return &sandbox.Probe{URL: url, Header: probeHeader(get.HTTPHeaders)}
	case handler.TCPSocket != nil:
		return &sandbox.Probe{Port: number(handler.TCPSocket.Port)}
	case handler.GRPC != nil:
		return &sandbox.Probe{Port: int(handler.GRPC.Port)}
	}
	return nil
}

// probeHeader adds the kubelet's headers, by which some servers let a probe in.
func probeHeader(given []corev1.HTTPHeader) http.Header {
	header := http.Header{}
	for _, field := range given {
		header.Add(field.Name, field.Value)
	}
	for name, value := range map[string]string{"User-Agent": "kube-probe/1", "Accept": "*/*"} {
		if header[name] == nil {
			header.Set(name, value)
		}
	}
	return header
}

func (r readiness) judgeEnd(state sandbox.State) (works bool, detail string) {
	switch {
	case state.Limit != "":
		return false, "was stopped at the limit of " + state.Limit
	case !state.Started:
		return false, "could not be started by the runtime here"
	case state.ExitCode == 0 && !r.mayExit:
		return false, "exited with 0, though it should keep running"
	}
	return state.ExitCode == 0, "exited with " + strconv.Itoa(state.ExitCode)
}
