package build

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"landfall/internal/render/remote/gittest"
	"landfall/internal/testenv"
)

// buildBoth builds a kustomization in a fresh checkout with each program, as
// kustomize leaves pulled charts behind. It reports whether the build succeeded.
func buildBoth(t *testing.T, files, kustomization string, flags ...string) bool {
	t.Helper()
	theirs, ours := kustomizePrograms(t)
	archive := files + "-- kustomization.yaml --\n" + kustomization + "\n"
	want := theirs(append([]string{"build", checkoutOf(t, archive)}, flags...)...)
	requireSameAnswer(t, kustomization, want, ours(append([]string{"build", checkoutOf(t, archive)}, flags...)...))
	return want.Status == 0
}

func buildAllBoth(t *testing.T, files, kustomizations string, flags ...string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(kustomizations)) {
		kustomization, mustFail := strings.CutPrefix(strings.TrimSpace(line), "! ")
		if buildBoth(t, files, "{"+kustomization+"}", flags...) == mustFail {
			t.Errorf("%s: both had the other outcome", kustomization)
		}
	}
}

const echoChart = `-- charts/echo/Chart.yaml --
{apiVersion: v2, name: echo, version: 1.0.0}
-- charts/echo/values.yaml --
{a: 1, b: {a: 1, c: null}, c: [1]}
-- charts/echo/more.yaml --
a: more
-- charts/echo/crds/crd.yaml --
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: crd}}
-- charts/echo/templates/echo.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data:
  seen: {{ list .Values .Release.Namespace .Capabilities.KubeVersion.Version (last .Capabilities.APIVersions) | toJson | quote }}
---
{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Service, metadata: {name: listed}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: test, annotations: {helm.sh/hook: test}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: hook, annotations: {helm.sh/hook: pre-install}}}
`

