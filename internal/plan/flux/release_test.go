package flux_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	ociremote "github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"

	"landfall/internal/cache"
	"landfall/internal/plan"
	"landfall/internal/render/remote"
	"landfall/internal/render/remote/gittest"
)

// chart gives a ConfigMap of its values, in which a is at first the text given.
func chart(a string) files {
	return files{
		"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", "values.yaml": "a: " + a, "prod.yaml": "b: beside",
		"templates/app.yaml": `{{ if .Values.refuse }}{{ fail "no" }}{{ end }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }, data: {{ toJson (omit .Values "context") }} }
{{ with .Values.context }}
---
{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: web, image: localhost/app, securityContext: {{ toJson . }} }]}}
{{ end }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: test, annotations: {helm.sh/hook: test}}}`,
	}
}

// released returns a tree with the chart, in which a Kustomization deploys some objects.
func released(objects ...string) files {
	tree := files{
		entry:              kustomization("app", "path: ./app, postBuild: {substitute: {UID: '0', V: 1.0.0}}, "+decryption),
		"app/release.yaml": documents(objects...), "values/prod.yaml": "c: elsewhere",
	}
	for path, text := range chart("default") {
		tree["charts/app/"+path] = text
	}
	return tree
}

func fromGit(spec string) string {
	return "chart: {spec: {chart: ./charts/app, sourceRef: {kind: GitRepository, name: flux-system}, " + spec + "}}, "
}

func TestAReleaseGetsItsValues(t *testing.T) {
	local := fromGit("")
	sealed := func(objects ...string) files {
		tree := released(objects...)
		maps.Copy(tree, files{"app/secret.yaml": encrypted("sealed", "values.yaml")})
		return tree
	}
	values := configMap("values", `values.yaml: "{a: from, b: from}", one: "'1,2'"`)
	run(t, map[string]scenario{
		"defaults":            {files: released(release(local)), deploys: []string{`flux-system .*"name":"r"},"data":{"a":"default"}`}, omits: []string{`"name":"test"`}},
		"a target, and tests": {files: released(release(local + "targetNamespace: t, test: {enable: true}")), deploys: []string{` t .*"name":"t-r"`, `"name":"test"`}},
		"a long name":         {files: released(release(local + "releaseName: " + strings.Repeat("a", 54))), deploys: []string{`"name":"a{40}-[0-9a-f]{12}"`}},
		"valuesFrom": {
			files: released(values, object("v1", "Secret", "plain", "data: {values.yaml: YzogZGVjb2RlZA==}"), release(local+`values: {b: inline, d: inline},
  valuesFrom: [{kind: ConfigMap, name: values}, {kind: Secret, name: plain}, {kind: ConfigMap, name: values, valuesKey: one, targetPath: d}]`)),
			deploys: []string{`{"a":"from","b":"inline","c":"decoded","d":"1,2"}`},
		},
		"optional values": {
			files: released(release(local + "valuesFrom: [{kind: Secret, name: absent, optional: true}]")),
			says:  []string{"^unchecked.*without these optional values: Secret absent"}, deploys: []string{`{"a":"default"}`},
		},
		"absent values": {
			files: released(release(local + "valuesFrom: [{kind: Secret, name: absent}]")),
			says:  []string{"^unchecked.*not rendered: Secret absent is not in the input", "^unchecked.*must already have"},
		},
		"a wrong key": {files: released(values, release(local+"valuesFrom: [{kind: ConfigMap, name: values, valuesKey: two}]")), says: []string{"^error.*has no key two"}},
		"rival values": {
			files: files{
				"a/values.yaml": configMap("twice", `values.yaml: "a: 1"`), "b/values.yaml": configMap("twice", `values.yaml: "a: 2"`),
				"app/release.yaml": release(local + "valuesFrom: [{kind: ConfigMap, name: twice}]"), "charts/app/Chart.yaml": chart("")["Chart.yaml"],
			},
			says: []string{"^unchecked.*more than one ConfigMap twice"},
		},
		"encrypted values": {files: sealed(release(local + "valuesFrom: [{kind: Secret, name: sealed}]")), says: []string{"^unchecked.*are encrypted"}},
		"one encrypted number": {
			files: sealed(release(local + "valuesFrom: [{kind: Secret, name: sealed, targetPath: context.runAsUser}]")),
			says:  []string{"^unchecked.*context.runAsUser is not known", "^unchecked Pod.*runAsUser is filled in later"},
		},
		"variables": {files: released(release(local + "values: {context: {runAsNonRoot: true, runAsUser: '${UID}'}}")), says: []string{"^error root-forbidden"}},
		"refused":   {files: released(release(local + "values: {refuse: true}")), says: []string{"^error build-failed HelmRelease/flux-system/r: the chart refuses its values: no"}},
		"refused for a variable": {files: func() files {
			tree := released(release(local + "values: {refuse: '${LATER}'}"))
			delete(tree, entry)
			return tree
		}(), says: []string{"^unchecked.*it has variables"}},
		"valuesFiles replace the chart's": {files: released(release(fromGit("valuesFiles: [./charts/app/prod.yaml, values/prod.yaml]"))), deploys: []string{`"data":{"b":"beside","c":"elsewhere"}`}},
		"a missing values file":           {files: released(release(fromGit("valuesFiles: [values/prd.yaml]"))), says: []string{"^error.*did you mean values/prod.yaml"}},
		"an ignored one":                  {files: released(release(fromGit("valuesFiles: [values/prd.yaml], ignoreMissingValuesFiles: true"))), deploys: []string{`{"a":"default"}`}},
		"after the render": {
			files: released(release(local + `commonMetadata: {labels: {l: v}}, postRenderStrategy: combined,
  postRenderers: [{kustomize: {patches: [{target: {kind: ConfigMap}, patch: "- {op: add, path: /data/a, value: patched}"}]}}]`)),
			deploys: []string{`"labels":{"l":"v"}.*{"a":"patched"}|{"a":"patched"}.*"labels":{"l":"v"}`},
		},
		"never silence": {
			files: released(release(local + "newThing: 1, upgrade: {preserveValues: true}, test: {enable: true, filters: [{name: a}]}")),
			says:  []string{"spec.newThing is not followed", "preserveValues is not followed", "filters is not followed"},
		},
	})
}

