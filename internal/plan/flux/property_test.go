package flux_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"landfall/internal/finding"
	"landfall/internal/plan"
	"landfall/internal/plan/flux"
)

// dice makes trees.
type dice struct{ *rand.Rand }

func (d dice) one(choices ...string) string { return choices[d.IntN(len(choices))] }

// some returns each choice with a chance of one in three.
func (d dice) some(choices ...string) string {
	return strings.Join(slices.DeleteFunc(choices, func(string) bool { return d.IntN(3) > 0 }), ", ")
}

func (d dice) text() string {
	if d.IntN(40) == 0 {
		return d.one("${UNSET}", "${A", "${list[@]}", "a${UNSET}b", "${BROKEN}")
	}
	return d.one("plain", "${A}", "x-${A}-${B}", "${B}", "${NUMBER}", "${FLAG}", "${OTHER:=fallback}", "${OTHER:-1}", "${OTHER:=${A}}", "${EMPTY}", "${EMPTY:=full}",
		"$${A}", "$A", "$$", "${A^^}", "${A:1:2}", "${A/l/L}", "${#A}", "${LIST}", "${QUOTED}", "${LINES}", "one ${A}\ntwo ${NUMBER}\n", "${A}: b", "# ${A}", " ${NUMBER}",
		"*${A}", "${NUMBER}.10", "0${NUMBER}", strings.Repeat("a long line ", 7)+"${OTHER:=with some spaces in it} ${A}", "é ${A}\t")
}

func (d dice) object(name string) string {
	marks := d.one("", "", "", "annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}", "labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}", "labels: {tier: web}")
	metadata := fmt.Sprintf("metadata: {name: %s, namespace: shop, %s}\n", name, marks)
	if d.IntN(2) == 0 {
		return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\n%sdata:\n  a: %q\n  b: %q\n  %s: c\n", metadata, d.text(), d.text(), d.one("c", "k-${A}"))
	}
	return fmt.Sprintf("apiVersion: apps/v1\nkind: Deployment\n%sspec:\n  replicas: %s\n  template: {spec: {containers: [{name: c, image: %q, args: [%q], envFrom: [{configMapRef: {name: generated}}]}]}}\n",
		metadata, d.one("1", "${NUMBER}", `"${NUMBER}"`), d.one("app", "app:1", "other:${NUMBER}"), d.text())
}

func (d dice) image() string {
	return "{name: " + d.one("app", "other") + ", " + d.one("newTag: t1", "newTag: t2", "newName: renamed", "digest: 'sha256:abc'", "newName: moved, newTag: '3'") + "}"
}

func (d dice) patch() string {
	return d.one(
		`{target: {kind: Deployment}, patch: '[{"op": "add", "path": "/spec/paused", "value": "${FLAG}"}]'}`,
		`{target: {labelSelector: tier=web}, patch: '{apiVersion: v1, kind: Any, metadata: {name: any, annotations: {patched: "${A}"}}}'}`,
		`{target: {kind: ConfigMap, name: "o.*"}, patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: any}, data: {a: null}}'}`,
		`{target: {kind: Deployment, namespace: shop}, patch: '{$patch: delete, apiVersion: apps/v1, kind: Deployment, metadata: {name: any}}'}`)
}

// folder adds one to a tree, with or without a kustomization.
func (d dice) folder(tree files, dir string, depth int) {
	var names []string
	for range d.IntN(5) {
		name := fmt.Sprintf("o%d", len(tree))
		file := d.one("", "", ".") + name + d.one(".yaml", ".yaml", ".yml", ".json", ".YAML")
		tree[dir+"/"+file], names = d.one("", "---\n", "# a comment\n")+d.object(name), append(names, file)
	}
	tree[dir+"/"+d.one("README.md", "README.md", "blank.yaml")] = "# nothing\n"
	if d.IntN(25) == 0 {
		tree[dir+"/values.yaml"] = "replicas: 1\n"
	}
	if depth < 2 && d.IntN(2) == 0 {
		d.folder(tree, dir+"/"+d.one("sub", ".hidden"), depth+1)
	}
	if d.IntN(2) == 0 {
		return
	}
	fields := d.some("namespace: own", "namePrefix: own-", "images: ["+d.image()+"]", "patches: ["+d.patch()+"]", "labels: [{pairs: {own: label}}]")
	if depth == 0 {
		fields = d.some(fields, "configMapGenerator: [{name: generated, namespace: shop, literals: ['a=${A}']}]", "unknownField: 1")
	}
	tree[dir+"/"+d.one("kustomization.yaml", "kustomization.yml", "Kustomization")] = "{resources: [" + strings.Join(names, ", ") + "], " + strings.TrimPrefix(fields, ", ") + "}"
}

