package upkeep

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"landfall/internal/atomicfile"
	"landfall/internal/manifest"
	"landfall/internal/secret"
	"landfall/internal/secret/kms"
	"landfall/internal/secret/kmstest"
	"landfall/internal/secret/sops"
)

const dataOnly = "encrypted_regex: ^(data|stringData)$"

// repo is a folder with one age key. Each of its commands has a Keeper of its own, as a run has.
type repo struct {
	*testing.T
	dir, recipient string
	allowPlain     []string
}

func newRepo(t *testing.T) repo {
	kmstest.Isolate(t)
	recipient, identity := kmstest.AgeKey(t)
	t.Setenv("SOPS_AGE_KEY", identity)
	return repo{T: t, dir: t.TempDir(), recipient: recipient}
}

func (r repo) keeper() *Keeper {
	return &Keeper{
		Keys: kms.New(kms.Options{Getenv: os.Getenv}), Mappings: &secret.Mappings{}, Redactor: secret.NewRedactor(),
		WorkingDir: r.dir, Notices: func([]manifest.Note) {}, AllowPlain: r.allowPlain,
	}
}

func (r repo) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(explain(err))
	}
}

func (r repo) path(name string) string { return filepath.Join(r.dir, name) }

func (r repo) write(name, text string) { r.must(os.WriteFile(r.path(name), []byte(text), 0o600)) }

func (r repo) read(name string) string {
	text, _ := os.ReadFile(r.path(name))
	return string(text)
}

func (r repo) setRule(settings string) {
	r.write(sops.RulesName, "creation_rules: [{age: "+r.recipient+", "+settings+"}]\n")
}

func (r repo) encrypt(name, text string) error {
	changes, err := r.keeper().Encrypt(r.Context(), []Plain{{Source: manifest.NewSource("typed", []byte(text)), Path: r.path(name)}})
	if err != nil {
		return err
	}
	return atomicfile.Update(changes...)
}

func (r repo) edit(name string, change func(string) string) error {
	_, err := r.keeper().Edit(r.Context(), r.path(name), Editor{
		Change: func(_ string, text []byte) ([]byte, error) { return []byte(change(string(text))), nil },
		Retry:  func(problem error) error { return problem },
		Dir:    r.TempDir(),
	})
	return err
}

func (r repo) rekey(name string, options RekeyOptions) error {
	files, err := r.keeper().Rekey(r.Context(), []string{r.path(name)}, options)
	r.must(err)
	return files[0].Err
}

func (r repo) decrypt(name string) string {
	r.Helper()
	text, err := r.keeper().Decrypt(r.Context(), r.path(name))
	r.must(err)
	return string(text)
}

func (r repo) problems(name string, decrypt bool) string {
	files, err := r.keeper().Audit(r.Context(), []string{r.path(name)}, decrypt)
	r.must(err)
	return strings.Join(files[0].Problems, "\n")
}

// explain returns all that the user would be told.
func explain(err error) string {
	if err == nil {
		return "no error"
	}
	if fault, ok := errors.AsType[*manifest.Error](err); ok {
		return err.Error() + "\n" + fault.Hint
	}
	return err.Error()
}
