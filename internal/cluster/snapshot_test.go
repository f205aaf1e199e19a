package cluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"landfall/internal/manifest"
	"landfall/internal/testenv"
)

func fail(w http.ResponseWriter, code int, reason string) {
	w.WriteHeader(code)
	fmt.Fprintf(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":%q,"message":%[1]q,"code":%d}`, reason, code)
}

// openShiftAnswers are those of a small cluster, with a credential wherever one could hide.
func openShiftAnswers() map[string]string {
	const rbac = "/apis/rbac.authorization.k8s.io/v1/"
	return map[string]string{
		"/version": `{"gitVersion":"v1.33.5"}`,
		"/apis": `{"groups":[{"name":"security.openshift.io","versions":[{"version":"v1"}]},{"name":"tekton.dev","versions":[{"version":"v1"}]},
			{"name":"apiextensions.k8s.io","versions":[{"version":"v1"}]},{"name":"metrics.k8s.io","versions":[{"version":"v1beta1"}]},
			{"name":"kyverno.io","versions":[{"version":"v1"}]},{"name":"constraints.gatekeeper.sh","versions":[{"version":"v1beta1"},{"version":"v1alpha1"}]}]}`,
		"/api/v1":                       `{"resources":[{"name":"limitranges","kind":"LimitRange","namespaced":true},{"name":"secrets","kind":"Secret","namespaced":true}]}`,
		"/api/v1/limitranges":           `{"items":[{"metadata":{"name":"caps","namespace":"ci"},"spec":{"limits":[{"type":"Container","max":{"cpu":"1"}}]}}]}`,
		"/apis/metrics.k8s.io/v1beta1":  "broken",
		"/apis/apiextensions.k8s.io/v1": `{"resources":[{"name":"customresourcedefinitions","kind":"CustomResourceDefinition"}]}`,
		"/apis/apiextensions.k8s.io/v1/customresourcedefinitions": `{"items":[{"metadata":{"name":"caches.example.com"},"status":{"storedVersions":["v1"]},
			"spec":{"group":"example.com","scope":"Cluster","names":{"kind":"Cache"},"conversion":{"webhook":{"clientConfig":{"url":"https://c.example/hunter2"}}},
			"versions":[{"name":"v1","served":true,"schema":{"openAPIV3Schema":{"type":"object","description":"A cache.",
			"properties":{"description":{"type":"string","description":"What it is for."}}}}}]}}]}`,
		"/apis/kyverno.io/v1":                        `{"resources":[{"name":"clusterpolicies","kind":"ClusterPolicy"},{"name":"policies","kind":"Policy","namespaced":true}]}`,
		"/apis/kyverno.io/v1/namespaces/ci/policies": `{"items":[]}`,
		"/apis/kyverno.io/v1/policies":               "forbidden",
		"/apis/kyverno.io/v1/clusterpolicies": `{"items":[{"metadata":{"name":"pull"},"spec":{"rules":[{"name":"copy","generate":{"kind":"Secret","data":{"stringData":{"a":"hunter2"}}},
			"context":[{"name":"c","apiCall":{"service":{"url":"https://s.example","headers":[{"key":"Authorization","value":"hunter2"}]}}}]}]}}]}`,
		"/api/v1/namespaces/kyverno/configmaps/kyverno":       `{"metadata":{"name":"kyverno","namespace":"kyverno"},"data":{"resourceFilters":"[*,kube-system,*]"}}`,
		"/apis/constraints.gatekeeper.sh/v1beta1":             `{"resources":[{"name":"needslabels","kind":"NeedsLabels"}]}`,
		"/apis/constraints.gatekeeper.sh/v1alpha1":            `{"resources":[{"name":"needslabels","kind":"NeedsLabels"}]}`,
		"/apis/constraints.gatekeeper.sh/v1beta1/needslabels": `{"items":[{"metadata":{"name":"owner"},"spec":{"parameters":{"labels":["owner"]}},"status":{"totalViolations":3}}]}`,
		"/api/v1/nodes": `{"items":[{"status":{"nodeInfo":{"containerRuntimeVersion":"cri-o://1.33.4"}}}]}`,
		"/apis/security.openshift.io/v1/securitycontextconstraints": `{"items":[{"metadata":{"name":"builds","resourceVersion":"7"},
			"priority":null,"users":[],"runAsUser":{"type":"MustRunAsRange"},"seLinuxContext":{"type":"MustRunAs"},"volumes":["secret"]}]}`,
		"/api/v1/namespaces": `{"metadata":{"continue":"2"},"items":[{"metadata":{"name":"other","uid":"1"}}]}`,
		"/api/v1/namespaces2": `{"items":[{"metadata":{"name":"ci","labels":{"team":"a"},"annotations":{"openshift.io/sa.scc.uid-range":"1000870000/10000",
			"openshift.io/sa.scc.mcs":"s0:c30,c0","kubectl.kubernetes.io/last-applied-configuration":"hunter2"}}}]}`,
		"/api/v1/serviceaccounts":               "forbidden",
		"/api/v1/namespaces/ci/serviceaccounts": `{"items":[{"metadata":{"name":"pipeline","namespace":"ci"},"secrets":[{"name":"pipeline-x7"}]}]}`,
		rbac + "clusterroles": `{"items":[{"metadata":{"name":"builds"},"rules":[{"apiGroups":[""],"resources":["pods"],"verbs":["get"]},
			{"apiGroups":["security.openshift.io"],"resources":["securitycontextconstraints"],"verbs":["use"]}]}]}`,
		rbac + "rolebindings": `{"items":[{"metadata":{"name":"builds","namespace":"ci"},"roleRef":{"kind":"ClusterRole","name":"builds"},
			"subjects":[{"kind":"ServiceAccount","name":"pipeline"}]}]}`,
		"/apis/storage.k8s.io/v1/storageclasses": `{"items":[{"metadata":{"name":"files"},"provisioner":"smb.csi.k8s.io",
			"parameters":{"restuserkey":"hunter2","mountPermissions":"0777"},"mountOptions":["dir_mode=0777","password=hunter2","uid=0,pass=hunter2"]}]}`,
		"/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations": `{"items":[{"metadata":{"name":"mesh"},
			"webhooks":[{"name":"mesh.example","clientConfig":{"url":"https://mesh.example/hunter2"},"objectSelector":{"matchLabels":{"mesh":"on"}}}]}]}`,
		"/api/v1/namespaces/openshift-pipelines/configmaps/config-defaults": `{"metadata":{"name":"config-defaults","namespace":"openshift-pipelines"},
			"data":{"_example":"...","default-service-account":"runner"}}`,
	}
}

// serve starts the cluster. The fault, if it returns true, has answered in its place.
func serve(t *testing.T, fault func(http.ResponseWriter, *http.Request) bool) *Connection {
	answers := openShiftAnswers()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch answer := answers[r.URL.Path+r.URL.Query().Get("continue")]; {
		case r.URL.Path == "/api/v1/namespaces" && fault(w, r):
		case r.Method != http.MethodGet || strings.Contains(r.URL.Path, "secrets"):
			t.Errorf("a snapshot sent %s %s", r.Method, r.URL)
		case answer == "forbidden":
			fail(w, http.StatusForbidden, "Forbidden")
		case answer == "broken":
			fail(w, http.StatusInternalServerError, "InternalError")
		case answer == "":
			fail(w, http.StatusNotFound, "NotFound")
		default:
			fmt.Fprint(w, answer)
		}
	}))
	t.Cleanup(server.Close)
	return &Connection{Config: &rest.Config{Host: server.URL, Timeout: 2 * time.Second}, Namespace: "ci"}
}

