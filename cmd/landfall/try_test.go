package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"landfall/internal/image"
	"landfall/internal/image/imagetest"
	"landfall/internal/testenv"
)

const triedJob = `apiVersion: batch/v1
kind: Job
metadata: {name: report}
spec:
  template:
    spec:
      restartPolicy: Never
      volumes: [{name: scratch, emptyDir: {}}]
      containers:
      - name: main
        image: localhost/busybox:1
        command: [/busybox, sh, -c, 'echo >/scratch/x; /busybox stat -c %u:%g /scratch/x; echo >/x']
        volumeMounts: [{name: scratch, mountPath: /scratch}]
`

// imagesToTry returns a layout with localhost/busybox:1, if this machine can run it.
func imagesToTry(t *testing.T) string {
	testenv.Root(t)
	testenv.Tool(t, "runc")
	busybox, err := os.ReadFile(testenv.Tool(t, "busybox"))
	if err != nil {
		t.Fatal(err)
	}
	return imagetest.Layout(t, map[string]v1.Image{"1": imagetest.New(t, image.Config{}, []imagetest.File{{Name: "busybox", Text: string(busybox), Mode: 0o755}})})
}

// tryAsNobody runs try on OpenShift as an ordinary user. The subordinate ids exist only in a mount namespace of its own.
func tryAsNobody(t *testing.T, subordinate string, flags ...string) (output string, status int) {
	images, dir := imagesToTry(t), t.TempDir()
	testenv.Tool(t, "newuidmap")
	if err := errors.Join(os.WriteFile(dir+"/job.yaml", []byte(triedJob), 0o644), os.WriteFile(dir+"/ids", []byte(subordinate), 0o644)); err != nil {
		t.Fatal(err)
	}
	script := `chmod -R a+rwX "$0" && touch landfall && mount --bind "$1" landfall && mount --bind ids /etc/subuid && mount --bind ids /etc/subgid && shift &&
		exec setpriv --reuid nobody --regid nogroup --clear-groups ./landfall try --offline --cluster openshift-4.20 "$@" job.yaml`
	command := exec.CommandContext(t.Context(), "unshare", append([]string{"-m", "sh", "-c", script, filepath.Dir(dir), testenv.Tool(t, "landfall"), "--images", images}, flags...)...)
	command.Dir, command.Env = dir, append(os.Environ(), "LANDFALL_CACHE="+dir+"/cache")
	text, _ := command.CombinedOutput()
	return string(text), command.ProcessState.ExitCode()
}

func TestTryWithoutRoot(t *testing.T) {
	const ids = "nobody:3000000:65536\n"
	for _, test := range []struct {
		subordinate string
		flags       []string
		status      int
		want        []string
	}{
		{ids, nil, 1, []string{"fails         Job/my-project/report, container main: exited with 1", "error[write-denied]", "symptom: 1000"}},
		{ids, []string{"--format", "json"}, 1, []string{`"verdict": "fails"`, `"uid": 1000`, `"rule": "write-denied"`}},
		{ids, []string{"--oci-runtime", "absent"}, 2, []string{"there is no absent on PATH", "apt-get install runc"}},
		{ids, []string{"--max-disk", "lots"}, 2, []string{"--max-disk takes a size"}},
		{"", nil, 2, []string{"/etc/subuid", "usermod --add-subuids"}},
	} {
		output, status := tryAsNobody(t, test.subordinate, test.flags...)
		for _, want := range test.want {
			if status != test.status || !strings.Contains(output, want) {
				t.Errorf("%v: status %d, want %d and %q in:\n%s", test.flags, status, test.status, want, output)
			}
		}
	}
}

// The signal comes while the sandbox is busy with a hook that would take an hour.
func TestKilledTryLeavesNothingRunning(t *testing.T) {
	images := imagesToTry(t)
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		seconds := strconv.Itoa(1e8 + rand.IntN(1e8))
		awaitSleepers := func(want int) {
			for deadline := time.Now().Add(time.Minute); processesWith("sleep\x00"+seconds) != want; time.Sleep(20 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("%v: there are never %d processes", signal, want)
				}
			}
		}
		command := exec.CommandContext(t.Context(), "landfall", "try", "--offline", "--images", images, "--timeout", "1h", "-")
		command.Env = append(os.Environ(), "LANDFALL_CACHE="+t.TempDir())
		command.Stdin = strings.NewReader(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: "localhost/busybox:1",
		  command: [/busybox, sleep, %[1]q], lifecycle: {postStart: {exec: {command: [/busybox, sleep, %[1]q]}}}}]}}`, seconds))
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		awaitSleepers(2)
		if err := command.Process.Signal(signal); err != nil || command.Wait() == nil {
			t.Errorf("%v: the run was not cut short: %v", signal, err)
		}
		awaitSleepers(0)
	}
}

func processesWith(words string) (count int) {
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, name := range commands {
		if command, _ := os.ReadFile(name); strings.Contains(string(command), words) {
			count++
		}
	}
	return count
}