func TestHelmChartsFields(t *testing.T) {
	served := checkoutOf(t, echoChart+"-- values.yaml --\na: served\n")
	for _, args := range []string{"package charts/echo", "repo index ."} {
		command := exec.CommandContext(t.Context(), testenv.Tool(t, "helm"), strings.Fields(args)...)
		command.Dir = served
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	server := httptest.NewServer(http.FileServer(http.Dir(served)))
	defer server.Close()
	buildAllBoth(t, echoChart+`-- mine.yaml --
{a: yes, b: {a: null}}
---
c: second
-- base/kustomization.yaml --
{helmGlobals: {chartHome: ../charts}, helmCharts: [{name: echo, valuesMerge: replace, valuesInline: {a: 2}}]}
-- generator.yaml --
{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: g}, name: echo, releaseName: configured, valuesInline: {a: on}}
`, strings.ReplaceAll(`
		helmCharts: [{name: echo}]
		helmCharts: [{name: echo, includeCRDs: true, skipTests: true, namespace: own, kubeVersion: "1.25", apiVersions: [own/v1]}], namespace: outer
		helmCharts: [{name: echo, skipHooks: true, nameTemplate: '{{ "A" | lower }}', debug: true, valuesFile: mine.yaml}], namePrefix: p-
		helmCharts: [{name: echo, valuesFile: mine.yaml, valuesInline: {d: 1}}], buildMetadata: [originAnnotations]
		helmCharts: [{name: echo, valuesInline: {a: 5, c: null}, additionalValuesFiles: [mine.yaml]}]
		resources: [base], namespace: inherited
		generators: [generator.yaml], namespace: ignored
		helmChartInflationGenerator: [{chartName: echo, chartHome: charts, releaseNamespace: dropped, values: mine.yaml, valuesLocal: {a: old}}]
		helmCharts: [{name: echo, repo: "URL", version: 1.x, valuesFile: charts/echo-1.x/echo/more.yaml}]
		helmCharts: [{name: echo, repo: "URL", valuesInline: {a: 3}}], helmGlobals: {chartHome: pulled}
		helmCharts: [{name: echo, valuesFile: "URL/values.yaml"}]
		! helmCharts: [{name: echo, repo: "URL", version: 2.0.0}]
		! helmCharts: [{name: absent}]
		! helmCharts: [{name: echo, releaseName: a, nameTemplate: b}]
		! helmCharts: [{name: echo, releaseName: Upper}]
		! helmCharts: [{name: echo, valuesMerge: other}]
		! helmCharts: [{name: echo, valuesInline: {b: text}}]
		! helmCharts: [{name: echo, valuesFile: absent.yaml}]`, "URL", server.URL),
		"--enable-helm", "--helm-kube-version=1.30.1", "--helm-api-versions=flag/v1")
}

func randomValues(random *rand.Rand, indent string) string {
	var text strings.Builder
	for _, key := range []string{"a", "b", "c", "d"} {
		scalars := []string{"", "null", "~", "1", `"2"`, "yes", `"no"`, "1.50", "10000000", "text", "2024-01-02", `""`}
		switch choice := random.IntN(5); {
		case choice == 0 && key != "d":
		case choice == 1:
			text.WriteString(indent + key + ": " + scalars[random.IntN(3)] + "\n")
		case key == "b" && len(indent) < 8:
			text.WriteString(indent + "b:\n" + randomValues(random, indent+"  "))
		case key == "c":
			text.WriteString(indent + "c: " + []string{"[]", "[{name: x, v: null}]", "[{name: x, w: on}, 2]"}[random.IntN(3)] + "\n")
		default:
			text.WriteString(indent + key + ": " + scalars[random.IntN(len(scalars))] + "\n")
		}
	}
	return text.String()
}

func TestValuesMergeAsInKustomize(t *testing.T) {
	const rounds = 16
	random, built := rand.New(rand.NewPCG(1, 2)), 0
	for round := range rounds {
		file := strings.ReplaceAll("\n"+randomValues(random, "    "), "\n    ", "\n")
		kustomization := fmt.Sprintf("helmCharts:\n- name: echo\n  valuesFile: mine.yaml\n  valuesMerge: %s\n  valuesInline:\n%s#%s",
			[]string{"override", "merge", "override", "replace"}[round%4], randomValues(random, "    "), strings.ReplaceAll(file, "\n", "\n# "))
		if buildBoth(t, echoChart+"-- mine.yaml --"+file, kustomization, "--enable-helm") {
			built++
		}
	}
	if built < rounds/2 {
		t.Errorf("only %d of %d built", built, rounds)
	}
}

func TestRemoteBases(t *testing.T) {
	server := gittest.Start(t)
	const files = `-- kustomization.yaml --
resources: [app]
-- app/kustomization.yaml --
{resources: [../shared], namePrefix: app-}
-- shared/kustomization.yaml --
resources: [pod.yaml]
-- shared/pod.yaml --
{apiVersion: v1, kind: Pod, metadata: {name: NAME}}
-- part/kustomization.yaml --
{kind: Component, nameSuffix: -part}
-- reaching/kustomization.yaml --
resources: [../shared/pod.yaml]
-- leaving/kustomization.yaml --
resources: [../..]
`
	first := server.Commit("org/repo.git", strings.ReplaceAll(files, "NAME", "first"))
	server.Git("org/repo.git", "tag", "v1")
	server.Commit("org/repo.git", strings.ReplaceAll(files, "NAME", "second")+"-- loop/kustomization.yaml --\nresources: ['"+server.URL+"/org/repo.git//loop']\n")
	plain := httptest.NewServer(http.FileServer(http.Dir(checkoutOf(t, "-- a/b/object --\n{apiVersion: v1, kind: Pod, metadata: {name: plain}}\n"))))
	defer plain.Close()
	buildAllBoth(t, "", strings.NewReplacer("REPO", server.URL+"/org/repo", "DIR", filepath.Join(server.Dir, "org/repo.git"), "FIRST", first, "PLAIN", plain.URL).Replace(`
		resources: ["REPO.git"]
		resources: ["REPO/app?ref=v1", "REPO.git/app?version=main&timeout=60"], buildMetadata: [originAnnotations]
		bases: ["git::REPO//shared?ref=FIRST"], components: ["REPO//part"]
		resources: ["file://DIR//app?ref=v1&submodules=false"]
		resources: ["PLAIN/a/b/object"]
		configMapGenerator: [{name: c, files: ["PLAIN/a/b/object"]}]
		! resources: ["PLAIN/absent.yaml"]
		! resources: ["REPO//app?ref=absent"]
		! resources: ["REPO//absent"]
		! resources: ["REPO//shared/pod.yaml"]
		! resources: ["REPO//reaching"]
		! resources: ["REPO//leaving"]
		! resources: ["REPO.git//loop"]`), "--load-restrictor=LoadRestrictionsNone")
	theirs, ours := kustomizePrograms(t)
	requireSameAnswer(t, "a URL as DIR", theirs("build", server.URL+"/org/repo//app"), ours("build", server.URL+"/org/repo//app"))
}