func packaged(t *testing.T, chart files) []byte {
	t.Helper()
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	var err error
	for path, text := range chart {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: "app/" + path, Mode: 0o600, Size: int64(len(text))}))
		_, failed := io.WriteString(archive, text)
		err = errors.Join(err, failed)
	}
	if err := errors.Join(err, archive.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// serveCharts starts a registry with the chart under some tags, which is also a chart repository, and returns its host.
func serveCharts(t *testing.T, tags ...string) string {
	t.Helper()
	mux, indexed := http.NewServeMux(), packaged(t, chart("indexed"))
	mux.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	mux.HandleFunc("/index.yaml", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "apiVersion: v1\nentries:\n  app:\n  - {name: app, version: 1.0.0, urls: [app.tgz]}\n")
	})
	mux.HandleFunc("/app.tgz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(indexed) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	host := strings.TrimPrefix(server.URL, "http://")
	for _, tag := range tags {
		image, err := mutate.AppendLayers(empty.Image, static.NewLayer(packaged(t, chart("tag "+tag)), "application/vnd.cncf.helm.chart.content.v1.tar+gzip"))
		reference, badName := name.ParseReference(host + "/charts/app:" + tag)
		if err := errors.Join(err, badName); err != nil {
			t.Fatal(err)
		}
		if err := ociremote.Write(reference, image); err != nil {
			t.Fatal(err)
		}
	}
	return host
}

