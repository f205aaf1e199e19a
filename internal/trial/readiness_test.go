package trial

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/node"
	"landfall/internal/trial/sandbox"
	"landfall/internal/workload"
)

func TestSleepingServerGetsTheStartThatItsProbesAllow(t *testing.T) {
	handler := corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{}}
	for givenUpAfter, spec := range map[time.Duration]corev1.Container{
		15 * time.Second: {ReadinessProbe: &corev1.Probe{ProbeHandler: handler}},
		35 * time.Second: {ReadinessProbe: &corev1.Probe{ProbeHandler: handler, InitialDelaySeconds: 20}},
		75 * time.Second: {StartupProbe: &corev1.Probe{ProbeHandler: handler, FailureThreshold: 6}},
	} {
		process := &node.Process{Spec: &spec, Container: &workload.Container{}, Pod: &node.Pod{Workload: &workload.Pod{}}}
		w := waiter{play: &play{podGroup: &podGroup{Options: Options{Timeout: time.Hour}}}, readiness: readinessOf(process, time.Hour), began: time.Now()}
		_, early := w.judge(sandbox.State{Started: true, Idle: givenUpAfter - time.Second})
		_, late := w.judge(sandbox.State{Started: true, Idle: givenUpAfter})
		if early != "" || late != "never passed its probe" {
			t.Errorf("before %s the verdict is %q, and then %q", givenUpAfter, early, late)
		}
	}
}
