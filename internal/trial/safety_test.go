package trial_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"landfall/internal/image"
	"landfall/internal/image/imagetest"
	"landfall/internal/trial"
	"landfall/internal/trial/sandbox"
)

func TestLimitsHold(t *testing.T) {
	b := newBench(t)
	b.Sandbox.Limits = sandbox.Limits{Memory: 64 << 20, Disk: 8 << 20, Processes: 64}
	for limit, script := range map[string]string{
		"64 processes":     "while :; do sleep 99 & done",
		"8 MiB of disk":    "cat /dev/zero > /tmp/x",
		"64 MiB of memory": "dd if=/dev/zero bs=128M count=1 | sleep 99",
	} {
		b.expect(t, "inconclusive: was stopped at the limit of "+limit, job("", container("c", script, "")))
	}
	// Forks share their parent's memory.
	b.expect(t, "works", job("", container("c", "x=$(yes | head -c 8000000); for i in $(seq 20); do (sleep 1; true) & done; wait", "")))
	b.Timeout = 500 * time.Millisecond
	b.expect(t, "inconclusive: did not finish within 500ms", job("", container("c", "trap '' TERM; while :; do echo noise; done", "")))
}

// The test's own folder and listener stand for the machine's.
func TestPodGetsNothingOfTheMachine(t *testing.T) {
	host := t.TempDir()
	if err := errors.Join(os.Chmod(filepath.Dir(host), 0o755), os.Chmod(host, 0o777), os.WriteFile(host+"/private", nil, 0o644)); err != nil {
		t.Fatal(err)
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	b := newBench(t, []imagetest.File{{Name: "out", Link: host}}, []imagetest.File{{Name: "out/unpacked"}})
	script := fmt.Sprintf("set -ex; touch /v/written; test ! -e /v/private; test $(ip -o addr | grep -c -v ' lo ') = 0; "+
		"test $$$$ = 1; test $(awk '$1 == 0 {print $2}' /proc/self/uid_map) != 0; ! nc 127.0.0.1 %d", listener.Addr().(*net.TCPAddr).Port)
	b.expect(t, "works", job("hostNetwork: true, hostPID: true, volumes: [{name: v, hostPath: {path: "+host+"}}]", container("c", script, onDisk+", securityContext: {privileged: true}")))

	plant := "initContainers: [" + container("i", "ln -s "+host+" /v/link", onDisk) + "], " + scratch
	b.expect(t, "not run", job(plant, container("c", "touch /m/through-subpath", "volumeMounts: [{name: v, mountPath: /m, subPath: link}]")))
	if left, _ := filepath.Glob(host + "/*"); len(left) != 1 {
		t.Errorf("the machine's folder has %v", left)
	}
}

func TestSecretsArePlaceholdersOrRedacted(t *testing.T) {
	b := newBench(t)
	manifests := []string{
		job("volumes: [{name: v, secret: {secretName: s}}]", container("c", "echo $S $(cat /v/k) ${#S} $(stat -f -c %T /v)", onDisk+", env: [{name: S, valueFrom: {secretKeyRef: {name: s, key: k}}}]")),
		"{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: correct-horse-battery}}",
	}
	if log := b.expect(t, "works", manifests...)[0].Log[0]; log != "placeholder placeholder 11 tmpfs" {
		t.Errorf("got %s", log)
	}
	b.RevealSecrets = true
	if log := b.expect(t, "works", manifests...)[0].Log[0]; strings.Contains(log, "horse") || !strings.HasSuffix(log, " 21 tmpfs") {
		t.Errorf("got %s", log)
	}
}

func TestInterruptLeavesNothing(t *testing.T) {
	b := newBench(t)
	marker := fmt.Sprint(time.Now().UnixNano() % 1e9)
	running := func() bool {
		commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		return slices.ContainsFunc(commands, func(name string) bool {
			words, _ := os.ReadFile(name)
			return strings.Contains(string(words), marker)
		})
	}
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		for ctx.Err() == nil && !running() {
			time.Sleep(20 * time.Millisecond)
		}
		interrupt()
	}()
	_, _, err := trial.Run(ctx, b.check(t, job("", container("c", "sleep "+marker+" & sleep "+marker, ""))), b.Options)
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	if !errors.Is(err, context.Canceled) || running() || strings.Contains(string(mounts), b.Sandbox.ImageDir) {
		t.Errorf("got %v; running: %t", err, running())
	}
	if err := trial.Prune(t.Context(), b.Options); err != nil {
		t.Fatal(err)
	}
	if left, _ := filepath.Glob(b.Sandbox.ImageDir + "/*/*"); len(left) > 0 {
		t.Errorf("after pruning: %v", left)
	}
}

func TestWhatCannotRun(t *testing.T) {
	b := newBench(t, []imagetest.File{{Name: "x", HardLink: "absent"}})
	b.expect(t, "not run: unpacking the image", job("", container("c", "true", "")))
	if left, _ := filepath.Glob(b.Sandbox.ImageDir + "/*/*"); len(left) > 0 {
		t.Errorf("half an image is left: %v", left)
	}

	b.Sandbox.Runtime = "no-such-runtime"
	_, _, err := trial.Run(t.Context(), b.check(t, job("", container("c", "true", ""))), b.Options)
	if missing, ok := errors.AsType[*sandbox.UnavailableError](err); !ok || !strings.Contains(missing.Missing, "no-such-runtime") {
		t.Errorf("got %v", err)
	}

	foreign, err := mutate.ConfigFile(imagetest.New(t, image.Config{}, []imagetest.File{{Name: "bin/sh", Text: imagetest.ELF, Mode: 0o755}}), &v1.ConfigFile{OS: "linux", Architecture: "mips"})
	if err != nil {
		t.Fatal(err)
	}
	b.images = imagetest.Layout(t, map[string]v1.Image{"1": foreign})
	b.expect(t, "not run: its image is for mips, and this machine is "+runtime.GOARCH, job("nodeSelector: {kubernetes.io/arch: mips}", container("c", "true", "")))
}
