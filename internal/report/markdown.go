package report

import (
	"fmt"
	"slices"
	"strings"

	"landfall/internal/check"
	"landfall/internal/report/page"
)

// A comment on GitHub holds 65,536 characters. The findings may fill most of that.
const (
	roomForFindings = 50_000
	roomForAll      = 65_000
)

func (p *printer) markdown(result *check.Result) {
	p.Line("### landfall: ", summary(result))
	if len(result.Findings) >= overviewFrom {
		p.within(roomForFindings, "the overview", func() { p.fenced(func(inner *printer) { inner.byCluster(result) }) })
	}
	findings, naming := slices.Concat(p.choose(result.Findings)), namingFor(result)
	for i, found := range findings {
		shown := p.within(roomForFindings, count(len(findings)-i, "more finding"), func() {
			p.Gap()
			p.Line(fmt.Sprintf("**%s** `%s` in %s", found.Severity, found.Rule, code(strings.TrimSpace(p.Place(localPlace(found))+" "+found.Object))))
			p.fenced(func(inner *printer) { inner.finding(found, naming) })
		})
		if !shown {
			break
		}
	}
	if since := result.Since; since != nil {
		p.within(roomForAll, count(len(since.Changes), "changed container"), func() { p.fenced(func(inner *printer) { inner.changes(since) }) })
	}
	p.within(roomForAll, count(len(result.Notices), "notice"), func() { p.fenced(func(inner *printer) { inner.Notices(result.Notices) }) })
	p.folded(len(result.Accepted), "accepted", func(inner *printer) { inner.accepted(result.Accepted) })
	p.folded(len(result.Unchecked), "unchecked", func(inner *printer) { inner.unchecked(result.Unchecked) })
	p.within(roomForAll, "the cluster", func() { p.fenced(func(inner *printer) { inner.assumptions(result); inner.howFar(result) }) })
	p.Gap()
	p.Line(p.extent(result))
}

// within prints a part if the report then still fits the room, and else says what it leaves out.
func (p *printer) within(room int, what string, part func()) bool {
	before := p.Out.Len()
	part()
	if p.Verbose || p.Out.Len() <= max(room, before) {
		return true
	}
	p.Out.Truncate(before)
	p.Gap()
	p.Line("Left out for length: ", what, ". `--verbose` shows everything.")
	return false
}

func (p *printer) folded(items int, what string, body func(*printer)) {
	if items == 0 {
		return
	}
	title := fmt.Sprint(items, " ", what)
	p.within(roomForAll, title, func() {
		p.Gap()
		p.Line("<details><summary>", title, "</summary>")
		p.fenced(body)
		p.Gap()
		p.Line("</details>")
	})
}

// fenced prints text, if there is any, as a code block. There, names make no links, mentions or HTML.
func (p *printer) fenced(body func(*printer)) {
	inner := p.forCodeBlock(100)
	body(inner)
	if inner.Out.Len() > 0 {
		fence := backticks(inner.Out.String(), 3)
		p.Gap()
		p.Line(fence, "text\n", inner.Out.String(), fence)
	}
}

func (p *printer) forCodeBlock(columns int) *printer {
	style := p.Style
	style.Width, style.Color = columns, false
	return p.another(style)
}

// code returns untrusted text as a code span.
func code(text string) string {
	text = page.Inert(text)
	if strings.Contains(text, "`") {
		text = " " + text + " "
	}
	return backticks(text, 1) + text + backticks(text, 1)
}

// backticks returns a run of them that is longer than any in the text.
func backticks(text string, least int) string {
	run := 0
	for _, r := range text {
		run++
		if r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
