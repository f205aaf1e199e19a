package deploy

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// counterpart is what an older text has in the place of a made-up part. Its text is empty if the part is new.
type counterpart struct {
	text string
	// unclear says that the older text may have one, but that nothing around it tells.
	unclear bool
}

// A search looks for the made-up parts of a text in an older version of it, by what stands around them.
type search struct {
	text, older string
	real        string // the text without those parts
	context     string // less all else that looks made up, which may have moved
	claimed     []span // of the older text
}

// match is a guess that a span of the older text is the counterpart of a part.
type match struct {
	part int
	at   span
	// likeness counts what agrees, the weightiest first: the name before it, the rest of the line, and the lines around.
	likeness [4]int
}

func counterparts(text string, parts []span, older string) []counterpart {
	found := make([]counterpart, len(parts))
	if older == "" {
		return found
	}
	if len(parts) == 1 && parts[0] == (span{0, len(text)}) {
		return []counterpart{{text: narrowed(older, text)}}
	}
	s := search{text: text, older: older, real: blotOut(text, parts)}
	s.context = blotOut(s.real, filter(runs(text, isAlphanumeric), func(word span) bool {
		return word.end-word.start >= 2*shortestResult && strings.ContainsAny(word.of(text), "0123456789")
	}))
	var matches []match
	for i, part := range parts {
		for _, at := range candidates(part.of(text), text[:part.start], text[part.end:], older) {
			if likeness, possible := s.compare(part, at); possible {
				matches = append(matches, match{i, at, likeness})
			}
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return slices.Compare(b.likeness[:], a.likeness[:]) })
	for _, m := range matches {
		if found[m.part].text == "" && !s.isClaimed(m.at) {
			found[m.part].text, s.claimed = narrowed(m.at.of(older), parts[m.part].of(text)), append(s.claimed, m.at)
		}
	}
	for i, part := range parts {
		made := part.of(text)
		switch start := strings.Index(older, made); {
		case found[i].text != "", len(made) < shortestResult:
		case start >= 0 && !s.isClaimed(span{start, start + len(made)}):
			found[i].text = made
		default:
			found[i].unclear = s.mayHaveHeld(part)
		}
	}
	return found
}

// narrowed returns the made-up text itself if the older one holds it: the rest was real, and has been removed.
func narrowed(older, made string) string {
	if len(made) >= shortestResult && strings.Contains(older, made) {
		return made
	}
	return older
}

func blotOut(text string, parts []span) string {
	blotted := []byte(text)
	for _, part := range parts {
		clear(blotted[part.start:part.end])
	}
	return string(blotted)
}

func (s *search) isClaimed(at span) bool {
	return slices.ContainsFunc(s.claimed, at.overlaps)
}

// isReal reports whether a span of the older text is still there, as something that is not made up.
func (s *search) isReal(at span) bool {
	line := lastLine(s.older[:at.start]) + at.of(s.older) + firstLine(s.older[at.end:])
	return strings.Contains("\n"+s.real+"\n", "\n"+line+"\n") || at.end-at.start >= shortestResult && strings.Contains(s.real, at.of(s.older))
}

func firstLine(text string) string { line, _, _ := strings.Cut(text, "\n"); return line }

func lastLine(text string) string { return text[strings.LastIndex(text, "\n")+1:] }

// label returns the end of a line from its last word on, such as "password = ".
func label(line string) string {
	words := runs(line, isAlphanumeric)
	if len(words) == 0 {
		return ""
	}
	return line[words[len(words)-1].start:]
}

func (s *search) compare(part, at span) (likeness [4]int, possible bool) {
	made, before, after := part.of(s.text), s.real[:part.start], s.real[part.end:]
	held, olderBefore, olderAfter := at.of(s.older), s.older[:at.start], s.older[at.end:]
	// The ends of a text count as ends of a line.
	left, right := commonSuffix("\n"+before, "\n"+olderBefore), commonPrefix(after+"\n", olderAfter+"\n")
	name, following := label(lastLine(before)), runs(firstLine(after), isAlphanumeric)
	named := name != "" && name == label(lastLine(olderBefore))
	followed := len(following) > 0 && following[0].end <= right
	sameLength := len(held) == len(made)
	isWord := (left > 0 || !isAlphanumeric(byteAt(s.older, at.start-1))) && (right > 0 || !isAlphanumeric(byteAt(s.older, at.end)))
	possible = strings.HasPrefix(made, "-----BEGIN ") || left > 0 && right > 0 && (sameLength || named || followed) || sameLength && isWord && (named || followed)
	count := func(agrees bool) int { return map[bool]int{true: 1}[agrees] }
	return [4]int{
		count(named) * min(left, len(lastLine(before))+1),
		min(left, len(lastLine(before))+1) + min(right, len(firstLine(after))+1) + count(sameLength),
		commonSuffix("\n"+s.context[:part.start], "\n"+olderBefore) + commonPrefix(s.context[part.end:]+"\n", olderAfter+"\n"),
		count(held == made),
	}, possible && !s.isReal(at)
}

