package deploy

import (
	"maps"
	"net/http"
	"strings"
	"testing"
)

var pruningAtOnce = Options{ApplySet: "set", Prune: true}

const account = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}`

func TestWhatStaysKeepsWhatItNames(t *testing.T) {
	l := newFake(t)
	web := strings.Replace(deployment("web", "replicas: 0", `envFrom: [{secretRef: {name: web}}], env: [{name: DB, value: "postgres://db:5432"}]`),
		"containers:", "serviceAccountName: web\n      containers:", 1)
	pulling := strings.Replace(account, "}}", "}, imagePullSecrets: [{name: registry}]}", 1)
	l.succeeds(l.input(web, secretOf("web", ""), pulling, secretOf("registry", ""), configMap("web", ""), service, strings.Replace(service, "name: web", "name: db", 1)), pruningAtOnce)
	l.succeeds(l.input(web), pruningAtOnce, "Secret/NS/web kept, done. Deployment/NS/web refers to it", "ServiceAccount/NS/web kept", "Service/NS/db kept",
		"Secret/NS/registry kept, done. ServiceAccount/NS/web refers", "ConfigMap/NS/web pruned", "Service/NS/web pruned")

	// The live Deployment still names them, and diff must agree with apply.
	bare := l.input(deployment("web", "replicas: 0", sleeps))
	holds(t, l.diff(bare, pruningAtOnce), "-kind: ServiceAccount", "-  name: registry")
	l.succeeds(l.input(`{apiVersion: v1, kind: Pod, metadata: {name: theirs}, spec: {volumes: [{name: v, secret: {secretName: web}}]}}`), Options{})
	l.succeeds(bare, pruningAtOnce, "Secret/NS/web kept, done. Pod/NS/theirs refers", "ServiceAccount/NS/web pruned", "Secret/NS/registry pruned")
}

func TestWhatIsNotOursAloneIsKept(t *testing.T) {
	for patch, want := range map[string]string{
		`{data: {only: eA==}}`: "kept, done. it holds what was never rendered, and may be the only copy: only",
		`{metadata: {ownerReferences: [{kind: Widget, name: w, uid: u}]}}`:                   "kept, done. Widget/w owns it",
		`{metadata: {ownerReferences: [{kind: Widget, name: w, uid: u, controller: true}]}}`: "kept, done. Widget/w owns it",
		`{metadata: {annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}}}`:       "kept, done. it has",
		`{metadata: {annotations: {kustomize.toolkit.fluxcd.io/ssa: ignore}}}`:               "kept, done. it has",
		`{metadata: {managedFields: [{manager: argocd-controller, operation: Update}, {manager: landfall, operation: Apply,
  fieldsV1: {"f:metadata": {"f:labels": {"f:applyset.kubernetes.io/part-of": {}}}}}]}}`: "kept, done. argocd-controller deploys it too",
		`{metadata: {annotations: {note: harmless}}}`: "pruned",
	} {
		t.Run("", func(t *testing.T) {
			l := newFake(t)
			l.succeeds(l.input(configMap("stays", ""), secretOf("s", "a: b")), pruningAtOnce)
			l.patch("Secret/s", patch)
			l.succeeds(l.input(configMap("stays", "")), pruningAtOnce, "Secret/NS/s "+want)
			same(t, "being gone", l.live("Secret/s") == nil, want == "pruned")
		})
	}
}

func TestKeepsWhatItMayNotLookForUsersOf(t *testing.T) {
	l := newFake(t)
	l.succeeds(l.input(configMap("stays", ""), configMap("old", "")), pruningAtOnce)
	l.through(func(w http.ResponseWriter, r *http.Request, cluster http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/pods") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		cluster.ServeHTTP(w, r)
	}).succeeds(l.input(configMap("stays", "")), pruningAtOnce, "old kept, done. it may be in use")
}

func TestAnotherRootDoesNotReplaceTheSet(t *testing.T) {
	l := newFake(t)
	l.succeeds(l.input(configMap("a-2222222222", "")), pruningAtOnce)
	l.succeeds(l.input(configMap("a-4444444444", "")), pruningAtOnce, "a-2222222222 pruned")
	l.fails(l.input(configMap("b", "")), pruningAtOnce, "none of this ApplySet's members is rendered", "--prune-also=set", "b created, not applied")
	l.succeeds(l.input(configMap("b", "")), replacing, "a-4444444444 pruned")
}

func TestFileThatBecameJunkPrunesNothing(t *testing.T) {
	for name, change := range map[string]map[string]string{
		"an error page":   {"app/b.yaml": "404: Not Found"},
		"an empty file":   {"app/b.yaml": ""},
		"binary SOPS":     {"app/b.yaml": `{"data": "ENC[AES256_GCM,data:x]", "sops": {"version": "3.13.1"}}`},
		"a linked folder": {"shared/b.yaml": configMap("b", ""), "app/more": "-> ../shared"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newFake(t)
			app := func(more map[string]string) Input {
				files := map[string]string{"app/a.yaml": configMap("a", ""), "app/tool.yaml": "replicas: 3"}
				maps.Copy(files, more)
				return l.render(writeFiles(t, files) + "/app")
			}
			l.succeeds(app(map[string]string{"app/b.yaml": configMap("b", "")}), pruningAtOnce)
			l.fails(app(change), pruningAtOnce, "may be what held ConfigMap/NS/b")
			l.succeeds(app(change), Options{ApplySet: "set"})
			l.fails(app(change), pruningAtOnce, "may be what held ConfigMap/NS/b")
			// What never held a member is no obstacle.
			same(t, "the list", metadata(l.live("Secret/set"), "annotations", "landfall/passed-over.v1"), `["tool.yaml"]`)
			l.succeeds(app(map[string]string{"app/b.yaml": "# moved elsewhere"}), pruningAtOnce, "ConfigMap/NS/b pruned")
		})
	}
}

func TestRecordGoesWithItsRelease(t *testing.T) {
	l := newFake(t)
	l.succeeds(l.render(l.chartOf(configMap("stays", ""), secretHead+"  a: {{ uuidv4 }}")), pruningAtOnce)
	same(t, "having a record", l.live(shopRecord) != nil, true)
	lacks(t, l.succeeds(l.input(configMap("stays", "")), pruningAtOnce, "Secret/NS/s pruned"), "landfall.release")
	same(t, "the record", l.live(shopRecord), nil)
}

func TestReferences(t *testing.T) {
	for text, want := range map[string]string{
		`roleRef: {kind: Role, name: x}`:                                  "Role",
		`subjects: [{kind: ServiceAccount, name: x, namespace: other}]`:   "",
		`spec: {tls: [{secretName: x}], backend: {service: {name: x}}}`:   "Secret Service",
		`spec: {volumes: [{persistentVolumeClaim: {claimName: x}}]}`:      "PersistentVolumeClaim",
		`spec: {rules: [{backendRefs: [{name: x}]}]}`:                     "Service",
		`spec: {scaleTargetRef: {kind: Deployment, name: x}}`:             "Deployment",
		`spec: {valueFrom: {configMapKeyRef: {name: x, key: secret}}}`:    "ConfigMap",
		`metadata: {annotations: {ingress.test/auth-secret: demo/x}}`:     "Secret",
		`data: {url: "http://x.demo.svc/"}`:                               "Service",
		`spec: {containers: [{name: x, image: "registry.test/x:1"}]}`:     "",
		`spec: {containers: [{name: x, image: "x:1.2"}]}`:                 "",
		`metadata: {name: x, labels: {service: x}}, spec: {selector: {}}`: "",
	} {
		names := referencesOf(object(t, "{apiVersion: v1, kind: K, "+text+"}"), "demo")
		got := filter(strings.Fields("ConfigMap Deployment PersistentVolumeClaim Role Secret Service ServiceAccount"), func(kind string) bool {
			return names.has(&item{address: coreResource(kind, "").In("demo").Named("x"), live: object(t, configMap("x", ""))})
		})
		same(t, text, strings.Join(got, " "), want)
	}
}
