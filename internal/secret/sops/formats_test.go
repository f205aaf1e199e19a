package sops

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"landfall/internal/manifest"
	"landfall/internal/secret/kmstest"
)

const secretYAML = `apiVersion: v1
kind: Secret
metadata:
    name: db
stringData:
    password: hunter2-planted
    user: app
`

var samples = map[string]string{
	"secret.yaml": secretYAML,
	"types.yml": `text: plain
quoted: "007"
old: ["yes", "No", "y", "off", "null", "~", "1:30", "1e3", "True", "a: b", "a #b", " lead", "trail ", "é☃", "=", "<<"]
octal: 0123
float: 1.10
whole: 2.0
huge: 1e30
flag: true
when: 2024-01-01T10:00:00Z
nothing: null
empty: ""
none: []
bare: {}
block: |
  first
    second
binary: !!binary /w==
nested: [[1, 2], {a: [b]}]
port_unencrypted: 0x50
base: &base {a: 1}
copy:
  <<: *base
  b: 2
`,
	"comments.yaml": `# head
a: 1 # beside
# above b
b:
  # inside
  c: two
  # foot of c

list:
  # above first
  - one
  - two # beside two
  - k: v
# last
---
second: document
---
`,
	"data.json":    `{"z": "<a&b>\u00e9\ud83d\ude00", "a": [1, 2.5, true, null, {}, []], "m": {"k": ""}, "n_unencrypted": 1.0}`,
	"app.env":      "# note\nA=1\nB=two words = x\n\nC=line\\nbreak\nEMPTY=\nD_unencrypted='q'\n",
	"config.ini":   "top = 1\n; about s\n[s]\n# about k\nk = v ; beside\nquoted = \"a b\"\n[other]\nx = y\n",
	"keystore.p12": "\x00\xff\xfe binary \r\n",
}

func TestEveryFormatGoesBothWaysWithSOPS(t *testing.T) {
	rule := "age: " + withAgeKey(t)
	for name, text := range samples {
		t.Run(name, func(t *testing.T) { bothWays(t, name, text, rule) })
	}
}

func TestBinaryFilesIgnoreTheScope(t *testing.T) {
	bothWays(t, "keystore.p12", samples["keystore.p12"], "encrypted_regex: ^stringData$\nage: "+withAgeKey(t))
}

func TestEveryScopeGoesBothWaysWithSOPS(t *testing.T) {
	rule := "age: " + withAgeKey(t)
	const text = "# mark\na_x:\n  b: one\n  # mark\n  c: [two]\nd: three # mark\n# other\ne:\n  # mark\n  - four\n  - five\nf: 6\n"
	for _, setting := range []string{
		"encrypted_suffix: _x", "unencrypted_suffix: _x", "encrypted_regex: ^(b|e)$", "unencrypted_regex: ^c$",
		"encrypted_comment_regex: mark", "unencrypted_comment_regex: ' mark'", "encrypted_regex: ^d$\nmac_only_encrypted: true",
	} {
		t.Run(setting, func(t *testing.T) { bothWays(t, "a.yaml", text, rule+"\n"+setting) })
	}
}

func TestFilesLookAsSOPSWritesThem(t *testing.T) {
	first, _ := kmstest.AgeKey(t)
	rule := "age: " + withAgeKey(t) + "," + first
	random := regexp.MustCompile(`(?s)data:[^\]]*,type|-----BEGIN.*?END|\d{4}-\d\d-\d\dT[\d:]+Z`)
	for name, text := range samples {
		text = strings.Replace(text, "[1, 2.5", "[2.5", 1) // 3.13.1 takes a JSON integer for a float; later releases do not
		ours, theirs := sealText(t, name, text, rule), runSOPS(t, "encrypt", name, text, rule)
		ours, theirs = random.ReplaceAllString(ours, ""), random.ReplaceAllString(theirs, "")
		if ours != theirs {
			t.Errorf("%s is\n%s\nand from sops\n%s", name, ours, theirs)
		}
	}
}

