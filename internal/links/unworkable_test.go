package links_test

import (
	"strings"
	"testing"
)

func TestAClaimAndItsVolume(t *testing.T) {
	pair := func(asked, offered string) files {
		return app(object("v1", "PersistentVolumeClaim", "data", "spec: {volumeName: disk, resources: {requests: {storage: 1Gi}}, "+asked+"}") +
			object("v1", "PersistentVolume", "disk", "spec: {accessModes: [ReadWriteOnce], "+offered+"}"))
	}
	const enough, bound = "capacity: {storage: 1024Mi}", "^error miswired.*will not be bound.*"
	run(t, map[string]scenario{
		"they agree":         {pair("accessModes: [ReadWriteOnce], storageClassName: ''", enough), nil},
		"too small":          {pair("", "capacity: {storage: 1G}"), says(bound + "too small")},
		"another class":      {pair("storageClassName: ''", enough+", storageClassName: nfs"), says(bound + "another class")},
		"the default class":  {pair("", enough+", storageClassName: nfs"), nil},
		"another mode":       {pair("accessModes: [ReadWriteMany]", enough), says(bound + "not ReadWriteMany")},
		"kept for the claim": {pair("accessModes: [ReadWriteMany]", enough+", claimRef: {name: data, namespace: demo}"), nil},
		"a variable":         {pair("storageClassName: '${CLASS}'", enough), nil},
	})
}

func TestAutoscalers(t *testing.T) {
	scaler := func(name, rest string) string {
		return object("autoscaling/v2", "HorizontalPodAutoscaler", name, "spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, "+rest+"}")
	}
	memory := func(target string) string {
		return "metrics: [{type: Resource, resource: {name: memory, target: {type: " + target + "}}}]"
	}
	limited := web("resources: {limits: {cpu: 1}}")
	run(t, map[string]scenario{
		"a limit stands in": {app(limited + scaler("a", "")), nil},
		"no request":        {app(web("") + scaler("a", "")), says("^warning miswired.*scale by cpu")},
		"another resource":  {app(limited + scaler("a", memory("Utilization"))), says("^warning miswired.*scale by memory")},
		"no share":          {app(web("") + scaler("a", memory("AverageValue"))), nil},
		"a LimitRange":      {app(web("") + scaler("a", "") + object("v1", "LimitRange", "defaults", "spec: {}")), nil},
		"two of them":       {app(limited + scaler("a", "") + scaler("b", "")), says("^error two-owners.*control of Deployment web")},
	})
}

func TestVariablesThatTheKubeletLeaves(t *testing.T) {
	const host, url = "{name: HOST, value: db}", "{name: URL, value: 'pg://$(HOST)'}"
	run(t, map[string]scenario{
		"in order":       {app(web("env: [" + host + ", " + url + "], args: ['$(URL)']")), nil},
		"set later":      {app(web("env: [" + url + ", " + host + "]")), says("^warning silent-loss.*move HOST above")},
		"escaped":        {app(web("env: [{name: URL, value: '$$(HOST)'}, " + host + "]")), nil},
		"from elsewhere": {app(web("envFrom: [{configMapRef: {name: c, optional: true}}], env: [" + url + ", " + host + "]")), nil},
		"a slip":         {app(web("env: [" + host + "], args: ['$(HOTS)']")), says(`did you mean \$\(HOST\)`)},
		"of a Service":   {app(web("env: [" + host + "], args: ['$(DB_SERVICE_HOST)']")), nil},
	})
}

func TestWhatAControllerCannotWorkWith(t *testing.T) {
	repository := func(spec string) files {
		return app(object("source.toolkit.fluxcd.io/v1", "HelmRepository", "charts", "spec: {url: 'oci://localhost/charts', "+spec+"}"))
	}
	certificate := func(spec string) files {
		return app(object("cert-manager.io/v1", "Certificate", "c", "spec: {secretName: c, "+spec+"}"))
	}
	monitor := func(endpoint string) files {
		return app(object("monitoring.coreos.com/v1", "ServiceMonitor", "m", "spec: {endpoints: [{"+endpoint+"}]}"))
	}
	rule := func(rule string) files {
		return app(object("monitoring.coreos.com/v1", "PrometheusRule", "r", "spec: {groups: [{name: g, rules: [{"+rule+"}]}]}"))
	}
	policy := func(spec string) files {
		return app(object("image.toolkit.fluxcd.io/v1", "ImagePolicy", "p", "spec: {"+spec+"}"))
	}
	stateful := func(length int) files {
		return app(object("apps/v1", "StatefulSet", strings.Repeat("a", length), "spec: {selector: {matchLabels: {app: web}}, "+pods("", "")+"}"))
	}
	run(t, map[string]scenario{
		"a registry":             {repository("type: oci"), nil},
		"taken for an index":     {repository(""), says("^error miswired.*set type: oci")},
		"hours":                  {certificate("duration: 2160h, renewBefore: 360h"), nil},
		"days":                   {certificate("duration: 90d"), says("^error embedded-invalid.*duration")},
		"a variable":             {certificate("duration: '${LIFE}'"), nil},
		"renewed at once":        {certificate("duration: 1h, renewBefore: 60m"), says("^error miswired.*renewBefore")},
		"a timeout that fits":    {monitor("interval: 10s, scrapeTimeout: 10s"), nil},
		"one that does not":      {monitor("interval: 10s, scrapeTimeout: 1m"), says("^error miswired.*scrapeTimeout")},
		"a sound alert":          {rule(`expr: 'up{job=~"a(|b"} == 0', annotations: {a: '{{ $labels.job }} is {{ $value | humanize }}'}`), nil},
		"an open bracket":        {rule(`expr: 'sum(rate(x[5m]) > 1'`), says("^error embedded-invalid.*PromQL")},
		"a misspelt variable":    {rule(`expr: up, annotations: {a: '{{ $label.job }}'}`), says("^error embedded-invalid.*template of Prometheus")},
		"a range and its filter": {policy("policy: {semver: {range: '<2.0.0'}}, filterTags: {pattern: '^v(?P<n>.+)$'}"), nil},
		"neither":                {policy("policy: {semver: {range: latest}}, filterTags: {pattern: '*-prod'}"), says("range of versions", "regular expression")},
		"a name that fits":       {stateful(52), nil},
		"one that may not":       {stateful(53), says("^warning refused.*53 characters")},
	})
}

