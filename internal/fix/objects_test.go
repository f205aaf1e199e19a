package fix

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/fix/yamledit"
	"landfall/internal/plan"
)

const fluxEntry = `apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: platform, namespace: flux-system}
spec: {url: "https://example.com/platform"}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec:
  path: ./apps/production/ # the shop
  sourceRef: {kind: GitRepository, name: "platform"}
`

func TestSlipsInDeployersAreCorrected(t *testing.T) {
	for name, slips := range map[string][]string{
		"path":      {"production", "prodution"},
		"reference": {`"platform"`, `"platforn"`},
		"both":      {"production", "prodution", `"platform"`, `"platforn"`},
	} {
		files := map[string]string{".git/HEAD": "", "flux/apps.yaml": strings.NewReplacer(slips...).Replace(fluxEntry), "apps/production/pod.yaml": failingPod}
		dir, planned := planFor(t, Options{}, files)
		if err := planned.Write(); err != nil {
			t.Fatal(err)
		}
		if got := contentOf(t, dir, "flux", "apps.yaml"); got != fluxEntry || planned.After.Failed() || len(planned.Cured) != len(slips)/2+1 {
			t.Errorf("%s: got\n%s\ncured %+v, left %+v", name, got, planned.Cured, planned.Left)
		}
	}
}

func TestAnEditThatBringsAnErrorIsLeftOut(t *testing.T) {
	_, kustomization, _ := strings.Cut(fluxEntry, "---\n")
	other := strings.NewReplacer("name: apps", "name: database", "apps/production", "data").Replace(kustomization)
	entry := fluxEntry + "  dependsOn: [{name: databse}]\n---\n" + other + "  dependsOn: [{name: apps}]\n"
	settings := func(name string) string { return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}\n" }
	_, planned := planFor(t, Options{}, map[string]string{
		".git/HEAD": "", "flux/apps.yaml": strings.Replace(entry, "production", "prodution", 1), "apps/production/a.yaml": settings("a"), "data/b.yaml": settings("b"),
	})
	if len(planned.Files) != 1 || string(planned.Files[0].After) != entry || len(planned.Left) != 1 || !strings.Contains(planned.Left[0].Obstacles[0].Message, "another error") {
		t.Errorf("want the path corrected and no cycle made; cured %+v, left %+v", planned.Cured, planned.Left)
	}
}

func TestRenameKeepsTheValueAndItsComments(t *testing.T) {
	for text, want := range map[string]string{
		"spec:\n  replica: # why\n    a: 1\n":  "spec:\n  replicas: # why\n    a: 1\n",
		`{"spec": {"replica": 1}}`:             `{"spec": {"replicas": 1}}`,
		"spec: {replica: 1}\r\n":               "spec: {replicas: 1}\r\n",
		"spec: {replica: 1, replicas: 2}\n":    "",
		"a: &a {replica: 1}\nspec: {<<: *a}\n": "",
	} {
		file, err := yamledit.Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		file, err = change{verb: rename, value: "replicas"}.editAt(file, yamledit.Path{"0", "spec", "replica"})
		if (err != nil) != (want == "") || err == nil && string(file.Bytes()) != want {
			t.Errorf("%q: want %q, got error %v", text, want, err)
		}
	}
}

// A typo in a base is mended there if every overlay has the finding, and else by a patch.
func TestEditsLandInABaseOrItsOverlay(t *testing.T) {
	const base = "apiVersion: apps/v1\nkind: ControllerRevision\nmetadata:\n  name: a\nrevision: 1\ndata:\n  colour: red # ours\n  size: 1\n"
	edits := []finding.Edit{
		{Path: []string{"data", "colour"}, Action: finding.Rename, Value: "color"},
		{Path: []string{"data", "size"}, Action: finding.Remove},
	}
	for overlays, wantBase := range map[int]string{1: base, 2: strings.NewReplacer("colour", "color", "  size: 1\n", "").Replace(base)} {
		dir, planned := planFor(t, Options{}, map[string]string{
			"base/a.yaml": base, "base/kustomization.yaml": "resources: [a.yaml]\n",
			"dev/kustomization.yaml": "namespace: dev\nresources: [../base]\n", "prod/kustomization.yaml": "namespace: prod\nresources: [../base]\n",
		})
		before := planned.Before
		for _, unit := range before.Units[:overlays] {
			object := unit.Objects[0]
			found := finding.Finding{Rule: finding.Refused, Severity: finding.Error, Object: object.Ref(), At: object.Nearest("data", "colour"), Edits: edits}
			before.Findings = append(before.Findings, check.Finding{Finding: found, Units: []*plan.Unit{unit}})
		}
		f := newFixer(check.New(check.Options{}), []string{dir}, before, Options{})
		e, after, err := f.correctObjects(t.Context(), planned)
		if err != nil || len(planned.Cured) != 1 {
			t.Fatalf("%d overlays: error %v, left %+v", overlays, err, planned.Left)
		}
		if got := cmp.Or(string(e.contents()[filepath.Join(dir, "base", "a.yaml")]), base); got != wantBase {
			t.Errorf("%d overlays: the base is\n%s", overlays, got)
		}
		for i, unit := range after.Units {
			if keys := unit.Objects[0].Get("data").Keys(); slices.Equal(keys, []string{"color"}) != (i < overlays) {
				t.Errorf("%d overlays: %s has %v", overlays, unit.Path, keys)
			}
		}
	}
}
