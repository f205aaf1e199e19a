package flux_test

import (
	"maps"
	"testing"
)

// substituted returns a tree in which a Kustomization with some postBuild deploys some objects.
func substituted(postBuild, objects string, more files) files {
	tree := files{entry: kustomization("app", "path: ./app, postBuild: {"+postBuild+"}"), "app/app.yaml": objects}
	maps.Copy(tree, more)
	return tree
}

func TestVariablesAreFilledIn(t *testing.T) {
	user := func(uid string) string { return pod("securityContext: {runAsNonRoot: true, runAsUser: '" + uid + "'}") }
	beside := func(texts ...string) files { return files{"clusters/prod/vars.yaml": documents(texts...)} }
	marked := func(section string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop, " + section + ": {kustomize.toolkit.fluxcd.io/substitute: disabled}}, data: {a: '${A} ${HOME}'}}"
	}
	const from = "substituteFrom: [{kind: ConfigMap, name: vars}]"
	run(t, map[string]scenario{
		"a number":    {files: substituted("substitute: {UID: '0'}", user("${UID}"), nil), says: []string{isRoot}},
		"a default":   {files: substituted("substitute: {A: a}", user("${UID:=2002}"), nil), deploys: []string{`"runAsUser":2002`}},
		"a ConfigMap": {files: substituted(from, user("${UID}"), beside(configMap("vars", "UID: '0'"))), says: []string{isRoot}},
		"texts": {
			files: substituted("substitute: {MEM: 64Mi, BIN: /bin/sh, TAG: v2}",
				object("v1", "Pod", "shop/web", "spec: {containers: [{name: c, image: 'localhost/app:${TAG}', command: ['${BIN}', '$${HOME} $HOME'], resources: {limits: {memory: '${MEM}'}}}]}"), nil),
			deploys: []string{`"localhost/app:v2"`, `"/bin/sh","\$\{HOME\} \$HOME"`, `"memory":"64Mi"`},
		},
		"the last source wins, and then the inline value": {
			files: substituted("substitute: {C: inline}, substituteFrom: [{kind: ConfigMap, name: vars}, {kind: Secret, name: more}]", configMap("c", "a: '${A} ${B} ${C}'"),
				beside(configMap("vars", "A: first, B: first, C: first"), object("v1", "Secret", "more", "data: {B: c2Vjb25kCg==, C: eA==}"))),
			deploys: []string{"first second inline"},
		},
		"a source that a sibling generates": {
			files: substituted(from, user("${UID}"), files{
				"clusters/prod/vars.yaml": kustomization("vars", "path: ./vars, targetNamespace: flux-system"),
				"vars/kustomization.yaml": "configMapGenerator: [{name: vars, literals: [UID=0], options: {disableNameSuffixHash: true}}]",
			}),
			says: []string{isRoot},
		},
		"each cluster has its values": {
			files: substituted(from, configMap("c", "a: '${ENV}'"), files{
				"clusters/prod/vars.yaml": configMap("vars", "ENV: live"),
				"clusters/dev/apps.yaml":  documents(kustomization("app", "path: ./app, postBuild: {"+from+"}"), configMap("vars", "ENV: trial")),
			}),
			deploys: []string{`prod .*"live"`, `dev .*"trial"`},
		},
		"in a child's path": {
			files: substituted("substitute: {ENV: live}", kustomization("child", "path: './${ENV}'"), files{"live/pod.yaml": rootPod}), says: []string{isRoot}, deploys: []string{"Pod"},
		},
		"in a Secret's name": {
			files: substituted("substitute: {APP: web}", documents(object("v1", "Secret", "shop/${APP}-db", "stringData: {password: x}"),
				pod("env: [{name: A, valueFrom: {secretKeyRef: {name: web-db, key: passwd}}}]")), nil),
			says: []string{"^error missing-reference.*passwd"},
		},
		"quotes are lost":           {files: substituted("substitute: {PORT: '80'}", pod("env: [{name: A, value: '${PORT}'}]"), nil), says: []string{"^error refused.*must be a string"}},
		"an annotation opts out":    {files: substituted("substitute: {A: a}", marked("annotations"), nil), deploys: []string{`\$\{A\} \$\{HOME\}`}},
		"a label opts out":          {files: substituted("substitute: {A: a}", marked("labels"), nil), deploys: []string{`\$\{A\} \$\{HOME\}`}},
		"no variables":              {files: substituted("", configMap("c", "a: '${A:=b}'"), nil), deploys: []string{`\$\{A:=b\}`}},
		"always":                    {files: substituted("substituteStrategy: Always", configMap("c", "a: '${A:=b}'"), nil), deploys: []string{`"a":"b"`}},
		"a bad name, unused":        {files: substituted(from, configMap("c", ""), beside(configMap("vars", "a-b: c"))), says: []string{"^error variable-unset.*a-b is no name"}},
		"a value that is no string": {files: substituted("substitute: {COUNT: 3}", configMap("c", ""), nil), says: []string{"^error refused.*COUNT is not a string"}},
		"a shell's syntax":          {files: substituted("substitute: {A: a}", configMap("c", "a: 'echo ${list[@]}'"), nil), says: []string{"^error variable-unset.*substitute: disabled"}},
		"no longer YAML":            {files: substituted("substitute: {A: 'a: b: c'}", configMap("c", "a: '${A}'"), nil), says: []string{"^error variable-unset.*not YAML"}},
	})
}

