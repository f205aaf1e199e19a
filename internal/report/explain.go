package report

import (
	"fmt"
	"io"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/report/page"
)

// Rules lists every rule with its summary. As Markdown it gives every page.
func Rules(w io.Writer, style Style) error {
	p := newPrinter(style)
	if style.Format == Markdown {
		p.rulesPage()
		return p.Flush(w)
	}
	var stage finding.Stage
	for _, manual := range finding.Catalogue() {
		if manual.Stage != stage {
			stage = manual.Stage
			p.Gap()
			p.Line(p.Paint(page.Bold, string(stage)))
		}
		prefix := fmt.Sprintf("  %-22s", manual.Rule)
		p.Hang(p.Paint(page.Cyan, prefix), page.Spaces(len(prefix)), page.Plain, manual.Summary)
	}
	p.Gap()
	p.Paragraph("`landfall explain RULE` gives the cause and the remedy. It also takes an error message.")
	return p.Flush(w)
}

// Explain prints the pages of rules.
func Explain(w io.Writer, manuals []finding.Manual, style Style) error {
	p := newPrinter(style)
	if style.Format == Markdown {
		p.sections(manuals)
		return p.Flush(w)
	}
	if len(manuals) > 1 {
		p.Paragraph(fmt.Sprintf("That message can come from %d rules. `landfall check` tells which applies to your manifests.", len(manuals)))
	}
	for _, manual := range manuals {
		p.Gap()
		p.Hang(p.Paint(page.Red, string(manual.Rule)+":")+" ", "    ", page.Bold, manual.Summary)
		p.Gap()
		p.Paragraph(manual.Cause)
		if len(manual.Symptoms) > 0 {
			p.Gap()
			p.Line(p.Paint(page.Bold, "What you would see"))
		}
		for _, symptom := range manual.Symptoms {
			p.Hang("  ", "      ", page.Cyan, symptom)
		}
		p.Gap()
		p.Line(p.Paint(page.Bold, "What to do"))
		p.Hang("  ", "  ", page.Plain, manual.Remedy)
		p.Gap()
		for line := range strings.Lines(manual.Example) {
			p.Line("    ", p.Paint(page.Cyan, strings.TrimSuffix(line, "\n")))
		}
	}
	return p.Flush(w)
}

// rulesPage prints docs/rules.md.
func (p *printer) rulesPage() {
	p.Line("# Rules\n")
	p.Line("<!-- Made by `landfall explain --format markdown` from internal/finding. Edit the text there. -->\n")
	p.Line("An **error** says that this will fail. A **warning** says that it may, and names the unknown that decides it.")
	p.Line("`landfall explain RULE` prints the same text, and `landfall explain 'MESSAGE'` finds the rule behind an error message.\n")
	p.Line("| stage | rule | meaning |\n| --- | --- | --- |")
	for _, manual := range finding.Catalogue() {
		p.Line(fmt.Sprintf("| %s | [`%s`](#%[2]s) | %s |", manual.Stage, manual.Rule, manual.Summary))
	}
	p.sections(finding.Catalogue())
}

func (p *printer) sections(manuals []finding.Manual) {
	for _, manual := range manuals {
		p.Gap()
		p.Line("## ", string(manual.Rule), "\n\n", strings.TrimSuffix(manualMarkdown(manual), "\n"))
	}
}

func manualMarkdown(manual finding.Manual) string {
	text := manual.Summary + ".\n\n" + manual.Cause + "\n"
	if len(manual.Symptoms) > 0 {
		text += "\n```text\n" + strings.Join(manual.Symptoms, "\n") + "\n```\n"
	}
	text += "\n**What to do.** " + manual.Remedy + "\n"
	if manual.Example != "" {
		text += "\n```yaml\n" + manual.Example + "```\n"
	}
	return text
}
