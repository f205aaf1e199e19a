package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"landfall/internal/check"
	"landfall/internal/compare"
	"landfall/internal/finding"
	"landfall/internal/once"
	"landfall/internal/plan"
	"landfall/internal/report/page"
)

// Unless Verbose, a review shows this much of each thing.
const (
	mostOfEffect = 12
	mostFields   = 25
	mostLines    = 30
	mostNewLines = 15
	mostColumns  = 200
	mostNames    = 3
)

// Review prints what a change does to each cluster.
func Review(w io.Writer, review *compare.Review, style Style) error {
	p := newPrinter(style)
	switch style.Format {
	case JSON:
		return writeJSON(w, p.reviewJSON(review))
	case Markdown:
		p.reviewMarkdown(review)
	default:
		p.consequences(review)
		p.gaps(review)
		p.reviewFindings(review)
		for _, section := range p.reviewSections(review) {
			p.Gap()
			p.Hang("", "  ", page.Blue, section.title)
			p.objectChanges(section.changes)
		}
		p.Gap()
		p.Hang("", "", page.Bold, reviewSummary(review))
	}
	return p.Flush(w)
}

// reviewSummary is the review in a sentence or two. It holds no text from the input.
func reviewSummary(review *compare.Review) string {
	counts := map[compare.Action]int{}
	var parts []string
	for _, change := range review.Changes {
		counts[change.Action] += len(change.Places)
	}
	for _, action := range []compare.Action{compare.Added, compare.Changed, compare.Removed} {
		if counts[action] > 0 && parts == nil {
			parts = append(parts, count(counts[action], "object")+" "+string(action))
		} else if counts[action] > 0 {
			parts = append(parts, fmt.Sprint(counts[action], " ", action))
		}
	}
	if n := len(review.Resealed); n > 0 {
		parts = append(parts, count(n, "encrypted file")+" changed")
	}
	for _, severity := range []finding.Severity{finding.Error, finding.Warning} {
		if n := review.Count(severity); n > 0 {
			parts = append(parts, count(n, "new "+string(severity)))
		}
	}
	if n := len(review.Gaps); n > 0 {
		return cmp.Or(strings.Join(parts, ", "), "What was rendered is the same") + "; " + count(n, "root") + " could not be compared."
	}
	return cmp.Or(strings.Join(parts, ", "), "No difference") + "."
}

func effectTitle(effect compare.Effect) (string, page.Ink) {
	switch effect {
	case compare.DataLost:
		return "Data is lost", page.Red
	case compare.Deleted:
		return "Deleted", page.Red
	case compare.LeftOver:
		return "Removed here, but not pruned", page.Yellow
	case compare.Recreated:
		return "Must be recreated", page.Red
	case compare.Stopped:
		return "Stopped", page.Red
	case compare.Restarted:
		return "Restarted", page.Yellow
	case compare.Image:
		return "Images", page.Bold
	}
	return "Rights", page.Bold
}

// list prints a title and its first items, if there are any.
func (p *printer) list(title string, color page.Ink, items []string) {
	if len(items) == 0 {
		return
	}
	p.Gap()
	p.Line(p.Paint(color, title+":"))
	for i, item := range items {
		if i == mostOfEffect && len(items) > i+1 && !p.Verbose {
			p.Line(fmt.Sprintf("  and %d more; --verbose lists them", len(items)-i))
			return
		}
		p.Hang("  ", "      ", page.Plain, strings.ReplaceAll(item, "\n", " "))
	}
}

func (p *printer) consequences(review *compare.Review) {
	for _, effect := range compare.Effects() {
		var items []string
		for _, consequence := range review.Consequences {
			if consequence.Kind == effect {
				items = append(items, p.objectNames(consequence.Places)+" in "+p.whereabouts(compare.Units(consequence.Places))+": "+p.Prose(consequence.Text))
			}
		}
		title, color := effectTitle(effect)
		p.list(title, color, once.DropRepeats(items))
	}
	p.list("Identities", page.Yellow, each(review.Since.Changes, changeText))
	p.list("Ciphertext changed; the values may be the same", page.Yellow, each(review.Resealed, p.Path))
}