// mayHaveHeld reports whether something has left the text that follows the part's label, or is long enough to have been it.
func (s *search) mayHaveHeld(part span) bool {
	isGone := func(at span) bool { return at.end > at.start && !s.isClaimed(at) && !s.isReal(at) }
	name := label(lastLine(s.text[:part.start]))
	for start := range len(s.older) {
		if name != "" && strings.HasSuffix(s.older[:start], name) && label(lastLine(s.older[:start])) == name &&
			!s.isClaimed(span{start, start + 1}) && isGone(span{start, start + len(firstLine(s.older[start:]))}) {
			return true
		}
	}
	return slices.ContainsFunc(runs(s.older, alphabetOf(part.of(s.text))), func(at span) bool {
		return at.end-at.start >= part.end-part.start && isGone(at)
	})
}

// alphabetOf returns a test for the bytes of which texts like this one are made.
func alphabetOf(sample string) func(byte) bool {
	return func(c byte) bool { return isAlphanumeric(c) || strings.IndexByte(sample, c) >= 0 }
}

var quoted = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"`) })

// candidates returns the spans of the older text that look like the made-up part.
func candidates(made, before, after, older string) (found []span) {
	if block := pemBlock().FindString(made); block != "" && strings.HasPrefix(made, block) {
		kind, _, _ := strings.Cut(block[len("-----"):], "-----")
		for _, at := range pemBlock().FindAllStringIndex(older, -1) {
			if strings.HasPrefix(older[at[0]:], "-----"+kind) {
				found = append(found, span{at[0], at[1] + commonPrefix(made[len(block):], older[at[1]:])})
			}
		}
		return found
	}
	// Runs of the same alphabet, less what is glued to the part.
	alphabet := alphabetOf(made)
	prefix := before[len(strings.TrimRightFunc(before, func(r rune) bool { return r < 0x80 && alphabet(byte(r)) })):]
	suffix := after[:len(after)-len(strings.TrimLeftFunc(after, func(r rune) bool { return r < 0x80 && alphabet(byte(r)) }))]
	isGlued := isAlphanumeric(byteAt(before, len(before)-1)) || isAlphanumeric(byteAt(after, 0)) // then only its length tells where it ends
	for _, run := range runs(older, alphabet) {
		word := run.of(older)
		length := len(word) - len(prefix) - len(suffix)
		if (length == len(made) || length > 0 && !isGlued) && strings.HasPrefix(word, prefix) && strings.HasSuffix(word, suffix) {
			found = append(found, span{run.start + len(prefix), run.end - len(suffix)})
		}
	}
	if strings.HasSuffix(before, `"`) && strings.HasPrefix(after, `"`) {
		for _, at := range quoted().FindAllStringIndex(older, -1) {
			found = append(found, span{at[0] + 1, at[1] - 1})
		}
	}
	// One sample does not show the whole alphabet. So any text of its length will do, if it is one word and is edged as the part is.
	for start := 0; start+len(made) <= len(older); start++ {
		at := span{start, start + len(made)}
		edged := byteAt(before, len(before)-1) == byteAt(older, start-1) && byteAt(after, 0) == byteAt(older, at.end)
		if edged && !strings.Contains(at.of(older), "\n") && (!strings.Contains(at.of(older), " ") || strings.ContainsFunc(made, isRare)) {
			found = append(found, at)
		}
	}
	return found
}

// byteAt takes the ends of a text for ends of a line.
func byteAt(text string, i int) byte {
	if i < 0 || i >= len(text) {
		return '\n'
	}
	return text[i]
}

// isRare is true of what only randAscii and dates print.
func isRare(r rune) bool {
	return r > 'z' || !isAlphanumeric(byte(r)) && !strings.ContainsRune("+/=.$-", r)
}
