package secret

import (
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"landfall/internal/manifest"
	"landfall/internal/secret/kms"
	"landfall/internal/secret/kmstest"
	"landfall/internal/secret/sops"
	"landfall/internal/settings"
	"landfall/internal/testenv"
)

const (
	plainSecret = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: database\nstringData:\n  password: hunter2-planted\n"
	dataOnly    = "^(data|stringData)$"
	everything  = "."
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func userKeys() *kms.Client { return kms.New(kms.Options{Getenv: os.Getenv}) }

func readerIn(mode Mode, raw ...RawFile) *Reader {
	return New(Options{Mode: mode, Keys: kms.Options{Getenv: os.Getenv}, Mappings: &Mappings{Given: raw, Variable: projectVariable}})
}

func encrypted(t *testing.T, text, regex string) string {
	t.Helper()
	content, err := sops.ParsePlain(manifest.NewSource("a.yaml", nil), []byte(text), sops.YAML)
	check(t, err)
	policy := sops.Policy{Groups: [][]kms.Key{{{Kind: kms.GCP, ID: kmstest.GCPKey}}}, Threshold: 1, Scope: sops.Scope{Setting: "encrypted_regex", Pattern: regex}}
	data, err := sops.Seal(t.Context(), userKeys(), content, policy, sops.Layout{})
	check(t, err)
	return string(data)
}

func documentsOf(t *testing.T, r *Reader, text string) []*manifest.Node {
	t.Helper()
	documents, _, err := r.Documents(t.Context(), manifest.NewSource("a.yaml", []byte(text)))
	check(t, err)
	return documents
}

func TestModes(t *testing.T) {
	server := kmstest.Serve(t)
	stored := encrypted(t, plainSecret, dataOnly)
	for _, c := range []struct {
		reader *Reader
		want   string
		calls  int
	}{{readerIn(Decrypt), "hunter2-planted", 1}, {readerIn(Mask), Placeholder, 0}, {readerIn(Keep), sops.Marker, 0}, {nil, sops.Marker, 0}} {
		before := server.Calls()
		value := documentsOf(t, c.reader, stored)[0].Get("stringData", "password")
		plain, err := c.reader.Plain(t.Context(), "a.yaml", []byte(stored))
		check(t, err)
		if !strings.HasPrefix(value.Text, c.want) || !strings.Contains(string(plain), "password: "+c.want) || server.Calls()-before != c.calls {
			t.Errorf("%s gives %q after %d calls, and\n%s", c.reader.Mode(), value.Text, server.Calls()-before, plain)
		}
		if line := value.At.Source.Line(value.At.Line); !strings.HasPrefix(line, "    password: "+sops.Marker) {
			t.Errorf("%s: a source frame would show %q", c.reader.Mode(), line)
		}
	}
}

func TestAFileIsDecryptedOnceHoweverManyAsk(t *testing.T) {
	server := kmstest.Serve(t)
	stored, reader, before := encrypted(t, plainSecret, dataOnly), readerIn(Decrypt), server.Calls()
	var group sync.WaitGroup
	for range 20 {
		reader.Prefetch(t.Context(), "", slices.Values([]*manifest.Source{manifest.NewSource("a.yaml", []byte(stored))}))
		group.Go(func() { documentsOf(t, reader, stored) })
	}
	group.Wait()
	if server.Calls() != before+1 {
		t.Errorf("%d calls", server.Calls()-before)
	}
}

func TestAnObjectWhoseNameIsEncrypted(t *testing.T) {
	kmstest.Serve(t)
	stored := encrypted(t, plainSecret, everything)
	documents, unchecked, err := readerIn(Mask).Documents(t.Context(), manifest.NewSource("a.yaml", []byte(stored)))
	if err != nil || len(documents) != 0 || len(unchecked) != 1 || unchecked[0].Blocking {
		t.Errorf("masking gives %v, %v, %v", documents, unchecked, err)
	}
	reader := readerIn(Decrypt)
	twin := manifest.Object{Node: documentsOf(t, reader.Masked(), stored)[0]}
	if twin.Ref() != "Secret/database" || twin.Get("stringData", "password").Text != unnamedPlaceholder {
		t.Errorf("the masked twin gives %s", twin.JSON())
	}
	if got := reader.redactor.Redact("Secret/database has hunter2-planted"); got != "Secret/database has "+Redacted {
		t.Errorf("got %q", got)
	}
}

func TestAStreamOfJoinedFiles(t *testing.T) {
	kmstest.Serve(t)
	forOperator := encrypted(t, "apiVersion: isindir.github.com/v1alpha3\nkind: SopsSecret\nspec:\n  data: {k: v}\n", dataOnly)
	stream := strings.Join([]string{"kind: Pod\n", encrypted(t, plainSecret+"---\n"+plainSecret, dataOnly), forOperator, encrypted(t, plainSecret, dataOnly)}, "---\n")
	var got []string
	for _, document := range documentsOf(t, readerIn(Decrypt), stream) {
		got = append(got, document.Get("kind").String()+" "+document.Get("stringData", "password").String()+document.Get("sops", "version").String())
	}
	if want := "Pod ,Secret hunter2-planted,Secret hunter2-planted,SopsSecret 3.13.1,Secret hunter2-planted"; strings.Join(got, ",") != want {
		t.Errorf("got %q", got)
	}
}

func projectVariable(name string) string {
	return map[string]string{"PROJECT_ID": "demo-project"}[name]
}

func rawFile(t *testing.T, key string) RawFile {
	t.Helper()
	return RawFile{
		KMSFile:  settings.KMSFile{Plaintext: "key.json", Ciphertext: "$PROJECT_ID.enc", Key: key},
		Dir:      t.TempDir(),
		variable: projectVariable,
	}
}

func TestRawFilesGoBothWaysWithGcloud(t *testing.T) {
	gcloud := testenv.Tool(t, "gcloud")
	kmstest.Serve(t)
	file := rawFile(t, strings.Replace(kmstest.GCPKey, "demo-project", "${PROJECT_ID}", 1))
	file.AdditionalData = "bound"
	const plaintext = "\n{\"private_key\": \"\xff\"} \n"
	ciphertextPath, additionalPath := filepath.Join(file.Dir, "demo-project.enc"), filepath.Join(file.Dir, "additional")
	check(t, os.WriteFile(additionalPath, []byte(file.AdditionalData), 0o600))
	run := func(verb, stdin string) string {
		cmd := exec.CommandContext(t.Context(), gcloud, "kms", verb, "--key", kmstest.GCPKey, "--plaintext-file=-",
			"--ciphertext-file", ciphertextPath, "--additional-authenticated-data-file", additionalPath)
		cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), t.Output()
		out, err := cmd.Output()
		check(t, err)
		return string(out)
	}

	run("encrypt", plaintext)
	if got, err := readerIn(Decrypt, file).Raw(t.Context(), file.PlaintextPath()); string(got) != plaintext {
		t.Errorf("gcloud's file gives %q, %v", got, err)
	}
	ours, err := file.Encrypt(t.Context(), userKeys(), []byte("other"+plaintext), nil)
	check(t, err)
	check(t, os.WriteFile(ciphertextPath, ours, 0o600))
	if got := run("decrypt", ""); got != "other"+plaintext {
		t.Errorf("gcloud reads our file as %q", got)
	}
}

