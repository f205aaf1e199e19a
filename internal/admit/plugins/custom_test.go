package plugins

import (
	"fmt"
	"strings"
	"testing"
)

// definitionWith has the properties of its spec on line 16.
func definitionWith(properties string) string {
	return `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Database, plural: databases}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema: {type: object, properties: {status: {type: object, required: [phase], properties: {phase: {type: string}}}, spec: {type: object, properties: {
        ` + properties + `}}}}
  - {name: v1alpha1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}
`
}

var databases = definitionWith(`
        engine: {type: string, enum: [postgres, mysql], x-kubernetes-validations: [{rule: self == oldSelf, message: engine is immutable}]},
        size: {type: integer, minimum: 1},
        port: {x-kubernetes-int-or-string: true},
        replicas: {type: object, required: [max], properties: {min: {type: integer}, max: {type: integer, default: 3}},
          x-kubernetes-validations: [{rule: '!has(self.min) || self.min <= self.max', messageExpression: '"min is above %d".format([self.max])'}]},
        users: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
          items: {type: object, required: [name], properties: {name: {type: string, maxLength: 8}}}},
        source: {type: object, properties: {git: {type: string}, oci: {type: string}}, oneOf: [{required: [git]}, {required: [oci]}]},
        stringData: {type: object, additionalProperties: {type: string, pattern: '^[a-z]+$'}},
        extra: {type: object, x-kubernetes-preserve-unknown-fields: true},
        template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}`)

// database has its spec on line 5.
func database(spec string) string {
	return "apiVersion: example.com/v1\nkind: Database\nmetadata: {name: db}\nspec: {" + spec + "}\n"
}

func TestCustomResources(t *testing.T) {
	with := func(spec string, want ...string) arrival {
		return arrival{object: database(spec), own: databases, want: want}
	}
	checkArrivals(t, map[string]arrival{
		"a valid one":                 with("engine: mysql, port: http, replicas: {min: 3}, extra: {any: [thing]}"),
		"a misspelt field":            with("engnie: mysql", "error[unknown-field] object:5", "did you mean engine?", "own:10 the schema is that of"),
		"a field like no other":       with("colour: red", "error[unknown-field]"),
		"a wrong depth":               with("min: 1, replicas: {}", "move it to spec.replicas"),
		"a quoted number":             with(`size: "3"`, "size must be a whole number", "take the quotes away"),
		"a near choice":               with("engine: Postgres", "error[invalid]", "did you mean postgres?"),
		"a rule that meets a default": with("replicas: {min: 4}", "replicas: min is above 3"),
		"all at once":                 with("size: 0, colour: red, replicas: {min: 4}", "spec.size", "spec.colour", "min is above 3"),
		"a repeated key":              with("users: [{name: a}, {name: a}]", "error[invalid]", "spec.users[1]"),
		"too long":                    with("users: [{name: abcdefghij}]", "error[invalid]", "spec.users[0].name: Too long"),
		"two of a oneOf":              with("source: {git: a, oci: b}", "spec.source: Invalid value: must validate one and only one"),
		"an embedded object":          with("template: {apiVersion: v1}", "template needs kind"),
		"embedded metadata":           with("template: {apiVersion: v1, kind: Pod, metadata: {lables: {}}}", "did you mean labels?"),
		"a null":                      with("size: null", "warning[invalid]", "only server-side apply"),
		"a null with a default":       with("replicas: {max: null}"),
		"a status":                    {object: database("") + "status: {}", own: databases},
		"a bad name":                  {object: strings.Replace(database(""), "db", "Bad_Name", 1), own: databases, want: []string{"error[invalid] object:4"}},
		"a placeholder": {
			object: database(`size: "${SIZE}", engine: "${ENGINE}", replicas: {min: 4, max: "${MAX}"}`), own: databases,
			want: []string{"unchecked: a value is filled in later"}, unwanted: []string{"[invalid]"},
		},
		"a secret": {object: database("stringData: {a: hunter2}"), own: databases, want: []string{"error[invalid]", "spec.stringData.a"}, unwanted: []string{"hunter2"}},
	})
}

