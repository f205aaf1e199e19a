package plugins

import (
	"fmt"
	"strings"
	"testing"
)

// boundPolicy has its rules on line 7.
func boundPolicy(flavour, resource, rules, binding string) string {
	const version = "admissionregistration.k8s.io/v1"
	kind := flavour + "AdmissionPolicy"
	if flavour == "Validating" && !strings.Contains(binding, "validationActions") {
		binding += " validationActions: [Deny]"
	}
	match := fmt.Sprintf(`{resourceRules: [{apiGroups: ["*"], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [%s]}]}`, resource)
	return named(version, kind, "p", "spec:\n  matchConstraints: "+match+"\n  "+rules) + named(version, kind+"Binding", "b", "spec: {policyName: p, "+binding+"}")
}

func TestValidatingAdmissionPolicies(t *testing.T) {
	must := func(resource, expression, binding string) string {
		return boundPolicy("Validating", resource, fmt.Sprintf("validations: [{expression: %q}]", expression), binding)
	}
	three, few := deploymentWith("3", "", ""), "object.spec.replicas <= 2"
	byParam := boundPolicy("Validating", "deployments", `paramKind: {apiVersion: v1, kind: ConfigMap}
  validations: [{expression: "object.spec.replicas <= int(params.data.most)", messageExpression: "'at most ' + params.data.most"}]`,
		"paramRef: {name: bounds, parameterNotFoundAction: Deny},")
	inProduction := must("deployments", few, "matchResources: {namespaceSelector: {matchLabels: {stage: production}}},")
	checkArrivals(t, map[string]arrival{
		"it holds": {object: deploymentWith("2", "", ""), own: must("deployments", few, "")},
		"it does not": {object: three, own: must("deployments", few, ""), want: []string{
			"error[policy-denied] object:6", "own:7 this must hold", `deployments.apps "web" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'b' denied request: failed expression`,
		}},
		"only a warning":        {object: three, own: must("deployments", few, "validationActions: [Warn]")},
		"in another root":       {object: three, other: must("deployments", few, ""), want: []string{"warning[policy-denied]"}},
		"another resource":      {object: three, own: must("services", few, "")},
		"a value to fill in":    {object: deploymentWith(`"${N}"`, "", ""), own: must("deployments", "object.spec.replicas > 1", ""), want: []string{"it needs a value that is filled in later"}, unwanted: []string{"error"}},
		"a limit to fill in":    {object: deploymentWith("1", "", `limits: {cpu: "${N}"}`), own: must("pods", "object.spec.containers.all(c, 'cpu' in c.resources.limits)", ""), unwanted: []string{"policy"}},
		"defaults":              {object: three, own: must("pods", "object.spec.dnsPolicy == 'ClusterFirst' && size(object.spec.tolerations) == 2", "")},
		"the pod's container":   {object: three, own: must("pods", "object.spec.containers.all(c, c.name != 'web')", ""), want: []string{"error[policy-denied] object:13", "will refuse the pod"}},
		"a controller's pod":    {object: three, own: must("pods", "has(object.metadata.ownerReferences)", ""), unwanted: []string{"error"}},
		"it fails closed":       {object: three, own: must("deployments", "object.metadata.labels.a == 'b'", ""), want: []string{"error[policy-denied]", "since it cannot be evaluated: no such key: labels"}},
		"the requester":         {object: three, own: must("deployments", "request.userInfo.username == 'ann'", ""), want: []string{"unchecked: ValidatingAdmissionPolicy p may refuse it: it needs the requester"}},
		"the old object":        {object: three, old: deploymentWith("4", "", ""), own: must("deployments", "object.spec.replicas >= oldObject.spec.replicas", ""), want: []string{"error[policy-denied]"}},
		"a parameter":           {object: three, own: byParam + named("v1", "ConfigMap", "bounds", `data: {most: "2"}`), want: []string{"error[policy-denied]", "the Deployment: at most 2", "this is its parameter"}},
		"one out of sight":      {object: three, own: byParam, want: []string{"it needs its parameter ConfigMap/default/bounds"}, unwanted: []string{"error"}},
		"a namespace's label":   {object: three, own: inProduction + named("v1", "Namespace", "default, labels: {stage: production}", ""), want: []string{"error[policy-denied]"}},
		"another label":         {object: three, own: inProduction + named("v1", "Namespace", "default", "")},
		"an unknown namespace":  {object: three, own: inProduction, want: []string{"it needs the labels of namespace default"}, unwanted: []string{"error"}},
		"a Secret's keys":       {object: named("v1", "Secret", "s", "stringData: {key: hunter2}"), own: must("secrets", "object.type == 'Opaque' && 'key' in object.data", "")},
		"not a Secret's values": {object: named("v1", "Secret", "s", "stringData: {key: hunter2}"), own: must("secrets", "object.data.key == ''", ""), want: []string{"it needs a secret value"}},
	})
}

func TestMutatingAdmissionPolicies(t *testing.T) {
	patching := func(resource, operation string) string {
		return boundPolicy("Mutating", resource, fmt.Sprintf("mutations: [{patchType: JSONPatch, jsonPatch: {expression: %q}}]", "[JSONPatch{"+operation+"}]"), "")
	}
	one := deploymentWith("1", "", "")
	giveTerminal := boundPolicy("Mutating", "pods", `mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression:
    "Object{spec: Object.spec{containers: object.spec.containers.map(c, Object.spec.containers{name: c.name, tty: true})}}"}}]`, "")
	noTerminal := boundPolicy("Validating", "pods", `validations: [{expression: "object.spec.containers.all(c, !has(c.tty))"}]`, "")
	checkArrivals(t, map[string]arrival{
		"validation sees it":  {object: one, own: giveTerminal + noTerminal, want: []string{"MutatingAdmissionPolicy p set spec.containers.0.tty", "error[policy-denied]"}},
		"in another root":     {object: one, own: noTerminal, other: giveTerminal, want: []string{"unchecked: MutatingAdmissionPolicy p may change it"}, unwanted: []string{"error"}},
		"a patch that fails":  {object: one, own: patching("deployments", "op: 'add', path: '/metadata/labels/a', value: 'b'"), want: []string{"error[policy-denied]", "doc is missing path"}},
		"on a default":        {object: one, own: patching("pods", "op: 'add', path: '/spec/tolerations/-', value: {'operator': 'Exists'}"), want: []string{"set spec.tolerations.2"}, unwanted: []string{"error"}},
		"the template's pods": {object: one, own: patching("deployments", "op: 'add', path: '/spec/template/spec/containers/0/tty', value: true") + noTerminal, want: []string{"error[policy-denied]"}},
		"blanks are kept": {
			object: deploymentWith("1", "", `limits: {cpu: "${N}"}`), unwanted: []string{"error"},
			own: patching("deployments", "op: 'add', path: '/spec/template/spec/containers/0/tty', value: true") + named("v1", "ResourceQuota", "q", "spec: {hard: {limits.cpu: 1}}"),
		},
	})
}
