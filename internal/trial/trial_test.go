package trial_test

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"landfall/internal/image/imagetest"
	"landfall/internal/node/kernel"
	"landfall/internal/testenv"
	"landfall/internal/trial"
)

const (
	asApp   = "securityContext: {runAsUser: 1000}"
	dropAll = "securityContext: {capabilities: {drop: [ALL]}}"
	onDisk  = "volumeMounts: [{name: v, mountPath: /v}]"
	scratch = "volumes: [{name: v, emptyDir: {}}]"
	claimed = "volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]"
	claim   = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c}, spec: {accessModes: [ReadWriteOnce]}}"
)

func TestVerdicts(t *testing.T) {
	b := newBench(t)
	b.cluster, b.Timeout = "gke", 20*time.Second
	for want, manifests := range map[string][]string{
		"works: exited with 0":                                 {job("", container("c", "chmod 777 /bin; touch /tmp/x", asApp))},
		"error write-denied...create /etc/x":                   {job("", container("c", "touch /etc/x", asApp))},
		"error read-only-filesystem...create /tmp/x":           {job("", container("c", "cd /tmp && mkdir x", "securityContext: {readOnlyRootFilesystem: true}"))},
		"error capability-missing...owner of /tmp":             {job("", container("c", "chown 5 /tmp", dropAll))},
		"error capability-missing...ping":                      {job("", container("c", "/bin/ping -c1 127.0.0.1", dropAll))},
		"error port-denied...port 80":                          {server(container("c", "httpd -f -p 80", asApp))},
		"error write-denied...create /etc/quiet":               {job("", container("c", "touch /etc/quiet 2>/dev/null || { echo giving up; exit 3; }", asApp))},
		"error no-passwd-entry":                                {job("", container("c", "echo No user exists for uid 77; exit 1", "securityContext: {runAsUser: 77}"))},
		"inconclusive: exited with 1":                          {job("", container("c", "chmod 777 /bin; nc 127.0.0.1 5432", asApp))},
		"inconclusive: exited with 4":                          {job("", container("c", "/bin/chmod 777 /bin; echo PASSWORD is not set; exit 4", asApp))},
		"inconclusive: exited with 0, though":                  {server(container("c", "true", ""))},
		"works: opened port 8080":                              {server(container("c", "httpd -f -p 8080", "ports: [{containerPort: 8080}]"))},
		"fails: exited with 1...create /etc/late":              {server(container("c", "httpd -p 8080; sleep 0.1; touch /etc/late", asApp+", ports: [{containerPort: 8080}]"))},
		"works: passed its probe; works: passed its p":         {server(container("a", "httpd -f -p 81", "ports: [{name: web, containerPort: 81}], readinessProbe: {httpGet: {path: /etc/group, port: web}}"), container("b", "touch /tmp/up; sleep 99", "readinessProbe: {exec: {command: [test, -e, /tmp/up]}}"))},
		"fails on each connection...cannot call chroot":        {server(container("c", "nc -ll -p 81 -e /bin/busybox chroot /tmp", "securityContext: {capabilities: {drop: [SYS_CHROOT]}}"))},
		"postStart hook that exited with 1...create /etc/hook": {server(container("c", "sleep 99", asApp+", lifecycle: {postStart: {exec: {command: [touch, /etc/hook]}}}"))},
		"works: opened port 8081":                              {server(container("c", "sleep 99", "ports: [{containerPort: 8081}], lifecycle: {postStart: {exec: {command: [httpd, -p, '8081']}}}"))},
		"fails: exited with 5...error write-denied":            {job("", container("c", "test -w /etc || exit 5", asApp))},
		"error write-denied...create /etc/moved":               {job("", container("c", "touch /tmp/x; mv /tmp/x /etc/moved$$$$", asApp))},
		"fails: exited with 1...read /v/d/x":                   {job(scratch+", initContainers: ["+container("i", "mkdir -m 700 /v/d; touch /v/d/x", onDisk)+"]", container("c", "stat /v/d/x", asApp+", "+onDisk))},
		"inconclusive: opened port 82, but then exited with 7": {server(container("c", "nc -l -p 82 -e true; exit 7", ""))},
		"works: exited with 0; works: exited with 0":           {job("initContainers: ["+container("i", "touch /dev/shm/x", "")+"]", container("c", "ls /dev/shm/x /dev/mqueue", ""))},
		"works: opened port 83":                                {server(container("c", "httpd -p 83; cat", "tty: true"))},
		"not run: in a second pod":                             {job(claimed, container("c", "mv /v/sub /v/old; ln -s /etc /v/sub", "volumeMounts: [{name: v, mountPath: /v}, {name: v, mountPath: /m, subPath: sub}]")), claim},
		"not run: init container i did not succeed":            {job("initContainers: ["+container("i", "exit 1", "")+"]", container("c", "true", ""))},
		"error workspace-conflict...create /v/d/x":             {job(scratch+", initContainers: ["+container("i", "mkdir /v/d", onDisk)+"]", container("c", "touch /v/d/x", asApp+", "+onDisk))},
		"second pod...error ownership-rejected": {job(claimed+", securityContext: {fsGroup: 9}",
			container("c", "umask 077; touch /v/key; [ $(stat -c %a /v/key) = 600 ] || { echo permissions of /v/key are too open; exit 1; }", onDisk)), claim},
	} {
		b.expect(t, want, manifests...)
	}
}

