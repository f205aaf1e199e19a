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
			p.gap()
			p.hang("", "  ", blue, section.title)
			p.objectChanges(section.changes)
		}
		p.gap()
		p.hang("", "", bold, reviewSummary(review))
	}
	return p.flush(w)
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

func effectTitle(effect compare.Effect) (string, ink) {
	switch effect {
	case compare.DataLost:
		return "Data is lost", red
	case compare.Deleted:
		return "Deleted", red
	case compare.LeftOver:
		return "Removed here, but not pruned", yellow
	case compare.Recreated:
		return "Must be recreated", red
	case compare.Stopped:
		return "Stopped", red
	case compare.Restarted:
		return "Restarted", yellow
	case compare.Image:
		return "Images", bold
	}
	return "Rights", bold
}

// list prints a title and its first items, if there are any.
func (p *printer) list(title string, color ink, items []string) {
	if len(items) == 0 {
		return
	}
	p.gap()
	p.line(p.paint(color, title+":"))
	for i, item := range items {
		if i == mostOfEffect && len(items) > i+1 && !p.Verbose {
			p.line(fmt.Sprintf("  and %d more; --verbose lists them", len(items)-i))
			return
		}
		p.hang("  ", "      ", plain, strings.ReplaceAll(item, "\n", " "))
	}
}

func (p *printer) consequences(review *compare.Review) {
	for _, effect := range compare.Effects() {
		var items []string
		for _, consequence := range review.Consequences {
			if consequence.Kind == effect {
				items = append(items, p.objectNames(consequence.Places)+" in "+p.whereabouts(compare.Units(consequence.Places))+": "+p.prose(consequence.Text))
			}
		}
		title, color := effectTitle(effect)
		p.list(title, color, once.DropRepeats(items))
	}
	p.list("Identities", yellow, each(review.Since.Changes, changeText))
	p.list("Ciphertext changed; the values may be the same", yellow, each(review.Resealed, p.path))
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
		reason := sides[gap.When] + ": " + p.hiding(review).prose(gap.Reason)
		reasons, names[reason] = append(reasons, reason), append(names[reason], name)
	}
	items := each(once.DropRepeats(reasons), func(reason string) string { return p.few(names[reason]) + reason })
	if untouched != nil {
		items = append(items, p.few(untouched)+": rendered on neither side, and made of nothing that is known to have changed")
	}
	p.list("Not compared", yellow, items)
}

// hiding returns a printer that also hides the values of a review's Secrets. That is for texts which may quote
// a value. Names are spared it, since a Secret may well hold a user name such as grafana.
func (p *printer) hiding(review *compare.Review) *printer {
	strict := &printer{Style: p.Style, masks: p.masks}
	strict.Redact = func(text string) string { return review.Redact(p.redacted(text)) }
	return strict
}

func (p *printer) reviewFindings(review *compare.Review) {
	strict := p.hiding(review)
	strict.newAndCleared(review)
	if strict.out.Len() > 0 {
		p.gap()
		p.out.Write(strict.out.Bytes())
	}
}

func (p *printer) newAndCleared(review *compare.Review) {
	framed, brief := p.choose(review.Findings)
	for _, found := range framed {
		p.gap()
		p.finding(found, namingFor(review.Result))
	}
	p.brief(brief)
	p.list("Cleared", green, once.DropRepeats(each(review.Cleared, func(found check.Finding) string {
		return fmt.Sprintf("%s[%s]: %s%s", found.Severity, found.Rule, p.prose(found.Message), inParentheses(found.Object))
	})))
	if review.Incomplete() {
		p.gap()
		p.paragraph("Some images, charts or bases could not be read, so findings may be missing; `landfall check` lists them.")
	}
}

func (p *printer) few(names []string) string { return p.names(once.DropRepeats(names), mostNames) }

func (p *printer) objectNames(places []compare.Place) string {
	return p.few(each(places, func(place compare.Place) string { return place.Object }))
}

func (p *printer) unitName(unit *plan.Unit) string {
	if unit.By.Node == nil {
		return p.path(unit.Path)
	}
	return unit.By.Ref()
}

