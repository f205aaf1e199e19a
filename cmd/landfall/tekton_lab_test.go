package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"landfall/internal/testenv"
)

// newTektonNamespace returns a namespace with one free volume that anyone may write to.
func newTektonNamespace(t *testing.T, level string) string {
	t.Helper()
	testenv.Lab(t, "1.34")
	if outputOf(t, "", "kubectl", "get", "crd", "pipelineruns.tekton.dev", "--ignore-not-found") == "" {
		testenv.Missing(t, "needs `lab add tekton`")
	}
	name := fmt.Sprintf("tekton-%08d", rand.IntN(1e8))
	outputOf(t, "", testenv.Shared(t, "lab", "lab"), "volume", "hostpath", name, "777")
	applyToLab(t, name, fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: %s}}}", name, level))
	outputOf(t, "", "kubectl", "wait", "-n", name, "--for=create", "serviceaccount/default", "--timeout=2m")
	return name
}

// awaitRun returns whether the namespace's one PipelineRun succeeded, and the logs of its steps.
func awaitRun(t *testing.T, namespace string) (succeeded bool, logs string) {
	t.Helper()
	for deadline := time.Now().Add(8 * time.Minute); time.Now().Before(deadline); time.Sleep(3 * time.Second) {
		state := outputOf(t, "", "kubectl", "get", "pipelineruns", "-n", namespace, "-o", "jsonpath={.items[0].status.conditions[0]['status','message']}")
		if strings.HasPrefix(state, "True") || strings.HasPrefix(state, "False") {
			return strings.HasPrefix(state, "True"), state + "\n" + outputOf(t, "", "kubectl", "logs", "-n", namespace, "-l", "tekton.dev/taskRun", "--all-containers", "--tail=-1")
		}
	}
	t.Fatalf("the run did not end\n%s", outputOf(t, "", "kubectl", "get", "events", "-n", namespace))
	return false, ""
}

// The example fails as check says, and runs once fix has edited it. The lab's images have the users of its stand-ins.
func TestTektonRunsTheExample(t *testing.T) {
	t.Parallel()
	for _, fixed := range []bool{false, true} {
		t.Run(fmt.Sprint("fixed=", fixed), func(t *testing.T) {
			t.Parallel()
			namespace, dir := newTektonNamespace(t, "baseline"), t.TempDir()
			if err := os.CopyFS(dir, os.DirFS(testenv.Repository("examples", "tekton-openshift"))); err != nil {
				t.Fatal(err)
			}
			if fixed {
				outputOf(t, "", "landfall", "fix", dir)
			}
			for _, file := range []string{"pipeline/tasks.yaml", "pipeline/pipeline.yaml", "run.yaml"} {
				applyToLab(t, namespace, rewriteFile(t, filepath.Join(dir, file), os.DevNull, "check-uid", namespace,
					"alpine:3.14", "lab:busybox", "cli-tools:14", "lab:devops", "ReadWriteMany", "ReadWriteOnce",
					"storageClassName: shared-files", "storageClassName: hostpath\n          volumeName: "+namespace))
			}
			succeeded, logs := awaitRun(t, namespace)
			if denied := strings.Contains(logs, "/workspace/source/app/VERSION: Permission denied"); succeeded != fixed || denied == fixed {
				t.Errorf("succeeded: %t\n%s", succeeded, logs)
			}
		})
	}
}

// Both of our Tasks run in a restricted namespace, with the pod template of docs/ci.md.
func TestTektonRunsOurTasks(t *testing.T) {
	t.Parallel()
	namespace, archive := newTektonNamespace(t, "restricted"), os.Getenv("LANDFALL_IMAGE_ARCHIVE")
	if archive == "" {
		testenv.Missing(t, "needs LANDFALL_IMAGE_ARCHIVE: what packaging/image writes for the version lab")
	}
	outputOf(t, "", "ctr", "images", "import", "--base-name", "localhost/landfall", archive)
	for _, file := range []string{"task.yaml", "review.yaml"} {
		applyToLab(t, namespace, rewriteFile(t, testenv.Repository("integrations", "tekton", file), os.DevNull))
	}
	applyToLab(t, namespace, rewriteFile(t, testenv.Repository("cmd", "landfall", "testdata", "tekton", "our_tasks.yaml"), os.DevNull, "VOLUME", namespace))
	succeeded, logs := awaitRun(t, namespace)
	for _, want := range []string{"No errors", "error[invalid]", "good: Succeeded, bad: Failed, review: Succeeded", "reviewed: ", "Bad_Name"} {
		if succeeded || !strings.Contains(logs, want) {
			t.Errorf("succeeded: %t; want %q in\n%s", succeeded, want, logs)
		}
	}
}
