package sops

import (
	"encoding/base64"
	"encoding/json"
	"index/suffixarray"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"landfall/internal/manifest"
)

// embeddedSecret refuses a plain value that is a whole Secret in JSON, as kubectl and kapp leave in
// an annotation. That shows without a key, and also where the copy is of older values.
func (g guard) embeddedSecret() error {
	for _, leaf := range g.content.leaves(g.scope.covers()) {
		text := leaf.text()
		if leaf.sealed || !strings.HasPrefix(strings.TrimSpace(text), "{") || !strings.Contains(text, `"Secret"`) || g.allows(leaf.name) {
			continue
		}
		embedded, err := parseText(leaf.at.Source, []byte(text), JSON)
		if err == nil && embedded.secretValues(func(value item, _ leafSite) bool { return declaredType(value.text()) == "" }) != nil {
			return manifest.Errorf(g.content.Position(), "%s%s is not encrypted, and holds a Secret's values", leaf.name, onLine(leaf.at)).
				WithHint("remove it: whoever applies the object writes it anew")
		}
	}
	return nil
}

// readableCopy refuses a plain value or comment that holds a value which is, or was, encrypted.
func (g guard) readableCopy() error {
	leaves := g.content.leaves(g.scope.covers())
	readable := indexLeaves(leaves, func(leaf leafAt) bool { return !leaf.sealed && !g.allows(leaf.name) })
	if len(readable.leaves) == 0 {
		return nil
	}
	public := indexLeaves(leaves, func(leaf leafAt) bool { return !leaf.sealed && namesObject(leaf.path) })
	searched := map[string]bool{}
	for _, leaf := range slices.Concat(leaves, g.earlierLeaves()) {
		if !leaf.sealed || leaf.kind == commentItem || namesObject(leaf.path) || g.allows(leaf.name) {
			continue
		}
		key := leaf.path[len(leaf.path)-1]
		for _, value := range withDecoded(leaf.text()) {
			if searched[value] || !isSecret(key, value, public) {
				continue
			}
			searched[value] = true
			if holder := readable.holder(value); holder != nil {
				return manifest.Errorf(g.content.Position(), "%s%s is not encrypted, and holds the value of %s", holder.name, onLine(holder.at), leaf.name).
					WithHint("remove the copy, or have the rule in .sops.yaml cover it; if the value is no secret, pass --allow-plain %q", leaf.name)
			}
		}
	}
	return nil
}

// namesObject reports whether a path is one by which a Kubernetes object is known and selected.
func namesObject(path []string) bool {
	path = withinItems(path)
	if len(path) == 1 {
		return slices.Contains([]string{"apiVersion", "kind", "type"}, path[0])
	}
	return path[0] == "metadata" && slices.Contains([]string{"name", "namespace", "labels"}, path[1])
}

const (
	// minWord is the shortest value that is looked for as a word of a text. A shorter one must be all of it.
	minWord = 4
	// minInside is the shortest value that is also looked for inside a word.
	minInside = 8
)

var keyMeanings = sync.OnceValues(func() (credential, setting *regexp.Regexp) {
	return regexp.MustCompile(`(?i)pass|pwd?$|token|secret|credential|key$|pin$`),
		regexp.MustCompile(`(?i)(user|login|host|port|database|db|name|namespace|region|env|environment|type|kind|driver|engine|provider|mode|project|domain|bucket|level)$`)
})

// isSecret tells a value whose copy is a leak from one that is only encrypted along with the rest:
// the user "grafana" in a Secret of that name, a port, or "true".
func isSecret(key, value string, public textIndex) bool {
	credential, setting := keyMeanings()
	switch {
	case value == "" || strings.EqualFold(key, value) || slices.Contains([]string{"true", "false", "null", "none"}, strings.ToLower(value)):
		return false
	case setting.MatchString(key):
		return false
	case credential.MatchString(key):
		return len(value) >= minInside || public.holder(value) == nil
	}
	const longestPort = 5
	isSmallNumber := len(value) <= longestPort && strings.Trim(value, "0123456789") == ""
	return len(value) >= minWord && !isSmallNumber && public.holder(value) == nil
}

// withDecoded returns a text and, if it is base64, what it stands for.
func withDecoded(text string) []string {
	texts := []string{strings.TrimSpace(text)}
	if decoded, err := base64.StdEncoding.DecodeString(texts[0]); err == nil {
		texts = append(texts, strings.TrimSpace(string(decoded)))
	}
	return texts
}

// textIndex finds texts in some leaves, in a time that does not grow with their number.
type textIndex struct {
	index  *suffixarray.Index
	leaves []leafAt
	ends   []int // of each leaf's text
}

const separator = "\x00"

func indexLeaves(leaves []leafAt, wanted func(leafAt) bool) textIndex {
	var t textIndex
	joined := []byte(separator)
	for _, leaf := range leaves {
		if wanted(leaf) && declaredType(leaf.text()) == "" {
			joined = append(joined, strings.Join(withDecoded(leaf.text()), separator)+separator...)
			t.leaves, t.ends = append(t.leaves, leaf), append(t.ends, len(joined)-1)
		}
	}
	t.index = suffixarray.New(joined)
	return t
}

// holder returns the first leaf that holds a value, as it is or in a common encoding, or nil.
func (t textIndex) holder(value string) *leafAt {
	forms := []string{separator + value + separator}
	if len(value) >= minWord {
		quoted, _ := json.Marshal(value) // every string has a JSON form
		forms = []string{value, string(quoted[1 : len(quoted)-1]), url.QueryEscape(value), base64.StdEncoding.EncodeToString([]byte(value))}
	}
	text := t.index.Bytes()
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	for _, form := range slices.Compact(forms) {
		starts := t.index.Lookup([]byte(form), -1)
		if len(value) >= minWord && len(value) < minInside {
			starts = slices.DeleteFunc(starts, func(start int) bool { return inWord(start-1) || inWord(start+len(form)) })
		}
		if len(starts) > 0 && len(t.leaves) > 0 {
			i, _ := slices.BinarySearch(t.ends, slices.Min(starts)+1)
			return &t.leaves[min(i, len(t.leaves)-1)]
		}
	}
	return nil
}