func TestWhatHasNoEffect(t *testing.T) {
	network := func(types string) files {
		return app(object("networking.k8s.io/v1", "NetworkPolicy", "p", "spec: {podSelector: {}, egress: [{}], policyTypes: ["+types+"]}"))
	}
	marked := func(marks string) files { return app(config("c, annotations: {"+marks+"}", "")) }
	role := func(rules string) files { return app(rbac("Role", "r", "rules: ["+rules+"]")) }
	const inCore = `{apiGroups: [""], resources: [pods, deployments], verbs: [get]}`
	run(t, map[string]scenario{
		"no direction":      {network(""), nil},
		"another direction": {network("Ingress"), says("^warning silent-loss.*add Egress")},
		"known keys":        {marked("argocd.argoproj.io/sync-wave: '1', prometheus.io/port: '80', example.com/sync-wave: x"), nil},
		"a misspelt key":    {marked("argocd.argoproj.io/sync-option: a"), says("^warning silent-loss.*sync-options")},
		"known words":       {marked("kustomize.toolkit.fluxcd.io/prune: Disabled, argocd.argoproj.io/hook: 'PreSync, Sync', argocd.argoproj.io/sync-options: 'Replace=false,New=true'"), nil},
		"not Flux's word":   {marked("kustomize.toolkit.fluxcd.io/prune: 'false'"), says(`^warning silent-loss.*"false".*enabled, disabled`)},
		"Argo CD's case":    {marked("argocd.argoproj.io/hook: Presync, argocd.argoproj.io/sync-options: 'Force=true,Prune=False'"), says("one of: PreSync", "mean Prune=false")},
		"a wave in words":   {marked("argocd.argoproj.io/sync-wave: '1.5'"), says("whole number")},
		"a topology key":    {app(job("j", "topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zones}],", "")), says("mean topology.kubernetes.io/zone")},
		"another group":     {role(inCore), says(`nothing on deployments.*"apps"`)},
		"and the right one": {role(inCore + ", {apiGroups: [apps], resources: [deployments], verbs: [get]}"), nil},
		"both groups":       {role(`{apiGroups: ["", apps], resources: [pods, deployments], verbs: [get]}`), nil},
	})
}

func TestPortsByNumber(t *testing.T) {
	const listens = "ports: [{containerPort: 8080}]"
	to := func(ports string) string { return service("web", "selector: {app: web}, ports: ["+ports+"]") }
	run(t, map[string]scenario{
		"declared":         {app(web(listens) + to("{port: 80, targetPort: 8080}")), nil},
		"no targetPort":    {app(web(listens) + to("{port: 80}")), says("^warning miswired.*declares no port 80;")},
		"one of two":       {app(web(listens) + to("{port: 8080}, {port: 9090}")), nil},
		"in an argument":   {app(web(listens+", args: ['--metrics=:9090']") + to("{port: 9090}")), nil},
		"none is declared": {app(web("") + to("{port: 80}")), nil},
	})
}

func TestWhatIsTooLargeForAClientSideApply(t *testing.T) {
	deployed := func(size int, option, annotations string) files {
		return files{
			"apps/app.yaml": object("argoproj.io/v1alpha1", "Application", "big", "spec: {project: default, destination: {name: in-cluster, namespace: demo}, "+
				"source: {repoURL: 'https://git.example/r', path: big}, syncPolicy: {syncOptions: ["+option+"]}}"),
			"big/map.yaml": config("big, annotations: {"+annotations+"}", "a: "+strings.Repeat("x", size)),
		}
	}
	run(t, map[string]scenario{
		"just fits":   {deployed(262_000, "", ""), nil},
		"too large":   {deployed(262_144, "", ""), says("^error invalid.*256 KiB.*ServerSideApply")},
		"server-side": {deployed(300_000, "ServerSideApply=true", ""), nil},
		"replaced":    {deployed(300_000, "", "argocd.argoproj.io/sync-options: Replace=true"), nil},
	})
}

func TestTheHostnamesOfARoute(t *testing.T) {
	pair := func(listener, hostnames string) files {
		return app(object("gateway.networking.k8s.io/v1", "Gateway", "edge", "spec: {listeners: [{name: web, "+listener+"}]}") +
			object("gateway.networking.k8s.io/v1", "HTTPRoute", "r", "spec: {parentRefs: [{name: edge}], hostnames: ["+hostnames+"]}"))
	}
	const wild = "hostname: '*.shop.example'"
	run(t, map[string]scenario{
		"any host":           {pair("", "a.example"), nil},
		"no host":            {pair(wild, ""), nil},
		"under the wildcard": {pair(wild, "a.example, a.b.shop.example"), nil},
		"its own wildcard":   {pair("hostname: a.shop.example", "'*.example'"), nil},
		"a variable":         {pair(wild, "'a.${DOMAIN}'"), nil},
		"the bare domain":    {pair(wild, "shop.example"), says("^error miswired.*none of its hostnames")},
	})
}
