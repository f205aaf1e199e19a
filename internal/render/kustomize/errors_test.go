package kustomize

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"landfall/internal/manifest"
	"landfall/internal/source"
)

func faultOf(err error) *manifest.Error {
	if fault, ok := errors.AsType[*manifest.Error](err); ok {
		return fault
	}
	return &manifest.Error{Message: fmt.Sprint(err)}
}

// said returns all that an error tells the user, with the lines that frames would show.
func said(err error, dir string) string {
	fault := faultOf(err)
	parts := []string{fault.Error(), "line: " + fault.At.Source.Line(fault.At.Line)}
	for _, note := range fault.Notes {
		parts = append(parts, note.At.String()+": "+note.Text, "line: "+note.At.Source.Line(note.At.Line))
	}
	return strings.ReplaceAll(strings.Join(append(parts, "hint: "+fault.Hint), "\n"), dir+string(filepath.Separator), "")
}

const (
	webFile    = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\n  namespace: prod\nspec:\n  replicas: 1\n"
	secretFile = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  password: hunter2\n"
)

func TestErrorsNameThePlaceAndTheRemedy(t *testing.T) {
	patch := func(written string) string { return "resources: [web.yaml]\npatches:\n- " + written }
	for name, c := range map[string]struct {
		kustomization string
		want          []string
	}{
		"missing path":  {"resources:\n- wbe.yaml", []string{"kustomization.yaml:2:3: wbe.yaml does not exist", "did you mean web.yaml?"}},
		"another stem":  {"resources: [xyz.yaml]", []string{"add it or correct the path"}},
		"other suffix":  {"resources: [web.yml]", []string{"did you mean web.yaml?"}},
		"other type":    {"resources: [../base/kustomization.sh]", []string{"hint: add it or correct the path"}},
		"named already": {"resources: [web.yaml, webs.yaml]", []string{"hint: add it or correct the path"}},
		"old patches":   {"resources: [web.yaml]\npatches: [db.yaml]", []string{`write "- path: db.yaml"`}},
		"missing base":  {"resources: [web.yaml, ../bsae/]", []string{"../bsae/ does not exist", "did you mean ../base/?"}},
		"unknown field": {"resources: []\nnamePrefx: a", []string{":2:1: unknown field namePrefx", "did you mean namePrefix?"}},
		"number as tag": {"images:\n- newTag: 1.2", []string{":2:3: newTag must be a string, not a number", "in quotes"}},
		"broken YAML":   {"resources:\n- a\n b: c\n", []string{"kustomization.yaml:3: invalid YAML"}},
		"cycle":         {"resources: [../base]", []string{"base/kustomization.yaml:1:13: a cycle of bases", "top/kustomization.yaml:1:13: reached through ../base"}},
		"outside":       {"resources: [../base/kustomization.yaml]", []string{"lies outside the folder"}},
		"link outside":  {"resources: [link.yaml]", []string{"link.yaml is a link that leads outside"}},
		"twice":         {"resources: [web.yaml, web.yaml]", []string{"Deployment/prod/web: it is there twice"}},
		"patch name": {patch("patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: wbe, namespace: prod}}'"),
			[]string{"Deployment/prod/wbe: the patch has no object", "web.yaml:4:3: the nearest is Deployment/prod/web", `write "name: web" here`}},
		"patch namespace": {patch("patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}'"),
			[]string{"web.yaml:5:3: the nearest is Deployment/prod/web, whose namespace differs", `write "namespace: prod" here`}},
		"patch shape": {patch("patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: prod}, spec: {replicas: [1]}}'"),
			[]string{"the patch has a list where the object has an integer", "web.yaml:7:3"}},
		"JSON pointer": {patch("target: {name: web}\n  patch: |\n    - op: remove\n      path: /spec/replica\n"),
			[]string{"kustomization.yaml:6:7: Deployment/prod/web: the object has no /spec/replica", "did you mean replicas?"}},
		"replicas": {"resources: [web.yaml]\nreplicas: [{name: wbe, count: 1}]", []string{"nothing named wbe", "did you mean web?"}},
		"merge with nothing": {"resources: [db.yaml]\nnamespace: prod\nsecretGenerator:\n- name: db\n  namespace: prod\n  behavior: merge",
			[]string{":5:3: Secret/prod/db: no such object exists yet; cannot merge or replace", "db.yaml:3:1: the nearest is Secret/db", "remove the namespace here"}},
		"merge without behavior": {"resources: [db.yaml]\nsecretGenerator:\n- name: db\n  literals: [a=hunter2]",
			[]string{"behavior must be merge or replace", "db.yaml:4:3", `add "behavior: merge"`}},
		"secret literal": {"secretGenerator:\n- name: db\n  literals:\n  - hunter2", []string{":4:5: Secret/db: a literal must have the form"}},
		"secret part": {"resources: [db.yaml]\nreplacements:\n- source: {name: db, fieldPath: stringData.password, options: {delimiter: x, index: 3}}\n  targets: [{select: {}}]",
			[]string{"Secret/db: the source's stringData.password has no part 3"}},
		"plugin": {"generators: ['{apiVersion: example.com/v1, kind: Maker, metadata: {name: m}}']", []string{"Maker is a plugin", "--enable-alpha-plugins"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := tree{"top/kustomization.yaml": c.kustomization, "top/web.yaml": webFile, "top/db.yaml": secretFile,
				"base/kustomization.yaml": "resources: [../top]"}.write(t)
			if err := os.Symlink("../base/kustomization.yaml", filepath.Join(dir, "top", "link.yaml")); err != nil {
				t.Skip(err)
			}
			_, err := buildText(t, Options{}, filepath.Join(dir, "top"))
			got := said(err, dir)
			for _, want := range c.want {
				if !strings.Contains(got, want) {
					t.Errorf("%q is not in:\n%s", want, got)
				}
			}
			if strings.Contains(got, "hunter2") {
				t.Errorf("a Secret's value is in:\n%s", got)
			}
		})
	}
}

