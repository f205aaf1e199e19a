package predict_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"landfall/internal/cache"
	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/image"
	"landfall/internal/plan"
	"landfall/internal/settings"
	"landfall/internal/testenv"
)

func records[T any](t *testing.T, file string) []T {
	t.Helper()
	lines, err := os.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer lines.Close()
	var all []T
	for decoder := json.NewDecoder(bufio.NewReader(lines)); decoder.More(); {
		var record T
		if err := decoder.Decode(&record); err != nil {
			t.Fatal(err)
		}
		all = append(all, record)
	}
	return all
}

// A workspaceCase is a run of two pods on one claim, as a real node ran it.
type workspaceCase struct {
	ID, Runtime, Kubernetes                    string
	Volume, VolumeMode, FSGroup, First, Second string
	Result                                     struct{ First, Second map[string]string }
}

var workspaceSteps = map[string]string{
	"wait": "sleep 600", "mkdir": "mkdir /ws/repo", "create": "echo one >/ws/repo/file",
	"read": "cat /ws/repo/file", "append": "echo two >>/ws/repo/file", "createInRepo": "touch /ws/repo/new", "createAtTop": "touch /ws/new",
}

// pipeline has a step for each recorded command. A third task, which nothing waits for, is the pod that overlaps.
func (c workspaceCase) pipeline() string {
	task := func(name, image, after string, steps ...string) string {
		for i, step := range steps {
			steps[i] = fmt.Sprintf(`{name: %s, image: "localhost/lab:%s", script: %q}`, strings.ToLower(step), image, workspaceSteps[step])
		}
		return fmt.Sprintf(`{name: %s, runAfter: [%s], workspaces: [{name: ws}], taskSpec: {workspaces: [{name: ws, mountPath: /ws}], steps: [%s]}}`,
			name, after, strings.Join(steps, ", "))
	}
	security := map[string]string{"set": "fsGroup: 1000870000", "overlap": "fsGroup: 1000870000", "OnRootMismatch": "fsGroup: 1000870000, fsGroupChangePolicy: OnRootMismatch"}
	tasks := task("first", c.First, "", "mkdir", "create") + ", " + task("second", c.Second, "first", "read", "append", "createInRepo", "createAtTop")
	if c.FSGroup == "overlap" {
		tasks = task("beside", c.First, "", "wait") + ", " + tasks
	}
	source := map[string]string{"local": "local", "hostpath": "hostPath"}[c.Volume]
	return fmt.Sprintf(`
{apiVersion: v1, kind: PersistentVolume, metadata: {name: ws}, spec: {%s: {path: /volume}, accessModes: [ReadWriteOnce]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: ws}, spec: {volumeName: ws, accessModes: [ReadWriteOnce]}}
---
{apiVersion: tekton.dev/v1, kind: PipelineRun, metadata: {name: run}, spec: {
  taskRunTemplate: {podTemplate: {securityContext: {%s}}},
  workspaces: [{name: ws, persistentVolumeClaim: {claimName: ws}}],
  pipelineSpec: {workspaces: [{name: ws}], tasks: [%s]}}}`, source, security[c.FSGroup], tasks)
}

func TestRecordedWorkspacesAsPipelines(t *testing.T) {
	cases := records[workspaceCase](t, testenv.Shared(t, "truth", "node", "workspace.jsonl"))[:48]
	checkers := map[string]*check.Checker{}
	for _, mode := range []string{"755", "777"} {
		dir := t.TempDir()
		storage := `storage: [{claim: ws, owner: "0:0", mode: "` + mode + `"}]`
		if err := os.WriteFile(filepath.Join(dir, ".landfall.yaml"), []byte(storage), 0o600); err != nil {
			t.Fatal(err)
		}
		checkers[mode] = check.New(check.Options{Plan: plan.Options{Dir: dir, Flags: settings.Flags{Images: []string{testenv.LabImages(t)}, Offline: true}}})
	}
	for _, c := range cases {
		result := run(t, checkers[c.VolumeMode], c.pipeline())
		var got, want []string
		severity := finding.Error
		if c.FSGroup == "set" && c.Volume == "local" { // Tekton may start a task while the last one's mount is still there
			c = cases[slices.IndexFunc(cases, func(other workspaceCase) bool {
				return other.FSGroup == "overlap" && other.Volume == c.Volume && other.VolumeMode == c.VolumeMode && other.First == c.First && other.Second == c.Second
			})]
		}
		if c.FSGroup == "overlap" && c.Volume == "local" {
			severity = finding.Warning // a pipeline cannot promise that two tasks overlap
		}
		for _, f := range result.Findings {
			got = append(got, fmt.Sprint(f.Severity, " ", f.Container, " ", f.Rule))
		}
		switch {
		case c.Result.First["mkdir"] != "ok":
			// The later commands then failed for want of the folder, which a prediction goes on from.
			want, got = []string{"error mkdir write-denied"}, got[:min(1, len(got))]
		default:
			for step, outcome := range c.Result.Second {
				if rule := map[bool]finding.Rule{true: finding.WriteDenied, false: finding.WorkspaceConflict}[step == "createAtTop"]; workspaceSteps[step] != "" && outcome != "ok" {
					want = append(want, fmt.Sprint(severity, " ", strings.ToLower(step), " ", rule))
				}
			}
		}
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) || len(result.Unchecked) > 0 {
			t.Errorf("%s: got %q, want %q\n%s", c.ID, got, want, summary(result))
		}
	}
}

func TestRecordedServers(t *testing.T) {
	testenv.Full(t)
	testenv.Root(t)
	home, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(home, "landfall-servers")
	build := exec.CommandContext(t.Context(), "testdata/servers/images", "build")
	build.Env = append(os.Environ(), "LAB="+testenv.Shared(t, "lab"), "LAB_DIR="+dir)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the images: %v\n%s", err, out)
	}
	type serverCase struct {
		ID     string
		Pod    json.RawMessage
		Result struct{ Outcome string }
	}
	indexes := cache.New(t.TempDir())
	defer indexes.Close()
	c := check.New(check.Options{
		Plan:   plan.Options{Flags: settings.Flags{Runtime: "containerd-1", Images: []string{filepath.Join(dir, "oci")}, Offline: true}},
		Images: image.Options{Cache: indexes},
	})
	for _, server := range records[serverCase](t, "testdata/servers/servers.jsonl") {
		result := run(t, c, string(server.Pod))
		// This sshd sends the greeting that the recorder asks for, and then fails each login. This mosquitto serves, but cannot save.
		mayWarn := server.ID == "sshd-only-net-bind" || server.ID == "mosquitto-arbitrary-uid"
		if serves := server.Result.Outcome == "serving"; serves == result.Failed() || serves && len(result.Findings) > 0 && !mayWarn {
			t.Errorf("%s was %s, but the prediction is:\n%s", server.ID, server.Result.Outcome, summary(result))
		}
	}
}
