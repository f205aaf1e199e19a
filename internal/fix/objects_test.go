package fix

import (
	"strings"
	"testing"

	"landfall/internal/fix/yamledit"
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
		"reference": {`"platform"`, `"platfrom"`},
		"both":      {"production", "prodution", `"platform"`, `"platfrom"`},
	} {
		files := map[string]string{".git/HEAD": "", "flux/apps.yaml": strings.NewReplacer(slips...).Replace(fluxEntry), "apps/production/pod.yaml": failingPod}
		dir, plan := planFor(t, Options{}, files)
		if err := plan.Write(); err != nil {
			t.Fatal(err)
		}
		if got := contentOf(t, dir, "flux", "apps.yaml"); got != fluxEntry || plan.After.Failed() || len(plan.Cured) != len(slips)/2+1 {
			t.Errorf("%s: got\n%s\ncured %+v, left %+v", name, got, plan.Cured, plan.Left)
		}
	}
}

func TestAnEditThatBringsAnErrorIsLeftOut(t *testing.T) {
	_, kustomization, _ := strings.Cut(fluxEntry, "---\n")
	other := strings.NewReplacer("name: apps", "name: database", "apps/production", "data").Replace(kustomization)
	entry := fluxEntry + "  dependsOn: [{name: databse}]\n---\n" + other + "  dependsOn: [{name: apps}]\n"
	settings := func(name string) string { return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}\n" }
	_, plan := planFor(t, Options{}, map[string]string{
		".git/HEAD": "", "flux/apps.yaml": strings.Replace(entry, "production", "prodution", 1), "apps/production/a.yaml": settings("a"), "data/b.yaml": settings("b"),
	})
	if len(plan.Files) != 1 || string(plan.Files[0].After) != entry || len(plan.Left) != 1 || !strings.Contains(plan.Left[0].Obstacles[0].Message, "another error") {
		t.Errorf("want the path corrected and no cycle made; cured %+v, left %+v", plan.Cured, plan.Left)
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
