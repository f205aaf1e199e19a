package helm

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"landfall/internal/render/versions"
)

func withTemplate(text string) string {
	return "-- c/templates/a.yaml --\nkind: A\n" + text + "\n"
}

const subchartWithUser = "-- c/charts/app/Chart.yaml --\n{apiVersion: v2, name: app, version: 1.0.0}\n" +
	"-- c/charts/app/values.yaml --\nsc: {runAsUser: 1000}\n-- c/charts/app/templates/a.yaml --\nkind: A\nsc: {{ toJson .Values.sc }}\n"

var helmChanges = map[string]struct {
	change *versions.Change
	at     string
	files  string
	// Parts of the output without the change and with it, or "fails".
	without, with string
}{
	"a parent's null for a subchart": {versions.DefaultNullsDropped, "values.yaml:1",
		"-- c/values.yaml --\napp: {sc: {runAsUser: null}}\n" + subchartWithUser, `"sc":{}`, `"runAsUser":1000`},
	"a default of null": {versions.DefaultNullsDropped, "values.yaml:2",
		"-- c/values.yaml --\nb: 1\na: null\n" + withTemplate(`has: {{ hasKey .Values "a" }}`), "true", "false"},
	"a null over a null": {versions.NullOverNullKept, "mine.yaml:1",
		"-- c/values.yaml --\na: {b: null}\n-- mine.yaml --\na: {b: null}\n" + withTemplate("a: {{ toJson .Values.a }}"), `"a":{}`, `"b":null`},
	"a second document of values": {versions.ValuesReadAsStream, "mine.yaml:3",
		"-- mine.yaml --\na: first\n---\na: second\n" + withTemplate("a: {{ .Values.a }}"), "first", "second"},
	"a second document of defaults": {versions.ValuesReadAsStream, "values.yaml:3",
		"-- c/values.yaml --\na: first\n---\na: second\n" + withTemplate("a: {{ .Values.a }}"), "first", "second"},
	"no last newline": {versions.ValuesReadAsStream, "mine.yaml:1",
		"-- mine.yaml --\na: |\n  open<EOF>\n" + withTemplate("a: {{ quote .Values.a }}"), `"open"`, `"open\n"`},
	"mustToYaml":        {versions.MustToYAMLFunction, "a.yaml:2", withTemplate("a: {{ if false }}{{ mustToYaml 1 }}{{ end }}"), "fails", `"a":null`},
	"mustToToml in tpl": {versions.MustToTOMLFunction, "Chart.yaml:1", withTemplate(`a: {{ tpl "{{ mustToToml (dict \"b\" 1) }}" . }}`), "fails", "b = 1"},
	"durations": {versions.DurationFunctions, "a.yaml:2", withTemplate(`all: {{ range list "36h1.5s" " 90 " 1.5 -2 "" "x" nil true 1e30 10000000000 "NaN" }}` +
		`{{ list (durationNanoseconds .) (durationMicroseconds .) (durationMilliseconds .) (durationSeconds .) (durationMinutes .) (durationHours .)` +
		` (durationDays .) (durationWeeks .) (durationRoundTo . "1m") (durationTruncateTo . "x") | join "," }} {{ end }}{{ mustToDuration 61 }}`), "fails", "1m1s"},
	"a key that .Chart lacks": {versions.ChartIsMap, "a.yaml:2", withTemplate("a: x{{ $.Chart.name }}"), "fails", `"x"`},
	".Chart as a whole":       {versions.ChartIsMap, "a.yaml:2", withTemplate("a: {{ deepCopy .Chart | toJson }}\nb: {{ toJson .Chart }}"), `"name":"c"`, `"Name":"c"`},
	"the name of a type":      {versions.IsHelm4, "a.yaml:2", withTemplate(`a: {{ typeIs "chartutil.Values" .Values }}`), "true", "false"},
	"HelmVersion":             {versions.IsHelm4, "a.yaml:2", withTemplate(`a: {{ substr 0 2 .Capabilities.HelmVersion.Version }}`), "v3", "v4"},
	"the end of a file": {versions.FileEndsKept, "a.yaml:2",
		withTemplate("a: |+\n  text\n") + "-- c/templates/b.yaml --\nkind: B\n", `"text\n"`, `"text\n\n\n"`},
	"the end of a document": {versions.DocumentEndsKept, "a.yaml:2", withTemplate("a: |\n  text \n---\nkind: B"), `"text\n"`, `"text \n"`},
	"webhooks":              {versions.WebhooksOrdered, "", withTemplate("---\nkind: MutatingWebhookConfiguration"), `"A"}` + "\n", `Configuration"}` + "\n"},
}

