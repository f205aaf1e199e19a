package argo_test

import (
	"fmt"
	"strings"
	"testing"
)

// set returns an ApplicationSet whose Applications have some name, and give the chart a text as its value.
func set(generators, name, value string) string {
	return setOf(generators, fmt.Sprintf("{metadata: {name: '%s'}, spec: {%ssource: {repoURL: 'OURS', path: chart, helm: {valuesObject: {a: '%s'}}}}}", name, here, value))
}

func setOf(generators, template string) string {
	return file("argo/set.yaml", "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: set, namespace: argocd}\nspec:\n  generators: ["+generators+"]\n  template: "+template)
}

const (
	goTemplate = "  goTemplate: true\n"
	strict     = goTemplate + "  goTemplateOptions: [missingkey=error]\n"
	twoEnvs    = "{list: {elements: [{env: dev}, {env: prod}]}}"
)

func TestListsAndTemplates(t *testing.T) {
	inPath := func(path string) string {
		return setOf("{list: {elements: [{dir: plain}]}}", "{metadata: {name: a}, spec: {"+here+"source: {repoURL: 'OURS', path: '"+path+"'}}}")
	}
	tell(t, []story{
		{"older syntax", set("{list: {elements: [{env: dev, values: {v: x}}]}}", "{{env}}", "{{ values.v }} {{other}}"), lines("ConfigMap/ns/dev map[a:x {{other}}]")},
		{"Go", set("{list: {elements: [{env: Dev_1, v: {list: [p, q]}}]}}", "{{ normalize .env }}", `{{ join "+" .v.list | upper }}`) + goTemplate, lines("ConfigMap/ns/dev-1 map[a:P+Q]")},
		{"slugify", set("{list: {elements: [{b: feature/One_two-three}]}}", "{{ slugify 13 .b }}", "x") + goTemplate, lines("ConfigMap/ns/feature-one ")},
		{"numbers are floats", set("{list: {elements: [{small: 3, uid: 1000670000}]}}", "a", "{{ .small }} {{ .uid }} {{ eq .small 3.0 }}") + goTemplate, lines("map[a:3 1.00067e+09 true]")},
		{"a number in the older syntax", set("{list: {elements: [{replicas: 3}]}}", "a", "x"), lines("error[build-failed] set.yaml:5 replicas is not a string")},
		{"a values file for each", setOf(twoEnvs, "{metadata: {name: '{{env}}'}, spec: {"+here+"source: {repoURL: 'OURS', path: chart, helm: {valueFiles: ['../v/{{env}}.yaml']}}}}") +
			file("v/dev.yaml", "a: d") + file("v/prod.yaml", "a: p"), lines("dev map[a:d]", "prod map[a:p]")},
		{"a generator's template", set("{list: {elements: [{a: b}], template: {metadata: {}, spec: {project: '', destination: {namespace: own}}}}}", "a", "x"), lines("ConfigMap/own/a map[a:x]")},
		{"a patch", set(twoEnvs, "{{.env}}", "x") + goTemplate + `  templatePatch: '{{ if eq .env "prod" }}spec: {source: {helm: {valuesObject: {b: patched}}}}{{ end }}'` + "\n",
			lines("dev map[a:x]", "prod map[a:x b:patched]")},
		{"a selector with a URL", set("{list: {elements: [{n1: a, url: 'https://a'}, {n1: b, url: 'https://b'}]}, selector: {matchExpressions: [{key: url, operator: In, values: ['https://b']}]}}", "{{n1}}", "x"),
			lines("ConfigMap/ns/b ")},
		{"no rows", set("{list: {elements: []}}", "a", "x"), lines("unchecked: its generators give no Application")},
		{"one name twice", set(twoEnvs, "a", "x"), lines("ConfigMap/ns/a", "two Applications the name a")},
		{"a name that is none", setOf("{list: {elements: [{a: My_App}]}}", "{metadata: {name: '{{a}}'}, spec: {"+here+"source: {repoURL: 'OURS', path: plain}}}"), lines("ConfigMap/ns/a", "which the API server refuses")},
		{"Go without goTemplate", inPath("{{ .dir }}"), lines("error[build-failed] set.yaml:6 Argo CD will not fill this in")},
		{"a slip in a parameter", inPath("{{dirr}}"), lines("error[build-failed] set.yaml:6 no generator gives the parameter {{dirr}}")},
		{"a slip in Go", inPath("{{.dirr}}") + goTemplate, lines("error[build-failed] set.yaml:6 the template names a parameter")},
		{"a missing key", set(twoEnvs, "{{.env}}", "{{.other}}") + strict, lines("error[build-failed] set.yaml:6 the template fails")},
		{"a template that does not parse, whatever the clusters", set("{clusters: {}}", "{{name}}", "x") + goTemplate, lines("are not known", `error[build-failed] set.yaml:6 the template fails: function "name" not defined`)},
		{"a generator that needs a server", set("{pullRequest: {github: {}}}", "pr", "x"), lines("its pullRequest generator is not followed", "ConfigMap/ns/pr")},
		{"a generator's unknown field", set("{list: {elements: [{a: b}], element: [c]}}", "a", "x"), lines("ConfigMap/ns/a", "list.element is not followed")},
	})
}

