package fix

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/settings"
	"landfall/internal/testenv"
)

const failingPod = `apiVersion: v1
kind: Pod
metadata: {name: app}
spec:
  containers:
  - name: app
    image: localhost/cli-tools:14
    securityContext:
      runAsNonRoot: true
`

// planFor writes files to a new folder, and plans their fix.
func planFor(t *testing.T, options Options, files map[string]string) (string, *Plan) {
	t.Helper()
	return planWith(t, settings.Flags{Images: []string{testenv.Repository("examples", "tekton-openshift", "images")}}, options, files)
}

func planWith(t *testing.T, flags settings.Flags, options Options, files map[string]string) (string, *Plan) {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	for name, text := range files {
		if err == nil {
			err = os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o750)
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), []byte(text), 0o640)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	var checks check.Options
	checks.Plan.Flags = flags
	checks.Images.Offline = true
	plan, err := Make(t.Context(), check.New(checks), []string{dir}, options)
	if err != nil {
		t.Fatal(err)
	}
	return dir, plan
}

func contentOf(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"CRLF":             func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"BOM":              func(text string) string { return "\uFEFF" + text },
		"no final newline": func(text string) string { return strings.TrimSuffix(text, "\n") },
		"empty documents":  func(text string) string { return "---\n# é\n---\n" + text + "---\n" },
	} {
		dir, plan := planFor(t, Options{}, map[string]string{"a b.yml": save(failingPod)})
		if err := plan.Write(); err != nil {
			t.Fatal(err)
		}
		if got, want := contentOf(t, dir, "a b.yml"), save(failingPod+"      runAsUser: 10000\n"); got != want || plan.After.Failed() {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestFilesThatAreLeftAlone(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split(failingPod, ""), "\x00") + "\x00"
	for want, text := range map[string]string{
		"not UTF-8": utf16,
		"encrypted": failingPod + "sops:\n  mac: ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]\n  version: 3.13.1\n",
	} {
		_, plan := planFor(t, Options{}, map[string]string{"app.yaml": text})
		if len(plan.Files) > 0 || len(plan.Left) != 1 || len(plan.Left[0].Obstacles) != 1 || !strings.Contains(plan.Left[0].Obstacles[0].Message, want) {
			t.Errorf("%s: got files %v, and left %+v", want, plan.Files, plan.Left)
		}
	}
}

func TestWriteChangesAllFilesOrNone(t *testing.T) {
	files := map[string]string{"a.yaml": failingPod, "b.yaml": strings.Replace(failingPod, "{name: app}", "{name: other}", 1)}
	dir, plan := planFor(t, Options{}, files)
	if err := os.WriteFile(filepath.Join(dir, "b.yaml"), []byte("# saved meanwhile\n"), 0o640); err != nil {
		t.Fatal(err)
	}
	if err := plan.Write(); err == nil || !strings.Contains(err.Error(), "changed") || contentOf(t, dir, "a.yaml") != failingPod {
		t.Errorf("a file that changed should stop every write: %v", err)
	}

	dir, plan = planFor(t, Options{}, files)
	plan.Files = append(plan.Files, File{Path: filepath.Join(dir, "no-folder", "c.yaml"), After: []byte("x")})
	if err := plan.Write(); err == nil || contentOf(t, dir, "a.yaml") != failingPod {
		t.Errorf("a failed write should leave the others as they were: %v", err)
	}
}

// The Task is cured for one run only if that harms no other run of it.
func TestACureMustNotBreakAnotherPod(t *testing.T) {
	const task = `{apiVersion: tekton.dev/v1, kind: Task, metadata: {name: t}, spec: {params: [{name: image}, {name: file}],
  steps: [{name: s, image: $(params.image), script: "echo x >$(params.file)"}]}}
`
	run := func(name, image, file, template string) string {
		return "---\n{apiVersion: tekton.dev/v1, kind: TaskRun, metadata: {name: " + name + "}, spec: {taskRef: {name: t}" + template +
			", params: [{name: image, value: 'localhost/" + image + "'}, {name: file, value: " + file + "}]}}\n"
	}
	runs := run("root", "alpine:3.14", "/etc/motd", "") + run("strict", "cli-tools:14", "/tmp/x", ", podTemplate: {securityContext: {runAsNonRoot: true}}")
	_, plan := planFor(t, Options{}, map[string]string{"task.yaml": task, "runs.yaml": runs})
	if len(plan.Files) != 1 || filepath.Base(plan.Files[0].Path) != "runs.yaml" || plan.After.Failed() {
		t.Errorf("want only the failing run edited, got %+v", plan.Cured)
	}
}

// A cure that the prediction accepts is dropped when running it shows otherwise.
func TestProofOverrulesPrediction(t *testing.T) {
	rejectDevops := func(_ context.Context, result *check.Result) (*check.Result, error) {
		for _, pod := range result.Pods {
			if uid, _ := userOf(pod, "app"); uid == 10000 {
				result = result.With([]finding.Finding{{Rule: finding.WriteDenied, Severity: finding.Error, Object: pod.Workload.Ref, Container: "app"}}, nil)
			}
		}
		return result, nil
	}
	pod := strings.Replace(failingPod, "runAsNonRoot: true", "{runAsNonRoot: true, runAsUser: 0}", 1)
	for want, options := range map[string]Options{"runAsUser: 10000": {}, "runAsUser: 65532": {Prove: rejectDevops}} {
		if _, plan := planFor(t, options, map[string]string{"app.yaml": pod}); len(plan.Files) != 1 || !strings.Contains(string(plan.Files[0].After), want) {
			t.Errorf("want %s, got %+v", want, plan.Cured)
		}
	}
}

func TestKernelSettingIsNotCuredWithAScratchFolder(t *testing.T) {
	pod := failingPod + "      runAsUser: 7\n    command: [sh, -ec, 'echo 1 >/proc/sys/net/core/somaxconn']\n"
	if _, plan := planFor(t, Options{}, map[string]string{"app.yaml": pod}); len(plan.Files) > 0 {
		t.Errorf("%d files were edited", len(plan.Files))
	}
}

// Goals that are cured side by side get the very edits that each would get alone.
func TestManyPodsAreCuredAsEachAlone(t *testing.T) {
	var pods []string
	for i, tail := range []string{
		"",
		"      runAsUser: 0\n",
		"      readOnlyRootFilesystem: true\n    command: [sh, -ec, 'echo >/tmp/x']\n",
		"    command: [sh, -ec, 'echo >/etc/passwd']\n", // no cure
		"      runAsUser: 7\n    command: [sh, -ec, 'mkdir /cache; echo >/home/devops/x']\n",
		"  - {name: second, image: 'localhost/alpine:3.14', securityContext: {runAsNonRoot: true}}\n",
	} {
		pods = append(pods, strings.Replace(failingPod, "{name: app}", fmt.Sprintf("{name: p%d}", i), 1)+tail)
	}
	fixed := func(text string) string {
		if _, plan := planFor(t, Options{}, map[string]string{"app.yaml": text}); len(plan.Files) > 0 {
			return string(plan.Files[0].After)
		}
		return text
	}
	together := fixed(strings.Join(pods, "---\n"))
	for i := range pods {
		pods[i] = fixed(pods[i])
	}
	if alone := strings.Join(pods, "---\n"); together != alone || strings.Count(together, "runAsUser: 10000") < 4 {
		t.Errorf("together:\n%s\nalone:\n%s", together, alone)
	}
}

// Once admitted, each copy of the pod has an unread image. That must not make a grant look cheaper.
func TestManyOverlaysDoNotTipACureToAGrant(t *testing.T) {
	files := map[string]string{
		"base/kustomization.yaml": "resources: [app.yaml]\n",
		"base/app.yaml": strings.Replace(failingPod, "cli-tools", "unread", 1) + "      runAsUser: 1000\n" +
			"---\n{apiVersion: route.openshift.io/v1, kind: Route, metadata: {name: app}}\n",
	}
	for i := range 20 {
		files[fmt.Sprintf("o%d/kustomization.yaml", i)] = fmt.Sprintf("namespace: n%d\nresources: [../base]\n", i)
	}
	_, plan := planFor(t, Options{EditPolicy: true}, files)
	if len(plan.Files) != 1 || filepath.Base(plan.Files[0].Path) != "app.yaml" || plan.After.Failed() {
		t.Errorf("want only the base edited, got %+v", plan.Cured)
	}
}
