package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"landfall/internal/secret/sops"
)

// Redacted takes the place of a secret in a message.
const Redacted = "[redacted]"

const (
	// minSecret is the shortest text that is hidden. Hiding "1" or "no" would garble every
	// message, and show by the gaps what the value is.
	minSecret = 4
	// minAnywhere is the shortest text that is also hidden inside a longer word.
	minAnywhere = 8
)

// Redactor hides known secrets in texts: whole, line by line, quoted, and in base64.
// It is safe for concurrent use. Adding is cheap; the work is done by the first Redact.
type Redactor struct {
	mutex   sync.Mutex
	pending []string
	known   map[string]bool
	forms   map[string][]string // by their first minSecret bytes
}

// NewRedactor returns a Redactor that knows the given values.
func NewRedactor(values ...string) *Redactor {
	return &Redactor{pending: slices.Clone(values), known: map[string]bool{}, forms: map[string][]string{}}
}

// Add makes values known.
func (r *Redactor) Add(values ...string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.pending = append(r.pending, values...)
}

// AddContent makes a decrypted file's values known, but for those that identify an object: messages
// must be able to name it.
func (r *Redactor) AddContent(content *sops.Content) {
	var values []string
	var readable [][]string
	if content.HoldsObjects() {
		readable = identityPaths()
	}
	content.Secrets(func(path []string, text string) {
		if !slices.ContainsFunc(readable, func(other []string) bool { return slices.Equal(path, other) }) {
			values = append(values, text)
		}
	})
	r.Add(values...)
}

func (r *Redactor) empty() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return len(r.pending) == 0 && len(r.forms) == 0
}

// Redact returns the text with each stretch that holds a secret replaced.
func (r *Redactor) Redact(text string) string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.index()
	var out strings.Builder
	hiddenTo := -1
	for i := range len(text) {
		if end := r.matchEnd(text, i); end > 0 {
			if i > hiddenTo {
				out.WriteString(Redacted)
			}
			hiddenTo = max(hiddenTo, end)
		}
		if i >= hiddenTo {
			out.WriteByte(text[i])
		}
	}
	return out.String()
}

// matchEnd returns the end of the longest secret that starts at an index, or 0.
func (r *Redactor) matchEnd(text string, start int) (longest int) {
	for _, form := range r.forms[text[start:min(start+minSecret, len(text))]] {
		end := start + len(form)
		if strings.HasPrefix(text[start:], form) && (len(form) >= minAnywhere || !isWordByte(text, start-1) && !isWordByte(text, end)) {
			longest = max(longest, end)
		}
	}
	return longest
}

func isWordByte(text string, i int) bool {
	return i >= 0 && i < len(text) && text[i] < unicode.MaxASCII && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
}

func (r *Redactor) index() {
	for _, value := range r.pending {
		r.learn(value)
		// A value of a Secret's data is base64 for the real secret.
		if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
			r.learn(string(decoded))
		}
	}
	r.pending = nil
}

func (r *Redactor) learn(value string) {
	if len(value) < minSecret {
		return
	}
	for _, piece := range pieces(value) {
		for _, form := range spellings(piece) {
			if len(form) >= minSecret && !r.known[form] {
				r.known[form] = true
				r.forms[form[:minSecret]] = append(r.forms[form[:minSecret]], form)
			}
		}
	}
}

// pieces returns a value and the parts of it that a parser may quote: its lines, and what follows
// a name on each.
func pieces(value string) []string {
	all := []string{value, strings.TrimSpace(value)}
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if len(line) >= minAnywhere {
			all = append(all, line)
		}
		if i := strings.IndexAny(line, "=:"); i >= 0 {
			if rest := strings.Trim(line[i+1:], ` "',`); len(rest) >= minAnywhere {
				all = append(all, rest)
			}
		}
	}
	return slices.Compact(all)
}

// spellings returns the ways in which libraries and servers print a text.
func spellings(text string) []string {
	if len(text) < minSecret {
		return nil
	}
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	asJSON, _ := json.Marshal(text) // every string has a JSON form
	all := []string{
		text, inner(strconv.Quote(text)), inner(string(asJSON)), inner(strconv.Quote(inner(string(asJSON)))),
		strings.ReplaceAll(text, "'", "''"), url.QueryEscape(text), base64.StdEncoding.EncodeToString([]byte(text)),
	}
	const yamlShows, longestAsNumbers = 7, 1024
	if len(text) > yamlShows {
		all = append(all, text[:yamlShows]+"...")
	}
	if len(text) <= longestAsNumbers {
		all = append(all, inner(fmt.Sprintf("%d", []byte(text))))
	}
	const kustomizeWidth = 70 // it breaks base64 into lines
	if encoded := base64.StdEncoding.AppendEncode(nil, []byte(text)); len(encoded) > kustomizeWidth {
		for line := range slices.Chunk(encoded, kustomizeWidth) {
			all = append(all, string(line))
		}
	}
	// Inside a longer base64 text, a secret starts at any of three offsets in a group.
	for skip := range 3 {
		whole := text[skip : skip+(len(text)-skip)/3*3]
		if encoded := base64.StdEncoding.EncodeToString([]byte(whole)); len(encoded) >= minAnywhere {
			all = append(all, encoded)
		}
	}
	return all
}

// Writer redacts what is written through it.
type Writer struct {
	redactor *Redactor
	out      io.Writer
	mutex    sync.Mutex
	partial  []byte
}

// Writer returns a writer that redacts. Once a secret is known it holds back an unfinished line,
// since a secret may straddle two writes.
func (r *Redactor) Writer(out io.Writer) *Writer { return &Writer{redactor: r, out: out} }

// Write implements io.Writer.
func (w *Writer) Write(data []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.redactor.empty() {
		return w.out.Write(data)
	}
	finished := bytes.LastIndexAny(data, "\r\n") + 1
	var err error
	if finished > 0 {
		_, err = io.WriteString(w.out, w.redactor.Redact(string(w.partial)+string(data[:finished])))
		w.partial = w.partial[:0]
	}
	w.partial = append(w.partial, data[finished:]...)
	return len(data), err
}

// Fd returns the descriptor behind the writer, so that a terminal can be told, or an invalid one.
func (w *Writer) Fd() uintptr {
	if file, ok := w.out.(interface{ Fd() uintptr }); ok {
		return file.Fd()
	}
	return ^uintptr(0)
}
