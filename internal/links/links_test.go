package links_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/plan"
	"landfall/internal/settings"
	"landfall/internal/source"
	"landfall/internal/testenv"
)

type files = map[string]string

// A scenario gives one line for each pattern, in any order: "SEVERITY RULE: MESSAGE; FIX", or "needs: REASON".
type scenario struct {
	files files
	says  []string
}

func checked(t *testing.T, tree files) *check.Result {
	t.Helper()
	dir := testenv.Write(t, source.Resolved(t.TempDir()), tree)
	result, err := check.New(check.Options{Plan: plan.Options{Dir: dir, Flags: settings.Flags{Offline: true}}}).Paths(t.Context(), []string{dir})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func run(t *testing.T, scenarios map[string]scenario) {
	t.Helper()
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			result := checked(t, s.files)
			var lines []string
			for _, found := range result.Findings {
				lines = append(lines, fmt.Sprintf("%s %s: %s; %s", found.Severity, found.Rule, found.Message, found.Fix))
			}
			for _, item := range result.Unchecked {
				if item.Needs != nil || strings.Contains(item.Reason, "runtime error") {
					lines = append(lines, "needs: "+item.Reason)
				}
			}
			unmet := func(pattern string) bool { return !slices.ContainsFunc(lines, regexp.MustCompile(pattern).MatchString) }
			if len(lines) != len(s.says) || slices.ContainsFunc(s.says, unmet) {
				t.Errorf("got %q\nwant %q", lines, s.says)
			}
		})
	}
}

func object(apiVersion, kind, name, rest string) string {
	name, metadata, _ := strings.Cut(name, ",")
	if !strings.Contains(metadata, "namespace:") {
		metadata = "namespace: demo," + metadata
	}
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s, %s}, %s}\n", apiVersion, kind, name, metadata, rest)
}

func pods(spec, container string) string {
	return "template: {metadata: {labels: {app: web}}, spec: {" + spec + " containers: [{name: app, image: app, " + container + "}]}}"
}

func web(container string) string {
	return object("apps/v1", "Deployment", "web", "spec: {selector: {matchLabels: {app: web}}, "+pods("", container)+"}")
}

func job(name, spec, container string) string {
	return object("batch/v1", "Job", name, "spec: {"+pods("restartPolicy: Never, "+spec, container)+"}")
}

func secret(name string) string { return object("v1", "Secret", name, "stringData: {password: x}") }

func config(name, data string) string { return object("v1", "ConfigMap", name, "data: {"+data+"}") }

func service(name, spec string) string { return object("v1", "Service", name, "spec: {"+spec+"}") }

func rbac(kind, name, rest string) string {
	return object("rbac.authorization.k8s.io/v1", kind, name, rest)
}

// app is a kustomization of some objects. Its own further fields follow them.
func app(objects string, fields ...string) files {
	return files{"kustomization.yaml": "resources: [all.yaml]\n" + strings.Join(fields, "\n"), "all.yaml": objects}
}

func with(tree, more files) files {
	maps.Copy(tree, more)
	return tree
}

func says(patterns ...string) []string { return patterns }

const needsDB = "env: [{name: P, valueFrom: {secretKeyRef: {name: database, key: password}}}]"

