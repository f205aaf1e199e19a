package versions

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"landfall/internal/manifest"
	"landfall/internal/settings"
	"landfall/internal/source"
)

func TestAMissingPartMeansTheNewest(t *testing.T) {
	for text, want := range map[string]Version{
		"": {}, "3": {3, 22, 2}, "3.20": {3, 20, 2}, "v3.19.0+g3d8990f": {3, 19, 0}, "4.1.4-flux.1": {4, 1, 4}, "4.9": {4, 9, 0},
	} {
		if got, err := Helm.Parse(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"2.17.0", "5", "latest", "3.", "3.1.2.3", "-3", "v"} {
		if got, err := Helm.Parse(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestAChangeMayComeToEachLineApart(t *testing.T) {
	for version, want := range map[Version]bool{{}: false, {3, 22, 1}: false, {3, 22, 2}: true, {4, 0, 0}: false, {4, 3, 2}: false, {4, 3, 3}: true, {4, 4, 0}: true} {
		if got := OutsideRefsRefused.In(version); got != want {
			t.Errorf("%v: got %t", version, got)
		}
	}
}

func TestWhatDeployersShip(t *testing.T) {
	for _, c := range []struct {
		deployer Deployer
		release  string
		want     Set
	}{
		{ArgoCD, "v3.4.7", Set{Version{5, 8, 1}, Version{3, 19, 4}}},
		{ArgoCD, "v3.6.0-rc2", Set{Version{5, 8, 3}, Version{4, 3, 1}}},
		{ArgoCD, "v3.6.7@sha256:00", Set{Version{5, 8, 3}, Version{4, 3, 3}}},
		{ArgoCD, "v1.8.0", Set{}},
		{ArgoCD, "latest", Set{}},
		{KustomizeController, "v1.10.3", Set{Kustomize: Version{5, 8, 1}}},
		{HelmController, "v1.4.5", Set{Version{5, 7, 1}, Version{3, 19, 2}}},
	} {
		if got := c.deployer.Ships(c.release); got != c.want {
			t.Errorf("%s: got %v, want %v", c.release, got, c.want)
		}
	}
	for _, deployer := range []Deployer{ArgoCD, KustomizeController, HelmController} {
		for i := 1; i < len(deployer); i++ {
			if !deployer[i-1].from.before(deployer[i].from) {
				t.Errorf("the row of %v is out of order", deployer[i].from)
			}
		}
	}
}

func TestOnlyAnUnknownToolHasOthers(t *testing.T) {
	known := Set{Kustomize: Version{5, 8, 3}}
	want := []Set{{known.Kustomize, Version{3, 19, 4}}, {known.Kustomize, Version{4, 3, 3}}}
	if got := known.Others(); !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
	nulls := DefaultNullsDropped.At(manifest.Position{})
	if !nulls.Between(known, want[0]) || nulls.Between(known, want[1]) {
		t.Error("a default null must set only Helm 3 apart")
	}
}

func TestVersionsFromSettings(t *testing.T) {
	dir := source.Resolved(t.TempDir())
	text := "helmVersion: 3.20\npaths:\n- {match: new, kustomizeVersion: v5.8.2}\n- {match: bad, helmVersion: newest}\n"
	if err := os.WriteFile(filepath.Join(dir, settings.Name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := settings.Find(dir)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := FromFlags(file.For(filepath.Join(dir, "new")), file); err != nil || got != (Set{Version{5, 8, 2}, Version{3, 20, 2}}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := FromFlags(file.For(filepath.Join(dir, "bad")), file); err == nil || !strings.Contains(err.Error(), settings.Name+":4:") {
		t.Errorf("got %v, want an error at line 4", err)
	}
}
