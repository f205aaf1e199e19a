package render

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"landfall/internal/cache"
	"landfall/internal/manifest"
	"landfall/internal/render/remote"
	"landfall/internal/render/remote/gittest"
)

const releasedChart = `-- charts/app/Chart.yaml --
{apiVersion: v2, name: app, version: 1.0.0}
-- charts/app/values.yaml --
a: default
-- charts/app/prod.yaml --
b: beside
-- values/prod.yaml --
c: elsewhere
-- charts/app/templates/app.yaml --
{{ if .Values.refuse }}{{ fail "no" }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {{ toJson .Values }}
---
{apiVersion: v1, kind: Pod, metadata: {name: test, annotations: {helm.sh/hook: test}}}
`

const releaseSources = `
{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: pinned}, spec: {url: "SERVER", ref: {tag: v1.0.0}}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: http}, spec: {url: "SERVER/absent"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: values}, data: {values.yaml: "{a: from, b: from}", one: "'1,2'"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: plain}, data: {values.yaml: YzogZGVjb2RlZA==}}
---
{apiVersion: v1, kind: Secret, metadata: {name: masked}, stringData: {values.yaml: maskedsecret}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: twice}, data: {values.yaml: "a: 1"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: twice}, data: {values.yaml: "a: 2"}}
`

func describeRelease(release Release) string {
	switch {
	case release.Err != nil:
		return "error: " + release.Err.Error()
	case len(release.Unchecked) > 0:
		return fmt.Sprintf("unchecked, blocking %v: %s", release.Unchecked[0].Blocking, release.Unchecked[0].Reason)
	}
	first := release.Objects[0]
	return fmt.Sprintf("%d in %s: %s %s", len(release.Objects), release.Namespace, first.Name(), first.Get("data").JSON())
}