func TestReferences(t *testing.T) {
	external := func(rest string) string {
		return object("external-secrets.io/v1", "ExternalSecret", "database", "spec: {"+rest+"}")
	}
	binding := func(name, role string) string {
		return rbac("RoleBinding", name, "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "+role+"}")
	}
	mounts := job("j", "volumes: [{name: v, configMap: {name: proxy}}],", "volumeMounts: [{name: v, mountPath: /a, subPath: a.conf}]")
	group := func(name string) string { return object("operators.coreos.com/v1", "OperatorGroup", name, "spec: {}") }
	subscription := object("operators.coreos.com/v1alpha1", "Subscription", "s", "spec: {name: s}")
	certificate := func(name string) string {
		return object("cert-manager.io/v1", "Certificate", name, "spec: {secretName: tls}")
	}
	run(t, map[string]scenario{
		"there":                 {app(web(needsDB) + secret("database")), nil},
		"made by hand":          {app(web(needsDB)), says("^needs: the cluster must already have Secret/demo/database")},
		"optional":              {app(web("envFrom: [{secretRef: {name: database, optional: true}}]")), nil},
		"a slip":                {app(web(needsDB) + secret("databse")), says("^error missing-reference: container app will not start.*refer to databse")},
		"a digit is no slip":    {app(web(needsDB) + secret("database2")), says("^warning")},
		"a slip that is in use": {app(web(needsDB+", envFrom: [{secretRef: {name: databse}}]") + secret("databse")), says("^needs")},
		"a kindred role":        {app(binding("b", "shop-reader") + rbac("Role", "shop-viewer", "rules: []")), says("^error missing-reference.*refer to shop-viewer")},
		"only a prefix":         {app(binding("b", "shop-reader") + rbac("Role", "shop-runner-small-no-rights", "rules: []")), nil},
		"a lost hash":           {app(web(needsDB) + secret("database-7g2hk5bm94")), says("^error missing-reference.*set the namespace")},
		"another namespace":     {app(web(needsDB) + secret("database, namespace: other")), says("^error.*one namespace")},
		"an operator's":         {app(web(needsDB) + secret("databse") + object("x.io/v1", "DB", "main", "spec: {writeTo: database}")), nil},
		"not mounted":           {app(job("j", "volumes: [{name: v, secret: {secretName: database}}],", "") + secret("databse")), nil},
		"an external key":       {app(web(needsDB) + external("data: [{secretKey: password}]")), nil},
		"no external key":       {app(web(needsDB) + external("data: [{secretKey: pasword}]")), says("^error.*has no key password; use the key pasword")},
		"keys of the store":     {app(web(needsDB) + external("data: [{secretKey: user}], dataFrom: [{extract: {key: db}}]")), nil},
		"a stand-in":            {app(mounts + config("nginx", "a.conf: x")), says("^error.*refer to nginx, or rename")},
		"no stand-in":           {app(mounts + config("nginx", "b.conf: x")), says("^needs")},
		"left out":              {with(app(mounts), files{"proxy.yaml": config("proxy", "a.conf: x")}), says("^error missing-reference.*add proxy.yaml")},
		"a custom field": {
			app(object("x.io/v1", "Zone", "z", "spec: {tokenSecretRef: {name: data-base}}") + secret("database")), says("^error.*Zone z.*refer to database"),
		},
		"a hash in a custom field": {
			app(object("x.io/v1", "Board", "b", "spec: {configMapRef: {name: board}}") + config("board-7g2hk5bm94", "a: b")), says("^error missing-reference.*no ConfigMap board"),
		},
		"a hash that an overlay may follow": {
			files{"a/all.yaml": object("x.io/v1", "Board", "b", "spec: {configMapRef: {name: board}}"), "a/kustomization.yaml": "resources: [all.yaml]\nconfigMapGenerator: [{name: board}]"},
			says("^warning missing-reference.*nameReference"),
		},
		"renamed": {
			app(object("route.openshift.io/v1", "Route", "r", "spec: {to: {kind: Service, name: web}}")+service("web", "ports: [{port: 80}]"), "nameSuffix: -prod"),
			says("^error.*refer to web-prod"),
		},
		"a role elsewhere": {app(binding("b", "reader") + rbac("Role", "reader, namespace: other", "")), says("^error.*will grant nothing")},
		"a cluster role":   {app(binding("b", "reader") + rbac("ClusterRole", "reader, namespace: ''", "")), says("^error.*the kind ClusterRole")},
		"an unknown role":  {app(binding("b", "reader")), nil},
		"an autoscaler": {
			app(web("") + object("autoscaling/v2", "HorizontalPodAutoscaler", "h", "spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: webb}}")),
			says("^error.*will scale nothing.*refer to web"),
		},
		"a group":           {app(subscription + group("g")), nil},
		"a group elsewhere": {app(subscription + group("g, namespace: other")), says("^error.*no OperatorGroup")},
		"an unlisted group": {with(app(subscription), files{"g.yaml": group("g")}), says("^error missing-reference.*add g.yaml")},
		"two groups":        {app(subscription + group("g") + group("h")), says("^error two-owners")},
		"two makers":        {app(certificate("a") + certificate("b")), says("^error two-owners.*Secret tls")},
	})
}

