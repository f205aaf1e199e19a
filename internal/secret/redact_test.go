package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
)

func TestRedactHidesTheWaysLibrariesPrintASecret(t *testing.T) {
	const value = `pl4nted "<it's>" \ v4lue`
	encode := base64.StdEncoding.EncodeToString
	asJSON, _ := json.Marshal(value)
	var number int
	for _, known := range []string{value, encode([]byte(value)), "user=app\npassword=" + value + "\n"} {
		redactor := NewRedactor(known)
		for _, message := range []string{
			value, fmt.Sprintf("%q", value), string(asJSON), fmt.Sprintf("%q", asJSON), fmt.Sprintf("%d", []byte(value)),
			yaml.Unmarshal(asJSON, &number).Error(), encode([]byte(value)),
			encode([]byte("a" + value + "z")), encode([]byte("ab" + value + "z")),
		} {
			got := redactor.Redact("bad value " + message + " here")
			if !strings.HasPrefix(got, "bad value ") || !strings.Contains(got, Redacted) || strings.Contains(got, "4nted") || strings.Contains(got, "v4lue") {
				t.Errorf("knowing %q, %s became %s", known, message, got)
			}
		}
	}
}

func TestRedactLeavesMessagesReadable(t *testing.T) {
	redactor := NewRedactor("1", "no", "port", "overlap-one", "one-overlap")
	for text, want := range map[string]string{
		"a.yaml:1: no important port": "a.yaml:1: no important [redacted]",
		"(overlap-one-overlap)":       "([redacted])",
	} {
		if got := redactor.Redact(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWriterHidesASecretHoweverItIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[A-Z0-9$"\\]{8,40}`).Draw(t, "value")
		text := "before " + value + " after\n"
		cut := rapid.IntRange(0, len(text)).Draw(t, "cut")
		var out strings.Builder
		writer := NewRedactor(value).Writer(&out)
		fmt.Fprint(writer, text[:cut])
		fmt.Fprint(writer, text[cut:])
		if out.String() != "before "+Redacted+" after\n" {
			t.Fatalf("got %q", out.String())
		}
	})
}

func TestAPanicLosesItsValue(t *testing.T) {
	var panics memo[int, int]
	if _, err := panics.get(0, func() (int, error) { panic("pl4nted") }); err == nil || strings.Contains(err.Error(), "pl4nted") {
		t.Errorf("got %v", err)
	}
}
