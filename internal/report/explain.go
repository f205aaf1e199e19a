package report

import (
	"fmt"
	"io"
	"strings"

	"landfall/internal/finding"
)

// Rules lists every rule with its summary. As Markdown it gives every page.
func Rules(w io.Writer, style Style) error {
	p := newPrinter(style)
	if style.Format == Markdown {
		p.rulesPage()
		return p.flush(w)
	}
	var stage finding.Stage
	for _, manual := range finding.Catalogue() {
		if manual.Stage != stage {
			stage = manual.Stage
			p.gap()
			p.line(p.paint(bold, string(stage)))
		}
		prefix := fmt.Sprintf("  %-22s", manual.Rule)
		p.hang(p.paint(cyan, prefix), spaces(len(prefix)), plain, manual.Summary)
	}
	p.gap()
	p.paragraph("`landfall explain RULE` gives the cause and the remedy. It also takes an error message.")
	return p.flush(w)
}

// Explain prints the pages of rules.
func Explain(w io.Writer, manuals []finding.Manual, style Style) error {
	p := newPrinter(style)
	if style.Format == Markdown {
		p.sections(manuals)
		return p.flush(w)
	}
	if len(manuals) > 1 {
		p.paragraph(fmt.Sprintf("That message can come from %d rules. `landfall check` tells which applies to your manifests.", len(manuals)))
	}
	for _, manual := range manuals {
		p.gap()
		p.hang(p.paint(red, string(manual.Rule)+":")+" ", "    ", bold, manual.Summary)
		p.gap()
		p.paragraph(manual.Cause)
		if len(manual.Symptoms) > 0 {
			p.gap()
			p.line(p.paint(bold, "What you would see"))
		}
		for _, symptom := range manual.Symptoms {
			p.hang("  ", "      ", cyan, symptom)
		}
		p.gap()
		p.line(p.paint(bold, "What to do"))
		p.hang("  ", "  ", plain, manual.Remedy)
		p.gap()
		for line := range strings.Lines(manual.Example) {
			p.line("    ", p.paint(cyan, strings.TrimSuffix(line, "\n")))
		}
	}
	return p.flush(w)
}

// rulesPage prints docs/rules.md.
func (p *printer) rulesPage() {
	p.line("# Rules\n")
	p.line("<!-- Made by `landfall explain --format markdown` from internal/finding. Edit the text there. -->\n")
	p.line("An **error** says that this will fail. A **warning** says that it may, and names the unknown that decides it.")
	p.line("`landfall explain RULE` prints the same text, and `landfall explain 'MESSAGE'` finds the rule behind an error message.\n")
	p.line("| stage | rule | meaning |\n| --- | --- | --- |")
	for _, manual := range finding.Catalogue() {
		p.line(fmt.Sprintf("| %s | [`%s`](#%[2]s) | %s |", manual.Stage, manual.Rule, manual.Summary))
	}
	p.sections(finding.Catalogue())
}

func (p *printer) sections(manuals []finding.Manual) {
	for _, manual := range manuals {
		p.gap()
		p.line("## ", string(manual.Rule), "\n\n", strings.TrimSuffix(manualMarkdown(manual), "\n"))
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