func TestWiring(t *testing.T) {
	const port = "ports: [{name: http, containerPort: 8080}]"
	sound := service("web, labels: {app: web}", "selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]")
	ingress := func(port string) string {
		return object("networking.k8s.io/v1", "Ingress", "i", "spec: {defaultBackend: {service: {name: web, port: {"+port+"}}}}")
	}
	monitor := func(app, port string) string {
		return object("monitoring.coreos.com/v1", "ServiceMonitor", "m", "spec: {selector: {matchLabels: {app: "+app+"}}, endpoints: [{port: "+port+"}]}")
	}
	run(t, map[string]scenario{
		"sound":             {app(web(port) + sound + ingress("number: 80") + monitor("web", "http")), nil},
		"a container's":     {app(web(port) + sound + ingress("number: 8080")), says("^error miswired.*has no port 8080; use the Service's own port, 80")},
		"one for nginx":     {app(web(port) + sound + strings.Replace(ingress("number: 8080"), "spec: {", "spec: {ingressClassName: nginx, ", 1)), nil},
		"a selector":        {app(web(port) + service("s", "selector: {app: wbe}, ports: [{port: 80}]")), says("^error miswired.*select app=web")},
		"others' pods":      {app(web(port) + service("s", "selector: {app: db}, ports: [{port: 80}]")), nil},
		"a label set later": {app(web(port) + service("web", "selector: {app: web, role: leader}, ports: [{port: 80}]")), nil},
		"a target port":     {app(web(port) + service("s", "selector: {app: web}, ports: [{port: 80, targetPort: web}]")), says("^error miswired.*no port named web")},
		"a monitor":         {app(web(port) + sound + monitor("web-metrics", "http")), says("^warning miswired.*may scrape nothing")},
		"a monitor's port":  {app(web(port) + sound + monitor("web", "metrics")), says("^error miswired.*no port named metrics")},
		"a probe":           {app(web(port + ", readinessProbe: {httpGet: {port: htp}}")), says("^error missing-reference.*name the port http")},
		"a job's probe":     {app("apiVersion: batch/v1\nkind: Job\nmetadata: {name: once}\nspec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: c, readinessProbe: {httpGet: {port: admin}}}]}}}\n"), says("^warning missing-reference.*never probed")},
		"a sound address":   {app(config("c", "url: 'http://web.demo.svc.cluster.local:80/a'") + web(port) + sound), nil},
		"an address's port": {app(config("c", "url: 'http://web.demo.svc.cluster.local:8080/a'") + web(port) + sound), says("^warning miswired.*has no port 8080")},
		"an address's name": {app(config("c", "url: wbe.demo.svc") + web(port) + sound), says("^warning miswired.*write web.demo.svc")},
		"an address":        {app(web("args: [--peer=web.old.svc:80]") + sound), says("^warning miswired.*write web.demo.svc")},
	})
}

func TestKeys(t *testing.T) {
	mounts := func(volume, subPath string) string {
		return job("j", "volumes: [{name: v, configMap: {name: proxy"+volume+"}}],", "volumeMounts: [{name: v, mountPath: /a, subPath: "+subPath+"}]") + config("proxy", "nginx.conf: x")
	}
	template := func(text, more string) files {
		return app(object("external-secrets.io/v1", "ExternalSecret", "e", "spec: {target: {template: {data: {a: '"+text+"'}}}, data: [{secretKey: db.host}, {secretKey: user}]"+more+"}"))
	}
	run(t, map[string]scenario{
		"a subPath":         {app(mounts("", "nginx.conf")), nil},
		"a slip in one":     {app(mounts("", "ngnix.conf")), says("^error missing-reference.*empty folder.*mount nginx.conf")},
		"another file":      {app(mounts("", "extra.ini")), says("^warning missing-reference.*has no extra.ini")},
		"an item's folder":  {app(mounts(", items: [{key: nginx.conf, path: etc/a}]", "etc")), nil},
		"an item's key":     {app(mounts(", items: [{key: nginx.conf, path: a}]", "nginx.conf")), says("^warning missing-reference")},
		"a fetched key":     {template("{{ .user | upper }}{{ if .user }}{{ .other }}{{ end }}", ""), nil},
		"a key not fetched": {template("{{ .usr }}", ""), says("^error missing-reference.*read .user")},
		"a key with a dot":  {template("{{ .db.host }}", ""), says(`^error missing-reference.*index . "db.host"`)},
		"the store's keys":  {template("{{ .usr }}", ", dataFrom: [{extract: {key: a}}]"), nil},
	})
}

