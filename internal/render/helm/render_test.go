package helm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"landfall/internal/manifest"
	"landfall/internal/render/remote"
	"landfall/internal/secret"
)

const chartHead = "-- c/Chart.yaml --\n{apiVersion: v2, name: c, version: 1.0.0}\n"

func TestProvenance(t *testing.T) {
	dir := extract(t, chartHead+`-- c/values.yaml --
replicas: 1
pod: {fsGroup: 5}
container:
  enabled: true
  runAsUser: 7
empty: {}
args: [x, z]
-- mine.yaml --
pod:
  runAsUser: 1000
-- c/templates/_helpers.tpl --
{{- define "security" -}}
privileged: false
{{ omit .given "enabled" | toYaml }}
{{- end }}
-- c/templates/app.yaml --
{{- /* a comment
of two lines */ -}}
kind: First
---
kind: Second
{{- if .Values.replicas }}
replicas: {{ .Values.replicas | default 2 }}
{{- end }}
doubled: {{ mul 2 .Values.replicas }}
{{- with .Values.pod }}
pod:
  {{- toYaml . | nindent 2 }}
group: {{ .fsGroup | quote }}
{{- end }}
container:
  {{- include "security" (dict "given" .Values.container) | nindent 2 }}
empty:
  {{- toYaml .Values.empty | nindent 2 }}
{{- $args := .Values.args }}
args:
  - first
  {{- toYaml $args | nindent 2 }}
-- c/charts/sub/Chart.yaml --
{apiVersion: v2, name: sub, version: 1.0.0}
-- c/charts/sub/values.yaml --
user: 3
-- c/charts/sub/templates/sub.yaml --
kind: Third
user: {{ $.Values.user }}
`)
	nodes, err := renderFolder(t, filepath.Join(dir, "c"), Release{
		Values: readValues(t, filepath.Join(dir, "mine.yaml")),
		Set:    []Setting{{Text: "replicas=3", At: manifest.NewSource("--set", nil).At(0, 0)}},
	})
	if err != nil {
		t.Fatal(err)
	}
	all := manifest.NewList(manifest.Position{}, nodes...)
	for path, want := range map[string]string{
		"0.kind":                 "c/templates/app.yaml:3:1  ",
		"1.replicas":             "c/templates/app.yaml:7:1 replicas --set",
		"1.doubled":              "c/templates/app.yaml:9:1  ",
		"1.pod":                  "c/templates/app.yaml:11:1 pod mine.yaml:1:1",
		"1.pod.runAsUser":        "c/templates/app.yaml:12:7 pod.runAsUser mine.yaml:2:3",
		"1.pod.fsGroup":          "c/templates/app.yaml:12:7 pod.fsGroup c/values.yaml:2:7",
		"1.group":                "c/templates/app.yaml:13:1 pod.fsGroup c/values.yaml:2:7",
		"1.container":            "c/templates/app.yaml:15:1 container c/values.yaml:3:1",
		"1.container.privileged": "c/templates/_helpers.tpl:2:1  ",
		"1.container.runAsUser":  "c/templates/_helpers.tpl:3:4 container.runAsUser c/values.yaml:5:3",
		"1.empty":                "c/templates/app.yaml:17:1 empty c/values.yaml:6:1",
		"1.args.0":               "c/templates/app.yaml:21:5  ",
		"1.args.2":               "c/templates/app.yaml:22:7 args.1 c/values.yaml:7:11",
		"2.user":                 "c/charts/sub/templates/sub.yaml:2:1 sub.user c/charts/sub/values.yaml:1:1",
	} {
		at := all.Get(strings.Split(path, ".")...).At
		got := fmt.Sprint(at, " ", strings.Join(at.Source.Chart.Key, "."), " ", at.Source.Chart.SetAt)
		got = strings.ReplaceAll(got, dir+"/", "")
		if got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

// chartOf returns a chart with one template.
func chartOf(t testing.TB, template string) *Chart {
	t.Helper()
	chart, err := new(assembler).assemble("c", sources{
		"Chart.yaml":       manifest.NewSource("Chart.yaml", []byte("{name: c, version: 1.0.0}")),
		"templates/a.yaml": manifest.NewSource("a.yaml", []byte(template)),
		"templates/_h.tpl": manifest.NewSource("_h.tpl", []byte("\n{{ define \"helper\" }}{{ .Values.a.b }}{{ end }}")),
	}, 0)
	if err != nil {
		t.Fatal(err)
	}
	return chart
}

var badTemplates = map[string]string{
	"a: 1\n{{ nope }}":                     `a.yaml:2: function "nope" not defined`,
	"a: 1\n{{ if true }}":                  "a.yaml:2: unexpected EOF",
	`{{ include "helper" . }}`:             "_h.tpl:2:32: <.Values.a.b>: nil pointer",
	`{{ include "absent" . }}`:             `no template is called "absent"`,
	"\n{{ required \"set a\" .Values.a }}": "a.yaml:2:4: the chart refuses its values: set a",
	"{{/*\n\n*/}}a: 1\n b: 2":              "a.yaml:4:2: the template's output is not valid",
	"text":                                 "a.yaml:1:1: the template writes a string",
	`{{ env "HOME" }}`:                     `"env" not defined`,
	`{{ expandenv "$HOME" }}`:              `"expandenv" not defined`,

	`{{ repeat 1000000000 "abc" }}`:                                            "more than 64 MiB",
	`{{ until 1000000000 }}`:                                                   "more than 64 MiB",
	`{{ seq 1 1000000000 }}`:                                                   "more than 64 MiB",
	`{{ indent 1000000000 "a" }}`:                                              "more than 64 MiB",
	`{{ $a := repeat 1000000 "a" }}{{ range 100 }}{{ $a }}{{ end }}`:           "more than 64 MiB",
	`{{ $a := "a" }}{{ range 100 }}{{ $a = print $a $a }}{{ end }}`:            "more than 64 MiB",
	`{{ $a := list 1 }}{{ range 100 }}{{ $a = concat $a $a }}{{ end }}`:        "more than 2 million",
	`a: [{{ repeat 20000000 "1," }}]`:                                          "more than 2 million",
	`{{ repeat 3000000 "\n" }}`:                                                "more than 2 million",
	`{{ fromYamlArray (repeat 3000000 "- ") }}`:                                "more than 64 MiB",
	`{{ tpl (repeat 3000000 "{{1}}") . }}`:                                     "more than 2 million",
	`{{ printf (repeat 10000 "%[1]s") (repeat 1000000 "a") }}`:                 "more than 64 MiB",
	`{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`:          "more than 1000 deep",
	`{{ $_ := set .Values "a" "{{ tpl .Values.a . }}" }}{{ tpl .Values.a . }}`: "more than 1000 deep",
}

func TestBadTemplates(t *testing.T) {
	for template, want := range badTemplates {
		_, err := chartOf(t, template).Render(t.Context(), Release{})
		if _, placed := errors.AsType[*manifest.Error](err); !placed || !strings.Contains(err.Error(), want) || len(err.Error()) > 300 {
			t.Errorf("%s: got %.400v, want %s", template, err, want)
		}
	}
}

func TestEndlessTemplateStops(t *testing.T) {
	ctx, cancel := context.WithTimeoutCause(t.Context(), 50*time.Millisecond, errTooSlow)
	defer cancel()
	_, err := chartOf(t, "{{ range 1000000000000 }}{{ end }}").Render(ctx, Release{})
	if err == nil || !strings.Contains(err.Error(), "a.yaml:1:10: the templates ran for more than") {
		t.Errorf("got %v", err)
	}
}

func TestFailureOnPlaceholdersIsNoVerdict(t *testing.T) {
	chart := chartOf(t, `{{ if lt (len .Values.key) 32 }}{{ fail "too short" }}{{ end }}`)
	for value, undecided := range map[string]bool{secret.Placeholder: true, "short": false} {
		_, err := chart.Render(t.Context(), Release{Set: []Setting{{Text: "key=" + value}}})
		if err == nil || errors.Is(err, remote.ErrUnavailable) != undecided {
			t.Errorf("%s: got %v", value, err)
		}
	}
}

func TestLinksStayInTheRepository(t *testing.T) {
	for target, allowed := range map[string]bool{"../shared": true, "../../outside": false, "../.git/config": false, ".": false} {
		dir := extract(t, "-- outside --\n-- repo/shared --\n-- repo/.git/config --\n"+strings.Replace(chartHead, "c/", "repo/c/", 1))
		if err := os.Symlink(target, filepath.Join(dir, "repo", "c", "link")); err != nil {
			t.Fatal(err)
		}
		if _, err := renderFolder(t, filepath.Join(dir, "repo", "c"), Release{}); (err == nil) != allowed {
			t.Errorf("%s: got %v", target, err)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	files := map[string]string{
		"Chart.yaml": "name: c\nversion: 1.0.0\n", "values.yaml": "---\na: 1\n", ".helmignore": "templates/old.yaml\n",
		"templates/a.yaml": "kind: A\n---\nkind: B\na: {{ .Values.a }}\ntext: |\n  line\n", "templates/old.yaml": "kind: Old\n",
	}
	for name, save := range map[string]func(string) string{
		"clean":            func(text string) string { return text },
		"CRLF":             func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"BOM":              func(text string) string { return "\ufeff" + text },
		"no final newline": strings.TrimSpace,
	} {
		dir := extract(t, "-- templates/a.yaml --\n")
		for file, text := range files {
			if err := os.WriteFile(filepath.Join(dir, file), []byte(save(text)), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		nodes, err := renderFolder(t, dir, Release{})
		if got := strings.Join(asJSON(nodes), ""); got != `{"kind":"A"}{"kind":"B","a":1,"text":"line\n"}` {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add("kind: A\n---\n{{ with .Values }}a: &x {b: {{ toYaml . }}}\nc: *x{{ end }}")
	f.Add(`{{ define "d" }}a: {{ . }}{{ end }}{{ include "d" 1 | nindent 0 }}{{ tpl "\nb: {{ 1 }}" . }}`)
	f.Fuzz(func(t *testing.T, template string) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		rendered, _ := chartOf(t, template).Render(ctx, Release{})
		for _, node := range rendered.Documents {
			node.Rewrite(func(node *manifest.Node) *manifest.Node {
				if source := node.At.Source; source.Chart == nil || node.At.Line > 1+strings.Count(string(source.Text), "\n") {
					t.Errorf("%s is not in a template", node.At)
				}
				return node
			})
		}
	})
}

const holdsItself = `{{ $m := dict }}{{ $_ := set $m "self" $m }}`

// Whatever a function does with a value that has no end, the process must live.
func TestEveryFunctionSurvivesAMapThatHoldsItself(t *testing.T) {
	for _, name := range append(slices.Collect(maps.Keys(functions())), strings.Fields("eq ne lt index slice call and")...) {
		for _, arguments := range []string{"$m", "$m $m", `"a" $m`, "1 $m", "(list $m)", `"a" (list $m)`, "(list $m) $m", "$m $m $m", "(dict) $m $m"} {
			_, _ = chartOf(t, holdsItself+"{{ $_ := "+name+" "+arguments+" }}").Render(t.Context(), Release{})
		}
	}
	for _, use := range []string{
		"{{ $m }}", "{{ toYaml $m }}", "{{ int $m }}", "{{ merge $m $m }}", "{{ $m | eq (dict) }}", `{{ tpl "{{ . }}" $m }}`,
		"{{ $a := 1 }}{{ range 100 }}{{ $a = list $a $a }}{{ end }}{{ toJson $a }}",
	} {
		_, err := chartOf(t, holdsItself+"\n"+use).Render(t.Context(), Release{})
		if !errors.Is(err, errEndlessValue) || !strings.HasPrefix(err.Error(), "a.yaml:2:") {
			t.Errorf("%s: got %v", use, err)
		}
	}
}

func TestTemplatesThatFillTheMemoryStop(t *testing.T) {
	for template, want := range map[string]error{
		`{{ $l := list }}{{ range 100 }}{{ $l = append $l (repeat 50000000 "a") }}{{ end }}`:                                             errTooMuchMemory,
		`{{ define "a" }}{{ if lt . 90000 }}{{ template "a" add1 . }}{{ else }}{{ include "a" 0 }}{{ end }}{{ end }}{{ include "a" 0 }}`: errTooDeep,
		`{{ join (repeat 1000000 "a") (until 1000000) }}`:                                                                                errTooMuchOutput,
		`{{ regexReplaceAll "a" (repeat 1000000 "a") (repeat 1000000 "b") }}`:                                                            errTooMuchOutput,
	} {
		runtime.GC()
		if _, err := chartOf(t, template).Render(t.Context(), Release{}); !errors.Is(err, want) {
			t.Errorf("%s: got %v", template, err)
		}
	}
}
