package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"landfall/internal/deploy/gke/gketest"
	"landfall/internal/manifest"
	"landfall/internal/secret/kmstest"
	"landfall/internal/testenv"
)

// labProxy returns a handler that passes requests to the lab, as its admin.
func labProxy(t *testing.T) http.Handler {
	config, err := clientcmd.BuildConfigFromFlags("", testenv.Lab(t, "1.34"))
	if err != nil {
		t.Fatal(err)
	}
	target, err := url.Parse(config.Host)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.Transport, err = rest.TransportFor(config)
	if err != nil {
		t.Fatal(err)
	}
	return proxy
}

// scratchNamespace returns a new name, and a function that deletes the namespaces that start with it.
func scratchNamespace() (name string, remove func()) {
	name = fmt.Sprintf("apply-%08d", rand.IntN(1e8))
	return name, func() {
		_ = exec.Command("kubectl", "delete", "namespace", "--wait=false", "--ignore-not-found", name, name+"-b").Run() // the lab is scratch space
	}
}

// TestLabDeployScripts runs each archive in testdata/deploy against the lab,
// which also stands behind the GKE cluster that the Cloud Build example names.
func TestLabDeployScripts(t *testing.T) {
	plane := gketest.ControlPlane(t, kmstest.Token, labProxy(t))
	api := gketest.Start(t, kmstest.Token, map[string]gketest.Cluster{"projects/demo-project/locations/europe-west1/clusters/prod": plane})
	keys := kmstest.Start()
	t.Cleanup(keys.Close)
	recipient, identity := kmstest.AgeKey(t)
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "deploy"),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			namespace, remove := scratchNamespace()
			env.Defer(remove)
			env.Vars = slices.Concat(env.Vars, keys.Env(), []string{
				"NS=" + namespace, "KUBECONFIG=" + os.Getenv("KUBECONFIG"), "KUBECACHEDIR=" + os.Getenv("KUBECACHEDIR"),
				"REPO=" + testenv.Repository(), "IMAGES=" + testenv.LabImages(t), "LANDFALL_CACHE=" + filepath.Join(env.WorkDir, ".cache"),
				"CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER=" + api, "RECIPIENT=" + recipient, "SOPS_AGE_KEY=" + identity,
			})
			return exec.Command("kubectl", "create", "namespace", namespace).Run()
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": expectStatus, "cloudbuild": runCloudBuild},
	})
}

// runCloudBuild is the script command "cloudbuild FILE [ARG...]". It runs the one step
// as Cloud Build would: with no kubeconfig, and a token from the metadata server.
func runCloudBuild(ts *testscript.TestScript, _ bool, args []string) {
	documents, err := manifest.Parse(manifest.NewSource(args[0], []byte(ts.ReadFile(args[0]))))
	ts.Check(err)
	values := documents[0].Get("substitutions").StringMap()
	values["PROJECT_ID"] = "demo-project"
	step := documents[0].Get("steps", "0")
	command := slices.Concat([]string{"-i", "PATH=" + ts.Getenv("PATH"), "HOME=" + ts.Getenv("WORK")}, step.Get("env").Strings())
	for _, name := range []string{"GCE_METADATA_HOST", "SOPS_GCP_KMS_ENDPOINT", "CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER", "LANDFALL_CACHE"} {
		command = append(command, name+"="+ts.Getenv(name))
	}
	command = slices.Concat(command, []string{"landfall"}, step.Get("args").Strings(), args[1:])
	for i, word := range command {
		command[i] = os.Expand(word, func(name string) string { return values[name] })
	}
	ts.Check(ts.Exec("env", command...))
}

// killer passes requests on, and kills a process at one of them, which the
// cluster then still carries out or never sees.
type killer struct {
	cluster http.Handler
	// requests lets the killed process's last ones end before the next run starts.
	requests sync.RWMutex

	mutex   sync.Mutex
	left    int
	deliver bool
	victim  *os.Process
}

func (k *killer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	k.requests.RLock()
	defer k.requests.RUnlock()
	k.mutex.Lock()
	if r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") {
		k.left--
	}
	fatal, deliver, victim := k.left == 0, k.deliver, k.victim
	k.mutex.Unlock()
	if !fatal {
		k.cluster.ServeHTTP(w, r)
		return
	}
	if deliver {
		k.cluster.ServeHTTP(httptest.NewRecorder(), r)
	}
	_ = victim.Kill() // another request may have been first
}