func TestRivals(t *testing.T) {
	port := func(name, number string) string {
		return service(name, "type: NodePort, ports: [{port: 80, nodePort: "+number+"}]")
	}
	balanced := func(name, more string) string {
		return service(name+", annotations: {metallb.io/loadBalancerIPs: 192.0.2.1"+more+"}", "type: LoadBalancer, ports: [{port: 80}]")
	}
	ingress := func(name, class string) string {
		return object("networking.k8s.io/v1", "Ingress", name,
			"spec: {ingressClassName: "+class+", rules: [{host: a.example, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: s, port: {number: 80}}}}]}}]}")
	}
	run(t, map[string]scenario{
		"two ports":        {app(port("a", "30001") + port("b", "30002")), nil},
		"one port":         {app(port("a", "30001") + port("b", "30001")), says("^error two-owners: Service b will not get node port 30001")},
		"in loose files":   {files{"a.yaml": port("a", "30001"), "b.yaml": port("b", "30001")}, nil},
		"one address":      {app(balanced("a", "") + balanced("b", "")), says("^error two-owners.*192.0.2.1")},
		"a shared address": {app(balanced("a", ", metallb.io/allow-shared-ip: k") + balanced("b", ", metallb.io/allow-shared-ip: k")), nil},
		"any address":      {app(service("a", "type: LoadBalancer, loadBalancerIP: 0.0.0.0, ports: [{port: 80}]") + service("b", "type: LoadBalancer, loadBalancerIP: 0.0.0.0, ports: [{port: 80}]")), nil},
		"one URL":          {app(port("s", "30001") + ingress("a", "x") + ingress("b", "x")), says("^warning two-owners.*a.example/")},
		"two classes":      {app(port("s", "30001") + ingress("a", "x") + ingress("b", "y1")), nil},
	})
}

func TestGateways(t *testing.T) {
	const api = "gateway.networking.k8s.io/v1"
	gateway := func(from string) string {
		return object(api, "Gateway", "edge, namespace: net", "spec: {listeners: [{name: https, allowedRoutes: {namespaces: {from: "+from+"}}}]}")
	}
	route := func(spec string) string { return object(api, "HTTPRoute", "r", "spec: {"+spec+"}") }
	across := route("rules: [{backendRefs: [{name: s, namespace: net, port: 80}]}]") + service("s, namespace: net", "ports: [{port: 80}]")
	run(t, map[string]scenario{
		"accepted":    {app(gateway("All") + route("parentRefs: [{name: edge, namespace: net, sectionName: https}]")), nil},
		"no listener": {app(gateway("All") + route("parentRefs: [{name: edge, namespace: net, sectionName: htps}]")), says("^error miswired.*name the listener https")},
		"not allowed": {app(gateway("Same") + route("parentRefs: [{name: edge, namespace: net}]")), says("^error miswired.*only from namespace net")},
		"no grant":    {app(across), says("^warning missing-reference.*no ReferenceGrant")},
		"a grant":     {app(across + object(api+"beta1", "ReferenceGrant", "g, namespace: net", "spec: {}")), nil},
	})
}

// release has Flux deploy a chart of some templates, with more objects and fields in the root that declares it.
func release(templates, objects string, fields ...string) files {
	return with(flux("", "", objects+object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "r", "spec: {interval: 1m, valuesFrom: [{kind: ConfigMap, name: values}],"+
		"chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}}")), files{
		"app/kustomization.yaml": "resources: [all.yaml]\nconfigMapGenerator: [{name: values, namespace: demo, files: [values.yaml], options: {disableNameSuffixHash: true}}]",
		"app/values.yaml":        strings.Join(append([]string{"size: 1"}, fields...), "\n"),
		"chart/Chart.yaml":       "{apiVersion: v2, name: c, version: 1.0.0}", "chart/values.yaml": "size: 1\nserver: {port: 1}",
		"chart/templates/a.yaml": "# {{ .Values.size }} {{ .Values.server.port }}\n" + templates,
	})
}

