package main

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"landfall/internal/secret/kmstest"
	"landfall/internal/testenv"
)

const planted = "pl4nted-s3cret-v4lue"

// secretRepo is a repository whose files are encrypted with the test server's key.
type secretRepo struct {
	*testing.T
	dir    string
	server *kmstest.Server
	prefix []string // runs the commands
}

func newSecretRepo(t *testing.T) *secretRepo {
	r := &secretRepo{T: t, dir: t.TempDir(), server: kmstest.Serve(t)}
	t.Setenv("LANDFALL_CACHE", t.TempDir())
	r.write(".sops.yaml", "creation_rules:\n- {path_regex: values|env, gcp_kms: "+kmstest.GCPKey+"}\n"+
		"- {encrypted_regex: '^(data|stringData|runAsUser|value|command)$', gcp_kms: "+kmstest.GCPKey+"}\n")
	return r
}

func (r *secretRepo) write(name, text string) {
	r.Helper()
	path := filepath.Join(r.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		r.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		r.Fatal(err)
	}
}

func (r *secretRepo) read(name string) string {
	r.Helper()
	text, err := os.ReadFile(filepath.Join(r.dir, name))
	if err != nil {
		r.Fatal(err)
	}
	return string(text)
}

func (r *secretRepo) encrypt(name, text string) {
	r.Helper()
	if _, stderr, status := r.run(text, "secret", "encrypt", "-", "-o", name); status != 0 {
		r.Fatal(stderr)
	}
}

func (r *secretRepo) run(stdin string, args ...string) (stdout, stderr string, status int) {
	argv := append(append(r.prefix[:len(r.prefix):len(r.prefix)], "landfall"), args...)
	var out, messages bytes.Buffer
	cmd := exec.CommandContext(r.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = r.dir, strings.NewReader(stdin), &out, &messages
	_ = cmd.Run()
	return out.String(), messages.String(), cmd.ProcessState.ExitCode()
}

func secretNamed(name string) string {
	return "apiVersion: v1\nkind: Secret\nmetadata:\n  name: " + name + "\nstringData:\n  password: " + planted + "\n"
}

// holdsPlanted also finds the start of the secret, and base64 of it at any offset.
func holdsPlanted(text string) bool {
	found := strings.Contains(text, planted[:7])
	for skip := range 3 {
		found = found || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(planted[skip:skip+12])))
	}
	return found
}

// leakCases are kustomizations that put the secret where some message would quote it.
var leakCases = []struct {
	name, kustomization string
	builds              bool
}{
	{"success", "resources: [secret.yaml, pod.yaml]\nsecretGenerator: [{name: g, envs: [a.env], files: [raw.txt]}]\ngenerators: [ksops.yaml]", true},
	{"chart", "helmCharts: [{name: c, releaseName: r, valuesFile: values.yaml}]", true},
	{"chart fails", "helmCharts: [{name: c, releaseName: r, valuesFile: values.yaml, valuesInline: {mode: fail}}]", false},
	{"chart writes bad YAML", "helmCharts: [{name: c, releaseName: r, valuesFile: values.yaml, valuesInline: {mode: yaml}}]", false},
	{"conflict", "namespace: n\nresources: [secret.yaml, elsewhere.yaml]", false},
	{"no behavior", "secretGenerator: [{name: from, files: [raw.txt]}]\ngenerators: [ksops.yaml]", false},
	{"index out of bounds", "resources: [secret.yaml, pod.yaml]\nreplacements: [{source: {kind: Secret, fieldPath: stringData.password, options: {delimiter: x, index: 5}}, targets: [{select: {kind: Pod}, fieldPaths: [metadata.name]}]}]", false},
	{"wrong type", "resources: [secret.yaml, pod.yaml]\nreplacements: [{source: {kind: Secret, fieldPath: stringData.password}, targets: [{select: {kind: Pod}, fieldPaths: [spec.priority]}]}]", false},
	{"failed test", "resources: [secret.yaml]\npatches: [{target: {kind: Secret}, patch: '[{op: test, path: /stringData/password, value: x}]'}]", false},
	{"raw file is no manifest", "resources: [raw.txt]", false},
	{"raw file repeats a key", "secretGenerator: [{name: g, envs: [raw.txt, raw.txt]}]", false},
	{"bad env", "generators: [ksops-dash.yaml]", false},
	{"bad MAC", "resources: [tampered.yaml]", false},
	{"pasted value", "resources: [pasted.yaml]", false},
	{"truncated", "resources: [truncated.yaml]", false},
}

