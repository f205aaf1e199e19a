package plugins

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"landfall/internal/admit/engine"
)

const (
	policyPod = `{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {app: web}}, spec: {containers: [{name: web, image: "nginx:1"}]}}`
	policyApp = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "nginx:1"}]}}}}`
	onPods    = "match: {any: [{resources: {kinds: [Pod]}}]}, "
	needsTeam = "validate: {message: name a team, pattern: {metadata: {labels: {team: '?*'}}}}"
)

func clusterPolicy(name, action, rule string) string {
	return fmt.Sprintf("{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: %s}, spec: {validationFailureAction: %s, rules: [{name: r, %s}]}}\n---\n", name, action, rule)
}

func enforced(rule string) string { return clusterPolicy("p", "Enforce", rule) }

func denyIf(kind, key, message string) string {
	return enforced(fmt.Sprintf("match: {any: [{resources: {kinds: [%s]}}]}, validate: {message: %q, deny: {conditions: [{key: %q, operator: NotEquals, value: x}]}}", kind, message, key))
}

func regoConstraint(body, spec string) string {
	return fmt.Sprintf(`{apiVersion: templates.gatekeeper.sh/v1, kind: ConstraintTemplate, metadata: {name: t}, spec: {crd: {spec: {names: {kind: T}}}, targets: [{rego: %q}]}}
