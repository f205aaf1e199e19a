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

func newSplice(rendered, varied, live string) splice {
	s := splice{}
	for {
		a, b, c := layers(rendered), layers(varied), append(layers(live), "")
		if len(a) < 2 || len(b) < 2 || live != "" && len(c) < 3 || !isText(a[1]) || !isText(b[1]) {
			break
		}
		rendered, varied, live, s.encoded = a[1], b[1], c[1], s.encoded+1
	}
	s.rendered, s.parts = rendered, madeUpParts(rendered, varied)
	if len(runs(blotOut(rendered, s.parts), isAlphanumeric)) == 0 { // nothing real is in it
		s.parts = []span{{0, len(rendered)}}
	}
	s.found = counterparts(rendered, s.parts, live)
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

func (s splice) held() (texts []string) {
	for _, found := range s.found {
		texts = append(texts, found.text)
	}
	return texts
}

func (s splice) isUnclear() bool {
	return slices.ContainsFunc(s.found, func(found counterpart) bool { return found.unclear })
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