func TestUpdatesOfCustomResources(t *testing.T) {
	held := func(spec string) string { return strings.Replace(database(spec), "name: db", "name: db, uid: u", 1) }
	checkArrivals(t, map[string]arrival{
		"a transition rule":        {object: database("engine: mysql"), old: database("engine: postgres"), own: databases, want: []string{"error[immutable]", "engine is immutable"}},
		"another change":           {object: database("engine: mysql, size: 2"), old: held("engine: mysql, size: 1"), own: databases},
		"an old fault may stay":    {object: database("size: 0, replicas: {min: 4}, port: 2"), old: held("size: 0, replicas: {min: 4}, port: 1"), own: databases},
		"but may not be changed":   {object: database("size: -1"), old: held("size: 0"), own: databases, want: []string{"error[invalid]"}},
		"a manifest was not taken": {object: database("size: 0, port: 2"), old: database("size: 0"), own: databases, want: []string{"error[invalid]"}},
	})
}

func TestWhichDefinitionCounts(t *testing.T) {
	newer := definitionWith("size: {type: integer}, colour: {type: string}")
	renamed := func(from, to string) string { return strings.Replace(database(""), from, to, 1) }
	webhook := `apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: w}
webhooks: [{name: fill.example.com, rules: [{apiGroups: [example.com], operations: ["*"], resources: [databases]}]}]
`
	checkArrivals(t, map[string]arrival{
		"the root's before the cluster's":      {object: database("colour: red"), own: newer, file: databases},
		"the cluster's before a stranger's":    {object: database("colour: red"), other: newer, file: databases, want: []string{"error[unknown-field]"}},
		"a stranger's may be of another time":  {object: database("colour: red"), other: databases, want: []string{"warning[unknown-field]"}},
		"but a slip is a slip":                 {object: database("engnie: mysql"), other: databases, want: []string{"error[unknown-field]"}},
		"a webhook may fill in what is needed": {object: database("users: [{}]"), own: databases + "---\n" + webhook, want: []string{"warning[invalid]", "fill.example.com"}},
		"a version that is not served":         {object: renamed("/v1", "/v1alpha1"), own: databases, want: []string{"error[not-served] object:2", "use example.com/v1"}},
		"a misspelt kind":                      {object: renamed("Database", "Databse"), own: databases, want: []string{"error[not-served] object:3", "did you mean Database?"}},
		"a misspelt group":                     {object: renamed("example", "exmaple"), own: databases, want: []string{"error[not-served]", "did you mean example.com/v1?"}},
		"a sibling":                            {object: renamed("Database", "DatabaseSet"), own: databases, want: []string{"unchecked: no schema"}, unwanted: []string{"not-served"}},
		"no schema":                            {object: renamed("name: db", "name: db, labels: {a: 1}"), want: []string{"error[invalid]", "unchecked: no schema for Database"}},
	})
}

func TestConstraintsMeetTheirTemplate(t *testing.T) {
	const template = `apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: owners}
spec: {crd: {spec: {names: {kind: Owners}, validation: {openAPIV3Schema: {type: object, properties: {labels: {type: array, items: {type: string}}}}}}}}
`
	const constraint = "apiVersion: constraints.gatekeeper.sh/v1beta1\nkind: Owners\nmetadata: {name: a}\nspec: {match: {namespaces: [none]}, parameters: {lables: [a]}}"
	checkArrivals(t, map[string]arrival{
		"a slip":          {object: constraint, own: template, want: []string{"error[unknown-field]", "did you mean labels?"}},
		"an old template": {object: constraint, own: strings.Replace(template, "/v1", "/v1beta1", 1), unwanted: []string{"unknown-field", "no schema"}},
	})
}

func TestLinkedKinds(t *testing.T) {
	const release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: a}\nspec: "
	const route = "apiVersion: route.openshift.io/v1\nkind: Route\nmetadata: {name: a}\nspec: "
	checkArrivals(t, map[string]arrival{
		"a release":            {object: release + "{interval: 5m, values: {any: thing}}"},
		"a slip":               {object: release + "{install: {CreateNamespace: true}}", want: []string{"error[unknown-field]", "did you mean createNamespace?"}},
		"a field of its child": {object: release + "{createNamespace: true}", want: []string{"error[unknown-field]", "move it to spec.install"}},
		"a field to come":      {object: release + "{serviceAccountRef: a}", want: []string{"warning[unknown-field]"}},
		"no duration":          {object: release + "{interval: 5 minutes}", want: []string{"error[invalid]", "is no duration"}},
		"a route":              {object: route + "{to: {kind: Service, name: a}, port: {targetPort: 8080}}"},
		"a route's type":       {object: route + "{tls: edge}", want: []string{"error[invalid]", "tls must be a map"}},
		"a user's name":        {object: "apiVersion: user.openshift.io/v1\nkind: Group\nmetadata: {name: Site Admins}\nusers: []"},
		"a kind's case":        {object: strings.Replace(release, "HelmRelease", "Helmrelease", 1) + "{}", want: []string{"error[not-served]", "did you mean HelmRelease?"}},
	})
}