func TestProbeGetsTheTimeThatItAsksFor(t *testing.T) {
	newBench(t).expect(t, "works: passed its probe", server(container("c", "sleep 99", "readinessProbe: {timeoutSeconds: 30, exec: {command: [sleep, '2.5']}}")))
}

func TestTektonTasksShareTheirWorkspace(t *testing.T) {
	task := func(name, after, script, context string) string {
		return fmt.Sprintf("{name: %s, runAfter: [%s], workspaces: [{name: w}], taskSpec: {workspaces: [{name: w}], steps: [{name: s, image: 'localhost/x:1', script: %q, %s}]}}", name, after, script, context)
	}
	tasks := []string{task("last", "use", "true", ""), task("use", "clone", "touch /workspace/w/src/x", asApp), task("clone", "", "mkdir /workspace/w/src", "")}
	b := newBench(t)
	b.cluster = "gke"
	b.expect(t, "works: exited with 0; fails: exited with 1; not run: task use did not succeed; error workspace-conflict", fmt.Sprintf(
		"{apiVersion: tekton.dev/v1, kind: PipelineRun, metadata: {name: r}, spec: {workspaces: [{name: w, volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}], pipelineSpec: {workspaces: [{name: w}], tasks: [%s]}}}",
		strings.Join(tasks, ", ")))
}

func TestCrun(t *testing.T) {
	b := newBench(t)
	b.Sandbox.Runtime = testenv.Tool(t, "crun")
	b.expect(t, "error write-denied", job("", container("c", "touch /etc/x", asApp)))
	b.expect(t, "works: passed its probe", server(container("c", "sleep 99", "readinessProbe: {exec: {command: [ls]}}")))
}

func TestLayersAreUnpackedAsTheyAreIndexed(t *testing.T) {
	type layer = []imagetest.File
	b := newBench(t, layer{{Name: "a/old"}, {Name: "a/sub/old"}, {Name: "b/old"}, {Name: "c", Text: "c", UID: 5, Mode: 0o4711}},
		layer{{Name: "a/sub/new"}, {Name: "a/.wh..wh..opq"}, {Name: ".wh.b"}, {Name: "d", HardLink: "c", UID: 5, Mode: 0o4755}})
	outcomes := b.expect(t, "works", job("", container("c", "echo $(find /a /b 2>/dev/null) $(stat -c '%u %a' /d)", "")))
	if want := []string{"/a /a/sub /a/sub/new 5 4755"}; !slices.Equal(outcomes[0].Log, want) {
		t.Errorf("got %q, want %q", outcomes[0].Log, want)
	}
}