// whereabouts names the clusters of some units, or the units themselves where those are not known.
func (p *printer) whereabouts(units []*plan.Unit) string {
	return p.few(each(units, func(unit *plan.Unit) string { return cmp.Or(unit.Cluster.Name, p.path(unit.Path)) }))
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
	colors := map[compare.Action]ink{compare.Added: green, compare.Changed: yellow, compare.Removed: red}
	var quiet []compare.Place
	for _, change := range changes {
		if change.IsQuiet() && !p.Verbose {
			quiet = append(quiet, change.Places...)
			continue
		}
		p.line(p.paint(colors[change.Action], marks[change.Action]+p.value(p.objectNames(change.Places))), "  ", p.paint(faint, Inert(p.place(change.At))))
		fields := slices.DeleteFunc(slices.Clone(change.Fields), func(field compare.Field) bool { return field.Noise && !p.Verbose })
		for i, field := range fields {
			if i == mostFields && !p.Verbose {
				p.line("    and ", count(len(fields)-i, "more field"))
				break
			}
			p.changedField(p.safeField(field))
		}
	}
	if quiet != nil {
		p.hang("~ ", "    ", faint, p.objectNames(quiet)+": only version labels, checksums or generated names")
	}
}

// value returns untrusted text for one line, cut short unless Verbose.
func (p *printer) value(text string) string {
	text = p.redacted(text)
	if runes := []rune(text); len(runes) > mostColumns && !p.Verbose {
		text = string(runes[:mostColumns]) + "…"
	}
	return Inert(text)
}

func (p *printer) changedField(field compare.Field) {
	const fitsInLine = 60
	title, lines, most := p.value(field.Path), field.Lines, mostLines
	switch {
	case field.Path == "":
		most = mostNewLines
	case field.Note != "":
		title += ": " + Inert(field.Note)
	case lines != nil:
	case field.Action == compare.Added:
		title += ": " + p.paint("32", p.value(field.After)) + " (added)"
	case field.Action == compare.Removed:
		title += ": " + p.paint("31", p.value(field.Before)) + " (removed)"
	case len(field.Before)+len(field.After) <= fitsInLine:
		title += ": " + p.paint("31", p.value(field.Before)) + " → " + p.paint("32", p.value(field.After))
	default:
		lines = fromFirstDifference(field.Before, field.After)
	}
	if title != "" {
		p.line("    ", title, "  ", p.paint(faint, Inert(p.place(field.At))))
	}
	for i, line := range lines {
		if i == most && len(lines) > most+1 && !p.Verbose {
			p.line("      and ", count(len(lines)-i, "more line"))
			break
		}
		p.line(p.paint(map[byte]ink{'+': "32", '-': "31"}[line[0]], line[:1]+"     "+p.value(line[1:])))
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
	isCredential := func(key string) bool {
		return patterns().credential.MatchString(key) && !patterns().reference.MatchString(key)
	}
	safe := func(text string) string {
		return patterns().login.ReplaceAllString(p.redacted(text), "$1$2"+hidden+"@")
	}
	name := strings.TrimSuffix(strings.TrimSuffix(field.Path, ".value"), "]")
	if isCredential(name[strings.LastIndexAny(name, ".[")+1:]) && field.Note == "" && field.Lines == nil && !slices.Contains([]string{"true", "false"}, field.After) {
		field.Before, field.After, field.Note = "", "", string(field.Action)
	}
	field.Path, field.Before, field.After, field.Note = p.redacted(field.Path), safe(field.Before), safe(field.After), p.redacted(field.Note)
	field.Lines = slices.Clone(field.Lines)
	variable := name
	for i, line := range field.Lines {
		text := safe(line[1:])
		key, value := splitEntry(text)
		if key == "name" {
			variable = strings.Trim(text[value:], `"'`)
		}
		if isCredential(key) || key == "value" && isCredential(variable) {
			text = hideFrom(text, value)
		}
		field.Lines[i] = line[:1] + text
	}
	return field
}
