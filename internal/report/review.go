package report

import (
	"cmp"
	"fmt"
	"io"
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
		if !change.Regrouped {
			counts[change.Action] += len(change.Places)
		}
	}
	for _, action := range []compare.Action{compare.Added, compare.Changed, compare.Removed} {
		if counts[action] > 0 && parts == nil {
			parts = append(parts, count(counts[action], "object")+" "+string(action))
		} else if counts[action] > 0 {
			parts = append(parts, fmt.Sprint(counts[action], " ", action))
		}
	}
	if parts == nil && len(review.Changes) > 0 {
		parts = append(parts, "Only the set of roots changed")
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
		// Objects that meet the same fate in the same place share an item.
		var fates []string
		names := map[string][]string{}
		for _, consequence := range review.Consequences {
			if consequence.Kind == effect {
				fate := " in " + p.whereabouts(compare.Units(consequence.Places)) + ": " + p.Prose(consequence.Text)
				fates, names[fate] = append(fates, fate), append(names[fate], p.objectNames(consequence.Places))
			}
		}
		title, color := effectTitle(effect)
		p.list(title, color, each(once.DropRepeats(fates), func(fate string) string { return p.names(once.DropRepeats(names[fate]), mostOfEffect) + fate }))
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
		items = append(items, p.names(once.DropRepeats(untouched), 1)+": rendered on neither side, and not touched by the change")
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
	if unread := unreadImages(review); unread > 0 {
		p.Gap()
		p.Paragraph("Findings may be missing: " + count(unread, "container") + " of the changed objects could not be examined. `landfall check` says why.")
	}
}

func unreadImages(review *compare.Review) (unread int) {
	changed := map[string]bool{}
	for _, change := range review.Changes {
		for _, place := range change.Places {
			changed[place.Object] = changed[place.Object] || !change.Regrouped
		}
	}
	for _, item := range review.Unchecked {
		if item.Blocking && item.Container != "" && changed[item.Object] {
			unread++
		}
	}
	return unread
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