func TestDefinitions(t *testing.T) {
	rule := func(text string) string {
		return definitionWith(fmt.Sprintf("a: {type: string, x-kubernetes-validations: [{rule: %q}]}", text))
	}
	repeated := "{type: object, properties: {b: {type: object, properties: {c: {type: int}}}}}"
	checkArrivals(t, map[string]arrival{
		"a valid one":        {object: databases},
		"no type":            {object: definitionWith("a: {description: text}"), want: []string{"error[invalid] object:16", "properties[a].type: Required value"}},
		"a reference":        {object: definitionWith("a: {$ref: '#/b'}"), want: []string{"error[invalid] object:16", "$ref is not supported"}},
		"a misspelt key":     {object: definitionWith("a: {tpye: string}"), want: []string{"error[unknown-field] object:16", "did you mean type?"}},
		"a type under items": {object: definitionWith("a: {type: array, items: {type: string, required: true}}"), want: []string{"error[invalid] object:16", "required must be a list"}},
		"a repeated fault":   {object: definitionWith("a: " + repeated + ", z: " + repeated), want: []string{"properties[a].properties[b]", "properties[z].properties[b]"}},
		"both kinds of fields": {
			object: definitionWith("a: {type: string}, z: {type: object, properties: {a: {type: string}}, additionalProperties: {type: string}}"),
			want:   []string{"mutual exclusive"},
		},
		"a list's key that is optional": {
			object: definitionWith("a: {type: string}, z: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a], items: {type: object, properties: {a: {type: string}}}}"),
			want:   []string{"must have a default or be a required property"},
		},
		"a default under its properties": {
			object: definitionWith("a: {type: string}, z: {type: object, default: {a: 1}, properties: {a: {type: string}}}"), want: []string{"properties[z].default"},
		},
		"a rule's type":    {object: rule("self > 0"), want: []string{"error[invalid] object:16", "no matching overload"}},
		"its name":         {object: strings.Replace(databases, "databases.example", "things.example", 1), want: []string{"error[invalid] object:4"}},
		"a new scope":      {object: strings.Replace(databases, "Namespaced", "Cluster", 1), old: databases, want: []string{"error[immutable] object:7"}},
		"a stored version": {object: strings.Replace(databases, "name: v1\n", "name: v2\n", 1), old: databases, want: []string{"error[immutable]", "served: false"}},
		"a new field":      {object: databases, old: definitionWith("size: {type: integer}")},
		"too large":        {object: definitionWith("a: {type: string, description: " + strings.Repeat("x", 3<<20) + "}"), want: []string{"error[invalid]", "no request may be over 3072 KiB"}},
		"too deep":         {object: definitionWith("a: " + strings.Repeat("{type: array, items: ", 250) + "{type: string}" + strings.Repeat("}", 250)), want: []string{"unchecked:", "nested more than"}},
		"a long rule":      {object: rule(strings.Repeat("self == 'a' || ", 5000) + "true"), want: []string{"unchecked:", "longer than 8 KiB"}},
		"many long rules": {
			object: definitionWith("a: {type: string, x-kubernetes-validations: [" + strings.Repeat("{rule: "+strings.Repeat("true || ", 900)+"true}, ", 10) + "]}"),
			want:   []string{"unchecked:", "too many long CEL rules"},
		},
		"a rule that doubles": {object: rule("[1]" + strings.Repeat(".map(x, {x: x})", 40) + " == []"), want: []string{"unchecked:", "maps its values"}},
		"an object of such a one": {
			object: database("a: b"), own: rule(strings.Repeat("self == 'a' || ", 5000) + "true"), want: []string{"unchecked: its schema cannot be used"},
		},
		"defaults that multiply": {
			object: database(""), want: []string{"unchecked: its schema cannot be used", "defaults"},
			own: definitionWith(strings.Repeat("a: {type: array, default: [{}, {}, {}, {}], items: {type: object, properties: {", 30) + strings.Repeat("}}}", 30)),
		},
	})
}
