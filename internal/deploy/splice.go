package deploy

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"
)

// A splice is a rendered text with its made-up parts, and what the live text has for each.
type splice struct {
	rendered string
	encoded  int // how often base64 was taken off
	parts    []span
	found    []counterpart
}

// newSplice takes the parts from the difference between two renderings, and more exactly from any answers that are printed as they are.
func newSplice(rendered, varied, live string, answers []*answer) splice {
	s := splice{}
	for {
		a, b, c := layers(rendered), layers(varied), append(layers(live), "")
		if len(a) < 2 || len(b) < 2 || live != "" && len(c) < 3 || !isText(a[1]) || !isText(b[1]) {
			break
		}
		rendered, varied, live, s.encoded = a[1], b[1], c[1], s.encoded+1
	}
	s.rendered, s.parts = rendered, madeUpParts(rendered, varied)
	prints := printsIn(rendered, answers)
	s.parts = filter(s.parts, func(part span) bool {
		return !slices.ContainsFunc(prints, func(one printed) bool { return one.overlaps(part) })
	})
	for _, one := range prints {
		s.parts = append(s.parts, one.span)
	}
	slices.SortFunc(s.parts, func(a, b span) int { return a.start - b.start })
	if len(runs(blotOut(rendered, s.parts), isAlphanumeric)) == 0 { // nothing real is in it
		s.parts = []span{{0, len(rendered)}}
	}
	s.found = counterparts(rendered, s.parts, live)
	// When a list grows at its start, the new entry is answered with what now belongs to the next one.
	others := madeUpParts(varied, rendered)
	for i, made := range s.made() {
		isTaken := slices.ContainsFunc(s.found, func(found counterpart) bool { return found.text == made })
		if s.found[i] == (counterpart{}) && isTaken && len(others) == len(s.parts) {
			s.found[i].text = others[i].of(varied)
		}
	}
	return s
}

func isText(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return r < '\t' })
}

func (s splice) made() (texts []string) {
	for _, part := range s.parts {
		texts = append(texts, part.of(s.rendered))
	}
	return texts
}

// follow takes in the digests of the parts, and of the whole text, as they were last rendered. It
// reports false if a live part can be neither kept nor replaced without the risk of a loss.
func (s splice) follow(before []string) bool {
	wasRendered := func(text string) bool { return slices.Contains(before, digestOf(text)) }
	for i, made := range s.made() {
		switch found := &s.found[i]; {
		case found.unclear:
			return false
		case found.text == "", found.text == made, len(before) == 0, wasRendered(made), wasRendered(s.rendered):
		case wasRendered(found.text): // the live part came from these very results, so what differs is real
			found.text = made
		default:
			return false
		}
	}
	return true
}

// text returns the rendered text with the live parts. shared, which may be nil, carries them from field to field.
func (s splice) text(shared map[string]string) string {
	text := s.rendered
	for i, part := range slices.Backward(s.parts) {
		made, held := part.of(s.rendered), s.found[i].text
		if held == "" {
			held = shared[made]
		} else if shared != nil && len(made) >= shortestResult {
			shared[made] = held
		}
		if held != "" {
			text = text[:part.start] + held + text[part.end:]
		}
	}
	for range s.encoded {
		text = base64.StdEncoding.EncodeToString([]byte(text))
	}
	return text
}