func TestAnUnsetVariableIsAnErrorOnlyWhereFluxIsKnownToBeStrict(t *testing.T) {
	controller := func(tag, gates string) files {
		return files{"clusters/prod/flux.yaml": object("apps/v1", "Deployment", "kustomize-controller",
			"spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: manager, image: 'localhost/kustomize-controller:"+tag+"', args: ["+gates+"]}]}}}")}
	}
	instance := func(spec string) files {
		return files{"clusters/prod/flux.yaml": object("fluxcd.controlplane.io/v1", "FluxInstance", "flux", "spec: {"+spec+"}")}
	}
	const fails, empties, unsure = "^error variable-unset.*nothing sets", "^warning variable-unset.*empty text", "^warning variable-unset.*may not deploy"
	const gate = "--feature-gates=StrictPostBuildSubstitutions="
	scenarios := map[string]scenario{}
	for name, c := range map[string]struct {
		more files
		want string
	}{
		"not known":          {nil, unsure},
		"2.8":                {files{".landfall.yaml": "fluxVersion: 2.8.1"}, empties},
		"2.9":                {files{".landfall.yaml": "fluxVersion: 2.9.0"}, fails},
		"3.0":                {files{".landfall.yaml": "fluxVersion: 3.0.0"}, fails},
		"controller 1.8":     {controller("v1.8.0", ""), empties},
		"controller 1.10":    {controller("v1.10.3", ""), fails},
		"the gate is on":     {controller("v1.8.0", gate+"true"), fails},
		"the gate is off":    {controller("v1.10.3", gate+"false"), empties},
		"an instance of 2.x": {instance("distribution: {version: 2.x}"), unsure},
		"one of 2.9.x":       {instance("distribution: {version: 2.9.x}"), fails},
		"one with the gate":  {instance("distribution: {version: 2.7.x}, kustomize: {patches: [{patch: '" + gate + "true'}]}"), fails},
	} {
		scenarios[name] = scenario{files: substituted("substitute: {A: a}", configMap("c", "script: 'cd ${HOME}'"), c.more), says: []string{c.want}}
	}
	scenarios["the operator's chart, not fetched"] = scenario{says: []string{fails, "^unchecked HelmRelease"}, files: substituted("substitute: {A: a}", configMap("c", "script: 'cd ${HOME}'"), files{
		"clusters/prod/flux.yaml": documents(
			object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "flux-instance", "spec: {interval: 1h, chartRef: {kind: OCIRepository, name: flux-instance}, values: {instance: {distribution: {version: 2.9.4}}}}"),
			object("source.toolkit.fluxcd.io/v1", "OCIRepository", "flux-instance", "spec: {interval: 1h, url: 'oci://localhost/flux-instance'}")),
	})}
	scenarios["a description that loses a word"] = scenario{files: substituted("substitute: {A: a}",
		object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "c", "spec: {description: 'such as ${var}'}"), files{".landfall.yaml": "fluxVersion: 2.8.1"})}
	scenarios["a default that loses its value"] = scenario{says: []string{empties}, files: substituted("substitute: {A: a}",
		object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "c", "spec: {default: '${HOME}'}"), files{".landfall.yaml": "fluxVersion: 2.8.1"})}
	run(t, scenarios)
}