func TestAReleaseAndTheRootAboveIt(t *testing.T) {
	run(t, map[string]scenario{
		"sound":             {release(web(needsDB), secret("database")), nil},
		"a slip":            {release(web(needsDB), secret("databse")), says("^error missing-reference.*refer to databse")},
		"another namespace": {release(web(needsDB), secret("database, namespace: other")), says("^error missing-reference.*one namespace")},
		"a level too high":  {release(web(""), "", "port: 2"), says("^warning silent-loss.*move it to server.port")},
	})
}

func TestAFaultInAGeneratorsFileIsShownThere(t *testing.T) {
	for want, tree := range map[string]files{
		"app/values.yaml:2": release(web(""), "", "sise: 2"),
		"app/values.yaml:3": release(web(""), "", "a: 1", "b: c: d"),
		"a.json:2":          {"kustomization.yaml": "configMapGenerator: [{name: c, files: [a.json]}]", "a.json": "{\n\"a\" 1\n}"},
	} {
		if found := checked(t, tree).Findings; len(found) != 1 || !strings.HasSuffix(fmt.Sprint(found[0].At.File(), ":", found[0].At.Line), want) {
			t.Errorf("want one at %s, got %+v", want, found)
		}
	}
}

func TestASlipCarriesItsEdit(t *testing.T) {
	result := checked(t, app(web("")+service("s", "selector: {app: wbe}, ports: [{port: 80}]")))
	if got := fmt.Sprint(result.Findings[0].Edits); got != fmt.Sprint([]finding.Edit{{Path: []string{"spec", "selector", "app"}, Action: finding.Set, Value: "web"}}) {
		t.Errorf("got %s", got)
	}
}

func chart(templates string, more files) files {
	return with(files{"Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}", "templates/all.yaml": templates}, more)
}

// flux deploys ./app with a Kustomization that has some more fields, beside other objects.
func flux(fields, others, objects string) files {
	return files{
		"clusters/prod/apps.yaml": others + object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "app",
			"spec: {interval: 1m, prune: true, path: ./app, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}, "+fields+"}"),
		"app/all.yaml": objects,
	}
}

func TestOrder(t *testing.T) {
	hook := func(events string) string {
		return job("migrate, annotations: {helm.sh/hook: '"+events+"'}", "", needsDB)
	}
	wave := func(n string) string { return "database, annotations: {argocd.argoproj.io/sync-wave: '" + n + "'}" }
	definition := object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "dbs.x.io, namespace: ''", "spec: {group: x.io, scope: Namespaced, names: {kind: DB, plural: dbs}}")
	custom := object("x.io/v1", "DB", "main", "")
	child := object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "crds", "spec: {path: ./crds, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}")
	run(t, map[string]scenario{
		"a hook":              {chart(hook("pre-install,pre-upgrade")+secret("database"), nil), says("^error out-of-order")},
		"only on upgrade":     {chart(hook("pre-upgrade")+secret("database"), nil), nil},
		"an earlier hook":     {chart(hook("pre-install")+secret("database, annotations: {helm.sh/hook: pre-install, helm.sh/hook-weight: '-1'}"), nil), nil},
		"hooks without Helm":  {app(hook("pre-install") + secret("database")), nil},
		"a later wave":        {app(web(needsDB) + secret(wave("1"))), says("^warning out-of-order.*earlier wave")},
		"an earlier wave":     {app(web(needsDB) + secret(wave("-1"))), nil},
		"a templated CRD":     {chart(definition+custom, nil), says("^warning out-of-order.*crds folder")},
		"a CRD in its folder": {chart(custom, files{"crds/db.yaml": definition}), nil},
		"one batch":           {flux("", "", definition+custom), nil},
		"a child's CRD":       {with(flux("", "", child+custom), files{"crds/db.yaml": definition}), says("^warning out-of-order.*depends on this one")},
		"a sibling's CRD":     {with(flux("", child, custom), files{"crds/db.yaml": definition}), nil},
	})
}