---
{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: T, metadata: {name: c}, spec: {%s}}
---
`, "package t\nviolation[{\"msg\": msg}] {\n"+body+"\n}", spec)
}

func mutator(kind, location, parameters string) string {
	return fmt.Sprintf("{apiVersion: mutations.gatekeeper.sh/v1, kind: %s, metadata: {name: m}, spec: {applyTo: [{groups: [''], versions: [v1], kinds: [Pod]}], location: %q, parameters: {%s}}}\n---\n", kind, location, parameters)
}

func validatingPolicy(resource, expression string) string {
	return fmt.Sprintf(`{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: v}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [%s]}]}, validations: [{expression: %q}]}}`, resource, expression)
}

type policyCase struct{ policies, object, want string }

func judgeAll(t *testing.T, cases map[string]policyCase) {
	t.Helper()
	for name, c := range cases {
		if got := admitUnder(t, c.policies, c.object).String(); !regexp.MustCompile("^" + c.want + "$").MatchString(got) {
			t.Errorf("%s: got %.400q, want %q", name, got, c.want)
		}
	}
}

func TestKyvernoDecidesAsItsSettingsSay(t *testing.T) {
	const denied = `error\[policy-denied\] .*`
	exception := "{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: e}, spec: {" + onPods + "exceptions: [{policyName: p, ruleNames: ['*']}]}}\n---\n"
	controller := "{apiVersion: apps/v1, kind: Deployment, metadata: {name: kyverno-admission-controller}, spec: {template: {spec: {containers: [{args: [--enablePolicyException=%t]}]}}}}"
	needsAccount := "validate: {pattern: {spec: {serviceAccountName: '?*'}}}"
	setTeam := func(name string) string {
		return clusterPolicy(name, "Audit", onPods+"mutate: {patchStrategicMerge: {metadata: {labels: {team: "+name+"}}}}")
	}
	judgeAll(t, map[string]policyCase{
		"enforce":              {enforced(onPods + needsTeam), policyPod, denied + "the pod: validation error: name a team. rule r failed at path /metadata/labels/team/"},
		"audit":                {clusterPolicy("p", "Audit", onPods+needsTeam), policyPod, "notice: ClusterPolicy p, rule r admits .*"},
		"override":             {enforced(onPods + strings.Replace(needsTeam, "{", "{failureActionOverrides: [{action: Audit, namespaces: [def*]}], ", 1)), policyPod, "notice: .*"},
		"skipped namespace":    {enforced(onPods + needsTeam), strings.Replace(policyPod, "name: web,", "name: web, namespace: kube-system,", 1), ""},
		"own filters":          {enforced(onPods+needsTeam) + "{apiVersion: v1, kind: ConfigMap, metadata: {name: kyverno}, data: {resourceFilters: '[Pod/*,def*,*]'}}", policyPod, ""},
		"exceptions on":        {enforced(onPods+needsTeam) + exception + fmt.Sprintf(controller, true), policyPod, ""},
		"exceptions off":       {enforced(onPods+needsTeam) + exception + fmt.Sprintf(controller, false), policyPod, denied},
		"exceptions unknown":   {enforced(onPods+needsTeam) + exception, policyPod, "unchecked: .*--enablePolicyException"},
		"a pod's defaults":     {enforced(onPods + needsAccount), policyPod, ""},
		"autogen":              {enforced(onPods + needsAccount), policyApp, denied + "refuse the Deployment.*"},
		"no autogen":           {enforced("match: {any: [{resources: {kinds: [Pod], names: ['*']}}]}, " + needsAccount), policyApp, ""},
		"mutation first":       {setTeam("a") + enforced(onPods+needsTeam), policyApp, "changed: metadata.labels.team"},
		"conflict":             {setTeam("a") + setTeam("b"), policyPod, "(?s)unchecked: .*either may come last.*"},
		"namespace unseen":     {enforced("match: {any: [{resources: {kinds: [Pod], namespaceSelector: {matchLabels: {a: b}}}}]}, " + needsTeam), policyPod, "unchecked: .*labels of namespace default"},
		"a wildcard label":     {enforced("match: {any: [{resources: {kinds: [Pod], selector: {matchLabels: {'a*': 'w?b'}}}}]}, " + needsTeam), policyPod, denied},
		"a generated name":     {enforced(onPods + "exclude: {resources: {names: ['web-*']}}, " + needsTeam), policyApp, ""},
		"the first rule alone": {strings.Replace(enforced(onPods+needsAccount+"}, {name: later, "+onPods+needsTeam), "spec: {v", "spec: {applyRules: One, v", 1), policyPod, ""},
		"a variable in it":     {enforced(onPods + "validate: {pattern: {metadata: {name: '${NAME}'}}}"), policyPod, "unchecked: .*it holds a value that is secret or filled in later"},
		"a rule that fails":    {denyIf("Pod", "{{request.object.metadata.labels.team}}", ""), policyPod, denied + "since it cannot be evaluated.*"},
		"the server's field":   {denyIf("Pod", "{{request.object.metadata.uid}}", ""), policyPod, "unchecked: .*uid, which the cluster fills in"},
		"an image to verify":   {enforced(onPods + "verifyImages: [{imageReferences: ['docker.io/*']}]"), policyPod, "unchecked: .*a registry.*"},
		"none to verify":       {enforced(onPods + "verifyImages: [{imageReferences: ['quay.io/*']}]"), policyPod, ""},
		"its own value":        {enforced(onPods + "mutate: {patchStrategicMerge: {metadata: {labels: {app: 'my-{{ @ }}'}}}}"), policyPod, "changed: metadata.labels.app"},
		"before the account": {
			enforced(onPods+"mutate: {patchStrategicMerge: {spec: {+(automountServiceAccountToken): false}}}") + clusterPolicy("q", "Enforce", onPods+"validate: {pattern: {spec: {X(volumes): null}}}"),
			policyApp, "changed: spec.automountServiceAccountToken",
		},
		"requester":           {denyIf("Pod", "{{request.userInfo.username}}", ""), policyPod, "unchecked: ClusterPolicy p, rule r may refuse it: .*which --as names"},
		"clock":               {denyIf("Pod", "{{time_now()}}", ""), policyPod, "unchecked: .*the function time_now"},
		"filled in later":     {denyIf("Pod", "{{request.object.metadata.labels.app}}", ""), strings.Replace(policyPod, "app: web", "app: '${APP}'", 1), "(?s).*rule r may refuse it: .*filled in later"},
		"a controller's pod":  {validatingPolicy("pods, services", "object.metadata.ownerReferences[0].kind == 'ReplicaSet'"), policyApp, ""},
		"a bare pod":          {validatingPolicy("pods", "has(object.metadata.ownerReferences)"), policyPod, denied},
		"an image's registry": {validatingPolicy("pods", "image(object.spec.containers[0].image).registry() == 'quay.io'"), policyPod, denied},
	})
}

func TestGatekeeperDecidesAsItsSettingsSay(t *testing.T) {
	const always, pods = `msg := "no"`, "match: {kinds: [{kinds: [Pod]}]}"
	expansion := "{apiVersion: expansion.gatekeeper.sh/v1alpha1, kind: ExpansionTemplate, metadata: {name: e}, spec: {applyTo: [{kinds: [Deployment]}], generatedGVK: {kind: Pod}}}"
	judgeAll(t, map[string]policyCase{
		"deny":         {regoConstraint(always, pods), policyPod, `error\[policy-denied\] T c will refuse the pod: no`},
		"warn":         {regoConstraint(always, "enforcementAction: warn"), policyPod, "notice: .*"},
		"audit alone":  {regoConstraint(always, "enforcementAction: scoped, scopedEnforcementActions: [{action: deny, enforcementPoints: [{name: audit.gatekeeper.sh}]}]"), policyPod, ""},
		"excluded":     {regoConstraint(always, "match: {excludedNamespaces: ['def*']}"), policyPod, ""},
		"config":       {regoConstraint(always, pods) + "{apiVersion: config.gatekeeper.sh/v1alpha1, kind: Config, metadata: {name: config}, spec: {match: [{processes: ['*'], excludedNamespaces: [default]}]}}", policyPod, ""},
		"expanded":     {regoConstraint(always, "match: {source: Generated}") + expansion, policyApp, "error.*refuse the Deployment: no"},
		"not expanded": {regoConstraint(always, "match: {source: Generated}"), policyApp, ""},
		"inventory":    {regoConstraint(`not data.inventory.cluster.x; msg := "no"`, pods), policyPod, "unchecked: .*inventory.*"},
		"any inventory": {regoConstraint(`msg := words }
