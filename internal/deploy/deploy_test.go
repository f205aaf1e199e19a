package deploy

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
)

const planted = "planted-s3cret-value"

// plantedForms returns the planted value, and how the base64 of a text that starts with it does.
func plantedForms() []string {
	return []string{planted, base64.StdEncoding.EncodeToString([]byte(planted[:18]))}
}

func objects(t *testing.T, text string) []manifest.Object {
	t.Helper()
	read, err := manifest.ReadObjects(manifest.NewSource("in.yaml", []byte(text)))
	if err != nil {
		t.Fatal(err)
	}
	return read
}

func object(t *testing.T, text string) *kube.Object {
	t.Helper()
	return &kube.Object{Object: child(objects(t, text)[0].Value())}
}

func holds(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, part := range unwanted {
		if strings.Contains(text, part) {
			t.Errorf("%q in:\n%s", part, text)
		}
	}
}

func diffText(t *testing.T, plan *Plan) string {
	t.Helper()
	differences, err := plan.Differences()
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	for _, difference := range differences {
		text.WriteString(difference.Text)
	}
	return text.String()
}

func TestOrder(t *testing.T) {
	want := []string{"v1 Namespace", "storage.k8s.io/v1 StorageClass", "v1 ServiceAccount", "v1 Secret", "apps/v1 Deployment", "admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration"}
	var text strings.Builder
	for _, i := range []int{5, 4, 3, 1, 2, 0} {
		version, kind, _ := strings.Cut(want[i], " ")
		text.WriteString("---\n{apiVersion: " + version + ", kind: " + kind + ", metadata: {name: a}}\n")
	}
	var got []string
	for _, o := range NewPlan(nil, Input{Objects: objects(t, text.String())}, Options{}).Objects() {
		got = append(got, o.APIVersion()+" "+o.Kind())
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestIsSettled(t *testing.T) {
	live := object(t, `{apiVersion: v1, kind: K, spec: {defaulted: 1, args: [a, b], ports: [{port: 1, protocol: TCP}, {port: 2, protocol: TCP, name: b}]},
  metadata: {name: a, managedFields: [{manager: landfall, operation: Apply, apiVersion: v1, fieldsV1: {"f:spec": {"f:args": {}, "f:ports": {
    'k:{"port":1,"protocol":"TCP"}': {".": {}, "f:port": {}}, 'k:{"port":2,"protocol":"TCP"}': {".": {}, "f:port": {}, "f:name": {}}}}}}]}}`)
	for spec, want := range map[string]bool{
		`args: [a, b], ports: [{port: 1}, {port: 2, name: b}]`:               true,
		`args: [a], ports: [{port: 1}, {port: 2, name: b}]`:                  false,
		`ports: [{port: 1}, {port: 2, name: b}]`:                             false,
		`args: [a, b], ports: [{port: 1}, {port: 2}]`:                        false,
		`args: [a, b], ports: [{port: 1}]`:                                   false,
		`args: [a, b], ports: [{port: 2, name: b}, {port: 1}]`:               false,
		`args: [a, b], ports: [{port: 1}, {port: 2, name: c}]`:               false,
		`args: [a, b], ports: [{port: 1}, {port: 2, name: b}], defaulted: 1`: false,
	} {
		if got := isSettled(object(t, "{apiVersion: v1, kind: K, metadata: {name: a}, spec: {"+spec+"}}"), live); got != want {
			t.Errorf("%s: settled is %v", spec, got)
		}
	}
}

// Clusters hold these, so their spelling can never change.
func TestStoredFormats(t *testing.T) {
	// The id that kubectl 1.34 gives this parent.
	if id := applySetID("test", "my-set"); id != "applyset-0eFHV8ySqp7XoShsGvyWFQD3s96yqwHmzc4e0HR1dsY-v1" {
		t.Errorf("id is %s", id)
	}
	it := &item{live: object(t, `{apiVersion: v1, kind: K, metadata: {annotations: {landfall/secret-fields.v1: '["/spec/env/name=A/value","/spec/a~1b/1"]'}},
  spec: {env: [{name: A, value: hidden}, {name: A, value: hidden}], a/b: [shown, hidden]}}`)}
	isSecret := it.secretTest()
	eachScalar(it.live, func(path string, scalar any) {
		if isSecret(path) != (scalar == "hidden") {
			t.Errorf("%s: secret is %v", path, isSecret(path))
		}
	})
}

func TestListItemsOfOneNameAreToldApart(t *testing.T) {
	mountedTwice := func(token string) []manifest.Object {
		return objects(t, deployment("web", "", "args: ["+token+"], volumeMounts: [{name: v, mountPath: /a}, {name: v, mountPath: /b}]"))
	}
	it := NewPlan(nil, Input{Objects: mountedTwice("one"), Again: mountedTwice("two")}, Options{}).items[0]
	if diff := cmp.Diff(pathSet{"/spec/template/spec/containers/name=main/args/0": true}, it.generated); diff != "" {
		t.Error(diff)
	}
}

func TestHealth(t *testing.T) {
	const (
		job       = `{apiVersion: batch/v1, kind: Job, metadata: {name: a, deletionTimestamp: %s}, status: {startTime: "2020-01-01T00:00:00Z", conditions: [{type: %s, status: "True"}]}}`
		daemonSet = `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: a, generation: %d}, spec: {updateStrategy: {type: %s}}, status: {observedGeneration: %[1]d, desiredNumberScheduled: 1}}`
		rollout   = `{apiVersion: argoproj.io/v1alpha1, kind: %s, metadata: {name: a, generation: 2}, status: {observedGeneration: "%s", phase: %s}}`
		deleted   = `"2020-01-01T00:00:00Z"`
	)
	for live, want := range map[string]status.Status{
		fmt.Sprintf(rollout, "Rollout", "2", "Healthy"):     status.CurrentStatus,
		fmt.Sprintf(rollout, "Rollout", "1", "Healthy"):     status.InProgressStatus,
		fmt.Sprintf(rollout, "Rollout", "2", "Progressing"): status.InProgressStatus,
		fmt.Sprintf(rollout, "Rollout", "2", "Degraded"):    status.FailedStatus,
		fmt.Sprintf(rollout, "Other", "7c9f", "Any"):        status.CurrentStatus,
		fmt.Sprintf(rollout, "Other", "1", "Any"):           status.InProgressStatus,
		fmt.Sprintf(job, "null", "Complete"):                status.CurrentStatus,
		fmt.Sprintf(job, deleted, "Complete"):               status.CurrentStatus,
		fmt.Sprintf(job, deleted, "Failed"):                 status.FailedStatus,
		fmt.Sprintf(job, "null", "FailureTarget"):           status.InProgressStatus,
		fmt.Sprintf(daemonSet, 1, "OnDelete"):               status.InProgressStatus,
		fmt.Sprintf(daemonSet, 2, "OnDelete"):               status.CurrentStatus,
		fmt.Sprintf(daemonSet, 2, "RollingUpdate"):          status.InProgressStatus,
	} {
		it := newItem(objects(t, live)[0])
		it.live = object(t, live)
		if got, message := healthOf(it); got != want {
			t.Errorf("%s is %s (%s), not %s", live, got, message, want)
		}
	}
}

func TestMarksThatStopPruning(t *testing.T) {
	for marks, want := range map[string]bool{
		`annotations: {helm.sh/resource-policy: " Keep"}`:                                true,
		`labels: {kustomize.toolkit.fluxcd.io/prune: disabled}`:                          true,
		`annotations: {kustomize.toolkit.fluxcd.io/prune: Disabled}`:                     true,
		`annotations: {argocd.argoproj.io/sync-options: "Validate=false,Prune=confirm"}`: true,
		`annotations: {argocd.argoproj.io/sync-options: PruneLast=true}`:                 false,
		`annotations: {kustomize.toolkit.fluxcd.io/prune: enabled}`:                      false,
	} {
		if mark := markedToStay(&item{live: object(t, configMap("c, "+marks, ""))}); (mark != "") != want {
			t.Errorf("%s: the mark is %q", marks, mark)
		}
	}
}

func TestDiffMasksWhatDiffersFromTheMaskedRender(t *testing.T) {
	render := func(hash, value string) []manifest.Object {
		return objects(t, secretOf("key-"+hash, "token: "+value)+"\n---\n"+
			deployment("web", "", "args: [--shown, '"+strings.ToUpper(value)+"'], envFrom: [{secretRef: {name: key-"+hash+"}}]"))
	}
	input := Input{Objects: render("2222222222", planted), Decrypted: true, Masked: render("4444444444", "masked")}
	diff := diffText(t, NewPlan(nil, input, Options{}))
	holds(t, diff, "token: '***'", "- --shown", "+            name: key-2222222222", "rendered/Secret/key-2222222222")
	lacks(t, diff, append(plantedForms(), strings.ToUpper(planted))...)

	// With no masked render to compare with, every value counts as secret.
	input.Masked = nil
	lacks(t, diffText(t, NewPlan(nil, input, Options{})), "--shown", strings.ToUpper(planted))
}

func TestDiffHidesOldValuesThatAnotherToolWrote(t *testing.T) {
	rendered := objects(t, configMap("c", "same: shown"))
	plan := NewPlan(nil, Input{Objects: rendered, Decrypted: true, Masked: rendered}, Options{})
	plan.items[0].live = object(t, configMap(`c, annotations: {kapp.k14s.io/original: '{"old":"`+planted+`"}'}`, "same: shown, name: "+planted))
	plan.items[0].verified, plan.items[0].preview = true, plan.items[0].desired
	diff := diffText(t, plan)
	holds(t, diff, "same: shown", "-  name: '***'")
	lacks(t, diff, planted)
}

func TestFaultsOfTheConnectionAreNamed(t *testing.T) {
	for want, reply := range map[string]http.HandlerFunc{
		"did not answer in time":        func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"the connection keeps breaking": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") },
	} {
		server := httptest.NewServer(reply)
		defer server.Close()
		client, err := kube.New(&rest.Config{Host: server.URL, Timeout: time.Second})
		if err != nil {
			t.Fatal(err)
		}
		holds(t, fmt.Sprint(NewPlan(client, Input{Objects: objects(t, configMap("c", ""))}, Options{}).DryRun(t.Context())), want)
	}
}

func TestCausesLoseTheirDumps(t *testing.T) {
	plan := NewPlan(nil, Input{Objects: objects(t, configMap("c", ""))}, Options{})
	for message, want := range map[string]string{
		`Invalid value: core.Pod{Args:[]string{"a: b"}}: field is immutable`: "Invalid value: field is immutable",
		`Invalid value: {"args":["a: b"]}`:                                   "Invalid value",
		`Invalid value: "a{": must be a name`:                                `Invalid value: "a{": must be a name`,
		"Forbidden: pod updates may not change fields\n-old\n+new":           "Forbidden: pod updates may not change fields",
	} {
		if got := plan.describeCause(plan.items[0], metav1.StatusCause{Message: message}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

const located = `apiVersion: v1
kind: K
spec:
  a.b: 1
  containers:
  - name: first
  - name: second
    image: x
`

func TestPositionOf(t *testing.T) {
	it := newItem(objects(t, located)[0])
	for field, line := range map[string]int{
		"spec.containers[1].image": 8, `.spec.containers[name="second"].image`: 8, "spec.containers[0].image": 6,
		".spec.a.b": 4, "spec[a.b]": 4, "spec.absent": 3,
	} {
		if got := it.positionOf(field).Line; got != line {
			t.Errorf("%s is at line %d, not %d", field, got, line)
		}
	}
}

func FuzzPositionOf(f *testing.F) {
	f.Add(`.spec.containers[name="second"].image`)
	f.Add("[[].]")
	f.Fuzz(func(t *testing.T, field string) {
		if at := newItem(objects(t, located+`"": {"": 1}`)[0]).positionOf(field); !at.Known() {
			t.Errorf("%q has no position", field)
		}
	})
}
