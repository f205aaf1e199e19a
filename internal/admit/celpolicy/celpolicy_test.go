package celpolicy

import (
	"fmt"
	"strings"
	"testing"

	"landfall/internal/manifest"
)

func tree(t *testing.T, text string) *manifest.Node {
	t.Helper()
	documents, err := manifest.Parse(manifest.NewSource("test.yaml", []byte(text)))
	if err != nil {
		t.Fatal(err)
	}
	return documents[0]
}

const pod = `apiVersion: v1
kind: Pod
metadata: {name: web, labels: {team: "${TEAM}"}}
spec:
  containers:
  - {name: web, image: "nginx:1", args: [a, "${B}"]}
`

const credentials = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {password: hunter2}}"

func inputOf(t *testing.T, object string) Input {
	t.Helper()
	return Input{Params: map[string]any{"max": int64(2)}}.With(manifest.Object{Node: tree(t, object)})
}

func verdict(t *testing.T, object, spec string) string {
	t.Helper()
	program, in := Kubernetes.Compile(Read(tree(t, spec))), inputOf(t, object)
	matches, fault := program.Matches(in)
	denials := program.Validate(in)
	switch {
	case fault == nil && !matches:
		return "skip"
	case fault == nil && len(denials) == 0:
		return "pass"
	case fault == nil && denials[0].Fault == nil:
		return "deny: " + denials[0].Text
	case fault == nil:
		fault = denials[0].Fault
	}
	if fault.Unknown {
		return "unknown: " + fault.Message
	}
	return "error: " + fault.Message
}

func TestAnExpressionIsDecidedUnlessItRestsOnAnUnknown(t *testing.T) {
	// Its cost passes the server's budget in few steps, long before any limit of time.
	costly := fmt.Sprintf("lists.range(2000).all(i, '%s'.contains('%[1]s'))", strings.Repeat("a", 2000))
	long := "'" + strings.Repeat("a", 5000) + "'"
	for expression, want := range map[string]string{
		"size(object.spec.containers) <= params.max && oldObject == null": "pass",
		"object.metadata.name == 'db'":                                    "deny: failed expression: object.metadata.name == 'db'",
		"object.spec.hostPID == false":                                    "error: expression 'object.spec.hostPID == false' resulted in error: no such key: hostPID",
		"'team' in object.metadata.labels":                                "pass",
		"object.metadata.labels.team == 'a'":                              "unknown: it needs a value that is filled in later",
		"object.metadata.?labels.team.orValue('') == 'a'":                 "unknown: it needs a value",
		"object.metadata.labels.team == 'a' && false":                     "deny",
		"'b' in object.spec.containers[0].args":                           "unknown",
		"authorizer.group('').resource('pods').check('get').allowed()":    "unknown: it needs the authorizer",
		"authorizer.requestResource.check('get').allowed() || true":       "pass",
		"nonsense(": "unknown: an expression does not compile",
		"['b', 'a'].sort().join('-').replace('-', '+') == 'a+%s'.format(['b'])": "pass",
		long + ".replace('', " + long + ").size() > 0":                          "unknown: it needs a value of more than 3 MiB",
		costly: "error: expression '" + costly + "' resulted in error: operation cancelled",
		strings.Repeat("true && ", MaxSize/8) + "true": "unknown: its expressions have",
	} {
		if got := verdict(t, pod, fmt.Sprintf("validations: [{expression: %q}]", expression)); !strings.HasPrefix(got, want) {
			t.Errorf("%.80s: got %.200q, want %q", expression, got, want)
		}
	}
}