func onSecondPage(times int32, answer http.HandlerFunc) func(http.ResponseWriter, *http.Request) bool {
	var seen atomic.Int32
	return func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Get("continue") == "" || seen.Add(1) > times {
			return false
		}
		answer(w, r)
		return true
	}
}

func TestSnapshotOutlastsPassingFaults(t *testing.T) {
	want, err := os.ReadFile("testdata/v2.snapshot.yaml")
	check(t, err)
	for name, answer := range map[string]http.HandlerFunc{
		"the page expires": func(w http.ResponseWriter, _ *http.Request) { fail(w, http.StatusGone, "Expired") },
		"a dropped reply": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "1000")
			fmt.Fprint(w, `{"items":[`)
		},
		"a rate limit": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "0")
			fail(w, http.StatusTooManyRequests, "TooManyRequests")
		},
	} {
		snapshot, err := TakeSnapshot(t.Context(), serve(t, onSecondPage(2, answer)))
		check(t, err)
		if diff := cmp.Diff(string(want), string(snapshot.Text)); diff != "" || strings.Contains(string(snapshot.Text), "hunter2") {
			t.Errorf("%s:\n%s", name, snapshot.Text)
		}
	}
}

// Users commit snapshots, so this sample must open for good.
func TestSnapshotOfFormat2(t *testing.T) {
	c := load(t, "testdata/v2.snapshot.yaml").With(nil, "")
	presence := func(group, kind, namespace string) Presence {
		_, presence := c.Get(manifest.ID{Group: group, Kind: kind, Namespace: namespace, Name: "none"})
		return presence
	}
	may := func(verb string) Presence {
		_, presence := c.Rights(AccountCaller("ci", "pipeline"), "ci").May(Action{Verb: verb, Resource: "pods"})
		return presence
	}
	first := load(t, "testdata/v1.snapshot.yaml").With(nil, "")
	upgraded := load(t, "testdata/v2.snapshot.yaml", "openshift-4.22").With(nil, "")
	for name, test := range map[string]struct{ got, want Presence }{
		"a served kind":                     {c.Serves("kyverno.io/v1", "Policy"), Present},
		"a version that is not served":      {c.Serves("kyverno.io/v2", "Policy"), Absent},
		"a version that did not answer":     {c.Serves("metrics.k8s.io/v1beta1", "PodMetrics"), Unknown},
		"a kind in the first format":        {first.Serves("v1", "LimitRange"), Unknown},
		"a kind after an upgrade":           {upgraded.Serves("v1", "LimitRange"), Unknown},
		"an object of a listed kind":        {presence("", "LimitRange", "ci"), Absent},
		"one where it could be listed":      {presence("kyverno.io", "Policy", "ci"), Absent},
		"one where it could not":            {presence("kyverno.io", "Policy", "other"), Unknown},
		"one of that kind in another group": {presence("example.com", "Policy", "ci"), Unknown},
		"one of a built-in name in another": {presence("example.com", "Role", "ci"), Unknown},
		"a verb that a stored role has":     {may("get"), Present},
		"a verb that no stored role has":    {may("delete"), Absent},
	} {
		if test.got != test.want {
			t.Errorf("%s: got %v, want %v", name, test.got, test.want)
		}
	}
	if first.Complete("LimitRange", "ci") || !slices.Contains(c.APIs(), "kyverno.io/v1/ClusterPolicy") {
		t.Errorf("the first format lists LimitRanges, or a chart is told only of %v", c.APIs())
	}
	for _, text := range []string{"{apiVersion: example.com/v1, kind: Cache}", "{apiVersion: kyverno.io/v1, kind: ClusterPolicy}"} {
		if namespaced, known := c.State().Scopes().Namespaced(rootOf(t, text).Objects[0]); namespaced || !known {
			t.Errorf("%s is not known to be cluster-wide", text)
		}
	}
}

