package deploy

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// This file tells the made-up parts of a text from the rest.

// span is a range of bytes.
type span struct{ start, end int }

func (s span) of(text string) string { return text[s.start:s.end] }

func (s span) overlaps(other span) bool { return s.start < other.end && other.start < s.end }

var pemBlock = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)-----BEGIN [A-Z ]+-----.*?-----END [A-Z ]+-----`)
})

func isAlphanumeric(c byte) bool {
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}

// runs returns the longest spans of bytes that pass a test.
func runs(text string, within func(byte) bool) (found []span) {
	for i := range len(text) {
		switch {
		case !within(text[i]):
		case len(found) > 0 && found[len(found)-1].end == i:
			found[len(found)-1].end++
		default:
			found = append(found, span{i, i + 1})
		}
	}
	return found
}

func commonPrefix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func commonSuffix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}

// madeUpParts returns the parts of a text that differ when it is rendered with other made-up values.
func madeUpParts(text, varied string) (parts []span) {
	// A key or certificate is one part. Its length varies, so it is blotted out of the comparison.
	blocks := pemBlock().FindAllString(varied, -1)
	for _, at := range pemBlock().FindAllStringIndex(text, -1) {
		block := span{at[0], at[1]}
		if len(blocks) > 0 && blocks[0] != block.of(text) {
			parts, varied = append(parts, block), strings.Replace(varied, blocks[0], block.of(text), 1)
		}
		blocks = blocks[min(1, len(blocks)):]
	}
	lines, others := strings.SplitAfter(text, "\n"), strings.SplitAfter(varied, "\n")
	if len(lines) != len(others) {
		return madeUpWords(text, varied)
	}
	offset := 0
	for i, line := range lines {
		for _, part := range madeUpWords(line, others[i]) {
			parts = append(parts, span{offset + part.start, offset + part.end})
		}
		offset += len(line)
	}
	slices.SortFunc(parts, func(a, b span) int { return a.start - b.start })
	return parts
}

// madeUpWords cuts what lies between the first difference and the last at each word that both texts have.
func madeUpWords(text, varied string) (parts []span) {
	if text == varied {
		return nil
	}
	start := commonPrefix(text, varied)
	for start > 0 && isAlphanumeric(text[start-1]) {
		start--
	}
	tail := commonSuffix(text[start:], varied[start:])
	for tail > 0 && isAlphanumeric(text[len(text)-tail]) {
		tail--
	}
	middle, other := text[start:len(text)-tail], varied[start:len(varied)-tail]
	words, others := runs(middle, isAlphanumeric), runs(other, isAlphanumeric)
	const shortestWord = 3 // base64 has shorter ones by chance
	isShared := func(i int) bool {
		word := words[i].of(middle)
		if len(words) == len(others) {
			return word == others[i].of(other)
		}
		return len(word) >= shortestWord && slices.ContainsFunc(others, func(s span) bool { return s.of(other) == word })
	}
	open := false
	for i, word := range words {
		switch {
		case isShared(i):
			open = false
		case open && (len(words) != len(others) || !strings.ContainsAny(middle[words[i-1].end:word.start], " \t\n")):
			parts[len(parts)-1].end = start + word.end
		default:
			parts, open = append(parts, span{start + word.start, start + word.end}), true
		}
	}
	if len(parts) == 0 {
		return []span{{start, start + len(middle)}}
	}
	parts[0].start, parts[len(parts)-1].end = start, start+len(middle)
	return parts
}