// run reports whether the command was killed, at its write of that number.
func (k *killer) run(t *testing.T, cmd *exec.Cmd, write int, deliver bool) bool {
	k.mutex.Lock()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	k.left, k.deliver, k.victim = write, deliver, cmd.Process
	k.mutex.Unlock()
	err := cmd.Wait()
	k.requests.Lock()
	defer k.requests.Unlock()
	if cmd.ProcessState.Exited() && err != nil {
		t.Fatalf("%v\n%s", err, cmd.Stderr)
	}
	return err != nil
}

// randomRelease returns about half of a pool of objects, and their names as kubectl lists them.
func randomRelease(random *rand.Rand, namespace string) (text string, names []string) {
	kinds := []struct{ apiVersion, kind, body string }{
		{"v1", "ConfigMap", "data: {a: v%d}"},
		{"v1", "Secret", "stringData: {a: v%d}"},
		{"v1", "Service", "spec: {clusterIP: None, ports: [{port: 8%d}]}"},
		{"rbac.authorization.k8s.io/v1", "Role", "rules: [{apiGroups: [''], resources: [r%d], verbs: [get]}]"},
		{"apps/v1", "Deployment", "spec: {replicas: 0, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: 'i:%d'}]}}}"},
	}
	add := func(kind int, namespace, name string) {
		k := kinds[kind]
		text += fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: %s}, %s}\n", k.apiVersion, k.kind, name, namespace, fmt.Sprintf(k.body, random.IntN(3)))
		names = append(names, k.kind+"/"+namespace+"/"+name)
	}
	add(0, namespace, "always")
	for kind := range kinds {
		for _, place := range []string{namespace, namespace + "-b"} {
			for i := range random.IntN(2) * 2 { // whole kinds and namespaces come and go
				add(kind, place, fmt.Sprintf("item-%c", 'a'+i+random.IntN(2)*2))
			}
		}
	}
	slices.Sort(names)
	return text, names
}

func TestLabKilledApplyConverges(t *testing.T) {
	proxy := &killer{cluster: labProxy(t)}
	server := httptest.NewServer(proxy)
	defer server.Close()
	namespace, remove := scratchNamespace()
	defer remove()
	kubectl := func(args ...string) string {
		out, err := exec.CommandContext(t.Context(), "kubectl", args...).CombinedOutput()
		if err != nil {
			t.Fatalf("kubectl %v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	kubectl("create", "namespace", namespace)
	kubectl("create", "namespace", namespace+"-b")
	kubectl("-n", namespace, "create", "configmap", "item-of-another")
	config := filepath.Join(t.TempDir(), "config")
	kubectl("config", "--kubeconfig", config, "set-cluster", "lab", "--server", server.URL)
	kubectl("config", "--kubeconfig", config, "set-context", "lab", "--cluster", "lab")
	apply := func(release string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "landfall", "apply", "-", "--offline", "--skip-check", "--kubeconfig", config, "--context", "lab", "--prune", "--applyset", "set")
		cmd.Stdin, cmd.Stderr, cmd.WaitDelay = strings.NewReader(release), &strings.Builder{}, time.Second
		return cmd
	}
	// members returns the UID of each object in the two namespaces, but for the cluster's own.
	members := func() map[string]string {
		found := map[string]string{}
		for line := range strings.Lines(kubectl("get", "configmaps,secrets,services,roles,deployments", "-A", "-o",
			`jsonpath={range .items[*]}{.kind}/{.metadata.namespace}/{.metadata.name} {.metadata.uid}{"\n"}{end}`)) {
			if name, uid, _ := strings.Cut(line, " "); strings.Contains(name, namespace) && !strings.HasSuffix(name, ".crt") && !strings.HasSuffix(name, "/set") {
				found[name] = uid
			}
		}
		return found
	}

	random := rand.New(rand.NewPCG(7, 7))
	for kills := 0; kills < 20; {
		before := members()
		doomed, doomedNames := randomRelease(random, namespace)
		if proxy.run(t, apply(doomed), 1+random.IntN(20), random.IntN(2) == 0) {
			kills++
		}
		next, want := randomRelease(random, namespace)
		proxy.run(t, apply(next), -1, false)
		after := members()
		want = append(want, "ConfigMap/"+namespace+"/item-of-another")
		if got := slices.Sorted(maps.Keys(after)); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Fatalf("after %d kills the cluster has\n%v, not\n%v", kills, got, want)
		}
		for _, name := range doomedNames {
			if before[name] != "" && after[name] != "" && before[name] != after[name] {
				t.Fatalf("%s was in every release, and was recreated", name)
			}
		}
	}
}