func newLeakRepo(t *testing.T) *secretRepo {
	r := newSecretRepo(t)
	r.write(".landfall.yaml", "kms: [{plaintext: raw.txt, ciphertext: raw.enc, key: "+kmstest.GCPKey+"}]\n")
	r.encrypt("raw.txt", planted+"\n")
	r.encrypt("secret.yaml", secretNamed("s"))
	r.encrypt("elsewhere.yaml", secretNamed("s\n  namespace: other"))
	r.encrypt("a.env", "A="+planted+"\n")
	r.encrypt("dash.env", "A-B=1\nC="+planted+"\n")
	r.encrypt("values.yaml", "password: "+planted+"\n")
	r.encrypt("pod.yaml", "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  priority: 1\n  containers:\n"+
		"  - {name: c, image: localhost/none, securityContext: {runAsUser: "+planted+"}, env: [{name: A, value: "+planted+"}]}\n")
	for name, env := range map[string]string{"ksops.yaml": "a.env", "ksops-dash.yaml": "dash.env"} {
		r.write(name, "{apiVersion: viaduct.ai/v1, kind: ksops, metadata: {name: g}, secretFrom: [{metadata: {name: from}, envs: ["+env+"]}]}\n")
	}
	stored := r.read("secret.yaml")
	r.write("tampered.yaml", strings.Replace(stored, "name: s", "name: t", 1))
	r.write("pasted.yaml", strings.Replace(stored, "stringData:\n", "stringData:\n    pasted: "+planted+"\n", 1))
	r.write("truncated.yaml", stored[:len(stored)*3/4])
	r.write("charts/c/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}\n")
	r.write("charts/c/values.yaml", "password: {a: table}\nmode: ok\n")
	r.write("charts/c/templates/s.yaml", `{{ if eq .Values.mode "fail" }}{{ fail (printf "bad: %s" (b64enc .Values.password)) }}{{ end }}
apiVersion: v1
kind: Secret
metadata: {name: chart}
stringData:
  password: {{ if eq .Values.mode "yaml" }}]{{ end }}{{ .Values.password }}
`)
	return r
}

// TestNoSecretLeaks traces every write and every program's arguments. The secret may go to build's
// standard output, and nowhere else.
func TestNoSecretLeaks(t *testing.T) {
	strace := testenv.Tool(t, "strace")
	r, tracePath := newLeakRepo(t), filepath.Join(t.TempDir(), "trace")
	r.prefix = []string{strace, "-f", "-s", "1000000", "-o", tracePath, "-e", "trace=write,writev,pwrite64,pwritev,sendto,sendmsg,execve"}
	toStdout := regexp.MustCompile(`(?m)^\d+ +write\(1, .*$`)
	for _, c := range leakCases {
		r.write("kustomization.yaml", c.kustomization+"\n")
		for _, args := range [][]string{{"build"}, {"check", "--secrets=decrypt"}, {"check", "--secrets=decrypt", "--format=json"}} {
			stdout, stderr, status := r.run("", args...)
			recorded, err := os.ReadFile(tracePath)
			if err != nil {
				t.Fatal(err)
			}
			trace := string(recorded)
			if args[0] == "build" && c.builds {
				if status != 0 || !holdsPlanted(trace) {
					t.Errorf("%s: the trace shows no secret on standard output: %s", c.name, stderr)
				}
				trace = toStdout.ReplaceAllString(trace, "")
			} else if args[0] == "build" && (status != 1 || stdout != "" || strings.Count(stderr, "error") == 0) {
				t.Errorf("%s: build exits %d and prints %q, %q", c.name, status, stdout, stderr)
			}
			if holdsPlanted(trace) {
				t.Errorf("%s: %v leaks:\n%s%s", c.name, args, stdout, stderr)
			}
		}
	}
}

func TestCheckCallsNoKeyService(t *testing.T) {
	r := newLeakRepo(t)
	r.write("kustomization.yaml", "resources: [secret.yaml]\nsecretGenerator: [{name: g, envs: [a.env], files: [raw.txt]}]\ngenerators: [ksops.yaml]\n"+
		"helmCharts: [{name: c, releaseName: r, valuesFile: values.yaml}]\n")
	before := r.server.Calls()
	if stdout, stderr, status := r.run("", "check"); status != 0 || r.server.Calls() != before {
		t.Errorf("check exits %d after %d calls:\n%s%s", status, r.server.Calls()-before, stdout, stderr)
	}
}

func TestSettingsReachNeitherOutsideNorIntoTheEnvironment(t *testing.T) {
	r := newSecretRepo(t)
	t.Setenv("TOKEN", planted)
	r.write("raw.enc", "ciphertext")
	r.write("kustomization.yaml", "secretGenerator: [{name: g, files: [raw.txt]}]\n")
	if err := os.Symlink(os.Args[0], filepath.Join(r.dir, "link.enc")); err != nil {
		t.Skip(err)
	}
	for mapping, want := range map[string]string{
		"ciphertext: $TOKEN, key: k":                             "$TOKEN has no value",
		"ciphertext: raw.enc, key: " + kmstest.GCPKey + "$TOKEN": "$TOKEN has no value",
		"ciphertext: ../raw.enc, key: k":                         "outside the repository",
		"ciphertext: '" + os.Args[0] + "', key: k":               "outside the repository",
		"ciphertext: link.enc, key: k":                           "outside the repository",
	} {
		r.write(".landfall.yaml", "kms: [{plaintext: raw.txt, "+mapping+"}]\n")
		if _, stderr, _ := r.run("", "build"); !strings.Contains(stderr, want) || holdsPlanted(stderr) || r.server.Calls() > 0 {
			t.Errorf("%s: after %d calls: %s", mapping, r.server.Calls(), stderr)
		}
	}
}