words := concat(",", [n | data.inventory.cluster[n]]) { data.inventory.cluster } else := "no" { true`, pods), policyPod, "error.*: no"},
		"requester": {regoConstraint(`input.review.userInfo.username != "ann"; msg := "no"`, pods), policyPod, "unchecked: .*which --as names"},
		"in a function": {regoConstraint(`not admin(input.review); msg := "no" }
admin(review) { review.userInfo.username == "ann"`, pods), policyPod, "unchecked: .*which --as names"},
		"any requester": {regoConstraint(`input.review.userInfo.username != "ann"; msg := "who" }
violation[{"msg": "no"}] { true`, pods), policyPod, "error.*: no"},
		"label":        {mutator("AssignMetadata", `metadata.labels."a.b/c"`, "assign: {value: x}"), policyPod, "changed: metadata.labels.a.b/c"},
		"label is set": {mutator("AssignMetadata", "metadata.labels.app", "assign: {value: x}"), policyPod, ""},
		"sidecar":      {mutator("Assign", "spec.containers[name: proxy].image", "assign: {value: envoy}"), policyPod, "changed: spec.containers.1.image\nchanged: spec.containers.1.name"},
	})
	policies := mutator("AssignImage", "spec.containers[name: *].image", "assignDomain: mirror.example") + mutator("ModifySet", "spec.containers[name: web].args", "values: {fromList: [-v]}")
	want := map[string]any{"spec": map[string]any{"containers": []any{map[string]any{"image": "mirror.example/nginx:1", "args": []any{"-v"}}}}}
	if got := admitUnder(t, policies, policyPod); !covers(want, got.pod) {
		t.Errorf("got %v", got.pod)
	}
}

func TestAPolicyOpensNoConnectionAndNoFile(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	judgeAll(t, map[string]policyCase{
		"http.send": {regoConstraint(fmt.Sprintf(`msg := http.send({"method": "get", "url": %q}).status`, server.URL), ""), policyPod, "unchecked: .*http.send"},
		"$ref":      {regoConstraint(fmt.Sprintf(`json.match_schema({}, {"$ref": "file://%s/s.json"}); msg := ""`, t.TempDir()), ""), policyPod, "unchecked: .*json.match_schema"},
		"runtime":   {regoConstraint(`msg := opa.runtime().version`, ""), policyPod, "unchecked: .*opa.runtime"},
		"CEL":       {validatingPolicy("pods", fmt.Sprintf("http.Get(%q).ok", server.URL)), policyPod, "unchecked: .*http.*"},
		"apiCall": {enforced(onPods + fmt.Sprintf("context: [{name: a, apiCall: {service: {url: %q}}}], validate: {deny: {conditions: [{key: '{{a}}', operator: Equals, value: x}]}}", server.URL)),
			policyPod, "unchecked: .*a call to an API, for a"},
	})
	if requests.Load() > 0 {
		t.Error("a policy made a request")
	}
}

func TestAPolicyIsBoundedInTimeAndMemory(t *testing.T) {
	const tooLarge = "unchecked: .*more time or memory than a policy is given"
	doublings := []string{`s0 := "0123456789abcdef"`}
	for i := range 40 {
		doublings = append(doublings, fmt.Sprintf("s%d := concat(\"\", [s%d, s%d])", i+1, i, i))
	}
	doubling := strings.Join(doublings, "\n")
	judgeAll(t, map[string]policyCase{
		"JMESPath":     {denyIf("Pod", "{{request"+strings.Repeat("|[@,@][]", 40)+"}}", ""), policyPod, tooLarge},
		"a function":   {denyIf("Pod", "{{'abcdefgh'"+strings.Repeat("|replace_all(@,'',@)", 9)+"}}", ""), policyPod, tooLarge},
		"substitution": {denyIf("Pod", "a{{request.object.metadata.annotations.a}}", ""), strings.Replace(policyPod, "labels: {app: web}", "annotations: {a: 'a{{request.object.metadata.annotations.a}}'}", 1), "unchecked: .*"},
		"Rego":         {regoConstraint(doubling+"\nmsg := s40", ""), policyPod, tooLarge},
		"one call":     {regoConstraint(strings.Join(doublings[:15], "\n")+"\n"+`msg := replace(s14, "", s14)`, ""), policyPod, tooLarge},
	})

	// This wildcard takes a second or so, in a library that cannot be stopped.
	defer func(limit time.Duration) { engine.TimeLimit = limit }(engine.TimeLimit)
	engine.TimeLimit = 20 * time.Millisecond
	slow := clusterPolicy("slow", "Enforce", onPods+"validate: {pattern: {metadata: {name: '"+strings.Repeat("*a", 11)+"b'}}}")
	judgeAll(t, map[string]policyCase{"a wildcard": {slow, strings.Replace(policyPod, "web", strings.Repeat("a", 27), 1), tooLarge}})
}

func TestAPolicyNeverSeesASecretValue(t *testing.T) {
	const (
		secret   = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {password: hunter2}}"
		settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: s}, data: {password: decrypted!}}"
	)
	judgeAll(t, map[string]policyCase{
		"a condition":  {denyIf("Secret", "{{request.object.data.password}}", ""), secret, "unchecked: .*secret or filled in later"},
		"a message":    {denyIf("Secret", "y", "{{request.object.*.password|to_string(@)}}"), secret, `error.*: \["maskedsecret"\]`},
		"another kind": {denyIf("ConfigMap", "y", "{{to_upper(request.object.data.password)}}"), settings, "error.*: MASKEDSECRET"},
		"Rego":         {regoConstraint(`msg := input.review.object[_].password`, ""), secret, "error.*: maskedsecret"},
		"a match": {
			enforced("match: {any: [{resources: {kinds: [Pod], annotations: {pin: 'd*'}}}]}, " + needsTeam),
			strings.Replace(policyPod, "labels: {app: web}", "annotations: {pin: decrypted!}", 1), "unchecked: .*annotation pin, which is secret.*",
		},
		"a patch": {
			enforced(onPods+"mutate: {patchesJson6902: '- {op: copy, from: /metadata/annotations/pin, path: /metadata/annotations/b}'}") + clusterPolicy("q", "Enforce", onPods+"validate: {message: '{{to_upper(request.object.metadata.annotations.b)}}', deny: {}}"),
			strings.Replace(policyPod, "labels: {app: web}", "annotations: {pin: decrypted!}", 1), "(?s)error.*: MASKEDSECRET.*",
		},
		"CEL's look-up": {secret + "\n---\n" + validatingPolicy("pods", "resource.Get('v1', 'secrets', 'default', 's').data.password == ''"), policyPod, "unchecked: .*secret.*"},
	})
}

func TestPoliciesMindWhatASnapshotLacks(t *testing.T) {
	const header = "{apiVersion: landfall/v2, kind: Snapshot, platform: kubernetes, kubernetes: '1.36', listed: [ServiceAccount]}\n---\n"
	account := "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: default}}\n---\n"
	readsAccount := validatingPolicy("pods", "has(resource.Get('v1', 'serviceaccounts', 'default', 'default').imagePullSecrets)")
	checkArrivals(t, map[string]arrival{
		"a part of an object": {object: policyPod, file: header + account + readsAccount, want: []string{"of which a snapshot has a part"}, unwanted: []string{"error"}},
		"a whole one":         {object: policyPod, file: account + readsAccount, want: []string{"error[policy-denied]"}},
	})
}