func (d dice) tree() files {
	tree := files{".landfall.yaml": "fluxVersion: " + d.one("2.8.0", "2.9.0"), "extra/kustomization.yaml": component + "[" + d.patch() + "]"}
	d.folder(tree, "app", 0)
	const variables = `{A: alpha, B: "two words", NUMBER: "7", FLAG: "yes", EMPTY: "", LIST: "[a, b]", QUOTED: '"8"', LINES: "a\nb", BROKEN: "a: b: c"}`
	postBuild := d.one("{}", "{substituteStrategy: Always}", "{substitute: "+variables+"}", "{substitute: "+variables+"}", "{substitute: "+variables+"}")
	tree[entry] = kustomization("app", strings.TrimSuffix("path: ./app, postBuild: "+postBuild+", "+d.some(
		"targetNamespace: target", "namePrefix: pre-", "nameSuffix: -post", "images: ["+d.image()+", "+d.image()+"]", "patches: ["+d.patch()+", "+d.patch()+"]",
		"components: [../extra"+d.one("]", ", ../absent], ignoreMissingComponents: true"), "buildMetadata: [originAnnotations]"), ", "))
	return tree
}

// byFlux takes the steps of kustomize-controller's generate and build. It changes the folder.
func byFlux(t *testing.T, dir string, tree files) ([]any, error) {
	var declared unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(tree[entry]), &declared.Object); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "app")
	if _, err := fluxkustomize.NewGenerator(dir, declared).WriteFile(path); err != nil {
		return nil, err
	}
	built, err := fluxkustomize.SecureBuild(dir, path, false)
	if err != nil {
		return nil, err
	}
	var objects []any
	for _, resource := range built.Resources() {
		_, err := fluxkustomize.SubstituteVariables(t.Context(), nil, declared, resource,
			fluxkustomize.SubstituteWithStrict(strings.Contains(tree[".landfall.yaml"], "2.9")), fluxkustomize.SubstituteWithAlways(strings.Contains(tree[entry], "Always")))
		if err != nil {
			return nil, err
		}
		objects = append(objects, plain(t, resource))
	}
	return objects, nil
}

func plain(t *testing.T, object json.Marshaler) (value any) {
	text, err := object.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// inAnyOrder is for objects, which Flux sorts by itself before it applies them.
var inAnyOrder = cmp.FilterPath(func(path cmp.Path) bool { return len(path) == 1 }, cmpopts.SortSlices(func(a, b any) bool { return fmt.Sprint(a) < fmt.Sprint(b) }))

func TestGeneratedTreesAgreeWithFluxsLibrary(t *testing.T) {
	trees := uint64(30)
	if os.Getenv("LANDFALL_CI") == "full" {
		trees = 300
	}
	compared, refused := 0, 0
	for seed := range trees {
		tree := dice{rand.New(rand.NewPCG(seed, 0))}.tree()
		dir := write(t, tree)
		made, err := plan.New(plan.Options{Dir: dir, Deployers: []plan.Deployer{flux.Deployer{}}}).Make(t.Context(), []string{dir})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		var got []any
		var faults []string
		for _, unit := range made.Units {
			if unit.By.Node == nil && unit.Cluster.Name == "" {
				continue
			}
			for _, found := range unit.Findings {
				if found.Severity == finding.Error {
					faults = append(faults, found.Message)
				}
			}
			for _, object := range unit.Objects {
				if unit.By.Node != nil {
					got = append(got, plain(t, object))
				}
			}
		}
		want, refusal := byFlux(t, dir, tree)
		diff := cmp.Diff(want, got, inAnyOrder)
		switch {
		case (refusal != nil) != (len(faults) > 0):
			t.Errorf("seed %d: Flux gives the error %v, and we give %q\n%q", seed, refusal, faults, tree)
		case refusal != nil:
			refused++
		case diff != "":
			t.Errorf("seed %d: -Flux +ours\n%s\n%q", seed, diff, tree)
		default:
			compared += len(want)
		}
	}
	t.Logf("%d trees: %d equal objects, %d refused by both", trees, compared, refused)
	if compared < int(trees)/2 || refused == 0 {
		t.Error("the trees show too little")
	}
}