func TestGitGenerators(t *testing.T) {
	git := func(fields string) string { return "{git: {repoURL: 'OURS', revision: HEAD, " + fields + "}}" }
	envs := file("envs/dev/c.json", `{"db": {"size": 1}}`) + file("envs/Prod_1/c.json", `{"db": {"size": 2}}`) + file("envs/.hidden/a", "")
	tell(t, []story{
		{"folders", set(git("directories: [{path: 'envs/*'}]"), "{{path.basenameNormalized}}", "{{path}} {{path[0]}}") + envs, lines("dev map[a:envs/dev envs]", "prod-1 map[a:envs/Prod_1 envs]")},
		{"exclude, prefix and values", set(git("directories: [{path: envs/Prod_1, exclude: true}, {path: '*/*e*'}, {path: 'chart/*', exclude: true}], pathParamPrefix: p, values: {v: '{{.p.path.path}}'}"),
			"{{ index .p.path.segments 1 }}", "{{.values.v}}") + goTemplate + envs, lines("dev map[a:envs/dev]")},
		{"files", set(git("files: [{path: 'envs/*/c.json'}]"), "{{path.basenameNormalized}}", "{{db.size}} {{path.filename}}") + envs, lines("dev map[a:1 c.json]", "prod-1 map[a:2 c.json]")},
		{"files in Go", set(git("files: [{path: './envs/**/c.json'}, {path: 'envs/P*/*', exclude: true}]"), "{{.path.basename}}", "{{.db.size}}") + strict + envs, lines("dev map[a:1]")},
		{"a file with a list", set(git("files: [{path: list.yaml}]"), "{{env}}", "x") + file("list.yaml", "[{env: a}, {env: b}]"), lines("ConfigMap/ns/a ", "ConfigMap/ns/b ")},
		{"an empty file", set(git("files: [{path: 'e/*.yaml'}]"), "{{path.basename}}", "x") + file("e/a.yaml", ""), lines("ConfigMap/ns/e ")},
		{"a file with a text", set(git("files: [{path: list.yaml}]"), "a", "x") + file("list.yaml", "404 Not Found"), lines("error[build-failed] list.yaml:1")},
		{"a broken file", set(git("files: [{path: list.yaml}]"), "a", "x") + file("list.yaml", "a: ["), lines("error[build-failed] list.yaml")},
		{"no match", set(git("directories: [{path: 'tenants/*'}]"), "a", "x") + envs, lines("its generators give no Application")},
		{"a slip", set(git("directories: [{path: 'evns/*'}]"), "a", "x") + envs, lines("warning[source-missing] set.yaml:5 set gives no Application: evns does not exist; did you mean envs?")},
		{"a tag", set("{git: {repoURL: 'OURS', revision: v1.0.0, directories: [{path: envs/dev}]}}", "a", "x") + envs, lines("ConfigMap/ns/a", "it stays at v1.0.0")},
		{"another repository", setOf("{git: {repoURL: 'https://example.com/other', directories: [{path: '*'}]}}", "{metadata: {name: a}, spec: {source: {repoURL: 'https://example.com/other', path: '{{path}}'}}}"),
			lines("its git generator reads another repository", "its path is filled in later")},
	})
}

