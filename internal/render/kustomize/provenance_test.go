package kustomize

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"landfall/internal/manifest"
	"landfall/internal/source"
)

const provenanceTree = `
-- base/kustomization.yaml --
resources:
- web.yaml
configMapGenerator:
- name: conf
  literals:
  - A=1
  envs:
  - vars.env
-- base/vars.env --
# a comment
B=2
-- base/web.yaml --
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      containers:
      - name: main
        image: nginx
        workingDir: /app
        securityContext:
          runAsUser: 1
          runAsGroup: 1
        envFrom:
        - configMapRef: {name: conf}
-- top/kustomization.yaml --
resources:
- ../base
namespace: prod
labels:
- pairs:
    team: blue
images:
- name: nginx
  newTag: "2"
replicas:
- name: web
  count: 3
patches:
- path: user.yaml
- target: {kind: Deployment}
  patch: |-
    - op: add
      path: /spec/template/spec/securityContext
      value:
        fsGroup: 5
replacements:
- source: {kind: ConfigMap, fieldPath: data.A}
  targets:
  - select: {kind: Deployment}
    options: {create: true}
    fieldPaths:
    - spec.minReadySeconds
-- top/user.yaml --
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      containers:
      - name: main
        securityContext:
          runAsUser: 2
`

func TestEachFieldKnowsWhereItWasLastSet(t *testing.T) {
	dir := parseTree(provenanceTree).write(t)
	result, err := New(Options{}).Build(t.Context(), filepath.Join(dir, "top"))
	if err != nil {
		t.Fatal(err)
	}
	const container = "1 spec template spec containers 0 "
	for path, want := range map[string]string{
		"0 data A":               "base/kustomization.yaml:6:5",
		"0 data B":               "base/vars.env:2:1",
		"0 metadata name":        "base/kustomization.yaml:4:3",
		"1":                      "base/web.yaml:1:1",
		"1 metadata name":        "base/web.yaml:4:3",
		"1 metadata namespace":   "top/kustomization.yaml:3:1",
		"1 metadata labels team": "top/kustomization.yaml:6:5",
		"1 spec replicas":        "top/kustomization.yaml:12:3",
		"1 spec minReadySeconds": "top/kustomization.yaml:27:7",
		"1 spec template spec securityContext fsGroup": "top/kustomization.yaml:20:9",
		container + "name":                        "base/web.yaml:9:9",
		container + "image":                       "top/kustomization.yaml:8:3",
		container + "workingDir":                  "base/web.yaml:11:9",
		container + "securityContext runAsUser":   "top/user.yaml:11:11",
		container + "securityContext runAsGroup":  "base/web.yaml:14:11",
		container + "envFrom 0 configMapRef name": "base/web.yaml:16:26",
	} {
		objects := manifest.NewList(manifest.Position{}, result.Objects[0].Node, result.Objects[1].Node)
		if got := objects.Get(strings.Fields(path)...).Position().String(); got != filepath.Join(dir, want) {
			t.Errorf("%s was set at %s, want %s", path, got, want)
		}
	}
}

// Whatever builds has a position on every node, and whatever fails has one on its error.
// A second build, from the shared bases, gives the same bytes.
func TestGeneratedTreesKeepPositionsAndShareBases(t *testing.T) {
	for seed := range uint64(400) {
		w := &author{Rand: rand.New(rand.NewPCG(seed, 2)), files: tree{}}
		w.layer("r", 2)
		builder, dir := New(Options{}), filepath.Join(w.files.write(t), "r")
		var outputs [2]string
		for i := range outputs {
			result, err := builder.Build(t.Context(), dir)
			if fault := faultOf(err); err != nil && fault.At.Line == 0 {
				t.Fatalf("seed %d: the error has no line: %v", seed, err)
			}
			for _, object := range result.Objects {
				object.Rewrite(func(node *manifest.Node) *manifest.Node {
					if node.At.Line == 0 {
						t.Fatalf("seed %d: %s of %s has no line\n%s", seed, node.Key, object.Ref(), w.files)
					}
					return node
				})
			}
			written, _ := manifest.EmitYAML(result.Objects)
			outputs[i] = fmt.Sprint(string(written), err)
		}
		if outputs[0] != outputs[1] {
			t.Fatalf("seed %d: the second build differs:\n%s\n%s", seed, outputs[0], outputs[1])
		}
	}
}

func TestOverlayStandsInForFiles(t *testing.T) {
	dir := tree{"kustomization.yaml": "resources: []"}.write(t)
	got, err := buildText(t, Options{Files: source.Disk(nil).WithEdits(map[string][]byte{
		filepath.Join(dir, "kustomization.yaml"): []byte("resources: [new.yaml]"),
		filepath.Join(dir, "new.yaml"):           []byte("{kind: Thing, metadata: {name: x}}"),
	})}, dir)
	if want := "kind: Thing\nmetadata:\n  name: x\n"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestCopiesOfOneFileEachNameThemselves(t *testing.T) {
	files := tree{}
	for _, dir := range []string{"dev", "prod"} {
		files[dir+"/kustomization.yaml"], files[dir+"/web.yaml"] = "resources: [web.yaml]", webFile
		files[dir+"/broken/kustomization.yaml"] = "resources: ["
	}
	top, builder := files.write(t), New(Options{})
	for _, dir := range []string{filepath.Join(top, "dev"), filepath.Join(top, "prod")} {
		result, err := builder.Build(t.Context(), dir)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := result.Objects[0].Nearest("spec", "replicas").String(), filepath.Join(dir, "web.yaml:7:3"); got != want {
			t.Errorf("replicas is at %s, want %s", got, want)
		}
		if _, err := builder.Build(t.Context(), filepath.Join(dir, "broken")); !strings.HasPrefix(faultOf(err).At.File(), dir) {
			t.Errorf("the error of %s is %v", dir, err)
		}
	}
}
