package helm

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"landfall/internal/manifest"
)

func TestNoErrorShowsADecryptedValue(t *testing.T) {
	const leftOut = "left out because it may show a decrypted value"
	for template, want := range map[string]string{
		`{{ fail .Values.pin }}`:                          leftOut,
		`{{ fail (toString .Values.port) }}`:              leftOut,
		`{{ fail (.Values.password | upper | trunc 5) }}`: leftOut,
		`{{ fail (sha256sum .Values.password) }}`:         leftOut,
		`{{ fail .Values.token }}`:                        leftOut,
		`{{ range .Values.pin }}{{ end }}`:                leftOut,
		`{{ tpl (print "{{" .Values.pin "}}") . }}`:       leftOut,
		`{{ required "host is needed" .Values.host }}`:    "host is needed",
		`{{ fail (print "no region " .Values.region) }}`:  "no region mars",
		`{{ .Values.absent.key }}`:                        "nil pointer",
	} {
		_, err := chartOf(t, template).Render(t.Context(), releaseWithSecrets(t))
		if failure, ok := errors.AsType[*manifest.Error](err); !ok || !strings.Contains(failure.Message, want) || failure.At.Line != 1 {
			t.Errorf("%s: got %v, want %q", template, err, want)
		}
	}
}

func TestASchemaShowsNoDecryptedValue(t *testing.T) {
	for schema, want := range map[string]string{
		`{"pin": {"minLength": 4}}`:             "secret.yaml:1:1: the chart fails here",
		`{"region": {"enum": ["earth"]}}`:       "value must be 'earth'",
		`{"pin": {"pattern": "^[a-z0-9]{3}$"}}`: "host is needed",
	} {
		dir := extract(t, chartHead+`-- c/values.schema.json --
{"properties": `+schema+`}
-- c/templates/a.yaml --
{{ required "host is needed" .Values.host }}`)
		_, err := renderFolder(t, filepath.Join(dir, "c"), releaseWithSecrets(t))
		if !errors.Is(err, ErrValuesRefused) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "x7q") {
			t.Errorf("%s: got %v, want %q", schema, err, want)
		}
	}
}

func releaseWithSecrets(t *testing.T) Release {
	t.Helper()
	dir := extract(t, "-- secret.yaml --\npin: x7q\nport: 993\npassword: hunter2-planted\n-- plain.yaml --\nregion: mars\n")
	secrets, reference := filepath.Join(dir, "secret.yaml"), manifest.NewSource("release.yaml", nil).At(7, 3)
	return Release{
		Values:    readValues(t, secrets, filepath.Join(dir, "plain.yaml")),
		Set:       []Setting{{Text: "token=abc", At: reference}},
		Decrypted: []manifest.Position{manifest.WholeFile(secrets), reference},
	}
}
