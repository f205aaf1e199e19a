package upkeep

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/getsops/sops/v3/decrypt"
	"go.yaml.in/yaml/v3"
	"gopkg.in/ini.v1"

	"landfall/internal/secret/sops"
	"landfall/internal/testenv"
)

// A trial is one file's life: random commands, under random rules, on random text. Whatever landfall
// then writes is judged without landfall's code, by sops's library and the formats' own parsers.
type trial struct {
	repo
	random *rand.Rand
	format sops.Format
	name   string
	// typed is what the user has typed for each key, as the text that they mean.
	typed map[string]string
	// open gives the file to sops.
	open   func(path string, format sops.Format) ([]byte, error)
	counts map[string]int
	serial int
}

// oddValues are typed as they stand. What is meant is the second text, or else the first.
var oddValues = map[sops.Format][][2]string{
	sops.YAML: {
		{"012345"}, {"123456789012345678901234"}, {"8273645e12"}, {"1.10"}, {"0x1F"}, {"1_000"}, {"+7"}, {"2.0"}, {"12345678901234567890"},
		{"1234567890123456789"}, {"42"}, {"1.5"}, {"true"}, {"2024-01-01"}, {"2024-01-01T10:00:00Z"}, {"no"}, {"pa#ss"},
		{`""`, ""}, {`"012345"`, "012345"}, {`"pa #ss"`, "pa #ss"}, {`"\n lead\r\n"`, "\n lead\r\n"}, {"|\n  one\n\n   two", "one\n\n two\n"}, {`'é☃: '`, "é☃: "},
	},
	sops.JSON: {
		{"1234567890123456789"}, {"9007199254740993"}, {"123456789012345678901234"}, {"1.10"}, {"1e3"}, {"-0"}, {"42"}, {"1.5"}, {"true"},
		{`""`, ""}, {`"012345"`, "012345"}, {`"a\nb#<&>"`, "a\nb#<&>"}, {"\"a\xffb\"", "a\xffb"},
	},
	sops.Dotenv: {{"012345"}, {""}, {"pa#ss"}, {"pa #ss "}, {`"quoted"`}, {`a\nb`}, {`C:\\new`}, {"a=b"}, {" lead"}, {"123456789012345678901234"}},
	sops.INI: {
		{"012345"}, {""}, {"pa#ss"}, {"pa;ss"}, {"`pa#ss`", "pa#ss"}, {`ends\`}, {"a=b"}, {"%(a)s"}, {"1.10"},
		{"\"\"\"one\ntwo\"\"\"", "one\ntwo"}, {"`'single'`", "'single'"}, {`" lead"`, " lead"},
	},
	sops.Binary: {{"\x00\xff"}, {"a\r\n"}, {""}, {"012345"}, {"# a\n"}},
}

var (
	trialKeys   = []string{"password", "token", "data", "note", "a_unencrypted", "b_enc"}
	trialScopes = []string{
		"", "", "encrypted_regex: ^(data|stringData)$", "encrypted_regex: ^(password|token)$", "encrypted_regex: .", "encrypted_suffix: _enc",
		"unencrypted_regex: ^note$", "unencrypted_suffix: word", "encrypted_regex: ^(password|data)$, mac_only_encrypted: true",
		"encrypted_comment_regex: mark", "unencrypted_comment_regex: mark",
	}
)

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

const canary = "canary-"

// draw returns a plaintext, and what it means by each key. Canaries are new, or copies of others.
func (tr *trial) draw() (string, map[string]string) {
	var lines []string
	meant := map[string]string{}
	canaries := slices.DeleteFunc(slices.Sorted(maps.Values(tr.typed)), func(text string) bool { return !strings.HasPrefix(text, canary) })
	anchor := ""
	for _, i := range tr.random.Perm(len(trialKeys))[:2+tr.random.IntN(3)] {
		key := trialKeys[i]
		tr.serial++
		text := fmt.Sprintf("%s%04d", canary, tr.serial)
		typed := ""
		switch roll := tr.random.IntN(12); {
		case roll < 4:
			odd := pick(tr.random, oddValues[tr.format])
			typed, text = odd[0], odd[1]
			if text == "" && typed != `""` {
				text = typed
			}
		case roll == 4 && len(canaries) > 0:
			copied := pick(tr.random, canaries)
			text = pick(tr.random, []string{copied, "db://app:" + copied + "@host", base64.StdEncoding.EncodeToString([]byte(copied))})
		case roll == 5 && tr.format == sops.YAML && anchor != "":
			typed, text = "*shared", anchor
		case tr.format == sops.YAML && anchor == "":
			typed, anchor, canaries = "&shared "+text, text, append(canaries, text)
		default:
			canaries = append(canaries, text)
		}
		meant[key] = text
		lines = append(lines, tr.comment(canaries)+tr.entry(key, typed, text))
	}
	text := strings.Join(lines, "\n") + "\n"
	switch tr.format {
	case sops.JSON:
		text = "{" + strings.Join(lines, ",") + "}"
	case sops.INI:
		text = "[s]\n" + text
	case sops.Binary:
		meant = map[string]string{"data": text}
	}
	return text, meant
}

func (tr *trial) comment(canaries []string) string {
	switch roll := tr.random.IntN(12); {
	case tr.format == sops.JSON:
	case roll < 2:
		return "# mark\n"
	case roll == 2 && len(canaries) > 0:
		return "# was " + pick(tr.random, canaries) + "\n"
	}
	return ""
}

func (tr *trial) entry(key, typed, text string) string {
	switch {
	case typed == "" && tr.format == sops.JSON:
		typed = `"` + text + `"`
	case typed == "":
		typed = text
	}
	return fmt.Sprintf(map[sops.Format]string{sops.YAML: "%s: %s", sops.JSON: "%q: %s", sops.Dotenv: "%s=%s", sops.INI: "%s = %s", sops.Binary: "%s%s"}[tr.format], key, typed)
}

// valuesOf returns the text of each value of a file, encrypted or not, but for its metadata.
func (tr *trial) valuesOf(format sops.Format, text []byte) map[string]string {
	values := map[string]string{}
	var err error
	switch format {
	case sops.YAML:
		var nodes map[string]yaml.Node
		err = yaml.Unmarshal(text, &nodes)
		for key, node := range nodes {
			values[key] = node.Value
		}
	case sops.JSON:
		var fields map[string]json.RawMessage
		err = json.Unmarshal(text, &fields)
		for key, field := range fields {
			value := string(field)
			_ = json.Unmarshal(field, &value) // what is no string stays as it is spelt
			values[key] = value
		}
	case sops.Dotenv:
		for line := range strings.Lines(string(text)) {
			if key, value, ok := strings.Cut(strings.TrimSuffix(line, "\n"), "="); ok && key[0] != '#' {
				values[key] = value
			}
		}
	case sops.INI:
		file, failure := ini.Load(text)
		err = failure
		if err == nil {
			values = file.Section("s").KeysHash()
		}
	case sops.Binary:
		values["data"] = string(text)
	}
	if err != nil {
		tr.Fatalf("%v in\n%s", err, text)
	}
	maps.DeleteFunc(values, func(key, _ string) bool { return strings.HasPrefix(key, "sops") })
	return values
}

func (tr *trial) stored() (text string, values map[string]string) {
	data, err := os.ReadFile(tr.path(tr.name))
	if err != nil {
		return "", nil
	}
	if tr.format == sops.Binary {
		return string(data), tr.valuesOf(sops.JSON, data)
	}
	return string(data), tr.valuesOf(tr.format, data)
}

func (tr *trial) step() {
	scope := pick(tr.random, trialScopes)
	tr.setRule(scope)
	before, valuesBefore := tr.stored()
	text, meant := tr.draw()
	command := pick(tr.random, []string{"encrypt", "edit", "edit", "rekey", "rekey"})
	var err error
	switch {
	case command == "edit":
		err = tr.edit(tr.name, func(string) string { return text })
	case command == "rekey" && before != "":
		text, meant, err = "", tr.typed, tr.rekey(tr.name, RekeyOptions{Rotate: tr.random.IntN(2) == 0})
	default:
		command, err = "encrypt", tr.encrypt(tr.name, text)
	}
	after, values := tr.stored()
	fail := func(format string, args ...any) {
		tr.Fatalf("%s under %q: %s\nbefore:\n%s\ntyped:\n%s\nafter:\n%s", command, scope, fmt.Sprintf(format, args...), before, text, after)
	}
	if err != nil {
		tr.counts["refused"]++
		if told := explain(err); after != before || strings.Contains(told, canary) {
			fail("the refusal changes the file, or quotes a value: %s", told)
		}
		return
	}
	tr.counts[command]++
	opened, err := tr.open(tr.path(tr.name), tr.format)
	if err != nil {
		fail("sops cannot open it: %v", err)
	}
	if got := tr.valuesOf(tr.format, opened); !maps.Equal(got, meant) {
		fail("sops reads %q, not %q", got, meant)
	}
	secrets := sealedOf(values, meant)
	if command != "encrypt" { // which needs no key, and so does not know the values that it replaces
		secrets = append(secrets, sealedOf(valuesBefore, tr.typed)...)
	}
	for _, secret := range secrets {
		if strings.HasPrefix(secret, canary) && (strings.Contains(after, secret) || strings.Contains(after, base64.StdEncoding.EncodeToString([]byte(secret)))) {
			fail("%s is readable", secret)
		}
	}
	for key, value := range values {
		if isSealed(valuesBefore[key]) && value != "" && !isSealed(value) {
			fail("%s has become plain", key)
		}
	}
	tr.typed = meant
}

func isSealed(value string) bool { return strings.HasPrefix(value, "ENC[") }

// sealedOf returns the texts of the keys that are stored encrypted.
func sealedOf(stored, meant map[string]string) (texts []string) {
	for key, value := range stored {
		if isSealed(value) {
			texts = append(texts, meant[key])
		}
	}
	return texts
}

func runTrials(t *testing.T, seeds uint64, open func(string, sops.Format) ([]byte, error)) {
	for name, format := range map[string]sops.Format{"a.yaml": sops.YAML, "a.json": sops.JSON, "a.env": sops.Dotenv, "a.ini": sops.INI, "a.bin": sops.Binary} {
		t.Run(name, func(t *testing.T) {
			r, counts := newRepo(t), map[string]int{}
			for seed := range seeds {
				tr := &trial{repo: r, random: rand.New(rand.NewPCG(seed, 1)), format: format, name: fmt.Sprint(seed, name), open: open, counts: counts}
				for range 8 {
					tr.step()
				}
			}
			t.Log(counts)
			if counts["encrypt"] == 0 || counts["edit"] == 0 || counts["rekey"] == 0 || counts["refused"] == 0 && format != sops.Binary {
				t.Errorf("the trials prove too little: %v", counts)
			}
		})
	}
}

// sops's library is linked into this package's tests alone: it brings every cloud's SDK.
func TestWhatIsWrittenLosesAndLeaksNothing(t *testing.T) {
	runTrials(t, 60, func(path string, format sops.Format) ([]byte, error) { return decrypt.File(path, string(format)) })
}

// The program is of an older release than the library, and reads numbers otherwise.
func TestTheSOPSProgramOpensWhatIsWritten(t *testing.T) {
	program := testenv.Tool(t, "sops")
	runTrials(t, 6, func(path string, _ sops.Format) ([]byte, error) {
		cmd := exec.CommandContext(t.Context(), program, "decrypt", path)
		cmd.Dir = filepath.Dir(path)
		return cmd.Output()
	})
}
