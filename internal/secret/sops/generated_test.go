package sops

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// The oracle is the program. The library's packages for the format import its root, which links
// gRPC and every cloud's client, and whose init reads /etc/sops.

// A fileWriter makes up plaintext. Its keys are few, so that the rules of a scope often meet them.
type fileWriter struct {
	*rand.Rand
	count int
}

func (w *fileWriter) oneOf(choices ...string) string { return choices[w.IntN(len(choices))] }

// numbered puts a new number in place of each N. A file is refused if it has a readable copy of a secret.
func (w *fileWriter) numbered(choices ...string) string {
	w.count++
	return strings.ReplaceAll(w.oneOf(choices...), "N", fmt.Sprintf("%04d", w.count))
}

func (w *fileWriter) key() string {
	return w.numbered("aN", "dataN", "kN_x", "kN_unencrypted", "éN", "a.b/cN")
}

// scalar is of JSON, and so of YAML too.
func (w *fileWriter) scalar() string {
	return w.numbered(`"word N"`, `""`, `"007"`, `"yes"`, `"null"`, `" a: b #N "`, `"one\nN\n"`, `"<é☃N>"`, `"N\t\\"`, "0", "-12", "2.5", "true", "false", "null", "[]", "{}")
}

func (w *fileWriter) json(depth int, isMap bool) string {
	entries := make([]string, 1+w.IntN(4))
	for i := range entries {
		entries[i] = w.scalar()
		if depth > 0 && w.IntN(2) == 0 {
			entries[i] = w.json(depth-1, w.IntN(2) == 0)
		}
		if isMap {
			entries[i] = fmt.Sprintf("%q: %s", w.key(), entries[i])
		}
	}
	if isMap {
		return "{" + strings.Join(entries, ", ") + "}"
	}
	return "[" + strings.Join(entries, ", ") + "]"
}

func (w *fileWriter) yaml(indent string, depth int, isMap bool) string {
	var out strings.Builder
	for range 1 + w.IntN(4) {
		out.WriteString(w.oneOf("", "", "", indent+"# mark\n", indent+"# other\n") + indent)
		if isMap {
			out.WriteString(w.key() + ":")
		} else {
			out.WriteString("-")
		}
		if depth > 0 && w.IntN(2) == 0 {
			out.WriteString("\n" + w.yaml(indent+"  ", depth-1, w.IntN(2) == 0))
		} else {
			out.WriteString(" " + w.numbered(w.scalar(), w.scalar(), "plain N", "|\n"+indent+"  block N") + "\n")
		}
	}
	return out.String()
}

func (w *fileWriter) dotenv() string {
	var out strings.Builder
	for range 60 {
		out.WriteString(w.oneOf("", "", "# mark\n", "\n") + w.key() + "=" + w.numbered("", "1", "a=N", "word N", "'N'", `line\nN`, "é") + "\n")
	}
	return out.String()
}

func TestGeneratedFilesGoBothWaysWithSOPS(t *testing.T) {
	rule := "age: " + withAgeKey(t)
	for seed, scope := range []string{
		"", "encrypted_suffix: _x", "unencrypted_suffix: _x", "encrypted_regex: ^data", "unencrypted_regex: ^a", "encrypted_regex: ^data\nmac_only_encrypted: true",
	} {
		w := &fileWriter{Rand: rand.New(rand.NewPCG(uint64(seed), 1))}
		var documents, fields []string
		for range 20 {
			documents = append(documents, w.yaml("", 3, true))
			fields = append(fields, fmt.Sprintf("%q: %s", w.key(), w.json(3, true)))
		}
		for name, text := range map[string]string{
			"a.yaml": strings.Join(documents, "---\n"), "a.json": "{" + strings.Join(fields, ",\n") + "}", "a.env": w.dotenv(),
		} {
			t.Run(fmt.Sprint("seed", seed, name), func(t *testing.T) { bothWays(t, name, text, rule+"\n"+scope) })
		}
	}
}