// The files in testdata were written by the releases that their names give, for the test server's keys.
func TestStoredFilesStillOpen(t *testing.T) {
	kmstest.Serve(t)
	for name, want := range map[string]string{
		"python-1.18.yaml": "apiVersion: v1\nkind: Secret\nmetadata:\n    name: db\nstringData:\n    password: hunter2\n" +
			"ratio: 1\ncount: 3\nenabled: true\nlist:\n    - a\n    - b\n",
		"python-1.18.bin": "\x00\xff binary\n",
		"landfall-1.yaml": secretYAML,
	} {
		stored := string(must(os.ReadFile(filepath.Join("testdata", name)))(t))
		if got := decryptText(t, name, stored); got != want {
			t.Errorf("%s gives %q, want %q", name, got, want)
		}
		opened := must(openText(t, name, stored))(t)
		rewritten := must(opened.Replace(opened.Content, Layout{}))(t)
		t.Run(name+" is read by sops once rewritten", func(t *testing.T) {
			if got := runSOPS(t, "decrypt", name, string(rewritten), "age: ''"); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	rule := "age: " + withAgeKey(t)
	for name, text := range samples {
		stored := sealText(t, name, text, rule)
		want := decryptText(t, name, stored)
		wide := []byte{0xFF, 0xFE}
		for _, unit := range utf16.Encode([]rune(stored)) {
			wide = append(wide, byte(unit), byte(unit>>8))
		}
		for variant, saved := range map[string]string{
			"CRLF": strings.ReplaceAll(stored, "\n", "\r\n"), "BOM": "\ufeff" + stored, "mixed line ends": strings.ReplaceAll(stored, "]\n", "]\r\n"),
			"no final newline": strings.TrimSuffix(stored, "\n"), "blank lines": stored + "\n\n", "UTF-16": string(wide),
		} {
			if got := decryptText(t, name, saved); got != want {
				t.Errorf("%s with %s gives %q, want %q", name, variant, got, want)
			}
		}
		if got := decryptText(t, name+".enc", stored); got != want {
			t.Errorf("%s.enc gives %q, want %q", name, got, want)
		}
	}
}

func TestDatesKeepTheirText(t *testing.T) {
	stored := sealText(t, "a.yaml", "expires: 2024-01-01\n", "age: "+withAgeKey(t))
	if got := decryptText(t, "a.yaml", stored); got != "expires: \"2024-01-01\"\n" {
		t.Errorf("got %q", got)
	}
}

func TestAnyStringSurvivesYAML(t *testing.T) {
	tricky := rapid.StringOf(rapid.SampledFrom([]rune("ay1 \t\n\r#:-'\"|é\u2028\u0085")))
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(tricky, rapid.String()).Draw(t, "text")
		written, err := emitYAML([]*item{sortedItem("", map[string]any{"k": []any{map[string]any{"v": text}}})}, 0)
		if err != nil {
			t.Fatal(err)
		}
		documents, err := manifest.Parse(manifest.NewSource("a.yaml", written))
		if err != nil || documents[0].Get("k", "0", "v").String() != text || !documents[0].Get("k", "0", "v").Is(manifest.String) {
			t.Fatalf("%q was written as %q (%v)", text, written, err)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(".ini", []byte("#\n# a banner\n#\nkey = value"))
	stored := must(os.ReadFile("testdata/landfall-1.yaml"))(f)
	f.Add("a.yaml", stored)
	for name, text := range samples {
		f.Add(name, []byte(text))
		f.Add(name, []byte(strings.Replace(text, "1", Marker+"AA==,type:str]", 1)+"sops_mac=x\nsops_age__list_0__map_enc=x\n"))
	}
	f.Fuzz(func(t *testing.T, name string, data []byte) {
		source := manifest.NewSource(name, data)
		if content, err := ParseToSeal(source, data, FormatOf(name)); err == nil {
			content.Nodes()
			content.Exposed(defaultScope)
			_, _ = content.Bytes(Layout{})
		}
		file, _ := Parse(source)
		if file == nil {
			return
		}
		for _, part := range file.Split() {
			if masked, err := part.Mask("masked"); err == nil && len(masked.Nodes()) != len(part.Content().Nodes()) {
				t.Error("masking changed the number of documents")
			}
			if m, err := part.metadata(); err == nil {
				if _, err := part.decrypt(m, make([]byte, dataKeySize)); err == nil {
					t.Error("a file opened with the wrong key")
				}
			}
		}
	})
}

func TestABinaryFileMayHaveAnyName(t *testing.T) {
	policy := policyOf(t, "age: "+withAgeKey(t))
	const text = "{{ a: template }}\n"
	content := must(ParsePlain(manifest.NewSource("a", nil), []byte(text), Binary))(t)
	stored := string(must(Seal(t.Context(), userKeys(), content, policy, Layout{}))(t))
	for _, name := range []string{"a.yaml", "a.json", "a.env", "a.ini", "a"} {
		if got := decryptText(t, name, stored); got != text {
			t.Errorf("%s gives %q", name, got)
		}
	}
}

func TestJSONWithTheOneKeyDataIsNotBinary(t *testing.T) {
	bothWays(t, "a.json", `{"data": "text"}`, "age: "+withAgeKey(t))
}

func TestABareCommentAddsNoElementToAList(t *testing.T) {
	rule := "age: " + withAgeKey(t)
	stored := sealText(t, "a.yaml", "hosts:\n  - a\n  #\n  - b\n", rule)
	if got := runSOPS(t, "decrypt", "a.yaml", stored, rule); got != "hosts:\n    - a\n    - b\n" {
		t.Errorf("sops reads %q", got)
	}
}

func TestINIIsRefusedIfPartOfItWouldBeLost(t *testing.T) {
	for text, want := range map[string]string{
		"[db]\npassword = hunter#2\n":           "cut the value of password in [db] short",
		"[db]\npassword = \"hunter;2\"\n":       "cut the value of password in [db] short",
		"[db]\npassword = #hunter\n":            "cut the value of password in [db] short",
		"[php]\nextension = a\nextension = b\n": "only the last extension of [php]",
		"[db]\npassword = `hunter#2`\n":         "no error",
		"[db]\nuser = app ; a comment\n":        "no error",
		"[peer]\nkey = a\n[peer]\nkey = b\n":    "no error",
	} {
		_, err := ParseToSeal(manifest.NewSource("a.ini", nil), []byte(text), INI)
		if got := explain(err); !strings.Contains(got, want) || strings.Contains(got, "hunter") {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
