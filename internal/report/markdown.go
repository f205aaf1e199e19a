package report

import (
	"fmt"
	"slices"
	"strings"

	"landfall/internal/check"
)

// markdownBudget keeps a report within the 65,536 characters of a comment on GitHub.
const markdownBudget = 50_000

func (p *printer) markdown(result *check.Result) {
	p.line("### landfall: ", summary(result))
	first, rest := p.choose(result.Findings)
	findings := slices.Concat(first, rest)
	nameRoots := isSpread(result)
	for i, found := range findings {
		if p.out.Len() > markdownBudget && !p.Verbose {
			p.gap()
			p.line(fmt.Sprintf("%d more findings are left out for length. `--verbose` shows them all.", len(findings)-i))
			break
		}
		p.gap()
		p.line(fmt.Sprintf("**%s** `%s` in %s", found.Severity, found.Rule, code(strings.TrimSpace(p.place(localPlace(found))+" "+found.Object))))
		p.fenced(func(inner *printer) { inner.finding(found, nameRoots) })
	}
	if result.Since != nil && len(result.Since.Changes) > 0 {
		p.fenced(func(inner *printer) { inner.changes(result.Since) })
	}
	if len(result.Notices) > 0 {
		p.fenced(func(inner *printer) { inner.notices(result.Notices) })
	}
	p.folded(fmt.Sprintf("%d accepted", len(result.Accepted)), len(result.Accepted), func(inner *printer) {
		inner.Verbose = true
		inner.accepted(result.Accepted)
	})
	p.folded(fmt.Sprintf("%d unchecked", len(result.Unchecked)), len(result.Unchecked), func(inner *printer) { inner.unchecked(result.Unchecked) })
	if len(result.Pods) > 0 {
		p.fenced(func(inner *printer) { inner.assumptions(result) })
	}
}

func (p *printer) folded(title string, items int, body func(*printer)) {
	if items > 0 {
		p.gap()
		p.line("<details><summary>", title, "</summary>")
		p.fenced(body)
		p.gap()
		p.line("</details>")
	}
}

// fenced prints text as a code block. There, names make no links, mentions or HTML.
func (p *printer) fenced(body func(*printer)) {
	inner := &printer{Style: Style{Width: 100, Verbose: p.Verbose, Dir: p.Dir, Redact: p.Redact}, masks: p.masks}
	body(inner)
	p.masks = inner.masks
	fence := backticks(inner.out.String(), 3)
	p.gap()
	p.line(fence, "text\n", inner.out.String(), fence)
}

// code returns untrusted text as a code span.
func code(text string) string {
	text = Inert(text)
	if strings.Contains(text, "`") {
		text = " " + text + " "
	}
	return backticks(text, 1) + text + backticks(text, 1)
}

// backticks returns a run of them that is longer than any in the text.
func backticks(text string, least int) string {
	run := 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
