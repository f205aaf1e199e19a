package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"filippo.io/age"

	"landfall/internal/secret/kmstest"
)

func secretsSuite(s *session) error {
	return errors.Join(benchAgeBuild(s), benchKMSBuild(s), benchRekey(s))
}

// secretTree is a folder of encrypted Secrets, with a kustomization that lists them.
type secretTree struct {
	*session
	dir   string
	env   []string
	files []string
}

func newSecretTree(s *session, name string, count int, keys string, env []string) (*secretTree, error) {
	t := &secretTree{session: s, dir: filepath.Join(s.scratch, name), env: append(env, "SOPS_DISABLE_VERSION_CHECK=1")}
	err := t.setKeys(keys)
	for i := range count {
		t.files = append(t.files, fmt.Sprintf("secret-%d.yaml", i))
		err = errors.Join(err, t.write(t.files[i], fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata:\n  name: secret-%d\nstringData:\n"+
			"  user: app\n  password: password-%[1]d\n  url: postgres://db-%[1]d:5432/app\n", i)))
	}
	list := "[" + strings.Join(t.files, ", ") + "]\n"
	err = errors.Join(err, t.write("kustomization.yaml", "resources: "+list), t.write("plain/kustomization.yaml", "resources: "+list),
		t.write("ksops/kustomization.yaml", "generators: [generator.yaml]\n"),
		t.write("ksops/generator.yaml", "apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata:\n  name: all\n  annotations:\n"+
			"    config.kubernetes.io/function: 'exec: {path: ksops}'\nfiles: "+strings.ReplaceAll(list, "secret-", "../secret-")))
	if err == nil {
		_, err = t.work(slices.Concat([]string{s.landfall, "secret", "encrypt"}, t.files))()
	}
	return t, err
}

func (t *secretTree) write(name, text string) error {
	path := filepath.Join(t.dir, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
}

func (t *secretTree) setKeys(keys string) error {
	return t.write(".sops.yaml", "creation_rules:\n- encrypted_regex: ^(data|stringData)$\n  "+keys+"\n")
}

func (t *secretTree) work(argvs ...[]string) work {
	var commands []command
	for _, argv := range argvs {
		commands = append(commands, command{dir: t.dir, argv: argv, env: t.env})
	}
	return t.commands(commands...)
}

// compareBuilds times the two ways in which people build such a tree today.
func (t *secretTree) compareBuilds(title string) error {
	var steps [][]string
	for _, file := range t.files {
		steps = append(steps, []string{"sops", "decrypt", "--output", filepath.Join("plain", file), file})
	}
	_, err := t.compare(title, "sops on each, then kustomize", t.work(append(steps, []string{"kustomize", "build", "plain"})...), t.work([]string{t.landfall, "build"}))
	if _, missing := exec.LookPath("ksops"); err == nil && missing == nil {
		_, err = t.compare(title, "kustomize with KSOPS",
			t.work([]string{"kustomize", "build", "--enable-alpha-plugins", "--enable-exec", "ksops"}), t.work([]string{t.landfall, "build", "ksops"}))
	}
	return err
}

func newAgeTree(s *session, name string, count int) (*secretTree, string, error) {
	key, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, "", err
	}
	keys := "age: " + key.Recipient().String()
	t, err := newSecretTree(s, name, count, keys, []string{"SOPS_AGE_KEY=" + key.String()})
	return t, keys, err
}

func benchAgeBuild(s *session) error {
	t, _, err := newAgeTree(s, "age", 200)
	if err != nil {
		return err
	}
	if _, err := s.compare("`secret decrypt` of one file, 20 times", "sops decrypt",
		t.work(slices.Repeat([][]string{{"sops", "decrypt", t.files[0]}}, 20)...),
		t.work(slices.Repeat([][]string{{s.landfall, "secret", "decrypt", t.files[0]}}, 20)...)); err != nil {
		return err
	}
	return t.compareBuilds("`build` of 200 Secrets, age")
}

func benchKMSBuild(s *session) error {
	server := kmstest.Start()
	defer server.Close()
	t, err := newSecretTree(s, "kms", 200, "kms: "+kmstest.AWSKey, server.Env())
	if err != nil {
		return err
	}
	server.Inject(func(http.ResponseWriter, *http.Request, int) bool {
		time.Sleep(30 * time.Millisecond)
		return false
	})
	return t.compareBuilds("`build` of 200 Secrets, a KMS that answers in 30 ms (6,000 ms in series)")
}

// benchRekey adds a reader to 500 files. Before each run, unmeasured, it takes the reader away again.
func benchRekey(s *session) error {
	t, keys, err := newAgeTree(s, "rekey", 500)
	if err != nil {
		return err
	}
	other, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}
	ours := []string{s.landfall, "secret", "rekey"}
	fromOneReader := func(argvs ...[]string) work {
		return func() (cost, error) {
			err := t.setKeys(keys)
			_, resetErr := t.work(ours)()
			if err := errors.Join(err, resetErr, t.setKeys(keys+","+other.Recipient().String())); err != nil {
				return cost{}, err
			}
			return t.work(argvs...)()
		}
	}
	var each [][]string
	for _, file := range t.files {
		each = append(each, []string{"sops", "updatekeys", "-y", file})
	}
	const title = "`secret rekey` of 500 files"
	if _, err := s.compare(title, "sops updatekeys on each", fromOneReader(each...), fromOneReader(ours)); err != nil {
		return err
	}
	_, err = s.compare(title, "one sops updatekeys with all", fromOneReader(append([]string{"sops", "updatekeys", "-y"}, t.files...)), fromOneReader(ours))
	return err
}