// TestKeyServiceCallsOverlap holds each call until all of a build's calls are in flight.
func TestKeyServiceCallsOverlap(t *testing.T) {
	const files = 4
	r := newSecretRepo(t)
	for i := range files {
		r.encrypt(fmt.Sprintf("%d.yaml", i), secretNamed(fmt.Sprint("s", i)))
	}
	const all = "[0.yaml, 1.yaml, 2.yaml, 3.yaml]"
	r.write("ksops.yaml", "{apiVersion: viaduct.ai/v1, kind: ksops, metadata: {name: g}, files: "+all+"}\n")
	for _, kustomization := range []string{
		"resources: " + all, "generators: [ksops.yaml]", "secretGenerator: [{name: g, files: " + all + "}]",
		"secretGenerator: [{name: s0}, {name: s1}, {name: s2}, {name: s3}]\npatchesStrategicMerge: " + all,
	} {
		last, gate := r.server.Calls()+files, make(chan struct{})
		r.server.Inject(func(w http.ResponseWriter, _ *http.Request, call int) bool {
			if call == last {
				close(gate)
			}
			select {
			case <-gate:
				return false
			case <-time.After(10 * time.Second):
				http.Error(w, "the calls came one by one", http.StatusBadRequest)
				return true
			}
		})
		r.write("kustomization.yaml", kustomization+"\n")
		if _, stderr, status := r.run("", "build"); status != 0 || r.server.Calls() != last {
			t.Errorf("%s: %d calls too many: %s", kustomization, r.server.Calls()-last, stderr)
		}
	}
}

func TestAHangingKeyServiceGivesOneMessage(t *testing.T) {
	r := newSecretRepo(t)
	r.encrypt("secret.yaml", secretNamed("s"))
	r.server.Inject(func(_ http.ResponseWriter, request *http.Request, _ int) bool {
		_, _ = new(bytes.Buffer).ReadFrom(request.Body)
		<-request.Context().Done()
		return true
	})
	stdout, stderr, status := r.run("", "build", "secret.yaml", "--key-timeout=200ms")
	if !regexp.MustCompile(`(?s)^error: secret.yaml.*no answer within 200ms.*hint: `).MatchString(stderr) || stdout != "" || status != 1 {
		t.Errorf("exit %d: %s%s", status, stdout, stderr)
	}
}

func TestRawKMSFilesAreEditedAndRotated(t *testing.T) {
	r := newSecretRepo(t)
	t.Setenv("EDITOR", testenv.Tool(t, "sh")+` -c 'echo second >> $0'`)
	mapping := []string{"--kms-file", "plaintext=key.txt,ciphertext=$STAGE.enc,context.app=db,key=" + kmstest.AWSKey, "--kms-var", "STAGE=prod"}
	stored := map[string]bool{}
	for _, args := range [][]string{{"encrypt", "-", "-o", "key.txt"}, {"edit", "key.txt", "--plaintext-dir", t.TempDir()}, {"rekey", "--rotate"}} {
		if _, stderr, status := r.run("first\n", append(append([]string{"secret"}, args...), mapping...)...); status != 0 || stored[r.read("prod.enc")] {
			t.Fatalf("%v exits %d or changes nothing: %s", args, status, stderr)
		}
		stored[r.read("prod.enc")] = true
	}
	if stdout, stderr, _ := r.run("", append([]string{"secret", "decrypt", "prod.enc"}, mapping...)...); stdout != "first\nsecond\n" {
		t.Errorf("got %q: %s", stdout, stderr)
	}
}

func TestSecretExamplesBuild(t *testing.T) {
	r := newSecretRepo(t)
	kmstest.Setenv(t, "PROJECT_ID=demo-project", "SOPS_AGE_KEY_FILE=throwaway.key")
	for example, wanted := range map[string][]string{
		"argocd-sops":     {"user: YWRtaW4=", "password: " + base64.StdEncoding.EncodeToString([]byte("correct-horse-battery")), "replicas: 2"},
		"cloud-build-kms": {"eyJ0eXBlIjogImV4YW1wbGUi", "secretName: app-credentials-48cg7m6m5t"},
	} {
		r.dir = testenv.Repository("examples", example)
		stdout, stderr, _ := r.run("", "build", "overlays/prod")
		for _, want := range wanted {
			if !strings.Contains(stdout, want) {
				t.Errorf("%s lacks %q:\n%s%s", example, want, stdout, stderr)
			}
		}
		if stdout, _, status := r.run("", "secret", "audit"); status != 0 {
			t.Errorf("%s: %s", example, stdout)
		}
	}
}
