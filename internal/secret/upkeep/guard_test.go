package upkeep

import (
	"strings"
	"testing"
)

func secretWith(metadata, values string) string {
	return "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n" + metadata + values + "\n"
}

const exported = `  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"v1","kind":"Secret","metadata":{"name":"db"},"stringData":{"password":"hunter2"}}
`

func TestEncryptRefusesWhatWouldLeakOrChange(t *testing.T) {
	const number, none = "would not read back as it is typed", "no error"
	for _, c := range []struct{ name, rule, text, want string }{
		{"a.yaml", dataOnly, secretWith(exported, "data: {password: aHVudGVyMg==}"), "last-applied-configuration (line 6) is not encrypted, and holds a Secret's values"},
		{"a.yaml", dataOnly, secretWith("  annotations: {note: is hunter2}\n", "data: {a: aHVudGVyMg==}"), "metadata.annotations.note (line 5) is not encrypted, and holds the value of data.a"},
		{"a.yaml", dataOnly, secretWith("  labels: {a: hunter2hunter2}\n", "stringData: {token: hunter2hunter2}"), "holds the value of stringData.token"},
		{"a.yaml", dataOnly, secretWith("  annotations: {a: &pin x1}\n", "stringData: {pin: *pin}"), "holds the value of stringData.pin"},
		{"a.yaml", dataOnly, secretWith("# hunter2\n", "stringData: {password: hunter2}"), "# (line 6) is not encrypted"},
		{"a.env", "encrypted_regex: PASSWORD", "PASSWORD=hunter/2\nURL=db://app:hunter%2F2@host\n", "URL (line 2) is not encrypted, and holds the value of PASSWORD"},
		{"a.yaml", "", "account: 012345\n", "account (line 1) " + number},
		{"a.yaml", "", "token: 123456789012345678901234\n", number},
		{"a.yaml", "", "a: [{id: 8273645e12}]\n", "a.id (line 1) " + number},
		{"a.yaml", "", "version: 1.10\n", number},
		{"a.yaml", "", "a: !Ref hunter2\n", "would drop the tag !Ref of a"},
		{"a.json", "", `{"a": "hunter\ud800"}`, "a (line 1) is not valid Unicode"},
		{"a.json", "encrypted_regex: ^pw$", `{"id": 1234567890123456789, "pw": "hunter2"}`, "rounds a plain number as long as id"},
		{"a.json", "", `{"a":"x","n_unencrypted":9007199254740993}`, "rounds a plain number as long as n_unencrypted"},
		{"a.ini", "", "[db]\npassword = hunter\\\nuser = app\n", "would join the value of password in [db]"},

		// Near misses: what is only encrypted along with the secrets is no secret.
		{"a.yaml", dataOnly, secretWith("  labels: {app: grafana}\n# the admin user\n", "stringData: {user: admin, app: grafana, password: db, tls: 'true'}"), none},
		{"a.yaml", dataOnly, secretWith("  annotations: {port: '5432', about: shunter22}\n", "stringData: {listen: '5432', password: hunter2}"), none},
		{"a.yaml", dataOnly, secretWith("", "stringData: {DATABASE_KIND: postgresql}\n---\nimage: example/postgresql"), none},
		{"a.yaml", "", secretWith(exported, "data: {password: aHVudGVyMg==}"), none},
		{"a.yaml", "", "a: '012345'\nb: 12345\nc: 1.1\nd: True\ne: 2024-01-01\nf: -3\n", none},
		{"a.json", "", `{"id": 1234567890123456789, "n_unencrypted": 9007199254740992, "a": "\ufffd"}`, none},
	} {
		r := newRepo(t)
		r.setRule(c.rule)
		got := explain(r.encrypt(c.name, c.text))
		if !strings.Contains(got, c.want) || strings.Contains(got, "hunter") || (r.read(c.name) == "") == (c.want == none) {
			t.Errorf("%s\ngot %s\nwant %s", c.text, got, c.want)
		}
		if c.want != none {
			r.write(c.name, c.text)
			r.setRule("path_regex: ^a\\., " + c.rule)
			if problems := r.problems(c.name, false); !strings.Contains(problems, c.want) {
				t.Errorf("%s\naudit says %s", c.text, problems)
			}
		}
	}
}

func TestNoCommandMakesPlainWhatWasEncrypted(t *testing.T) {
	const text, want = "db:\n    password: hunter2\n    data: x\n", "would make plain what is encrypted now: db.password"
	r := newRepo(t)
	r.setRule("")
	r.must(r.encrypt("a.yaml", text))
	stored := r.read("a.yaml")
	r.setRule(dataOnly)
	for command, told := range map[string]string{
		"rekey":   explain(r.rekey("a.yaml", RekeyOptions{})),
		"rotate":  explain(r.rekey("a.yaml", RekeyOptions{Rotate: true})),
		"dry run": explain(r.rekey("a.yaml", RekeyOptions{DryRun: true})),
		"encrypt": explain(r.encrypt("a.yaml", text)),
		"edit":    explain(r.edit("a.yaml", func(text string) string { return strings.Replace(text, "password", "password_unencrypted", 1) })),
		"audit":   r.problems("a.yaml", false),
	} {
		if !strings.Contains(told, want) || !strings.Contains(told, "--allow-plain") || r.read("a.yaml") != stored {
			t.Errorf("%s says: %s", command, told)
		}
	}
	r.allowPlain = []string{"db"}
	r.must(r.rekey("a.yaml", RekeyOptions{}))
	if !strings.Contains(r.read("a.yaml"), "password: hunter2") || r.decrypt("a.yaml") != text {
		t.Errorf("got %s", r.read("a.yaml"))
	}
}

func TestAuditFindsCopiesInAStoredFile(t *testing.T) {
	r := newRepo(t)
	r.setRule(dataOnly)
	r.allowPlain = []string{"metadata"}
	r.must(r.encrypt("exported.yaml", secretWith(exported, "data: {password: aHVudGVyMg==}")))
	r.must(r.encrypt("noted.yaml", secretWith("  annotations: {note: hunter2}\n", "data: {password: aHVudGVyMg==}")))
	r.allowPlain = nil
	if got := r.problems("exported.yaml", false); !strings.Contains(got, "holds a Secret's values") {
		t.Errorf("without a key: %s", got)
	}
	if got := r.problems("noted.yaml", true); !strings.Contains(got, "holds the value of data.password") {
		t.Errorf("with a key: %s", got)
	}
	r.must(r.edit("noted.yaml", func(text string) string { return strings.Replace(text, "hunter2", "none", 1) }))
	if got := r.problems("noted.yaml", true); got != "" {
		t.Errorf("once the copy is gone: %s", got)
	}
}
