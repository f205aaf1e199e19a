package kustomize

import (
	"os/exec"
	"strings"
	"testing"

	"landfall/internal/finding"
	"landfall/internal/testenv"
)

func TestAChartWithoutValuesRendersWithAWarningWhereKustomizeFails(t *testing.T) {
	const chart = "-- charts/c/Chart.yaml --\n{apiVersion: v2, name: c, version: 1.0.0}\n" +
		"-- charts/c/templates/a.yaml --\n{apiVersion: v1, kind: ConfigMap, metadata: {name: 'a-{{ .Values.pw }}'}}\n"
	const empty, inline = "-- charts/c/values.yaml --\n# none\n", ", valuesInline: {pw: x}"
	for name, c := range map[string]struct{ fields, files, warning string }{
		"missing":              {inline, "", "has no values.yaml"},
		"missing, none inline": {"", "", "has no values.yaml"},
		"missing, replaced":    {inline + ", valuesMerge: replace", "", ""},
		"empty":                {inline, empty, "values file is empty"},
		"empty, none inline":   {"", empty, ""},
		"empty valuesFile":     {inline + ", valuesFile: mine.yaml", "-- mine.yaml --\n", "values file is empty"},
		"empty document":       {inline, "-- charts/c/values.yaml --\n---\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			dir := parseTree("-- kustomization.yaml --\nhelmCharts: [{name: c, releaseName: r" + c.fields + "}]\n" + chart + c.files).write(t)
			result, err := New(Options{}).Build(t.Context(), dir)
			if err != nil || (result.Objects[0].Name() == "a-x") != (c.fields != "") {
				t.Fatalf("got %v, %v", result.Objects, err)
			}
			if got := result.Findings; (len(got) == 0) != (c.warning == "") ||
				len(got) > 0 && (got[0].Severity != finding.Warning || !strings.Contains(got[0].Message, c.warning)) {
				t.Errorf("got %+v", got)
			}
			out, err := exec.CommandContext(t.Context(), testenv.Tool(t, "kustomize"), "build", "--enable-helm", "--helm-command", testenv.Tool(t, "helm"), dir).CombinedOutput()
			if (err == nil) != (c.warning == "") {
				t.Errorf("kustomize gave %v: %s", err, out)
			}
		})
	}
}
