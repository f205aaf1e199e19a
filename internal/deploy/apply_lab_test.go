package deploy

import (
	"fmt"
	"net/http"
	"os/exec"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

func TestLabAppliesInDependencyOrder(t *testing.T) {
	l := newLab(t)
	pod := `{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: NS-new}, spec: {serviceAccountName: %s,
	  terminationGracePeriodSeconds: 0, containers: [{name: main, image: "localhost/lab:busybox", command: [sleep, "600"]}]}}`
	input := l.input(widget, fmt.Sprintf(pod, "a", "runner"), fmt.Sprintf(pod, "b", "default"),
		`{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner, namespace: NS-new}}`, widgets, newNamespace, service, claim)
	holds(t, l.diff(input, Options{}), "+kind: Widget", "+kind: Namespace")
	l.succeeds(input, Options{Wait: true}, "Widget/NS-new/one created, done", "Pod/NS-new/a created, done")
	if phases := l.kubectl("", "-n", "NS-new", "get", "pods", "-o", "jsonpath={.items[*].status.phase}"); phases != "Running Running" {
		t.Errorf("the pods are %q after the wait", phases)
	}
	if diff := l.diff(input, Options{}); diff != "" {
		t.Errorf("a diff after the apply:\n%s", diff)
	}
	// A field that only the new definition has.
	l.succeeds(l.input(strings.ReplaceAll(widget, "size", "width"), strings.ReplaceAll(widgets, "size", "width")), Options{}, "Widget/NS-new/one configured, done")
}

func TestLabUnchangedApplyOnlyReads(t *testing.T) {
	l := newLab(t)
	input := l.input(deployment("web", "replicas: 0", sleeps+", ports: [{containerPort: 80}]"), service, secretOf("s", "a: b"), configMap("c", "a: b"))
	l.succeeds(input, Options{ApplySet: "set"})
	l.through(func(w http.ResponseWriter, r *http.Request, cluster http.Handler) {
		if r.Method != http.MethodGet {
			t.Errorf("%s %s", r.Method, r.URL)
		}
		cluster.ServeHTTP(w, r)
	}).succeeds(input, Options{ApplySet: "set", Prune: true, Wait: true}, "Deployment/NS/web unchanged")
}

func TestLabRemovedFieldsGo(t *testing.T) {
	l := newLab(t)
	l.succeeds(l.input(secretOf("s", "a: x, b: z")), Options{})
	l.succeeds(l.input(secretOf("s", "a: x")), Options{}, "configured")
	if data := l.get("secret/s", ".data"); data != `{"a":"eA=="}` {
		t.Errorf("data is %s", data)
	}
}

func TestLabTakesOverFromKubectl(t *testing.T)    { takesOverFromKubectl(t, "1.34") }
func TestLab124TakesOverFromKubectl(t *testing.T) { takesOverFromKubectl(t, "1.24") }

func takesOverFromKubectl(t *testing.T, version string) {
	for _, flag := range []string{"--server-side=false", "--server-side"} {
		t.Run(flag, func(t *testing.T) {
			l := newLabOf(t, version)
			old := []string{configMap("c", "a: x, gone: x"), configMap("same", "a: x"),
				deployment("web", "replicas: 0", `env: [{name: GONE, value: x}], livenessProbe: {tcpSocket: {port: 80}}`), secretOf("s", "a: x, gone: x")}
			l.kubectl(strings.Join(old, "\n---\n")+"\n", "apply", flag, "-f", "-")
			uid := l.get("deployment/web", ".metadata.uid")

			input := l.input(configMap("c", "a: z"), old[1], deployment("web", "replicas: 0", `livenessProbe: {exec: {command: [id]}}`), secretOf("s", "a: z"))
			diff := l.diff(input, Options{})
			holds(t, diff, "-  gone: x", "-  gone: '***'", "+  a: z", "-          tcpSocket:", "name: GONE")
			lacks(t, diff, "same")
			l.succeeds(input, Options{}, "ConfigMap/NS/same unchanged")
			lacks(t, l.kubectl("", "get", "configmap/c", "configmap/same", "secret/s", "deployment/web", "-o", "yaml", "--show-managed-fields"),
				"gone", "GONE", "tcpSocket", "kubectl")
			if l.get("deployment/web", ".metadata.uid") != uid {
				t.Error("the Deployment was recreated")
			}
		})
	}
}

func TestLabKeysOfKubectlCreateStay(t *testing.T) {
	l := newLab(t)
	l.kubectl("", "create", "configmap", "c", "--from-literal=only-copy=x", "--from-literal=a=x")
	for _, input := range []Input{l.input(`{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}`), l.input(configMap("c", "a: z"))} {
		lacks(t, l.diff(input, Options{}), "-  only-copy")
		l.succeeds(input, Options{})
	}
	if data := l.get("configmap/c", ".data"); data != `{"a":"z","only-copy":"x"}` {
		t.Errorf("data is %s", data)
	}
}

func TestLabPolicyChangesWithWhatNeedsIt(t *testing.T) {
	l := newLab(t)
	quota := `{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {services: %d}}}`
	namespace := `{apiVersion: v1, kind: Namespace, metadata: {name: NS, labels: {pod-security.kubernetes.io/enforce: %s}}}`
	pod := `{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {nodeSelector: {absent: such-node}, containers: [{name: main, image: x}]}}`
	l.succeeds(l.input(fmt.Sprintf(quota, 0), fmt.Sprintf(namespace, "restricted")), Options{})
	l.awaitRefusal(service)
	l.awaitRefusal(pod)
	l.fails(l.input(fmt.Sprintf(quota, 0), service, configMap("c", "")), Options{}, "quota: q", "ConfigMap/NS/c created, not applied")
	l.succeeds(l.input(fmt.Sprintf(quota, 1), fmt.Sprintf(namespace, "baseline"), service, pod), Options{}, "web created, done", "p created, done")
}

func TestLabJobThatRemovesItselfIsJudged(t *testing.T) {
	l := newLab(t)
	job := `{apiVersion: batch/v1, kind: Job, metadata: {name: "%[1]s"}, spec: {ttlSecondsAfterFinished: 0, backoffLimit: 0,
	  template: {spec: {restartPolicy: Never, containers: [{name: main, image: "localhost/lab:busybox", command: ["%[1]s"]}]}}}}`
	var written atomic.Bool
	late := l.through(func(w http.ResponseWriter, r *http.Request, cluster http.Handler) {
		if written.Swap(isWrite(r)) { // the first look comes when the Job has gone
			_ = exec.Command("kubectl", "-n", l.namespace, "wait", "--for=delete", "--timeout=2m", "job/"+path.Base(r.URL.Path)).Run()
		}
		cluster.ServeHTTP(w, r)
	})
	late.succeeds(l.input(fmt.Sprintf(job, "true")), Options{Wait: true})
	late.fails(l.input(fmt.Sprintf(job, "false")), Options{Wait: true}, "Job Failed", "BackoffLimitExceeded")
}

func TestLabConflictStopsEverything(t *testing.T) {
	l := newLab(t)
	l.kubectl(configMap("c", "a: x"), "apply", "-f", "-")
	l.kubectl("", "patch", "configmap/c", "-p", `{"data":{"a":"edited"}}`)
	input := l.input(configMap("c", "a: z"), configMap("other", "a: z"))
	l.fails(input, Options{}, `data.a: conflict with "kubectl-patch"`, "--force-conflicts", "ConfigMap/NS/other created, not applied")
	if l.exists("configmap/other") || l.get("configmap/c", ".data.a") != "edited" {
		t.Error("the cluster was changed")
	}
	l.succeeds(input, Options{ForceConflicts: true})
	if got := l.get("configmap/c", ".data.a"); got != "z" {
		t.Errorf("a is %q", got)
	}
}

func TestLabRefusals(t *testing.T) {
	l := newLab(t)
	web := deployment("web", "replicas: 0", sleeps)
	l.succeeds(l.input(web), Options{})
	for document, wanted := range map[string][]string{
		strings.ReplaceAll(web, "app: web", "app: other"):               {"in.yaml:8:3 spec.selector: Invalid value: field is immutable", "never deletes"},
		strings.ReplaceAll(web, "replicas", "replica"):                  {"in.yaml:7:3 spec.replica: field not declared"},
		strings.ReplaceAll(web, "Deployment", "Deploymnet"):             {"no kind Deploymnet", "Deployment"},
		strings.ReplaceAll(web, "apps/v1", "apps/v1beta1"):              {"serves it as apps/v1"},
		strings.ReplaceAll(widget, "NS-new", "NS"):                      {"no kind Widget", "CustomResourceDefinition"},
		configMap("c, namespace: NS-absent", ""):                        {"create the namespace"},
		configMap("first, namespace: NS", ""):                           {"twice"},
		strings.ReplaceAll(configMap("c-", ""), "name", "generateName"): {"has no name"},
	} {
		l.fails(l.input(configMap("first", ""), document), Options{}, wanted...)
	}
	if l.exists("configmap/first") {
		t.Error("an object was applied beside a refused one")
	}
}

func TestLabFaultsOfTheConnection(t *testing.T) {
	l := newLab(t)
	input := l.input(configMap("c", "a: x"), deployment("web", "replicas: 0", sleeps))

	expired := &lab{t, rest.AnonymousClientConfig(l.config), l.namespace}
	expired.config.BearerToken = "expired"
	expired.fails(input, Options{}, "does not accept the credentials", "not applied")

	l.kubectl("", "create", "role", "maps", "--verb=get,create,patch", "--resource=configmaps")
	l.kubectl("", "create", "rolebinding", "maps", "--role=maps", "--user=NS")
	limited := &lab{t, rest.CopyConfig(l.config), l.namespace}
	limited.config.Impersonate.UserName = l.namespace
	limited.fails(input, Options{}, `cannot get resource "deployments"`, "needs the verbs", "ConfigMap/NS/c created, not applied")
	limited.succeeds(l.input(configMap("m1", ""), configMap("m2", ""), configMap("m3", ""), configMap("m4", "")), Options{})

	l.through(func(w http.ResponseWriter, r *http.Request, cluster http.Handler) {
		if isWrite(r) && strings.Contains(r.URL.Path, "deployments") {
			panic(http.ErrAbortHandler)
		}
		cluster.ServeHTTP(w, r)
	}).fails(input, Options{}, "ConfigMap/NS/c created, done", "Deployment/NS/web created, unknown", "cannot reach the cluster")

	var requests atomic.Int32
	l.through(func(w http.ResponseWriter, r *http.Request, cluster http.Handler) {
		if requests.Add(1)%4 == 0 {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		cluster.ServeHTTP(w, r)
	}).succeeds(input, Options{}, "Deployment/NS/web created, done")
}

func TestLabFailedRolloutIsExplained(t *testing.T) {
	l := newLab(t)
	options := replacing
	l.succeeds(l.input(configMap("old", "")), options)
	// With no probe, the container is ready for a second before it fails.
	password := secretOf("s", "password: "+planted)
	broken := deployment("web", "replicas: 1", `securityContext: {readOnlyRootFilesystem: true}, envFrom: [{secretRef: {name: s}}],
	  command: [sh, -c, "echo $password; sleep 1; touch /x"]`)
	out := l.fails(l.input(password, broken), options, "Read-only file system", "read-only-filesystem", "BackOff", "TimedOut:false")
	lacks(t, out, planted)
	if !l.exists("configmap/old") {
		t.Error("an object was pruned after a failed rollout")
	}
	// The crashing pod that is being replaced does not fail the cure.
	l.succeeds(l.input(password, deployment("web", "replicas: 1", sleeps)), options, "ConfigMap/NS/old pruned")
}

func TestLabShowsWhyNoPodRuns(t *testing.T) {
	l := newLab(t)
	l.kubectl("", "label", "namespace", "NS", "pod-security.kubernetes.io/enforce=restricted")
	l.fails(l.input(deployment("web", "replicas: 1", sleeps)), Options{Wait: true}, "violates PodSecurity", "refused", "TimedOut:false")
	l.kubectl("", "label", "namespace", "NS", "pod-security.kubernetes.io/enforce-")
	unplaced := strings.Replace(deployment("other", "replicas: 1", sleeps), "containers:", "nodeSelector: {absent: such-node}\n      containers:", 1)
	l.fails(l.input(unplaced), Options{Wait: true, Timeout: 10 * time.Second}, "FailedScheduling", "TimedOut:true")
}

// A killed run may leave a webhook whose server the next run has yet to start.
func TestLabWaitsForItsOwnWebhook(t *testing.T) {
	l := newLab(t)
	webhook := `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: NS}, webhooks: [{
	  name: a.NS.test, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {name: web, namespace: NS}},
	  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NS}},
	  rules: [{apiGroups: [batch], apiVersions: [v1], resources: [cronjobs], operations: [CREATE]}], timeoutSeconds: 1}]}`
	guarded := `{apiVersion: batch/v1, kind: CronJob, metadata: {name: guarded}, spec: {schedule: "@yearly",
	  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: x}]}}}}}}`
	l.succeeds(l.input(webhook), Options{})
	l.awaitRefusal(guarded)
	l.fails(l.input(guarded, configMap("c", "")), Options{}, "failed calling webhook", "ConfigMap/NS/c created, not applied")
	l.fails(l.input(webhook, guarded, service, deployment("web", "replicas: 0", sleeps)), Options{Timeout: time.Second},
		"failed calling webhook", "Deployment/NS/web created, done")
}

func TestLabNoSecretInDiffsOrRefusals(t *testing.T) {
	l := newLab(t)
	decrypted := func(value string, documents ...string) Input {
		text := strings.Join(documents, "\n---\n")
		return Input{Decrypted: true, Objects: l.input(strings.ReplaceAll(text, "VALUE", value)).Objects, Masked: l.input(strings.ReplaceAll(text, "VALUE", "masked")).Objects}
	}
	job := `{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: main, image: x, args: [VALUE]}]}}}}`
	documents := []string{secretOf("s", "key: VALUE"), configMap("c", "url: 'db://u:VALUE@db', plain: visible")}
	l.kubectl(strings.ReplaceAll(strings.Join(documents, "\n---\n"), "VALUE", planted+"-0")+"\n", "apply", "-f", "-")

	out := l.diff(decrypted(planted+"-1", documents...), Options{})
	holds(t, out, "-  key: '*** (before)'", "+  key: '*** (after)'", "+  url: '*** (after)'", "plain: visible")
	options := Options{ApplySet: "set", Prune: true, Wait: true}
	out += l.succeeds(decrypted(planted+"-1", append(documents, job)...), options)
	// The render no longer has the value, or anything to decrypt.
	out += l.diff(l.input(configMap("c", "plain: visible")), options)
	holds(t, out, "-  url: '***'", "-kind: Job")

	for _, refused := range []string{job, configMap("c, labels: {a: VALUE!}", ""), deployment("web", "replicas: VALUE", sleeps),
		strings.ReplaceAll(service, "port: 80", "port: 80, protocol: VALUE"), `{apiVersion: v1, kind: Secret, metadata: {name: t}, data: {key: "VALUE!"}}`} {
		out += l.fails(decrypted(planted+"-2", refused), Options{})
	}
	lacks(t, out, plantedForms()...)
}