func TestRights(t *testing.T) {
	account := object("v1", "ServiceAccount", "setup", "")
	granted := func(rule string) string {
		return account + rbac("Role", "setup", "rules: [{"+rule+"}]") +
			rbac("RoleBinding", "setup", "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: setup}, subjects: [{kind: ServiceAccount, name: setup, namespace: demo}]")
	}
	reader := granted("apiGroups: [''], resources: [pods], verbs: [get, list]")
	script := func(text string) string {
		return job("j", "serviceAccountName: setup,", "command: [sh, -c, '"+text+"']")
	}
	run(t, map[string]scenario{
		"allowed":           {app(reader + script("kubectl get po -o name")), nil},
		"denied":            {app(reader + script("kubectl label ns demo a=b --overwrite")), says(`^error right-missing.*resources: \[namespaces\], verbs: \[get, patch\]`)},
		"another namespace": {app(reader + script("x=$(oc -n other get pod/a)")), says("^error right-missing.*in namespace other")},
		"tested for":        {app(reader + script("kubectl delete pod a || true")), nil},
		"under a condition": {app(reader + script("if test -f a; then kubectl delete pod a; fi")), says("^warning right-missing")},
		"as someone else":   {app(reader + script("export KUBECONFIG=/a; kubectl delete pod a")), nil},
		"no binding":        {app(account + script("kubectl get pods")), says("^warning right-missing")},
		"by name":           {app(granted("apiGroups: [''], resources: [pods], resourceNames: [a], verbs: [get]") + script("kubectl get pod $A")), nil},
		"the singular":      {app(granted("apiGroups: [''], resources: [pod], verbs: [get]")), says("^warning silent-loss.*write pods")},
		"a tenant":          {flux("serviceAccountName: setup", reader, config("a", "a: b")), says(`^error right-missing.*resources: \[configmaps\], verbs: \[create\]`)},
		"an able tenant":    {flux("serviceAccountName: setup", granted("apiGroups: ['*'], resources: ['*'], verbs: ['*']"), config("a", "a: b")), nil},
		"an escalation": {
			flux("serviceAccountName: setup", granted("apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [create, patch]"),
				rbac("Role", "more", "rules: [{apiGroups: [''], resources: [secrets], verbs: [get]}]")),
			says("^error right-missing.*grant what it does not hold"),
		},
	})
}

func TestTextInStrings(t *testing.T) {
	step := func(script string) files {
		return app(job("j", "", fmt.Sprintf("command: [%s]", script)))
	}
	run(t, map[string]scenario{
		"sound":      {app(config("c", `a.json: '{"a": ${N}}', b.yaml: "a: 1", c.toml: "a = 1", d.json: "{ // why\n}", e.yaml: "{{ if }}: ["`)), nil},
		"JSON":       {app(config("c", `a.json: '{"a": 1,}'`)), says("^warning embedded-invalid.*a.json is not valid JSON")},
		"YAML":       {app(config("c", `a.yaml: "a: [", b.yml: "a: 1\na: 2"`)), says("a.yaml is not", "b.yml is not")},
		"TOML":       {app(config("c", `a.toml: 'a = "b""'`)), says("not valid TOML")},
		"shell":      {step(`sh, -ec, 'echo "a'`), says("^error embedded-invalid.*not valid shell")},
		"good shell": {step(`sh, -c, 'for a in $$(ls); do echo "$a"; done'`), nil},
		"Python":     {step(`python3, -c, 'print("(", 1))'`), says("^error embedded-invalid.*Python")},
		"a template": {
			app(object("external-secrets.io/v1", "ExternalSecret", "e", "spec: {target: {template: {data: {a: '{{ .a-b }}', b: '{{ .a | b64dec }}'}}}}")),
			says("^error embedded-invalid.*its a is not"),
		},
	})
}

func TestASecretsTextIsNotQuoted(t *testing.T) {
	result := checked(t, app(object("v1", "Secret", "s", `stringData: {a.yaml: "hunter2: 1\nhunter2: 2"}`)))
	if len(result.Findings) != 1 || strings.Contains(result.Findings[0].Message+result.Findings[0].Label, "hunter2") {
		t.Errorf("got %+v", result.Findings)
	}
}

