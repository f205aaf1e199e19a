package check

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestALockedFileIsUncheckedAndNoError(t *testing.T) {
	const locked = "\x00GITCRYPT\x00\xad\xa6J\x84"
	dir := tree(t, map[string]string{
		"plain/secrets.yaml":        locked,
		"listed/kustomization.yaml": "resources: [secret.yaml]",
		"listed/secret.yaml":        locked,
		"env/kustomization.yaml":    "secretGenerator: [{name: s, envs: [s.env]}]",
		"env/s.env":                 locked,
	})
	result := checked(t, offline(dir), dir)
	if len(result.Findings) > 0 || len(result.Unchecked) != 3 || result.Incomplete() {
		t.Fatalf("findings %v, unchecked %v", result.Findings, result.Unchecked)
	}
	for _, item := range result.Unchecked {
		if !strings.Contains(item.Reason, "git-crypt") {
			t.Errorf("%s is unchecked because %s", item.At, item.Reason)
		}
	}
}

func TestAChartMayLinkAnywhereUnderThePathWithoutGit(t *testing.T) {
	outside := tree(t, map[string]string{"map.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: outside}}"})
	for name, fails := range map[string]bool{"inside": false, "outside": true} {
		dir := tree(t, map[string]string{
			"apps/web/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
			"library/map.yaml":    "{apiVersion: v1, kind: ConfigMap, metadata: {name: inside}}",
		})
		target := map[string]string{"inside": filepath.Join(dir, "library"), "outside": outside}[name]
		if err := os.Symlink(target, filepath.Join(dir, "apps/web/templates")); err != nil {
			t.Skip("no links here:", err)
		}
		if result := checked(t, offline(dir), dir); result.Failed() != fails {
			t.Errorf("a link that leads %s: %v", name, result.Findings)
		}
	}
}
