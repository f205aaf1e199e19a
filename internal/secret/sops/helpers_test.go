package sops

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"landfall/internal/manifest"
	"landfall/internal/secret/kms"
	"landfall/internal/secret/kmstest"
	"landfall/internal/testenv"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(explain(err))
		}
		return value
	}
}

// explain returns all that the user would be told.
func explain(err error) string {
	if err == nil {
		return "no error"
	}
	lines := []string{err.Error()}
	if fault, ok := errors.AsType[*manifest.Error](err); ok {
		for _, note := range fault.Notes {
			lines = append(lines, note.Text)
		}
		lines = append(lines, fault.Hint)
	}
	return strings.Join(lines, "\n")
}

// withAgeKey isolates a test, gives it an age identity and returns the recipient.
func withAgeKey(t *testing.T) string {
	t.Helper()
	kmstest.Isolate(t)
	recipient, identity := kmstest.AgeKey(t)
	t.Setenv("SOPS_AGE_KEY", identity)
	return recipient
}

func userKeys() *kms.Client { return kms.New(kms.Options{Getenv: os.Getenv}) }

func rulesOf(rule string) string {
	return "creation_rules:\n- " + strings.ReplaceAll(rule, "\n", "\n  ") + "\n"
}

func policyOf(t testing.TB, rule string) Policy {
	t.Helper()
	return must(ParseRules(manifest.NewSource("/repo/.sops.yaml", []byte(rulesOf(rule)))))(t).For("/repo/file").Policy
}

func plainContent(t testing.TB, name, text string) *Content {
	t.Helper()
	return must(ParsePlain(manifest.NewSource(name, nil), []byte(text), FormatOf(name)))(t)
}

func sealText(t testing.TB, name, text, rule string) string {
	t.Helper()
	return string(must(Seal(t.Context(), userKeys(), plainContent(t, name, text), policyOf(t, rule), Layout{}))(t))
}

func openText(t testing.TB, name, stored string) (*Opened, error) {
	t.Helper()
	file, err := Parse(manifest.NewSource(name, []byte(stored)))
	if err != nil {
		return nil, err
	}
	if file == nil {
		return nil, errors.New("not a SOPS file")
	}
	return file.Open(t.Context(), userKeys())
}

func decryptText(t testing.TB, name, stored string) string {
	t.Helper()
	return string(must(must(openText(t, name, stored))(t).Bytes(Layout{}))(t))
}

// runSOPS gives a file and a rule to the sops program.
func runSOPS(t *testing.T, verb, name, text, rule string) string {
	t.Helper()
	dir := t.TempDir()
	for path, content := range map[string]string{name: text, RulesName: rulesOf(rule)} {
		if err := os.WriteFile(filepath.Join(dir, path), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "sops"), verb, name)
	cmd.Dir = dir
	return output(t, cmd)
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, &stderr)
	}
	return string(out)
}

// bothWays checks that each program reads what the other writes, and prints the same bytes.
func bothWays(t *testing.T, name, text, rule string) {
	t.Helper()
	theirs := runSOPS(t, "encrypt", name, text, rule)
	want := runSOPS(t, "decrypt", name, theirs, rule)
	if got := decryptText(t, name, theirs); got != want {
		t.Errorf("sops's file gives\n%s\nand sops prints\n%s", got, want)
	}
	if got := runSOPS(t, "decrypt", name, sealText(t, name, text, rule), rule); got != want {
		t.Errorf("sops reads our file as\n%s\nand its own as\n%s", got, want)
	}
}