func TestVariablesConditionsAndMessages(t *testing.T) {
	for spec, want := range map[string]string{
		`{variables: [{name: n, expression: object.metadata.name}], validations: [{expression: "false", message: m, messageExpression: "'no ' + variables.n"}]}`: "deny: no web",
		`{validations: [{expression: "false", message: m, messageExpression: "object.absent + ''"}]}`:                                                            "deny: m",
		`{matchConditions: [{expression: "object.absent == 1"}, {expression: "false"}], validations: [{expression: "false"}]}`:                                   "skip",
		`{variables: [{name: n, expression: "dyn(variables).n"}], validations: [{expression: "variables.n == 1"}]}`:                                              "error",
		`{variables: [{name: n, expression: "oops()"}], validations: [{expression: "variables.n == 1"}]}`:                                                        "unknown: an expression does not compile",
	} {
		if got := verdict(t, pod, spec); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", spec, got, want)
		}
	}
}

func mutated(t *testing.T, object, mutation string) (manifest.Object, string) {
	t.Helper()
	after, changes, fault := Kubernetes.Compile(Read(tree(t, "mutations:\n- "+mutation))).Mutate(0, inputOf(t, object), "p")
	if fault != nil {
		t.Fatal(fault.Message)
	}
	var paths []string
	for _, change := range changes {
		paths = append(paths, strings.Join(change.Path, "."))
	}
	return after, strings.Join(paths, " ")
}

func TestBothFormsOfPatchKeepPositionsAndSayWhatChanged(t *testing.T) {
	after, paths := mutated(t, pod, `applyConfiguration: {expression: "Object{spec: Object.spec{containers: [Object.spec.containers{name: 'web', tty: true}]}}"}`)
	if paths != "spec.containers.0.tty" || after.Get("spec", "containers", "0", "image").At.Line != 6 {
		t.Errorf("changed %q in %s", paths, after.JSON())
	}
	after, paths = mutated(t, pod, `{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/containers/0', value: {'name': 'proxy'}}]"}}`)
	if paths != "spec.containers.0.name" || after.Get("spec", "containers", "0").At.Line != 2 || after.Get("spec", "containers", "1").At.Line != 6 {
		t.Errorf("changed %q in %s", paths, after.JSON())
	}
}

func TestNoPolicySeesASecretsValue(t *testing.T) {
	got := verdict(t, credentials, `validations: [{expression: "false", messageExpression: "'is ' + object.data.password"}]`)
	if got != "deny: failed expression: false" {
		t.Error(got)
	}
	after, _ := mutated(t, credentials, `{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'copy', from: '/stringData', path: '/metadata/labels'}]"}}`)
	if strings.Contains(string(after.Get("metadata").JSON()), "hunter2") || after.Get("stringData", "password").String() != "hunter2" {
		t.Errorf("got %s", after.JSON())
	}
}

func TestNoPolicySeesWhatWasDecrypted(t *testing.T) {
	in := Input{isSecret: func(text string) bool { return text == "hunter2" }}
	in = in.With(manifest.Object{Node: tree(t, "{apiVersion: v1, kind: ConfigMap, data: {key: hunter2}}")})
	program := Kubernetes.Compile(Read(tree(t, `{validations: [{expression: "object.data.key == 'hunter2'"}],
  mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'copy', from: '/data/key', path: '/data/other'}]"}}]}`)))
	if denials := program.Validate(in); len(denials) != 1 || denials[0].Text != "it needs a secret value" {
		t.Errorf("got %v", denials)
	}
	if _, _, fault := program.Mutate(0, in, "p"); fault == nil || !fault.Unknown {
		t.Errorf("got %v", fault)
	}
}

func TestAPatchThatDoublesItselfIsNotMade(t *testing.T) {
	expression := "[dyn('" + strings.Repeat("a", 9000) + "')]" + strings.Repeat(".map(o, dyn(Object{l: o, r: o}))", 25) + "[0]"
	program := Kubernetes.Compile(Source{Mutations: []Mutation{{Expression: Expression{Text: expression}}}})
	if _, _, fault := program.Mutate(0, inputOf(t, pod), "p"); fault == nil || fault.Message != "it needs a value of more than 3 MiB" {
		t.Errorf("got %v", fault)
	}
}