func TestAValueThatCannotBeKnownLeavesTheRestToBeJudged(t *testing.T) {
	sealed := func(objects ...string) files {
		return substituted("substituteFrom: [{kind: Secret, name: vars}]", documents(objects...), files{
			"clusters/prod/vars.yaml": kustomization("vars", "path: ./vars, "+decryption), "vars/vars.yaml": encrypted("vars", "X"),
		})
	}
	const unknown, asRoot = `^unchecked.*value of \$\{X\} is encrypted`, "securityContext: {runAsNonRoot: true, runAsUser: 0}"
	blank := func(field string) string { return "^unchecked Pod/shop/web: its " + field + " is filled in later" }
	run(t, map[string]scenario{
		"memory":  {files: sealed(pod("resources: {limits: {memory: '${X}Mi'}}, " + asRoot)), says: []string{unknown, blank("memory"), isRoot}},
		"a port":  {files: sealed(pod("ports: [{containerPort: '${X}'}], " + asRoot)), says: []string{unknown, blank("containerPort"), isRoot}},
		"a group": {files: sealed(pod("securityContext: {runAsNonRoot: true, runAsUser: 0, runAsGroup: '${X}'}")), says: []string{unknown, blank("runAsGroup"), isRoot}},
		"replicas": {
			files: sealed(object("apps/v1", "Deployment", "shop/web",
				"spec: {replicas: '${X}', selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: localhost/app, "+asRoot+"}]}}}")),
			says: []string{unknown, "^error root-forbidden"},
		},
		"the user is no ground for a refusal": {files: sealed(restricted, pod("securityContext: {runAsUser: '${X}', "+hardened+"}")), says: []string{unknown, blank("runAsUser")}},
		"but the rest is":                     {files: sealed(restricted, pod("securityContext: {runAsUser: '${X}'}")), says: []string{unknown, blank("runAsUser"), "^error refused"}},
		"the pod's user does not show through": {
			files: sealed(object("v1", "Pod", "shop/web", "spec: {securityContext: {runAsUser: 0}, containers: [{name: c, image: localhost/app, securityContext: {runAsNonRoot: true, runAsUser: '${X}'}}]}")),
			says:  []string{unknown, blank("runAsUser")},
		},
		"all that a policy asks for": {
			files: sealed(restricted, pod("securityContext: {runAsNonRoot: '${X}', allowPrivilegeEscalation: '${X}', capabilities: {drop: ['${X}'], add: ['${X}']}, seccompProfile: {type: '${X}'}}")),
			says:  []string{unknown, blank("runAsNonRoot"), blank("allowPrivilegeEscalation"), blank("drop"), blank("add"), blank("type")},
		},
		"a whole part":        {files: sealed(restricted, pod("securityContext: '${X}'")), says: []string{unknown, "^unchecked Pod/shop/web: it holds a placeholder"}},
		"beside a real fault": {files: sealed(pod("securityContext: {runAsUser: '${X}', runAsGroup: staff}")), says: []string{unknown, "^error refused.*runAsGroup"}},
		"in a command":        {files: sealed(pod("command: ['${X}']")), says: []string{unknown}, deploys: []string{"__known_at_run_time__"}},
		"cut or changed": {
			files: sealed(object("v1", "Service", "s", "spec: {externalName: '${X:0:3} ${#X} ${X,,} $${X%a}', type: ExternalName}")),
			says:  []string{unknown}, deploys: []string{`"\$\{X\} \$\{X\} \$\{X\} \$\{X%a\}"`},
		},
		"through a child's variable": {
			files: func() files {
				tree := sealed(kustomization("child", "path: ./child, postBuild: {substitute: {INNER: '${X}'}}"))
				tree["child/pod.yaml"] = pod("command: ['${INNER}'], securityContext: {runAsUser: '${INNER}'}")
				return tree
			}(),
			says: []string{unknown, blank("runAsUser")}, deploys: []string{`"command":\["__known_at_run_time__"`},
		},
		"in a Secret":       {files: sealed(object("v1", "Secret", "s", "data: {a: '${X}'}")), says: []string{unknown}},
		"in a child's path": {files: sealed(kustomization("child", "path: './${X}'")), says: []string{unknown, "^unchecked.*path is filled in later"}},
		"a source that the input lacks": {
			files: substituted("substituteFrom: [{kind: Secret, name: vars}]", configMap("c", "a: '${X}'"), nil),
			says:  []string{`^unchecked.*\$\{X\} is not in the input`, "^unchecked.*must already have Secret/flux-system/vars"},
		},
		"one that is copied from another namespace": {
			files: substituted("substituteFrom: [{kind: Secret, name: vars}]", configMap("c", ""), files{
				"clusters/prod/vars.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: vars, namespace: other, annotations: {replicator.v1.mittwald.de/replicate-to: '.*'}}}",
			}),
		},
		"an optional one leaves the default": {
			files: substituted("substitute: {A: a}, substituteFrom: [{kind: Secret, name: vars, optional: true}]", configMap("c", "a: '${X:=b}'"), nil), deploys: []string{`"a":"b"`},
		},
		"a Secret that a controller makes, beside one of a like name": {
			files: substituted("substituteFrom: [{kind: Secret, name: vars}]", configMap("c", "a: '${X}'"), files{"clusters/prod/vars.yaml": documents(
				object("external-secrets.io/v1", "ExternalSecret", "vars", "spec: {data: [{secretKey: X}]}"), object("v1", "Secret", "other/vars", "stringData: {X: a}"))}),
			says: []string{`^unchecked.*\$\{X\} is not in the input`},
		},
	})
}
