package trial_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"landfall/internal/check"
	"landfall/internal/image"
	"landfall/internal/image/imagetest"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/settings"
	"landfall/internal/testenv"
	"landfall/internal/trial"
	"landfall/internal/trial/sandbox"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == sandbox.Command {
		if err := sandbox.Supervise(os.Stdin, os.Stdout); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		return
	}
	os.Exit(m.Run())
}

// A bench has the image localhost/x:1, of BusyBox and more layers, and the options to try pods with.
type bench struct {
	trial.Options
	images, runtime, cluster string
}

func newBench(t *testing.T, more ...[]imagetest.File) *bench {
	t.Parallel()
	testenv.Root(t)
	testenv.Tool(t, "runc")
	busybox, err := os.ReadFile(testenv.Tool(t, "busybox"))
	if err != nil {
		t.Fatal(err)
	}
	base := []imagetest.File{
		{Name: "bin/busybox", Text: string(busybox), Mode: 0o755},
		{Name: "etc/passwd", Text: "root:x:0:0::/:/bin/sh\napp:x:1000:1000::/:/bin/sh\n"},
		{Name: "etc/group", Text: "root:x:0:\napp:x:1000:\n"},
		{Name: "tmp/", Mode: 0o1777},
		{Name: "srv/", UID: 1000, GID: 1000},
	}
	for applet := range strings.FieldsSeq("sh cat chmod chown httpd ls mkdir nc ping sleep test touch") {
		base = append(base, imagetest.File{Name: "bin/" + applet, Link: "busybox"})
	}
	b := &bench{cluster: "kubernetes-1.34", runtime: "containerd-1"}
	b.images = imagetest.Layout(t, map[string]v1.Image{"1": imagetest.New(t, image.Config{}, append([][]imagetest.File{base}, more...)...)})
	b.Sandbox.ImageDir = t.TempDir()
	return b
}

// container returns a container that runs a script, in YAML's flow style.
func container(name, script, rest string) string {
	return fmt.Sprintf("{name: %s, image: 'localhost/x:1', command: [sh, -c, %q], %s}", name, script, rest)
}

func job(pod string, containers ...string) string {
	return fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {template: {spec: {restartPolicy: Never, containers: [%s], %s}}}}",
		strings.Join(containers, ", "), pod)
}

func server(containers ...string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: s}, spec: {containers: [%s]}}", strings.Join(containers, ", "))
}

func (b *bench) check(t *testing.T, manifests ...string) *check.Result {
	t.Helper()
	objects, err := manifest.ReadObjects(manifest.NewSource("/app.yaml", []byte("---\n"+strings.Join(manifests, "\n---\n"))))
	if err != nil {
		t.Fatal(err)
	}
	flags := settings.Flags{Cluster: []string{b.cluster}, Runtime: b.runtime, Images: []string{b.images}}
	result, err := check.New(check.Options{Plan: plan.Options{Flags: flags}, Images: image.Options{Offline: true}, StopAfter: check.Processes}).Objects(t.Context(), objects)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func (b *bench) try(t *testing.T, manifests ...string) ([]trial.Outcome, *check.Result) {
	t.Helper()
	result := b.check(t, manifests...)
	outcomes, result, err := trial.Run(t.Context(), result, b.Options)
	if err != nil {
		t.Fatal(err)
	}
	return outcomes, result
}

// expect tries a pod, and looks for want in the verdicts and findings.
func (b *bench) expect(t *testing.T, want string, manifests ...string) []trial.Outcome {
	t.Helper()
	outcomes, result := b.try(t, manifests...)
	var words []string
	for _, outcome := range outcomes {
		words = append(words, string(outcome.Verdict)+": "+outcome.Detail)
	}
	for _, found := range result.Findings {
		words = append(words, fmt.Sprintf("%s %s %s", found.Severity, found.Rule, found.Message))
	}
	got := strings.Join(words, "; ")
	for part := range strings.SplitSeq(want, "...") {
		if !strings.Contains(got, part) {
			t.Errorf("%s\n got: %s\nwant: %s\n%+v", manifests[0], got, want, outcomes)
			break
		}
	}
	if strings.Contains(got, "inconclusive") && !result.Incomplete() {
		t.Errorf("%s counts as a pass", got)
	}
	return outcomes
}