func TestMinimize(t *testing.T) {
	b := newBench(t)
	b.Minimize = true
	// The script asks for FOWNER and does as well without. Only with it does it need DAC_OVERRIDE.
	outcomes := b.expect(t, "fails", server(container("c", "set -e; /bin/chmod 700 /srv || true; ls /srv; touch /tmp/lock; exec httpd -f -p 80 -u app", dropAll)))
	want := &trial.Minimum{Capabilities: kernel.SetUID | kernel.SetGID | kernel.NetBindService, Writable: []string{"/tmp"}}
	if !reflect.DeepEqual(outcomes[0].Minimum, want) {
		t.Errorf("got %+v, want %+v", outcomes[0].Minimum, want)
	}
}

func TestMinimizeOpenLDAP(t *testing.T) {
	b := newBench(t)
	b.images, b.Minimize = testenv.LabImages(t), true
	outcomes := b.expect(t, "error capability-missing", server("{name: c, image: 'localhost/lab:openldap', ports: [{containerPort: 389}], "+dropAll+"}"))
	if got := outcomes[0].Minimum; got == nil || got.Capabilities.String() != "CHOWN, DAC_OVERRIDE, NET_BIND_SERVICE, SETGID, SETUID" {
		t.Errorf("got %+v", got)
	}
}

// The probe in these images prints who it is and what it could do. That must be what it
// printed on a real node, and the kernel must have given it what whoami says.
func TestRecordedIdentities(t *testing.T) {
	b := newBench(t)
	b.images = testenv.LabImages(t)
	file, err := os.Open(testenv.Shared(t, "truth/node/identity.jsonl.gz"))
	if err != nil || runtime.GOARCH != "amd64" {
		t.Skip("needs the recorded answers, on amd64:", err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	every, compared := 24, 0
	if os.Getenv("LANDFALL_CI") == "full" {
		every = 1
	}
	for n, lines := 0, bufio.NewScanner(unzipped); lines.Scan(); n++ {
		var record struct {
			ID, Kubernetes, Runtime, NodeCapBnd string
			Pod                                 json.RawMessage
			Result                              map[string]any
		}
		if err := json.Unmarshal(lines.Bytes(), &record); err != nil {
			t.Fatal(err)
		}
		if n%every != 0 || record.Result["outcome"] != "ran" || strings.Contains(string(record.Pod), `"privileged":true`) {
			continue
		}
		b.cluster, b.runtime = "kubernetes-"+record.Kubernetes[1:5], "containerd-"+record.Runtime[len("containerd://"):][:1]
		outcomes, result := b.try(t, string(record.Pod), "{apiVersion: v1, kind: Secret, metadata: {name: probe}, stringData: {key: value}}")
		printed := map[string]any{"outcome": "ran"}
		if err := json.Unmarshal([]byte(strings.Join(outcomes[0].Log, "")), &printed); err != nil || !reflect.DeepEqual(withinNode(printed, record.NodeCapBnd), record.Result) {
			t.Errorf("%s on %s: %v\n got: %v\nwant: %v", record.ID, b.runtime, err, outcomes[0], record.Result)
		} else if told := result.Pods[0].OnNode.Processes[0].Running; !reflect.DeepEqual(*outcomes[0].Identity, told) {
			t.Errorf("%s on %s: ran as %+v, but whoami says %+v", record.ID, b.runtime, *outcomes[0].Identity, told)
		}
		compared++
	}
	t.Logf("%d compared", compared)
	if compared == 0 {
		t.Error("no case was compared")
	}
}

// withinNode takes away the capabilities that the recorded node did not have itself, and so left out of ALL.
func withinNode(printed map[string]any, nodeMask string) map[string]any {
	available, _ := strconv.ParseUint(nodeMask, 16, 64)
	for _, set := range []string{"CapPrm", "CapEff", "CapBnd"} {
		held, _ := strconv.ParseUint(fmt.Sprint(printed[set]), 16, 64)
		printed[set] = fmt.Sprintf("%016x", held&available)
	}
	return printed
}