func TestTextThatNeverLands(t *testing.T) {
	patch := func(target, path string) string {
		return "patches: [{target: {" + target + "}, patch: '- {op: add, path: " + path + ", value: {}}'}]"
	}
	valued := func(values string) files {
		return with(app(config("a", "a: b"), "helmCharts: [{name: c, releaseName: r, valuesInline: {"+values+"}}]"), files{
			"charts/c/Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}", "charts/c/values.yaml": "database: {host: a}\nlabels: {a: b}\n",
			"charts/c/templates/a.yaml": config("c", "host: '{{ .Values.database.host }}{{ .Values.extra }}', labels: '{{ toJson .Values.labels }}'"),
		})
	}
	folders := files{"apps/kustomization.yaml": "resources: [a, b, c, d]"}
	for name := range strings.FieldsSeq("a b c d e") {
		folders["apps/"+name+"/kustomization.yaml"], folders["apps/"+name+"/all.yaml"] = "resources: [all.yaml]", config(name, "a: b")
	}
	run(t, map[string]scenario{
		"a patch":            {app(web(""), patch("kind: Deployment, name: web", "/status")), nil},
		"another namespace":  {app(web(""), patch("kind: Deployment, name: web, namespace: old", "/status")), says("^error silent-loss.*write namespace: demo")},
		"another name":       {app(web(""), patch("kind: Deployment, name: old", "/status")), says("^warning silent-loss.*changes nothing")},
		"for any of a kind":  {app(web(""), patch("kind: Job", "/status")), nil},
		"an empty key":       {app(config("a", "a: b"), patch("name: a", "/metadata/")), says("^error silent-loss.*empty key")},
		"for a deleted one":  {app(web("")+config("a", "a: b"), "patchesStrategicMerge: ['{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: demo}, $patch: delete}']", patch("name: a", "/status")), nil},
		"a group's version":  {app(web(""), patch("group: apps/v1, kind: Deployment", "/status")), says("^error silent-loss.*write group: apps$")},
		"an add that drops":  {app(config("a", "a: b"), "patches: [{target: {name: a}, patch: '- {op: add, path: /data, value: {c: d}}'}]"), says("^warning silent-loss.*drops a from /data")},
		"an add that keeps":  {app(config("a", "a: b"), "patches: [{target: {name: a}, patch: '- {op: add, path: /data, value: {a: d}}'}]"), nil},
		"a sample":           {with(app(web("")), files{"b-example.yaml": config("b", "a: b")}), nil},
		"a replacement":      {app(web(""), "replacements: [{sourceValue: a, targets: [{select: {kind: Deployment, name: wbe}}]}]"), says("^error silent-loss.*write name: web")},
		"an image":           {app(web(""), "images: [{name: example.com/app, newTag: '2'}]"), says("^warning silent-loss.*image example.com/app")},
		"a spare image":      {app(web(""), "images: [{name: other, newTag: '2'}]"), nil},
		"values":             {valued("database: {host: b}, extra: c, labels: {free: d}"), nil},
		"a misspelt value":   {valued("databse: {host: b}"), says("^warning silent-loss.*databse; did you mean database")},
		"a nested value":     {valued("database: {user: b}"), says("^warning silent-loss.*database.user")},
		"a repeated key":     {files{"a.yaml": config("a", "a: b, a: c")}, says("^warning silent-loss.*key a twice")},
		"glued by a comment": {chart("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n{{- /* next */ -}}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: b\n", nil), says("silent-loss.*no --- between")},
		"a file":             {with(app(web("")), files{"b.yaml": config("b", "a: b")}), says("^warning silent-loss.*lists b.yaml")},
		"a file on purpose":  {with(app(web(""), "# b.yaml"), files{"b.yaml": config("b", "a: b")}), nil},
		"a transformer":      {with(app(web("")), files{"b.yaml": "{apiVersion: builtin, kind: PrefixTransformer, metadata: {name: b}}"}), nil},
		"a folder":           {folders, says("^warning silent-loss.*folder e")},
	})
}

func TestTimeIsLinear(t *testing.T) {
	testenv.Full(t)
	took := func(count int) time.Duration {
		var objects strings.Builder
		for i := range count {
			name := fmt.Sprint("n", i)
			objects.WriteString(job(name, "", "envFrom: [{secretRef: {name: "+name+"-absent}}]") + secret(name) + service(name, "selector: {app: "+name+"}, ports: [{port: 80}]"))
		}
		start := time.Now()
		checked(t, app(objects.String()))
		return time.Since(start)
	}
	if small, large := took(1000), took(8000); large > 20*small {
		t.Errorf("8 times the objects took %v, against %v", large, small)
	}
}
