package deploy

import (
	"strings"
	"testing"

	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/render/helm"
)

// rendered writes a repository, in which "-> PATH" makes a link. It returns
// the names of the objects that the paths give, or else the error.
func rendered(t *testing.T, files map[string]string, paths ...string) string {
	t.Helper()
	files["repo/.git/HEAD"] = ""
	t.Chdir(writeFiles(t, files))
	options := render.Options{Streams: map[string]*manifest.Source{render.StdinPath: manifest.NewSource("<stdin>", nil)}}
	options.Charts.Engine = helm.New(helm.Options{})
	input, _, err := Render(t.Context(), startFake(t).client(), options, paths)
	if err != nil {
		return err.Error()
	}
	var names []string
	for _, object := range input.Objects {
		names = append(names, object.Name())
	}
	return "objects: " + strings.Join(names, " ") + "."
}

// What is left out of a render is pruned, so a folder gives all of its manifests or an error.
func TestFolderIsRenderedWhole(t *testing.T) {
	b := configMap("b", "")
	for text, want := range map[string]string{
		"version https://git-lfs.example/spec/v1\noid sha256:4d7a\nsize 12": "b.yaml:1",
		"../shared/b.yaml":                "b.yaml:1",
		"$ANSIBLE_VAULT;1.1;AES256\n6231": "b.yaml:1",
		"[" + b + "]":                     "b.yaml:1",
		"replicas: 3":                     "objects: a.",
		"kind: large":                     "objects: a.",
		"\ufeff# saved on Windows\r\n" + b + "\r\n": "objects: a b.",
		"-> a.yaml":                                 "objects: a.",
		"-> ../shared/b.yaml":                       "objects: a b.",
		"-> ../../outside.yaml":                     "b.yaml: the link leads out of the repository",
		"-> absent.yaml":                            "b.yaml: the link leads nowhere",
		b + "\nimage: {{ .Image }}: [":              "b.yaml:",
		strings.Replace(b, "kind", "Kind", 1):       "it has no kind",
		strings.Replace(b, "Version", "version", 1): "it has no apiVersion",
	} {
		files := map[string]string{"repo/app/a.yaml": configMap("a", ""), "repo/app/b.yaml": text, "repo/shared/b.yaml": b, "outside.yaml": b}
		holds(t, rendered(t, files, "repo/app"), want)
	}
}

func TestFolderMayHoldOtherToolsFiles(t *testing.T) {
	for _, text := range []string{
		"{apiVersion: skaffold/v4beta6, kind: Config, metadata: {name: shop}, build: {}}",
		"{apiVersion: kind.x-k8s.io/v1alpha4, kind: Cluster, name: dev, nodes: [{role: worker}]}",
		"{apiVersion: eksctl.io/v1alpha5, kind: ClusterConfig, metadata: {name: prod}}",
		"{apiVersion: v1, kind: Config, clusters: [{name: dev}]}",
		"{apiVersion: 1, datasources: [{name: loki}]}",
		"releases:\n{{ range .Values.apps }}\n- name: {{ . }}\n{{ end }}",
		"[{op: remove, path: /spec}]",
	} {
		holds(t, rendered(t, map[string]string{"repo/a.yaml": configMap("a", ""), "repo/tool.yaml": text}, "repo"), "objects: a.")
	}
}

func TestObjectWithMistypedMetadataIsNotPassedOver(t *testing.T) {
	for _, text := range []string{
		"{apiVersion: v1, kind: ServiceAccount, metdata: {name: b}}",
		"{apiVersion: v1, kind: Service, name: b, spec: {}}",
		"{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Service}]}",
	} {
		// The object stays, without a name, and the plan refuses it.
		holds(t, rendered(t, map[string]string{"repo/a.yaml": configMap("a", ""), "repo/b.yaml": text}, "repo"), "objects: a .")
	}
}

func TestEachPathMustGiveObjects(t *testing.T) {
	files := map[string]string{"repo/a.yaml": configMap("a", ""), "repo/empty/README": "", "repo/commented.yaml": "# nothing"}
	holds(t, rendered(t, files, "repo/a.yaml", "repo/empty"), "repo/empty has no objects")
	holds(t, rendered(t, files, "repo/a.yaml", "-"), "standard input has no objects")
	holds(t, rendered(t, files, "repo/a.yaml", "repo/commented.yaml"), "objects: a.")
}

func TestChartGetsTheValuesOfTheSettings(t *testing.T) {
	files := map[string]string{
		"repo/.landfall.yaml":               "version: 1\npaths: [{match: charts/shop, values: prod.yaml, set: size=large}]",
		"repo/prod.yaml":                    "stage: prod",
		"repo/charts/shop/Chart.yaml":       "{apiVersion: v2, name: shop, version: 1.0.0}",
		"repo/charts/shop/values.yaml":      "{stage: dev, size: small}",
		"repo/charts/shop/templates/a.yaml": configMap("'{{ .Values.stage }}-{{ .Values.size }}'", ""),
	}
	holds(t, rendered(t, files, "repo/charts/shop"), "objects: prod-large.")
	holds(t, rendered(t, files, "repo/charts"), "objects: prod-large.")
}

func TestABlankResourceOfAKustomizationIsPassedOver(t *testing.T) {
	t.Chdir(writeFiles(t, map[string]string{
		"app/kustomization.yaml": "resources: [a.yaml, b.yaml, c.yaml]", "app/a.yaml": configMap("a", ""), "app/b.yaml": "\n", "app/c.yaml": "# none yet",
	}))
	input, _, err := Render(t.Context(), startFake(t).client(), render.Options{}, []string{"app"})
	if err != nil || len(input.PassedOver) != 1 || !strings.HasSuffix(input.PassedOver[0], "b.yaml") {
		t.Errorf("passed over %v, %v", input.PassedOver, err)
	}
}
