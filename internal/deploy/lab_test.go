package deploy

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"landfall/internal/manifest"
	"landfall/internal/testenv"
)

// lab is one test's part of the real cluster. In texts, NS stands for its namespace.
type lab struct {
	*testing.T
	config    *rest.Config
	namespace string
}

func newLab(t *testing.T) *lab { return newLabOf(t, "1.34") }

func newLabOf(t *testing.T, version string) *lab {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", testenv.Lab(t, version))
	if err != nil {
		t.Fatal(err)
	}
	t.Parallel()
	l := &lab{t, config, fmt.Sprintf("deploy-%08d", rand.IntN(1e8))}
	l.kubectl("", "create", "namespace", "NS")
	t.Cleanup(func() {
		_ = exec.Command("kubectl", "delete", "--wait=false", "--ignore-not-found", "namespace/"+l.namespace,
			"namespace/"+l.namespace+"-new", "crd/widgets."+l.namespace+".test", "validatingwebhookconfiguration/"+l.namespace).Run()
	})
	return l
}

func (l *lab) fill(text string) string { return strings.ReplaceAll(text, "NS", l.namespace) }

func (l *lab) kubectl(stdin string, args ...string) string {
	l.Helper()
	for i, arg := range args {
		args[i] = l.fill(arg)
	}
	cmd := exec.CommandContext(l.Context(), "kubectl", append([]string{"-n", l.namespace}, args...)...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader("---\n"+l.fill(stdin)), &stderr // an old kubectl takes "{" for JSON
	out, err := cmd.Output()
	if err != nil {
		l.Fatalf("kubectl %v: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (l *lab) get(object, path string) string {
	l.Helper()
	return l.kubectl("", "get", object, "--ignore-not-found", "--show-managed-fields", "-o", "jsonpath={"+path+"}")
}

func (l *lab) exists(object string) bool {
	l.Helper()
	return l.get(object, ".metadata.uid") != "" && l.get(object, ".metadata.deletionTimestamp") == ""
}

func (l *lab) input(documents ...string) Input {
	return Input{Objects: objects(l.T, l.fill(strings.Join(documents, "\n---\n")))}
}

func (l *lab) plan(input Input, options Options) (*Plan, error) {
	l.Helper()
	options.Namespace = l.namespace
	if options.Timeout == 0 {
		options.Timeout = 2 * time.Minute
	}
	plan := NewPlan(l.client(), input, options)
	return plan, plan.DryRun(l.Context())
}

// apply returns all that a user would be told, as text.
func (l *lab) apply(input Input, options Options) (string, error) {
	l.Helper()
	plan, err := l.plan(input, options)
	if err == nil {
		err = plan.Apply(l.Context())
	}
	var out strings.Builder
	for _, change := range plan.Changes() {
		fmt.Fprintf(&out, "%s %s, %s. %s %s\n", change.Object, change.Action, change.State, change.Remark, describe(change.Err))
	}
	if fault, ok := errors.AsType[*manifest.Error](err); ok {
		out.WriteString(describe(fault))
	}
	if rollout, ok := errors.AsType[*RolloutError](err); ok {
		fmt.Fprintf(&out, "%+v", *rollout)
	}
	return strings.ReplaceAll(out.String(), l.namespace, "NS"), err
}

func describe(err *manifest.Error) string {
	if err == nil {
		return ""
	}
	parts := []string{err.Error()}
	for _, note := range err.Notes {
		parts = append(parts, fmt.Sprintf("[%s %s]", note.At, note.Text))
	}
	return strings.Join(parts, " ") + " hint: " + err.Hint
}

func (l *lab) succeeds(input Input, options Options, wanted ...string) string {
	l.Helper()
	out, err := l.apply(input, options)
	if err != nil {
		l.Fatalf("%v\n%s", err, out)
	}
	holds(l.T, out, wanted...)
	return out
}

func (l *lab) fails(input Input, options Options, wanted ...string) string {
	l.Helper()
	out, err := l.apply(input, options)
	if err == nil {
		l.Fatalf("no error\n%s", out)
	}
	holds(l.T, out, wanted...)
	return out
}

// awaitRefusal returns once the server has taken up a policy that refuses the document.
func (l *lab) awaitRefusal(document string) {
	l.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if _, err := l.plan(l.input(document), Options{}); err != nil {
			return
		}
	}
	l.Fatalf("nothing refuses %s", document)
}

func (l *lab) diff(input Input, options Options) string {
	l.Helper()
	plan, err := l.plan(input, options)
	if err == nil && options.Prune {
		err = plan.FindStale(l.Context())
	}
	if err != nil {
		l.Fatalf("%v: %+v", err, plan.Changes())
	}
	return diffText(l.T, plan)
}

// through returns the lab behind a proxy. Its handler may answer in place of the cluster.
func (l *lab) through(handle func(w http.ResponseWriter, r *http.Request, cluster http.Handler)) *lab {
	target, err := url.Parse(l.config.Host)
	if err != nil {
		l.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(l.config)
	if err != nil {
		l.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, proxy) }))
	l.Cleanup(server.Close)
	return &lab{l.T, &rest.Config{Host: server.URL}, l.namespace}
}

func isWrite(r *http.Request) bool { return r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") }

func configMap(name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {%s}}", name, data)
}

func secretOf(name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {%s}}", name, data)
}

func deployment(name, spec, container string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  %[2]s
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
      - {name: main, image: "localhost/lab:busybox", %[3]s}`, name, spec, container)
}

const (
	sleeps  = `command: [sleep, "600"]`
	service = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}`
	claim   = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: none, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}`

	newNamespace = `{apiVersion: v1, kind: Namespace, metadata: {name: NS-new}}`
	widget       = `{apiVersion: NS.test/v1, kind: Widget, metadata: {name: one, namespace: NS-new}, spec: {size: 1}}`
	widgets      = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.NS.test},
  spec: {group: NS.test, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}}]}}`
)