func (p *printer) gaps(review *compare.Review) {
	sides := map[compare.When]string{compare.Before: " (before the change)", compare.Now: " (after the change)"}
	var reasons, untouched []string
	names := map[string][]string{}
	for _, gap := range review.Gaps {
		name := cmp.Or(gap.Object, p.unitName(gap.Unit))
		if !gap.Touched {
			untouched = append(untouched, name)
			continue
		}
		reason := sides[gap.When] + ": " + p.hiding(review).Prose(gap.Reason)
		reasons, names[reason] = append(reasons, reason), append(names[reason], name)
	}
	items := each(once.DropRepeats(reasons), func(reason string) string { return p.few(names[reason]) + reason })
	if untouched != nil {
		items = append(items, p.few(untouched)+": rendered on neither side, and made of nothing that is known to have changed")
	}
	p.list("Not compared", page.Yellow, items)
}

// hiding returns a printer that also hides the values of a review's Secrets. That is for texts which may quote
// a value. Names are spared it, since a Secret may well hold a user name such as grafana.
func (p *printer) hiding(review *compare.Review) *printer {
	strict := p.Style
	strict.Redact = func(text string) string { return review.Redact(p.Redacted(text)) }
	return p.another(strict)
}

func (p *printer) reviewFindings(review *compare.Review) {
	strict := p.hiding(review)
	strict.newAndCleared(review)
	if strict.Out.Len() > 0 {
		p.Gap()
		p.Out.Write(strict.Out.Bytes())
	}
}

func (p *printer) newAndCleared(review *compare.Review) {
	framed, brief := p.choose(review.Findings)
	for _, found := range framed {
		p.Gap()
		p.finding(found, namingFor(review.Result))
	}
	p.brief(brief)
	p.list("Cleared", page.Green, once.DropRepeats(each(review.Cleared, func(found check.Finding) string {
		return fmt.Sprintf("%s[%s]: %s%s", found.Severity, found.Rule, p.Prose(found.Message), page.InParentheses(found.Object))
	})))
	if review.Incomplete() {
		p.Gap()
		p.Paragraph("Some images, charts or bases could not be read, so findings may be missing; `landfall check` lists them.")
	}
}

func (p *printer) few(names []string) string { return p.names(once.DropRepeats(names), mostNames) }

func (p *printer) objectNames(places []compare.Place) string {
	return p.few(each(places, func(place compare.Place) string { return place.Object }))
}

func (p *printer) unitName(unit *plan.Unit) string {
	if unit.By.Node == nil {
		return p.Path(unit.Path)
	}
	return unit.By.Ref()
}

// whereabouts names the clusters of some units, or the units themselves where those are not known.
func (p *printer) whereabouts(units []*plan.Unit) string {
	return p.few(each(units, func(unit *plan.Unit) string { return cmp.Or(unit.Cluster.Name, p.Path(unit.Path)) }))
}

// A section has the changes that reach the same units.
type section struct {
	title   string
	changes []compare.Change
}

func (p *printer) reviewSections(review *compare.Review) (all []section) {
	for _, change := range review.Changes {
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
func (p *printer) objectChanges(changes []compare.Change) {
	marks := map[compare.Action]string{compare.Added: "+ ", compare.Changed: "~ ", compare.Removed: "- "}
	colors := map[compare.Action]page.Ink{compare.Added: page.Green, compare.Changed: page.Yellow, compare.Removed: page.Red}
	var quiet []compare.Place
	for _, change := range changes {
		if change.IsQuiet() && !p.Verbose {
			quiet = append(quiet, change.Places...)
			continue
		}
		p.Line(p.Paint(colors[change.Action], marks[change.Action]+p.value(p.objectNames(change.Places))), "  ", p.Paint(page.Faint, page.Inert(p.Place(change.At))))
		fields := slices.DeleteFunc(slices.Clone(change.Fields), func(field compare.Field) bool { return field.Noise && !p.Verbose })
		for i, field := range fields {
			if i == mostFields && !p.Verbose {
				p.Line("    and ", count(len(fields)-i, "more field"))
				break
			}
			p.changedField(p.safeField(field))
		}
	}
	if quiet != nil {
		p.Hang("~ ", "    ", page.Faint, p.objectNames(quiet)+": only version labels, checksums or generated names")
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