func TestLimitsRefuseQuickly(t *testing.T) {
	deep, doubling := tree{}, tree{"0/kustomization.yaml": "configMapGenerator: [{name: c}]"}
	for i := range maxBaseDepth + 2 {
		deep[fmt.Sprint(i, "/kustomization.yaml")] = fmt.Sprintf("resources: [../%d]", i+1)
	}
	// Each level includes the one below it a hundred times, and none is looked at twice.
	for i := range 3 {
		doubling[fmt.Sprint(i+1, "/kustomization.yaml")] = "resources: [" + strings.Repeat(fmt.Sprintf("../%d,", i), 100) + "]"
	}
	copies := []string{"resources: [web.yaml]\npatches:\n- target: {}\n  patch: |"}
	for i := range 40 {
		copies = append(copies, fmt.Sprintf("    - {op: copy, from: /spec, path: /spec/c%d}", i))
	}
	for want, c := range map[string]struct {
		files tree
		top   string
	}{
		"nested more than 250 deep": {deep, "0"},
		"it is there twice":         {doubling, "3"},
		"the patch copies more":     {tree{"kustomization.yaml": strings.Join(copies, "\n"), "web.yaml": webFile}, "."},
	} {
		if _, err := buildText(t, Options{}, filepath.Join(c.files.write(t), c.top)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBuildsThatEnterACycleAtDifferentPointsBothEnd(t *testing.T) {
	const size = 6
	files := tree{}
	for i := range size {
		files[fmt.Sprint(i, "/kustomization.yaml")] = fmt.Sprintf("resources: [../%d, ../%d]", (i+1)%size, (i+2)%size)
		files[fmt.Sprint("top", i, "/kustomization.yaml")] = fmt.Sprintf("resources: [../%d]", i)
	}
	dir := files.write(t)
	for range 50 {
		builder := New(Options{})
		var builds sync.WaitGroup
		for i := range size {
			builds.Go(func() {
				if _, err := builder.Build(t.Context(), filepath.Join(dir, fmt.Sprint("top", i))); !strings.Contains(fmt.Sprint(err), "a cycle of bases") {
					t.Errorf("got %v", err)
				}
			})
		}
		builds.Wait()
	}
}

func TestAConfinedBuildStaysInItsRepository(t *testing.T) {
	dir := tree{
		"mine/.git/HEAD": "", "mine/sub/.git": "", "mine/sub/kustomization.yaml": "resources: [../near]",
		"mine/near/kustomization.yaml": "resources: [../../other]", "other/kustomization.yaml": "resources: []",
	}.write(t)
	if _, err := buildText(t, Options{}, filepath.Join(dir, "mine/sub")); err != nil {
		t.Errorf("a plain build: %v", err)
	}
	_, err := buildText(t, Options{Confined: true}, filepath.Join(dir, "mine/sub"))
	if !errors.Is(err, ErrOutsideRepository) || !strings.Contains(err.Error(), "../../other") {
		t.Errorf("a confined build: %v", err)
	}
	for _, text := range []string{"resources: ['file://" + dir + "/other']", "{helmGlobals: {chartHome: ../..}, helmCharts: [{name: other}]}"} {
		overlay := map[string][]byte{filepath.Join(dir, "mine/near/kustomization.yaml"): []byte(text)}
		if _, err := buildText(t, Options{Confined: true, Files: source.Disk(nil).WithEdits(overlay)}, filepath.Join(dir, "mine/near")); !errors.Is(err, ErrOutsideRepository) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestAMergeThatLosesSomethingIsReported(t *testing.T) {
	dir := tree{
		"db.yaml":            secretFile + "type: kubernetes.io/basic-auth\n",
		"kustomization.yaml": "resources: [db.yaml]\nsecretGenerator: [{name: db, behavior: merge, literals: [user=me]}]",
	}.write(t)
	result, err := New(Options{}).Build(t.Context(), dir)
	if err != nil || len(result.Findings) != 2 {
		t.Fatalf("got %v, %v; want two findings", result.Findings, err)
	}
	for i, want := range []string{"the merge drops the stringData keys password", "the merge drops the type kubernetes.io/basic-auth"} {
		if got := result.Findings[i].Message; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// No kustomization and no patch may panic the engine, or fail without a position.
func FuzzBuild(f *testing.F) {
	f.Add("resources: [a.yaml]\npatches: [{path: b.yaml}]\nnamespace: x", webFile, webFile)
	f.Add("resources: [a.yaml]\npatches: [{path: b.yaml, target: {}}]", webFile, "- {op: move, from: /spec, path: /metadata/name}")
	f.Add("resources: [a.yaml]\nreplacements: [{path: b.yaml}]", webFile, "{source: {}, targets: [{select: {}, fieldPaths: ['a.[b=c].0'], options: {create: true}}]}")
	f.Add("resources: [a.yaml]\nconfigurations: [b.yaml]\nvars: [{name: A, objref: {apiVersion: apps/v1, kind: Deployment, name: web}}]", webFile, "varReference: [{path: spec}]")
	f.Add("resources: [a.yaml]\ntransformers: [b.yaml]", webFile, "{apiVersion: builtin, kind: ValueAddTransformer, metadata: {name: x}, targets: [{fieldPath: a/b}]}")
	dir := tree{}.write(f)
	f.Fuzz(func(t *testing.T, kustomization, a, b string) {
		if strings.Contains(kustomization, "/") && strings.Contains(kustomization, "..") {
			t.Skip("it could read this machine's files")
		}
		overlay := map[string][]byte{}
		for name, contents := range (tree{"kustomization.yaml": kustomization, "a.yaml": a, "b.yaml": b}) {
			overlay[filepath.Join(dir, name)] = []byte(contents)
		}
		if _, err := buildText(t, Options{Files: source.Disk(nil).WithEdits(overlay)}, dir); err != nil && !faultOf(err).At.Known() {
			t.Errorf("no position: %v", err)
		}
	})
}