func TestMatrixAndMerge(t *testing.T) {
	matrix := func(halves ...string) string { return "{matrix: {generators: [" + strings.Join(halves, ", ") + "]}}" }
	merge := func(key string, parts ...string) string {
		return "{merge: {mergeKeys: [" + key + "], generators: [" + strings.Join(parts, ", ") + "]}}"
	}
	const rival = "{list: {elements: [{env: second}]}}"
	big := "{list: {elements: [" + strings.Repeat("{}, ", 200) + "]}}"
	tell(t, []story{
		{"the second half uses the first", setOf(matrix(twoEnvs, "{git: {repoURL: 'OURS', directories: [{path: 'apps/{{env}}/*'}]}}"),
			"{metadata: {name: '{{env}}-{{path.basename}}'}, spec: {destination: {name: '{{env}}', namespace: '{{path.basename}}'}, source: {repoURL: 'OURS', path: '{{path}}'}}}") +
			configMap("apps/prod/db/a.yaml", "a"), lines("prod-db to prod: ConfigMap/db/a")},
		{"elementsYaml", set(matrix("{list: {elements: [{all: [{env: a}, {env: b}]}]}}", "{list: {elementsYaml: '{{ toJson .all }}'}}"), "{{.env}}", "x") + strict, lines("ConfigMap/ns/a ", "ConfigMap/ns/b ")},
		{"in Go the first half wins", set(matrix(twoEnvs, rival), "{{.env}}", "x") + goTemplate, lines("ConfigMap/ns/dev", "ConfigMap/ns/prod")},
		{"in the older syntax neither does", set(matrix(twoEnvs, rival), "{{env}}", "x"), lines("both halves of the matrix give the parameter env")},
		{"three halves", set(matrix(twoEnvs, twoEnvs, twoEnvs), "a", "x"), lines("a matrix takes two generators, not 3")},
		{"too many rows", set(matrix(big, big), "a", "x"), lines("more than 20000 Applications")},
		{"merge", set(merge("env", "{list: {elements: [{env: dev, v: base}, {env: prod, v: base}]}}", "{list: {elements: [{env: prod, v: own}, {env: other, v: lost}]}}"), "{{env}}", "{{v}}"),
			lines("dev map[a:base]", "prod map[a:own]")},
		{"a key twice", set(merge("other", twoEnvs, rival), "{{env}}", "x"), lines("have the same mergeKeys")},
		{"no keys", set(merge("", twoEnvs, rival), "{{env}}", "x"), lines("a merge takes mergeKeys")},
		{"what is not followed may give the rest", set(merge("env", twoEnvs, "{plugin: {}}"), "{{.env}}", "{{.more}}") + strict, lines("its plugin generator is not followed", "what it deploys is not known")},
	})
}

func clusterSecret(name, labels, more string) string {
	return file("argo/"+name+".yaml", fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s, labels: {argocd.argoproj.io/secret-type: cluster, %s}}, "+
		"stringData: {name: %[1]s, server: 'https://%[1]s', %[3]s}}", name, labels, more))
}

func TestClusterGenerator(t *testing.T) {
	toEach := func(generator, value string) string {
		return setOf("{clusters: {"+generator+"}}", "{metadata: {name: '{{.name}}'}, spec: {destination: {server: '{{.server}}', namespace: ns}, "+
			"source: {repoURL: 'OURS', path: chart, helm: {valuesObject: {a: '"+value+"'}}}}}") + strict
	}
	const live = "selector: {matchLabels: {env: live}}"
	secrets := clusterSecret("dev", "env: test", "") + clusterSecret("prod", "env: live", "")
	settings := func(clusters string) string { return file(".landfall.yaml", "{version: 1, clusters: ["+clusters+"]}") }
	tell(t, []story{
		{"all", toEach("", "x") + secrets, lines("dev to dev:", "prod to prod:", "in-cluster to in-cluster:")},
		{"selected", toEach(live+", values: {v: '{{.metadata.labels.env}}'}", `{{.values.v}}{{ index .metadata.labels "other" | upper }}`) + secrets, lines("prod to prod: ConfigMap/ns/prod map[a:live]")},
		{"a flat list", set("{clusters: {flatList: true, "+live+"}}", "a", "{{ range .clusters }}{{ .name }}{{ end }}") + strict + secrets, lines("map[a:prod]")},
		{"none is known", toEach(live, "{{.metadata.labels.env}}"), lines("to anywhere: ConfigMap/ns/any-cluster map[a:live]", "name them under `clusters`")},
		{"the settings", toEach(live, "{{.metadata.annotations.v}}") + settings("{name: dev}, {name: prod, labels: {env: live}, annotations: {v: x}}"), lines("prod to prod: ConfigMap/ns/prod map[a:x]")},
		{"the settings give only a profile", toEach(live, "x") + secrets + settings("{name: prod, cluster: [gke]}"), lines("prod to prod:")},
		{"the settings say nothing of labels", toEach(live, "x") + settings("{name: prod}"), lines("to anywhere:", "name them under `clusters`")},
		{"the settings match none", toEach(live, "x") + settings("{name: dev, labels: {env: test}}"), lines("its generators give no Application")},
		{"the settings lack an annotation", toEach(live, "{{.metadata.annotations.v}}") + settings("{name: prod, labels: {env: live}}"), lines("unchecked: what it deploys is not known: its clusters may have more")},
		{"a server and a name are one cluster", secrets + named("argo/a.yaml", "a", "destination: {server: 'https://prod/'}, source: {repoURL: 'OURS', path: plain}"), lines("a to prod:")},
	})
}
