package sops

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"landfall/internal/manifest"
	"landfall/internal/secret/kmstest"
)

const dataOnly = "\nencrypted_regex: ^(data|stringData)$"

func TestDamageIsNamedAndNeverQuoted(t *testing.T) {
	stored := sealText(t, "a.yaml", secretYAML, "age: "+withAgeKey(t)+dataOnly)
	for _, c := range []struct{ name, pattern, replacement, want string }{
		{"a plain value is changed", `name: db`, "name: other", "the MAC does not match"},
		{"a value is removed", `    user: .*\n`, "", "the MAC does not match"},
		{"values are reordered", `(    password: .*\n)(    user: .*\n)`, "$2$1", "the MAC does not match"},
		{"a document is appended", `\z`, "---\nkind: Pod\n", "the MAC does not match"},
		{"a key is renamed", `password:`, "passwort:", "stringData.passwort (line 6) does not decrypt"},
		{"a value is pasted in", `user: .*`, "user: hunter2-planted", "stringData.user (line 7) is not encrypted"},
		{"a number is pasted in", `user: .*`, "user: 12", "stringData.user (line 7) is not encrypted"},
		{"the type is changed", `(password: .*)type:str`, "${1}type:int", "is not of the type int"},
		{"the time is changed", `lastmodified: "\d+`, `lastmodified: "1999`, "mac or lastmodified was changed"},
		{"the data key is changed", `(BEGIN AGE.*\n *)....`, "${1}AAAA", "the file's entry for it is damaged"},
		{"merge markers", `stringData:`, "<<<<<<< HEAD\nstringData:", "cannot read the encrypted file"},
	} {
		damaged := regexp.MustCompile(c.pattern).ReplaceAllString(stored, c.replacement)
		_, err := openText(t, "a.yaml", damaged)
		if got := explain(err); !strings.HasPrefix(got, "a.yaml") || !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestNoTruncationGivesOtherPlaintext(t *testing.T) {
	rule := "age: " + withAgeKey(t)
	for _, name := range []string{"secret.yaml", "data.json", "app.env", "config.ini", "keystore.p12"} {
		stored := sealText(t, name, samples[name], rule)
		want := decryptText(t, name, stored)
		first := regexp.MustCompile(`[:=] ?"?` + regexp.QuoteMeta(Marker)).FindStringIndex(stored)[1]
		for size := first; size < len(stored); size += 7 {
			opened, err := openText(t, name, stored[:size])
			if err == nil && string(must(opened.Bytes(Layout{}))(t)) == want {
				continue // only the end of the version is missing
			}
			if got := explain(err); !strings.Contains(got, "restore") {
				t.Fatalf("%s cut to %q: %s", name, stored[:size], got)
			}
		}
	}
}

func TestTextThatOnlyMentionsCiphertextIsPlain(t *testing.T) {
	stored := sealText(t, "a.yaml", secretYAML, "age: "+withAgeKey(t))
	embedded := "  file: |\n    " + strings.ReplaceAll(stored, "\n", "\n    ")
	for name, text := range map[string]string{
		"README.md": "It looks like this:\n\n```\n" + stored + "```\n",
		"map.yaml":  "kind: ConfigMap\ndata:\n" + embedded,
		"ports.yml": "8080: x\ndata:\n" + embedded,
	} {
		if file, err := Parse(manifest.NewSource(name, []byte(text))); file != nil || err != nil {
			t.Errorf("%s was taken for a SOPS file: %v", name, err)
		}
	}
}

func TestLimits(t *testing.T) {
	laughs := []byte("a0: &a0 [x, x, x, x, x, x, x, x]\n")
	for i := 1; i < 12; i++ {
		laughs = fmt.Appendf(laughs, "a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 8))
	}
	for _, c := range []struct{ name, text, want string }{
		{"a.yaml", string(laughs), "aliases expand"},
		{"a.yaml", "a: &a [*a]", "nested more than"},
		{"a.json", `{"a":` + strings.Repeat("[", 1e6), "nested more than"},
	} {
		_, err := ParsePlain(manifest.NewSource(c.name, nil), []byte(c.text), FormatOf(c.name))
		if !strings.Contains(explain(err), c.want) {
			t.Errorf("got %s, want %s", explain(err), c.want)
		}
	}
}

func TestSealRefusesToLeaveSecretsPlain(t *testing.T) {
	key := "age: " + withAgeKey(t) + "\n"
	list := "kind: List\nitems:\n- kind: Secret\n  metadata: {name: a}\n  data: {k: dg==}\n"
	for _, c := range []struct{ text, setting, want string }{
		{secretYAML, "encrypted_regex: ^data$", "would leave stringData.password plain"},
		{secretYAML, "encrypted_regex: ^password$", "would leave stringData.user plain"},
		{list, "encrypted_regex: ^name$", "would leave items.data.k plain"},
		{"token: abc\n", "encrypted_regex: ^data$", "would leave every value plain"},
		{"sops: abc\n", "", "reserved for SOPS's metadata"},
	} {
		_, err := Seal(t.Context(), userKeys(), plainContent(t, "a.yaml", c.text), policyOf(t, key+c.setting), Layout{})
		if !strings.Contains(explain(err), c.want) {
			t.Errorf("%s: got %s, want %s", c.setting, explain(err), c.want)
		}
	}
}

func TestBadRules(t *testing.T) {
	recipient, _ := kmstest.AgeKey(t)
	for rule, want := range map[string]string{
		"encrypted_regex: '('":                    ":2:3: encrypted_regex is not a regular expression",
		"path_regex: '*.yaml'":                    ":2:3: path_regex is not a regular expression",
		"encrypted_regex: x\nencrypted_suffix: y": "both encrypted_suffix and encrypted_regex",
		"path_regex: file":                        "names no key",
		"shamir_threshold: 3\nkey_groups: [{age: [" + recipient + "]}, {pgp: [AB]}]": "between 2 and 2",
	} {
		rules, err := ParseRules(manifest.NewSource("/.sops.yaml", []byte(rulesOf(rule))))
		if err == nil {
			err = rules.For("/file").Usable()
		}
		if !strings.Contains(explain(err), want) {
			t.Errorf("%s: got %s, want %s", rule, explain(err), want)
		}
	}
}

func TestReplaceKeepsUnchangedCiphertext(t *testing.T) {
	stored := strings.ReplaceAll(sealText(t, "a.yaml", secretYAML, "age: "+withAgeKey(t)+dataOnly), "\n", "\r\n")
	edited := strings.Replace(secretYAML, "user: app", "user: other", 1)
	replaced := string(must(must(openText(t, "a.yaml", stored))(t).Replace(plainContent(t, "a.yaml", edited), Layout{}))(t))
	for line := range strings.Lines(stored) {
		name, _, _ := strings.Cut(strings.TrimSpace(line), ":")
		if kept, want := strings.Contains(replaced, line), name != "user" && name != "mac"; kept != want && name != "lastmodified" {
			t.Errorf("kept is %t for %q", kept, line)
		}
	}
	if got := decryptText(t, "a.yaml", replaced); got != edited {
		t.Errorf("got %s", got)
	}
}

func FuzzRules(f *testing.F) {
	f.Add("stores: {yaml: {indent: 2}}\n" + rulesOf("path_regex: a\nage: a, b\nkms: arn+arn:role\nencrypted_regex: ^data$"))
	f.Add(rulesOf("shamir_threshold: 2\nkey_groups: [{merge: [{pgp: [AB]}]}, {azure_keyvault: [{vaultUrl: u, key: k}], kms: [{arn: a, context: {a: b}}]}]"))
	f.Fuzz(func(t *testing.T, text string) {
		rules, err := ParseRules(manifest.NewSource("/.sops.yaml", []byte(text)))
		if err != nil {
			return
		}
		if rule := rules.For("/a"); rule != nil && rule.Usable() == nil {
			if drift := rule.DriftFrom(rule.Policy, YAML); drift.Revokes {
				t.Errorf("a rule revokes its own keys: %v", drift.Changes)
			}
		}
	})
}

// The MAC covers neither keys nor, with mac_only_encrypted, plain values, so only a comparison finds these.
func TestAFileThatReadsBackOtherwiseIsNotWritten(t *testing.T) {
	policy := policyOf(t, "encrypted_regex: ^PW$\nmac_only_encrypted: true\nage: "+withAgeKey(t))
	for _, plain := range []item{{key: "A=B", value: "c"}, {key: "A", value: `back\nslash`}} {
		content := plainContent(t, "a.env", "PW=hunter2\n")
		content.documents[0].add(&plain)
		if _, err := Seal(t.Context(), userKeys(), content, policy, Layout{}); !strings.Contains(explain(err), plain.key+" would not read back") {
			t.Errorf("%s: got %s", plain.key, explain(err))
		}
	}
}
