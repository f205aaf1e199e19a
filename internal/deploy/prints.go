package deploy

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/once"
)

// shortestResult is the shortest made-up text that is not found in a field by chance.
const shortestResult = 6

// layers returns a text, what it is base64 for, and so on.
func layers(text string) []string {
	decoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(decoded) == 0 {
		return []string{text}
	}
	return append([]string{text}, layers(string(decoded))...)
}

// A spelling is a way to print a result within a longer text. read gives "" for what write cannot have made.
type spelling struct{ write, read func(string) string }

func spellings() []spelling {
	same := func(text string) string { return text }
	return []spelling{
		{same, same},
		{
			func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) },
			func(text string) string { return append(layers(text), "")[1] },
		},
		{
			func(text string) string { quoted, _ := json.Marshal(text); return string(quoted[1 : len(quoted)-1]) },
			func(text string) (plain string) { _ = json.Unmarshal([]byte(`"`+text+`"`), &plain); return plain },
		},
		{
			func(text string) string { quoted := strconv.Quote(text); return quoted[1 : len(quoted)-1] },
			func(text string) string { plain, _ := strconv.Unquote(`"` + text + `"`); return plain },
		},
	}
}

// spelt is a part of a result in one spelling.
type spelt struct {
	spelling
	written string
}

// spellingsOf returns the different ways to print a part. The longest comes first, as it may hold a plainer one.
func (a *answer) spellingsOf(part int) []spelt {
	if a.spelt[part] == nil {
		for _, spelling := range spellings() {
			a.spelt[part] = append(a.spelt[part], spelt{spelling, spelling.write(a.Result[part])})
		}
		a.spelt[part] = once.DropRepeatsBy(a.spelt[part], func(s spelt) string { return s.written })
		slices.SortStableFunc(a.spelt[part], func(a, b spelt) int { return len(b.written) - len(a.written) })
	}
	return a.spelt[part]
}

// printed is where a part of a result stands in a text.
type printed struct {
	span
	answer   *answer
	part     int
	spelling spelling
}

// printsIn finds the results in a text, in order. One that lies within another, as a key may, is left out.
func printsIn(text string, answers []*answer) (prints []printed) {
	for _, one := range answers {
		for part, result := range one.Result {
			if len(result) < shortestResult || len(result) > len(text) || one.Function == "now" {
				continue
			}
			for _, spelling := range one.spellingsOf(part) {
				written := spelling.written
				for from := 0; strings.Contains(text[from:], written); {
					start := from + strings.Index(text[from:], written)
					from = start + len(written)
					if !slices.ContainsFunc(prints, func(other printed) bool { return other.overlaps(span{start, from}) }) {
						prints = append(prints, printed{span{start, from}, one, part, spelling.spelling})
					}
				}
			}
		}
	}
	slices.SortFunc(prints, func(a, b printed) int { return a.start - b.start })
	return prints
}
