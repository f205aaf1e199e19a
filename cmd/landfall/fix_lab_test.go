package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"landfall/internal/testenv"
)

// outputOf runs a program that must succeed.
func outputOf(t *testing.T, stdin string, argv ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", argv, err, out, &stderr)
	}
	return string(out)
}

// rewriteFile replaces text in a file, by pairs of old and new, and writes the result to another.
func rewriteFile(t *testing.T, from, to string, pairs ...string) string {
	t.Helper()
	old, err := os.ReadFile(from)
	text := strings.NewReplacer(pairs...).Replace(string(old))
	if err == nil {
		err = os.WriteFile(to, []byte(text), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// applyToLab creates objects, and deletes them when the test ends.
func applyToLab(t *testing.T, namespace, objects string) {
	t.Helper()
	outputOf(t, objects, "kubectl", "apply", "--validate=false", "-n", namespace, "-f", "-")
	t.Cleanup(func() {
		outputOf(t, objects, "kubectl", "delete", "--wait=false", "--ignore-not-found", "-n", namespace, "-f", "-")
	})
}

// awaitHealthy waits until every pod of a namespace has succeeded, or has run for a while with no restart.
func awaitHealthy(t *testing.T, namespace string) {
	t.Helper()
	const states = `jsonpath={range .items[*]}{.status.phase} {.status.containerStatuses[*].restartCount} {.status.containerStatuses[*].ready};{end}`
	healthy := regexp.MustCompile(`^(Succeeded[^;]*;|Running( 0)+( true)+;)+$`)
	streak, deadline := 0, time.Now().Add(4*time.Minute)
	for streak < 3 {
		got := outputOf(t, "", "kubectl", "get", "pods", "-n", namespace, "-o", states)
		streak++
		if !healthy.MatchString(got) {
			streak = 0
		}
		if time.Now().After(deadline) {
			t.Fatalf("the pods are %q\n%s", got, outputOf(t, "", "kubectl", "get", "events", "-n", namespace))
		}
		time.Sleep(3 * time.Second)
	}
}

func TestLab124FixedOpenLDAPServes(t *testing.T) {
	testenv.Lab(t, "1.24")
	namespace, dir := fmt.Sprintf("fix-%08d", rand.IntN(1e8)), t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(testenv.Repository("examples", "openldap-psp"))); err != nil {
		t.Fatal(err)
	}
	chart, policy := filepath.Join(dir, "chart"), filepath.Join(dir, "policy.yaml")
	rewriteFile(t, policy, policy, "system:serviceaccounts", "system:serviceaccounts:"+namespace, "no-capabilities", namespace)
	const image = "image=localhost/lab:openldap"
	outputOf(t, "", "landfall", "fix", "--edit-policy", "--offline", "--images", testenv.LabImages(t), "-n", namespace, "--set", image, chart, policy)

	applyToLab(t, namespace, "apiVersion: v1\nkind: Namespace\nmetadata: {name: "+namespace+"}\n---\n"+rewriteFile(t, policy, policy))
	applyToLab(t, namespace, outputOf(t, "", "landfall", "build", "--set", image, chart))
	awaitHealthy(t, namespace)
	outputOf(t, "", "kubectl", "exec", "-n", namespace, "deployment/openldap", "--", "ldapsearch", "-x", "-H", "ldap://127.0.0.1:389", "-s", "base", "-b", "")

	const capabilities = "jsonpath={.items[0].spec.containers[0].securityContext.capabilities"
	added := strings.Fields(outputOf(t, "", "kubectl", "get", "pods", "-n", namespace, "-o", capabilities+".add[*]}"))
	slices.Sort(added)
	if strings.Join(added, " ") != "CHOWN DAC_OVERRIDE NET_BIND_SERVICE SETGID SETUID" {
		t.Errorf("the pod adds %v", added)
	}
	if dropped := outputOf(t, "", "kubectl", "get", "pods", "-n", namespace, "-o", capabilities+".drop[*]}"); dropped != "ALL" {
		t.Errorf("the policy drops %q, want ALL", dropped)
	}
}

// Each recorded failure on plain Kubernetes that fix edits must then run on a real node.
func TestLabFixedFailuresRun(t *testing.T) {
	testenv.Lab(t, "1.34")
	testenv.Full(t)
	folders, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "truth", "failures"), "*", "case.yaml"))
	for i, file := range folders {
		folders[i] = filepath.Dir(file)
	}
	images := filepath.Join(t.TempDir(), "images")
	outputOf(t, "", append([]string{testenv.Shared(t, "tools", "case-images"), images}, folders...)...)
	outputOf(t, outputOf(t, "", "tar", "-C", images, "-c", "."), "ctr", "images", "import", "-")
	for _, folder := range folders {
		var facts struct {
			Cluster, Runtime, Evidence string
			Tekton                     bool
		}
		if err := yaml.Unmarshal([]byte(rewriteFile(t, filepath.Join(folder, "case.yaml"), os.DevNull)), &facts); err != nil {
			t.Fatal(err)
		}
		if facts.Tekton || facts.Cluster != "kubernetes-1.34" || facts.Evidence == "run" {
			continue
		}
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			namespace, app := fmt.Sprintf("fix-%08d", rand.IntN(1e8)), filepath.Join(t.TempDir(), "app.yaml")
			rewriteFile(t, filepath.Join(folder, "broken.yaml"), app, "demo", namespace)
			outputOf(t, "", "landfall", "fix", "--edit-policy", "--offline", "--images", images, "--cluster", facts.Cluster, "--runtime", facts.Runtime, app)

			// A new local volume is like a new disk: root's, 0755, and it takes fsGroup.
			documents := strings.Split(rewriteFile(t, app, app, "storageClassName: standard-rwo", "storageClassName: local"), "---\n")
			objects := strings.Join(slices.DeleteFunc(documents, func(text string) bool { return strings.Contains(text, "kind: StorageClass") }), "---\n")
			if strings.Contains(objects, "storageClassName: local") {
				outputOf(t, "", testenv.Shared(t, "lab", "lab"), "volume", "local", namespace)
			}
			applyToLab(t, namespace, objects)
			awaitHealthy(t, namespace)
		})
	}
}