func TestRawAWSFilesInTheirThreeForms(t *testing.T) {
	kmstest.Serve(t)
	file := rawFile(t, kmstest.AWSKey)
	file.Context = map[string]string{"app": "db"}
	blob, err := file.Encrypt(t.Context(), userKeys(), []byte("first"), nil)
	check(t, err)
	text := base64.StdEncoding.EncodeToString(blob)
	for _, stored := range []string{string(blob), text[:20] + "\r\n" + text[20:] + "\r\n", `{"CiphertextBlob": "` + text + `", "KeyId": "k"}`} {
		rewritten, err := file.Encrypt(t.Context(), userKeys(), []byte("second"), []byte(stored))
		check(t, err)
		for want, stored := range map[string]string{"first": stored, "second": string(rewritten)} {
			check(t, os.WriteFile(filepath.Join(file.Dir, "demo-project.enc"), []byte(stored), 0o600))
			if got, err := file.Decrypt(t.Context(), userKeys()); string(got) != want {
				t.Errorf("%q gives %q, %v", stored, got, err)
			}
		}
	}
	if _, err := file.Encrypt(t.Context(), userKeys(), make([]byte, maxAWSPlaintext+1), nil); err == nil || !strings.Contains(err.Error(), "1 to 4096 bytes") {
		t.Errorf("past the limit: %v", err)
	}
}
