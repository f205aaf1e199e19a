package render

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
)

const searchedTree = `
-- apps/base/kustomization.yaml --
resources: [pod.yaml]
-- apps/base/pod.yaml --
{apiVersion: v1, kind: Pod, metadata: {name: a}}
-- apps/prod/kustomization.yaml --
{resources: [../base], components: [../../parts/used]}
-- parts/used/kustomization.yaml --
{kind: Component, namePrefix: a-}
-- parts/unused/kustomization.yaml --
{kind: Component, namePrefix: b-}
-- loop/a/kustomization.yaml --
resources: [../b]
-- loop/b/kustomization.yaml --
resources: [../a]
-- chart/Chart.yaml --
name: c
-- chart/templates/pod.yaml --
{apiVersion: v1, kind: Pod, metadata: {name: c}}
-- plain/one.yml --
apiVersion: v1
kind: Pod
metadata: {name: one}
-- plain/two.json --
{"kind": "Pod", "apiVersion": "v1", "metadata": {"name": "two"}}
-- plain/tool.yaml --
apiVersion: tool/v1
kind: Settings
-- plain/template.yaml --
apiVersion: v1
kind: Pod
metadata:
  name: {{ name }}
-- plain/freemarker.yaml --
apiVersion: v1
kind: Pod
metadata:
  <#if named && count gt 1>
  name: ${name}
  </#if>
-- policies/kustomization.yaml --
generators: [generator.yaml]
-- policies/generator.yaml --
{apiVersion: policy.example/v1, kind: PolicyGenerator, metadata: {name: p}, policies: [{manifests: [{path: input}]}]}
-- policies/input/part.yaml --
{apiVersion: v1, kind: Pod, metadata: {name: part}}
-- docs/kustomization_template.yaml --
{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization, namespace: a}
-- docs/site.yaml --
kind: page
-- .git/x.yaml --
{apiVersion: v1, kind: Pod, metadata: {name: hidden}}
-- .tekton/run.yaml --
{apiVersion: tekton.dev/v1, kind: PipelineRun, metadata: {name: run}}
`

func TestSearchFindsTheRoots(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if err := txtar.Write(txtar.Parse([]byte(searchedTree)), dir); err != nil {
		t.Fatal(err)
	}
	_ = os.Symlink("..", filepath.Join(dir, "plain", "up")) // where links exist, they are not followed
	renderer := New(Options{})
	targets, err := renderer.Find(t.Context(), dir, filepath.Join(dir, "apps", "prod"))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, target := range targets {
		got = append(got, string(target.Kind)+" "+filepath.ToSlash(strings.TrimPrefix(target.Path, dir)))
	}
	want := []string{"manifests /.tekton", "kustomization /apps/prod", "chart /chart", "kustomization /loop/a", "component /parts/unused", "manifests /plain", "kustomization /policies"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("roots (-want +got):\n%s", diff)
	}

	plain := targets[len(targets)-2]
	result, err := renderer.Render(t.Context(), plain)
	if err != nil || len(result.Objects) != 2 || len(result.Unchecked) != 2 {
		t.Errorf("a search gave %d objects, %d unchecked, %v; want two pods and two templates", len(result.Objects), len(result.Unchecked), err)
	}
	plain.Certainty = Deployed
	if _, err := renderer.Render(t.Context(), plain); err == nil {
		t.Error("a named file that is no manifest is not an error")
	}
}

func TestSearchFindsAManifestHoweverItIsLaidOut(t *testing.T) {
	const pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n"
	for name, text := range map[string]string{
		"indented":         "# a pod\n  " + strings.ReplaceAll(pod, "\n", "\n  "),
		"carriage returns": strings.ReplaceAll(pod, "\n", "\r"),
		"single quotes":    strings.Replace(pod, "kind", "'kind'", 1),
		"UTF-16":           "\xff\xfe" + strings.Join(strings.Split(pod, ""), "\x00") + "\x00",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "pod.yaml"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if targets, err := New(Options{}).Search(t.Context(), dir); len(targets) != 1 {
			t.Errorf("%s: found %v, %v", name, targets, err)
		}
	}
}