func TestEachChangeOfHelm(t *testing.T) {
	for name, c := range helmChanges {
		t.Run(name, func(t *testing.T) {
			files := chartHead + c.files
			if !strings.Contains(files, "mine.yaml") {
				files += "-- mine.yaml --\n"
			}
			dir := extract(t, files)
			values := filepath.Join(dir, "mine.yaml")
			text, _ := os.ReadFile(values)
			if err := os.WriteFile(values, []byte(strings.TrimSuffix(string(text), "<EOF>\n")), 0o600); err != nil {
				t.Fatal(err)
			}
			for _, version := range versions.Helm.InUse {
				want := c.without
				if c.change.In(version) {
					want = c.with
				}
				got, noted := renderAs(t, dir, version)
				if !strings.Contains(got, want) {
					t.Errorf("Helm %s: got %s, want %s", version, got, want)
				}
				isWanted := func(d versions.Difference) bool {
					return d.Change == c.change && strings.Contains(d.At.String()+":", c.at+":")
				}
				if got != "fails" && slices.ContainsFunc(noted, isWanted) != (c.at != "") {
					t.Errorf("Helm %s: got the differences %v", version, noted)
				}
			}
			agreeWithLibraries(t, dir)
			for _, version := range []versions.Version{{}, helm3} {
				compareWithHelm(t, filepath.Join(dir, "c"), []string{values}, Release{Version: version})
			}
		})
	}
}

func TestAnOrdinaryChartMeetsNoChange(t *testing.T) {
	dir := extract(t, chartHead+"-- c/values.yaml --\na: {b: 1, c: null}\n-- mine.yaml --\na: {b: null, c: 2}\n"+
		withTemplate("a: {{ toJson .Values.a }}\nb: {{ .Chart.Name }}{{ len (dict \"chart\" .Chart) }}\nc: |\n  text\n"))
	if got, noted := renderAs(t, dir, versions.Version{}); got == "fails" || len(noted) > 0 {
		t.Errorf("got %s, with %v", got, noted)
	}
}

func TestDefaultsTakeThePlaceOfValuesYAML(t *testing.T) {
	dir := extract(t, chartHead+"-- c/values.yaml --\nsc: {runAsNonRoot: true, runAsUser: 1000}\n-- c/prod.yaml --\nsc: {runAsNonRoot: true}\n"+
		"-- c/more.yaml --\nsc: {fsGroup: 1}\n-- mine.yaml --\nsc: {fsGroup: 2}\n"+withTemplate("sc: {{ toJson .Values.sc }}"))
	chart, err := newEngine(t).Load(t.Context(), filepath.Join(dir, "c"), Tree{})
	if err != nil {
		t.Fatal(err)
	}
	defaults := readValues(t, filepath.Join(dir, "c", "prod.yaml"), filepath.Join(dir, "c", "more.yaml"))
	for want, release := range map[string]Release{
		`{"fsGroup":1,"runAsNonRoot":true}`:      {Defaults: defaults, Version: helm3},
		`{"fsGroup":2,"runAsNonRoot":true}`:      {Defaults: defaults, Values: readValues(t, filepath.Join(dir, "mine.yaml"))},
		`{"runAsNonRoot":true,"runAsUser":1000}`: {},
	} {
		rendered, err := chart.Render(t.Context(), release)
		if err != nil || string(rendered.Documents[0].Get("sc").JSON()) != want {
			t.Fatalf("got %s, %v; want %s", asJSON(rendered.Documents), err, want)
		}
		setAt := rendered.Documents[0].Get("sc", "runAsNonRoot").At.Source.Chart.SetAt
		if (filepath.Base(setAt.File()) == "prod.yaml") != (release.Defaults != nil) {
			t.Errorf("runAsNonRoot is put down to %s", setAt)
		}
	}
}