func TestEveryKindOfChartSource(t *testing.T) {
	host, git := serveCharts(t, "1.0.0", "1.1.0", "0.9.0_up1", "latest"), gittest.Start(t)
	var archive strings.Builder
	for path, text := range chart("tagged") {
		fmt.Fprintf(&archive, "-- charts/app/%s --\n%s\n", path, text)
	}
	git.Commit("repo", archive.String()+"-- values/prod.yaml --\nc: theirs\n")
	git.Git("repo", "tag", "v1.0.0")

	image := func(ref string) string { return "url: 'oci://" + host + "/charts/app', ref: {" + ref + "}" }
	byRef := func(ref string) files {
		return released(sourceOf("OCIRepository", "tpl", image(ref)), release("chartRef: {kind: OCIRepository, name: tpl}"))
	}
	from := func(kind, source, spec string) files {
		return released(sourceOf(kind, "s", source), release("chart: {spec: {sourceRef: {kind: "+kind+", name: s}, "+spec+"}}"))
	}
	gives := func(tree files, data string) scenario {
		return scenario{files: tree, deploys: []string{`"data":{` + data + `}`}}
	}
	index, pinned := "url: 'http://"+host+"'", "url: '"+git.URL+"/repo', ref: {tag: v1.0.0}"
	for name, s := range map[string]scenario{
		"a chart repository":   gives(from("HelmRepository", index, "chart: app"), `"a":"indexed"`),
		"a range from above":   gives(from("HelmRepository", index, "chart: app, version: '<2.0.0'"), `"a":"indexed"`),
		"a file of that chart": gives(from("HelmRepository", index, "chart: app, valuesFiles: [./prod.yaml]"), `"b":"beside"`),
		"a registry":           gives(from("HelmRepository", "type: oci, url: 'oci://"+host+"/charts/'", "chart: app, version: 1.x"), `"a":"tag 1.1.0"`),
		"a tag in a variable":  gives(byRef("tag: '${V}'"), `"a":"tag 1.0.0"`),
		"a tag with _":         gives(byRef("tag: 0.9.0_up1"), `"a":"tag 0.9.0_up1"`),
		"semver wins":          gives(byRef("tag: 1.0.0, semver: '>1.0.0'"), `"a":"tag 1.1.0"`),
		"no ref":               gives(byRef(""), `"a":"tag latest"`),
		"in the release":       gives(released(release("chart: {kind: OCIRepository, spec: {"+image("tag: 1.0.0")+"}}")), `"a":"tag 1.0.0"`),
		"a tag in git":         gives(from("GitRepository", pinned, "chart: charts/app, valuesFiles: [charts/app/values.yaml, values/prod.yaml]"), `"a":"tagged","c":"theirs"`),
		"a bucket":             gives(from("Bucket", "bucketName: b", "chart: ./charts/app"), `"a":"default"`),
		"a HelmChart": gives(released(sourceOf("HelmRepository", "s", index), sourceOf("HelmChart", "c", "chart: app, sourceRef: {kind: HelmRepository, name: s}"),
			release("chartRef: {kind: HelmChart, name: c}")), `"a":"indexed"`),
		"a filter":          {files: byRef("semver: 1.x, semverFilter: '.*-rc'"), says: []string{"^unchecked.*ref.semverFilter is not followed"}},
		"no such version":   {files: from("HelmRepository", index, "chart: app, version: 2.0.0"), says: []string{"^error build-failed.*no version 2.0.0"}},
		"no such folder":    {files: released(release(strings.Replace(fromGit(""), "charts/app", "charts/ap", 1))), says: []string{"^error source-missing.*did you mean charts/app"}},
		"another's product": {files: released(release("chartRef: {kind: ExternalArtifact, name: a}")), says: []string{`^unchecked.*"ExternalArtifact", which is not followed`}},
		"a slip": {
			files: released(sourceOf("OCIRepository", "tpl", image("")), release("chartRef: {kind: OCIRepository, name: tlp}")),
			says:  []string{"^error source-missing.* name tpl", "^unchecked.*not rendered"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var options plan.Options
			options.Render.Remotes = remote.New(remote.Options{Cache: cache.New(t.TempDir())})
			s.check(t, options)
		})
	}
}
