package report

import (
	"fmt"
	"slices"
	"strings"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/report/page"
)

func (p *printer) text(result *check.Result) {
	if len(result.Findings) >= overviewFrom {
		p.overview(result)
		p.suggestIgnoring(result)
	}
	framed, brief := p.choose(result.Findings)
	naming := namingFor(result)
	for _, found := range framed {
		p.Gap()
		p.finding(found, naming)
	}
	p.brief(brief)
	p.changes(result.Since)
	if p.Verbose {
		p.accepted(result.Accepted)
	}
	p.unchecked(result.Unchecked)
	p.Gap()
	p.fewNotices(result.Notices)
	p.assumptions(result)
	p.howFar(result)
	if len(result.Findings) >= overviewFrom {
		p.failingClusters(result)
	}
	p.verdict(result)
}

// fewNotices keeps the last, since a notice about the settings or the baseline comes after those of policies.
func (p *printer) fewNotices(notices []manifest.Note) {
	const most = 4
	if p.Verbose || len(notices) <= most+1 {
		p.Notices(notices)
		return
	}
	p.Notices(notices[len(notices)-most:])
	p.Line(p.Paint(page.Faint, count(len(notices)-most, "more notice")+"; --verbose lists them."))
}

// naming says whether it tells the reader anything to name a finding's roots, and its clusters.
type naming struct{ roots, clusters bool }

func namingFor(result *check.Result) naming {
	return naming{isSpread(result), result.Plan != nil && len(result.Plan.Clusters) > 1}
}

// isSpread reports whether the pods and findings are in several roots, so that naming a root says something.
func isSpread(result *check.Result) bool {
	roots := map[*plan.Unit]bool{}
	for _, pod := range result.Pods {
		for _, unit := range pod.Units {
			roots[unit] = true
		}
	}
	for _, found := range slices.Concat(result.Findings, result.Baselined) {
		for _, unit := range found.Units {
			roots[unit] = true
		}
	}
	return len(roots) > 1
}

func (p *printer) title(found check.Finding) string {
	return p.Paint(inkOf(found.Severity), fmt.Sprintf("%s[%s]", found.Severity, found.Rule)) + p.Paint(page.Bold, ":")
}

func (p *printer) finding(found check.Finding, naming naming) {
	p.Hang(p.title(found)+" ", "    ", page.Bold, p.Prose(found.Message))
	f := p.NewFrame(found.At, found.Because)
	f.Primary(found.At, subject(found.Object, found.Task, ""), found.Label, inkOf(found.Severity))
	f.Causes(found.Because)
	f.Remark("symptom", p.abridged(found.Symptom))
	if names := p.rootNames(found.Units); naming.roots && (len(names) != 1 || !isIn(p.File(found.At), names[0])) {
		f.Remark("affects", p.names(names, 3))
	}
	if naming.clusters {
		f.Remark("cluster", p.names(clusterNames(found.Units), 3))
	}
	f.Remark("fix", found.Fix)
}

// isIn reports whether a file is the root, or lies directly in it.
func isIn(file, root string) bool {
	return file == root || !strings.Contains(strings.TrimPrefix(file, root+"/"), "/")
}

func (p *printer) changes(since *check.Comparison) {
	if since == nil || len(since.Changes) == 0 {
		return
	}
	p.Gap()
	p.Hang("", "", page.Bold, "Identities that differ from "+since.Ref+":")
	for _, change := range since.Changes {
		p.Hang("  ", "    ", page.Plain, changeText(change))
	}
}

func (p *printer) accepted(accepted []check.Finding) {
	if len(accepted) == 0 {
		return
	}
	p.Gap()
	p.Line(p.Paint(page.Bold, "Accepted:"))
	for _, found := range accepted {
		p.Hang("  ", "    ", page.Plain, fmt.Sprintf("%s%s: %s", found.Rule,
			page.InParentheses(subject(found.Object, found.Task, found.Container)), found.Acceptance.Reason))
	}
}

func (p *printer) verdict(result *check.Result) {
	color := page.Green
	if result.Failed() {
		color = page.Red
	} else if result.Incomplete() || len(result.Findings) > 0 {
		color = page.Yellow
	}
	p.Hang("", "", color, summary(result))
	if p.Advice != "" && slices.ContainsFunc(result.Findings, func(found check.Finding) bool { return found.Pod != nil }) {
		p.Paragraph(p.Advice)
	}
	p.examined(result)
}

// tally counts the findings and what they are in: "2 errors and 1 warning in 3 of 40 pods".
func tally(result *check.Result) string {
	errorWord, warningWord := "error", "warning"
	if result.Since != nil || len(result.Baselined) > 0 {
		errorWord, warningWord = "new error", "new warning"
	}
	text := "No " + errorWord + "s"
	if n := result.Count(finding.Error); n > 0 {
		text = count(n, errorWord)
	}
	if n := result.Count(finding.Warning); n > 0 {
		text += " and " + count(n, warningWord)
	}
	if isSpread(result) || len(result.Units) > 1 && len(result.Pods) == 0 {
		return text + " in " + count(len(result.Units), "root") + " with " + count(len(result.Pods), "pod")
	}
	if len(result.Pods) > 0 {
		return text + " in " + count(len(result.Pods), "pod")
	}
	if len(result.Units) == 1 && len(result.Units[0].Objects) > 0 {
		return text + " in " + count(len(result.Units[0].Objects), "object") + " and no pod"
	}
	return text
}

// summary is the report in a sentence or two. It holds no text from the input.
func summary(result *check.Result) string {
	text := tally(result)
	if n := len(result.Accepted); n > 0 {
		text += fmt.Sprintf("; %d accepted", n)
	}
	if n := len(result.Baselined); n > 0 {
		text += fmt.Sprintf("; %d in the baseline", n)
	}
	if since := result.Since; since != nil && since.Known+since.Cleared > 0 {
		text += fmt.Sprintf("; %d known before, %d cleared", since.Known, since.Cleared)
	}
	if result.Incomplete() && !result.Failed() {
		return text + ", but not all was examined: this is not a pass."
	}
	return text + "."
}

func inkOf(severity finding.Severity) page.Ink {
	if severity == finding.Error {
		return page.Red
	}
	return page.Yellow
}
