package report

import (
	"fmt"
	"slices"
	"strings"

	"landfall/internal/compare"
	"landfall/internal/report/page"
)

// A section has the changes that reach the same units.
type section struct {
	title   string
	changes []shownChange
}

// A shownChange stands for the changes that read alike.
type shownChange struct {
	compare.Change
	// alike counts the others, whose lines are not shown.
	alike int
}

// foldAlike shows once the same edit that was made to many objects of a kind, each in its own lines.
func (p *printer) foldAlike(changes []compare.Change) []shownChange {
	const many = 3
	keys, times := make([]string, len(changes)), map[string]int{}
	for i, change := range changes {
		kind, _, _ := strings.Cut(change.Places[0].Object, "/")
		keys[i] = fmt.Sprintf("%s %v", kind, each(change.Fields, func(f compare.Field) string {
			return fmt.Sprintf("%q %s %q %q %q %q", f.Path, f.Action, f.Before, f.After, f.Lines, f.Note)
		}))
		if change.Action == compare.Changed && !p.Verbose {
			times[keys[i]]++
		}
	}
	var folded, rest []shownChange
	index := map[string]int{}
	for i, change := range changes {
		switch first, seen := index[keys[i]]; {
		case change.Action != compare.Changed || times[keys[i]] < many:
			rest = append(rest, shownChange{Change: change})
		case seen:
			folded[first].Places, folded[first].alike = append(folded[first].Places, change.Places...), folded[first].alike+1
		default:
			change.Places = slices.Clone(change.Places)
			index[keys[i]], folded = len(folded), append(folded, shownChange{Change: change})
		}
	}
	return append(folded, rest...)
}

func (p *printer) reviewSections(review *compare.Review) (all []section) {
	for _, change := range p.foldAlike(review.Changes) {
		units := compare.Units(change.Places)
		title := p.few(each(units, p.unitName))
		if clusters := clusterNames(units); len(clusters) == 1 {
			title = "cluster " + clusters[0] + " › " + title
		} else if len(clusters) > 1 {
			title = "clusters " + p.few(clusters) + " › " + title
		}
		if len(all) == 0 || all[len(all)-1].title != title {
			all = append(all, section{title: title})
		}
		all[len(all)-1].changes = append(all[len(all)-1].changes, change)
	}
	return all
}

// objectChanges keeps the first column for the signs of a diff, which code hosts colour.
func (p *printer) objectChanges(changes []shownChange) {
	marks := map[compare.Action]string{compare.Added: "+ ", compare.Changed: "~ ", compare.Removed: "- "}
	colors := map[compare.Action]page.Ink{compare.Added: page.Green, compare.Changed: page.Yellow, compare.Removed: page.Red}
	var quiet []compare.Place
	regrouped := map[compare.Action]int{}
	for _, change := range changes {
		if change.Regrouped && !p.Verbose {
			regrouped[change.Action] += len(change.Places)
			continue
		}
		if change.IsQuiet() && !p.Verbose {
			quiet = append(quiet, change.Places...)
			continue
		}
		p.Line(p.Paint(colors[change.Action], marks[change.Action]+p.value(p.objectNames(change.Places))), "  ", p.Paint(page.Faint, page.Inert(p.Place(change.At))))
		p.changedFields(change.Fields)
		if change.alike > 0 {
			p.Line("    ", p.Paint(page.Faint, "and the same edit in "+count(change.alike, "other place")))
		}
	}
	if n := regrouped[compare.Added]; n > 0 {
		p.Hang("  ", "  ", page.Faint, "Nothing includes or deploys this any more; its files and its "+count(n, "object")+" are as they were.")
	}
	if n := regrouped[compare.Removed]; n > 0 {
		p.Hang("  ", "  ", page.Faint, "This is now a part of another root; its files and its "+count(n, "object")+" are as they were.")
	}
	if quiet != nil {
		p.Hang("~ ", "    ", page.Faint, p.objectNames(quiet)+": only version labels, checksums or generated names")
	}
}

func (p *printer) changedFields(all []compare.Field) {
	fields := slices.DeleteFunc(slices.Clone(all), func(field compare.Field) bool { return field.Noise && !p.Verbose })
	for i, field := range fields {
		if i == mostFields && !p.Verbose {
			p.Line("    and ", count(len(fields)-i, "more field"))
			return
		}
		p.changedField(p.safeField(field))
	}
}

// value returns untrusted text for one line, cut short unless Verbose.
func (p *printer) value(text string) string {
	text = p.Redacted(text)
	if runes := []rune(text); len(runes) > mostColumns && !p.Verbose {
		text = string(runes[:mostColumns]) + "…"
	}
	return page.Inert(text)
}

func (p *printer) changedField(field compare.Field) {
	const fitsInLine = 60
	title, lines, most := p.value(field.Path), field.Lines, mostLines
	switch {
	case field.Path == "":
		most = mostNewLines
	case field.Note != "":
		title += ": " + page.Inert(field.Note)
	case lines != nil:
	case field.Action == compare.Added:
		title += ": " + p.Paint("32", p.value(field.After)) + " (added)"
	case field.Action == compare.Removed:
		title += ": " + p.Paint("31", p.value(field.Before)) + " (removed)"
	case len(field.Before)+len(field.After) <= fitsInLine:
		title += ": " + p.Paint("31", p.value(field.Before)) + " → " + p.Paint("32", p.value(field.After))
	default:
		lines = fromFirstDifference(field.Before, field.After)
	}
	if title != "" {
		p.Line("    ", title, "  ", p.Paint(page.Faint, page.Inert(p.Place(field.At))))
	}
	for i, line := range lines {
		if i == most && len(lines) > most+1 && !p.Verbose {
			p.Line("      and ", count(len(lines)-i, "more line"))
			break
		}
		p.Line(p.Paint(map[byte]page.Ink{'+': "32", '-': "31"}[line[0]], line[:1]+"     "+p.value(line[1:])))
	}
}

// fromFirstDifference returns two long values as lines, so that cutting them short does not leave them alike.
func fromFirstDifference(before, after string) []string {
	was, now, same := []rune(before), []rune(after), 0
	for same < min(len(was), len(now)) && was[same] == now[same] {
		same++
	}
	if start := same - mostColumns/4; same > mostColumns*3/4 {
		before, after = "…"+string(was[start:]), "…"+string(now[start:])
	}
	return []string{"-" + before, "+" + after}
}

// safeField also hides what is in no Secret and is named like a credential, as source frames do.
func (p *printer) safeField(field compare.Field) compare.Field {
	safe := func(text string) string { return page.HideLogins(p.Redacted(text)) }
	name := strings.TrimSuffix(strings.TrimSuffix(field.Path, ".value"), "]")
	if page.IsCredential(name[strings.LastIndexAny(name, ".[")+1:]) && field.Note == "" && field.Lines == nil && !slices.Contains([]string{"true", "false"}, field.After) {
		field.Before, field.After, field.Note = "", "", string(field.Action)
	}
	field.Path, field.Before, field.After, field.Note = p.Redacted(field.Path), safe(field.Before), safe(field.After), p.Redacted(field.Note)
	field.Lines = slices.Clone(field.Lines)
	variable := name
	for i, line := range field.Lines {
		text := safe(line[1:])
		key, value := page.SplitEntry(text)
		if key == "name" {
			variable = strings.Trim(text[value:], `"'`)
		}
		if page.IsCredential(key) || key == "value" && page.IsCredential(variable) {
			text = page.HideFrom(text, value)
		}
		field.Lines[i] = line[:1] + text
	}
	return field
}