func TestSnapshotFailsOnLastingFaults(t *testing.T) {
	for name, answer := range map[string]http.HandlerFunc{
		"an error":       func(w http.ResponseWriter, _ *http.Request) { fail(w, http.StatusInternalServerError, "InternalError") },
		"no credentials": func(w http.ResponseWriter, _ *http.Request) { fail(w, http.StatusUnauthorized, "Unauthorized") },
		"always expired": func(w http.ResponseWriter, _ *http.Request) { fail(w, http.StatusGone, "Expired") },
		"a lost page":    func(w http.ResponseWriter, _ *http.Request) { fail(w, http.StatusNotFound, "NotFound") },
		"half a reply":   func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"items":[{"metadata":`) },
		"a login page":   func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"the same page": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"metadata":{"continue":"2"},"items":[]}`)
		},
		"silence": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		if _, err := TakeSnapshot(t.Context(), serve(t, onSecondPage(1000, answer))); err == nil || !strings.Contains(err.Error(), "read namespaces from") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestLabSnapshot(t *testing.T) {
	config, err := clientcmd.BuildConfigFromFlags("", testenv.Lab(t, "1.34"))
	check(t, err)
	kubectl := func(args ...string) string {
		out, err := exec.Command("kubectl", args...).Output()
		check(t, err)
		return string(out)
	}
	namespace := fmt.Sprintf("snapshot-%d", os.Getpid())
	kubectl("create", "namespace", namespace)
	t.Cleanup(func() { kubectl("delete", "namespace", namespace, "--wait=false") })
	kubectl("create", "-n", namespace, "serviceaccount", "app")
	kubectl("create", "-n", namespace, "secret", "generic", "s", "--from-literal=password=hunter2")
	kubectl("create", "-n", namespace, "rolebinding", "viewer", "--clusterrole=view", "--user=ada")
	kubectl("create", "-n", namespace, "quota", "small", "--hard=pods=1")
	take := func(user string) (*Snapshot, *View) {
		config := rest.CopyConfig(config)
		config.Impersonate.UserName = user
		snapshot, err := TakeSnapshot(t.Context(), &Connection{Config: config, Namespace: namespace})
		check(t, err)
		return snapshot, load(t, saved(t, string(snapshot.Text))).With(nil, "")
	}

	whole, c := take("")
	if c.Name != "kubernetes-1.34" || len(whole.Unknown) > 0 || !c.Complete(bindingKind, "any") || !strings.Contains(string(whole.Text), "runtime: containerd-") {
		t.Errorf("an administrator's snapshot is of %s, and lacks %v", c.Name, whole.Unknown)
	}
	_, mayList := c.Rights(User{Name: "ada"}, namespace).May(Action{Verb: "list", Resource: "pods"})
	if _, found := c.Find("ResourceQuota", namespace, "small"); !found || mayList != Present {
		t.Errorf("the quota is found: %v; a viewer may list pods: %v", found, mayList)
	}
	for _, api := range BuiltInAPIs() {
		if served := c.Serves(api.APIVersion, api.Kind) == Present; served != api.In(c.Kubernetes) && (served || !api.IsOptIn()) {
			t.Errorf("%+v is served: %v", api, served)
		}
	}
	for _, unstable := range []string{"hunter2", "\n  resourceVersion:", "\n  uid:", "\n  creationTimestamp:", "\n  managedFields:", "\nstatus:"} {
		if strings.Contains(string(whole.Text), unstable) {
			t.Errorf("the snapshot holds %s", unstable)
		}
	}

	little, limited := take("ada")
	_, unread := limited.Unread(bindingKind, namespace)
	if !unread || !slices.Contains(little.Unknown, clusterRoleKind) || limited.Complete(accountKind, "default") ||
		!limited.Complete(accountKind, namespace) || !limited.Namespace(namespace).Stored {
		t.Errorf("a viewer's snapshot:\n%s", little.Text)
	}

	plain := load(t, saved(t, kubectl("get", "-n", namespace, "serviceaccounts,rolebindings", "-o", "yaml"))).With(nil, "")
	for _, c := range []*View{c, limited, plain} {
		if _, found := c.Find(accountKind, namespace, "app"); !found {
			t.Error("the service account is missing")
		}
	}
}