func TestReleases(t *testing.T) {
	server, dir := gittest.Start(t), t.TempDir()
	server.Commit("repo", strings.Replace(releasedChart, "a: default", "a: tagged", 1))
	server.Git("repo", "tag", "v1.0.0")
	if err := txtar.Write(txtar.Parse([]byte(releasedChart)), dir); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(filepath.Join(dir, ".git"), 0o700); err != nil {
		t.Fatal(err)
	}
	read := func(text string) []manifest.Object {
		text = strings.ReplaceAll(text, "SERVER", server.URL+"/repo")
		objects, err := manifest.ReadObjects(manifest.NewSource(filepath.Join(dir, "apps", "prod", "app.yaml"), []byte(text)))
		if err != nil {
			t.Fatal(err)
		}
		return objects
	}
	flux := func(spec string) string {
		return "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: r, namespace: home}, spec: {" + spec + "}}"
	}
	argo := func(spec string) string {
		return "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: r}, spec: {destination: {namespace: there}, " + spec + "}}"
	}
	const local = "chart: {spec: {chart: ./charts/app, sourceRef: {kind: GitRepository, name: flux-system}}}, "

	var options Options
	options.Remotes = remote.New(remote.Options{Cache: cache.New(t.TempDir())})
	for object, want := range map[string]string{
		flux(local): `1 in home: r {"a":"default"}`,
		flux(local + "targetNamespace: t, test: {enable: true}"): `2 in t: t-r {"a":"default"}`,
		flux(local + `values: {b: inline, d: inline}, valuesFrom: [{kind: ConfigMap, name: values}, {kind: Secret, name: plain},
          {kind: ConfigMap, name: values, valuesKey: one, targetPath: d}, {kind: Secret, name: absent, optional: true},
          {kind: Secret, name: absent, targetPath: e}]`): `1 in home: r {"a":"from","b":"inline","c":"decoded","d":"1,2","e":"maskedsecret"}`,
		flux(local + `postRenderers: [{kustomize: {patches: [{target: {kind: ConfigMap}, patch: "- {op: add, path: /data/a, value: patched}"}]}}]`): `1 in home: r {"a":"patched"}`,
		flux("chart: {spec: {chart: charts/app, valuesFiles: [values/prod.yaml], sourceRef: {kind: GitRepository, name: pinned}}}"):                 `1 in home: r {"a":"tagged","c":"elsewhere"}`,
		flux(local + "valuesFrom: [{kind: Secret, name: absent}]"):                                                                                  "unchecked, blocking false: its chart was not rendered: Secret absent is not in the input",
		flux(local + "valuesFrom: [{kind: Secret, name: masked}]"):                                                                                  "blocking false: its chart was not rendered: its values in Secret/masked are encrypted",
		flux(local + "valuesFrom: [{kind: ConfigMap, name: twice}]"):                                                                                "more than one ConfigMap twice",
		flux(local + "values: {refuse: true}"):                                                                                                      "HelmRelease/home/r: the chart refuses its values: no",
		flux(local + "values: {refuse: '${LATER}'}"):                                                                                                "blocking false: its chart was not rendered: it has variables",
		flux("chartRef: {kind: OCIRepository, name: absent}"):                                                                                       "blocking false: its chart was not rendered: OCIRepository absent is not",
		flux("chart: {spec: {chart: a, sourceRef: {kind: HelmRepository, name: http}}}"):                                                            "index.yaml: 404",

		argo("source: {repoURL: 'SERVER', path: charts/app}"):                                   `1 in there: r {"a":"default"}`,
		argo("source: {repoURL: 'SERVER', path: charts/app, targetRevision: v1.0.0, helm: {}}"): `1 in there: r {"a":"tagged"}`,
		argo(`source: {repoURL: 'SERVER', path: charts/app, helm: {releaseName: own, valueFiles: [prod.yaml, /values/prod.yaml, absent.yaml],
          ignoreMissingValueFiles: true, values: "a: text", parameters: [{name: d, value: "1,2"}]}}`): `1 in there: own {"a":"text","b":"beside","c":"elsewhere","d":"1,2"}`,
		argo(`sources: [{repoURL: 'SERVER', ref: v}, {repoURL: 'SERVER', path: charts/app,
          helm: {valueFiles: [$v/values/prod.yaml], values: "b: lost", valuesObject: {a: object}}}]`): `1 in there: r {"a":"object","c":"elsewhere"}`,
		argo("source: {repoURL: 'SERVER', path: charts/app, helm: {valueFiles: [../../..]}}"):                                           "leads out of",
		argo("source: {repoURL: 'SERVER', path: apps}"):                                                                                 "none",
		"{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: s}, spec: {template: {spec: {source: {chart: a}}}}}": "blocking false",
	} {
		releases := New(options).Releases(t.Context(), read(object), Site{Catalog: NewCatalog(read(releaseSources))})
		got := "none"
		if len(releases) > 0 {
			got = describeRelease(releases[0])
		}
		if len(releases) > 1 || !strings.Contains(got, want) {
			t.Errorf("%s\ngot %d: %s\nwant %s", object, len(releases), got, want)
		}
	}
}

func TestTheWorkingCopyStandsOnlyForItsOwnRepository(t *testing.T) {
	server := gittest.Start(t)
	server.Commit("theirs", strings.Replace(releasedChart, "a: default", "a: theirs", 1))
	server.Commit("clone", releasedChart)
	server.Git("clone", "remote", "add", "origin", "git@example.com:fork/Mine.git")
	var options Options
	options.Remotes = remote.New(remote.Options{Cache: cache.New(t.TempDir())})
	for repository, want := range map[string]string{
		server.URL + "/org/mine/":          `{"a":"default"}`,
		server.URL + "/theirs":             `{"a":"theirs"}`,
		"file://" + server.Dir + "/theirs": `{"a":"default"}`,
	} {
		objects, err := manifest.ReadObjects(manifest.NewSource(filepath.Join(server.Dir, "clone", "app.yaml"), []byte(
			"{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: r}, spec: {source: {repoURL: '"+repository+"', path: charts/app, helm: {}}}}")))
		if err != nil {
			t.Fatal(err)
		}
		if got := describeRelease(New(options).Releases(t.Context(), objects, Site{})[0]); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", repository, got)
		}
	}
}
