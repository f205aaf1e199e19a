package trial_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"landfall/internal/image"
	"landfall/internal/image/imagetest"
	"landfall/internal/node/kernel"
	"landfall/internal/testenv"
)

const awaitDatabase = "until nc db 5432; do sleep 0.4; done"

func TestAWaitForTheNetworkIsPassedOver(t *testing.T) {
	b := newBench(t)
	b.cluster, b.Timeout = "gke", 3*time.Second
	after := func(script, rest string) string {
		return scratch + ", initContainers: [" + container("i", script, rest) + "]"
	}
	for want, pod := range map[string]string{
		"passed over: only waits...works: exited with 0":      job(after(awaitDatabase, ""), container("c", "true", "")),
		"passed over...fails: exited with 1...create /etc/x":  job(after("nc 127.0.0.1 5432", ""), container("c", "touch /etc/x", asApp)),
		"inconclusive: did not finish...not run":              job(after("sleep 99", ""), container("c", "true", "")),
		"inconclusive: exited with 1...not run":               job(after("nc 127.0.0.1 80 >/v/download", onDisk), container("c", "true", "")),
		"fails: exited with 1...not run...create /etc/marker": job(after("nc 127.0.0.1 80; touch /etc/marker", asApp), container("c", "true", "")),
		"passed over...inconclusive: exited with 1": job(after("mkdir /v/d; "+awaitDatabase+"; chown app /v/d", onDisk),
			container("c", "touch /v/d/x", asApp+", "+onDisk)),
	} {
		b.expect(t, want, pod)
	}
}

func TestAContainersOwnMemoryLimit(t *testing.T) {
	b := newBench(t)
	const fill, small = "dd if=/dev/zero of=/dev/null bs=64M count=1", "resources: {limits: {memory: 32Mi}}"
	for want, pod := range map[string]string{
		"fails: went past its memory limit; error out-of-memory": job("", container("c", fill, small)),
		"works: exited with 0":        job("", container("c", fill, "resources: {limits: {memory: 128Mi}}")),
		"works: exited with 0; fails": job("", container("a", "sleep 1", small), container("b", "for i in 1 2 3; do dd if=/dev/zero bs=16M count=1 | sleep 1 & done; wait", small)),
	} {
		b.expect(t, want, pod)
	}
}

func TestTheFieldThatMakesTheDifference(t *testing.T) {
	b := newBench(t)
	strict := func(more string) string {
		return "securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}" + more + "}"
	}
	// awk stands for a compiled program: no prediction sees into it.
	unless := func(condition, file string) string { return "awk '" + condition + " {ok=1} END {exit !ok}' " + file }
	for want, pod := range map[string]string{
		"error user-rejected...only without runAsUser":             job("securityContext: {runAsUser: 1000}", container("c", unless(`/^Uid:\t0/`, "/proc/self/status"), strict(""))),
		"error capability-missing...without capabilities.drop":     job("", container("c", unless(`/^CapEff.*[13579bdf]$/`, "/proc/self/status"), strict(""))),
		"error read-only-filesystem...without readOnlyRootFilesys": job("", container("c", unless(`/ \/ overlay rw/`, "/proc/mounts"), strict(", runAsUser: 7"))),
		"inconclusive: exited with 1":                              job("", container("c", "exit 1", strict(", runAsUser: 7"))),
	} {
		b.expect(t, want, pod)
	}
	_, result := b.try(t, job("", container("c", unless(`/^CapEff.*[13579bdf]$/`, "/proc/self/status"), dropAll)))
	if len(result.Findings) != 1 || !strings.HasPrefix(result.Findings[0].Fix, "add CHOWN to") {
		t.Errorf("got %+v", result.Findings)
	}
}

func TestWhatASecretHolds(t *testing.T) {
	b := newBench(t)
	pod := job("volumes: [{name: v, secret: {secretName: s, defaultMode: 0755}}]", "{name: c, image: 'localhost/x:1', command: [/v/start], "+asApp+", "+onDisk+"}")
	secret := func(data string) string { return "{apiVersion: v1, kind: Secret, metadata: {name: s}, " + data + "}" }
	outcomes := b.expect(t, "fails...create /etc/x", pod, secret(`stringData: {start: "#!/bin/sh\necho hunter2\ntouch /etc/x"}`))
	if len(outcomes[0].Log) > 0 {
		t.Errorf("the log of a Secret's script is shown: %q", outcomes[0].Log)
	}
	if outcomes, result := b.try(t, pod, secret("data: {start: f0VMRgA=}")); !result.Incomplete() || !strings.Contains(outcomes[0].Detail, "--secrets decrypt") {
		t.Errorf("a placeholder for a program: got %+v", outcomes)
	}
}

func TestAFileCapabilityIsNamed(t *testing.T) {
	busybox, _ := os.ReadFile(testenv.Tool(t, "busybox"))
	b := newBench(t, []imagetest.File{{Name: "srv/true", Text: string(busybox), Mode: 0o755, Caps: image.FileCaps{Permitted: uint64(kernel.NetBindService), Effective: true}}})
	_, result := b.try(t, job("", container("c", "exec /srv/true", "securityContext: {runAsUser: 1000, capabilities: {drop: [ALL]}}")))
	if len(result.Findings) != 1 || !strings.HasPrefix(result.Findings[0].Fix, "add NET_BIND_SERVICE") {
		t.Errorf("got %+v", result.Findings)
	}
}

func TestCRIO(t *testing.T) {
	b := newBench(t)
	b.runtime = "cri-o"
	b.expect(t, "error capability-missing...create /data", job("", container("c", "mkdir /data", dropAll)))
	b.expect(t, "works", job("automountServiceAccountToken: false", container("c", "test -d /run && su app -c 'echo >/dev/stdout'", "")))
}

func TestADamagedImageIsUnpackedAgain(t *testing.T) {
	b := newBench(t)
	pod := job("", container("c", "cat /etc/passwd", asApp))
	b.expect(t, "works", pod)
	unpacked, _ := filepath.Glob(b.Sandbox.ImageDir + "/*/*/files/etc/passwd")
	if len(unpacked) != 1 || os.Chmod(unpacked[0], 0o600) != nil {
		t.Fatalf("cannot damage %q", unpacked)
	}
	b.expect(t, "works", pod)
}

func TestAConfigMapIsLaidOutAsTheKubeletDoes(t *testing.T) {
	const (
		settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {a: x, b: z}}"
		mapped   = "volumes: [{name: v, configMap: {name: m, items: [{key: a, path: a, mode: 0600}, {key: b, path: d/b}]}}]"
		mounts   = "volumeMounts: [{name: v, mountPath: /v}, {name: v, mountPath: /one, subPath: d/b}]"
	)
	b := newBench(t)
	outcomes := b.expect(t, "works", job(mapped, container("c", "echo $(find /v -type l | sort) $(cat /v/a /v/d/b /one)", mounts)), settings)
	if want := "/v/..data /v/a /v/d xzz"; strings.Join(outcomes[0].Log, "") != want {
		t.Errorf("got %q, want %q", outcomes[0].Log, want)
	}
	b.expect(t, "error read-denied...cannot read /v/a", job(mapped, container("c", "cat /v/a", asApp+", "+mounts)), settings)
}
