package report

import (
	"io"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"landfall/internal/fix"
	"landfall/internal/report/page"
)

// Patch prints a plan's edits for `patch -p1` or `git apply`. The bytes are
// exact, line ends included; YAML cannot hold a control character.
func Patch(w io.Writer, plan *fix.Plan, style Style) error {
	p := newPrinter(style)
	for _, file := range plan.Files {
		before := "a/" + page.Inert(p.Path(file.Path))
		if file.Before == nil {
			before = "/dev/null"
		}
		text := udiff.Unified(before, "b/"+page.Inert(p.Path(file.Path)), string(file.Before), string(file.After))
		p.Out.WriteString(text)
	}
	return p.Flush(w)
}

// Remedies prints what a plan changes, and what would help where it changes nothing.
func Remedies(w io.Writer, plan *fix.Plan, written bool, style Style) error {
	p := newPrinter(style)
	proven, unproven := "would fix", "would edit, unproven"
	if written {
		proven, unproven = "fixed", "unproven"
	}
	manyRoots := len(plan.Before.Units) > 1
	for _, remedy := range plan.Cured {
		if remedy.Unproven == "" {
			p.remedy(page.Green, proven, remedy, manyRoots)
		} else {
			p.remedy(page.Yellow, unproven, remedy, manyRoots)
			p.Labelled("  ", page.Blue, "note", remedy.Unproven)
			p.Labelled("  ", page.Blue, "note", howToProve(plan))
		}
		p.obstacles(remedy)
	}
	for _, remedy := range plan.Left {
		p.remedy(page.Yellow, "not fixed", remedy, manyRoots)
		p.whatIsNeeded(remedy)
	}
	if len(plan.Files) == 0 {
		p.Paragraph("No file was changed.")
	}
	if written {
		p.Gap()
	}
	return p.Flush(w)
}

func (p *printer) remedy(color page.Ink, label string, remedy fix.Remedy, nameRoot bool) {
	title := subject(remedy.Object, remedy.Task, remedy.Container)
	if nameRoot {
		title += " (root " + p.Path(remedy.UnitPath) + ")"
	}
	p.Labelled("", color, label, title)
	for _, step := range remedy.Steps {
		p.Hang("  - ", "    ", page.Plain, step.Text+page.InParentheses(strings.Join(each(step.Files, p.Path), ", ")))
	}
}

func howToProve(plan *fix.Plan) string {
	if plan.Tried {
		return "to prove it, give the container what it lacks here and run `landfall try`, or watch it start in a test cluster"
	}
	return "`landfall fix --try` proves it by running the container, and cures what only running shows"
}

func (p *printer) obstacles(remedy fix.Remedy) {
	for _, obstacle := range remedy.Obstacles {
		p.Labelled("  ", page.Blue, "note", p.Place(obstacle.At)+": "+obstacle.Message)
	}
}

func (p *printer) whatIsNeeded(remedy fix.Remedy) {
	needs := func(test func(fix.Step) bool) bool { return slices.ContainsFunc(remedy.Steps, test) }
	switch {
	case needs(func(s fix.Step) bool { return s.Policy && s.Files == nil }):
		p.Labelled("  ", page.Blue, "note", "the policy is not in these files: ask the cluster's owner for that change, or give its file as a PATH with --edit-policy")
	case needs(func(s fix.Step) bool { return s.Policy }):
		p.Labelled("  ", page.Blue, "note", "that changes a policy: ask the cluster's owner for it, or make the edits with --edit-policy")
	}
	if needs(func(s fix.Step) bool { return s.Root }) {
		p.Labelled("  ", page.Blue, "note", "that lets the container be root, and fix found nothing else that works: agree to it with --allow-root")
	}
	p.obstacles(remedy)
	if len(remedy.Dockerfile) > 0 {
		p.Labelled("  ", page.Blue, "note", "to cure the image, add to its Dockerfile (any RUN before its USER line):")
	}
	for _, line := range remedy.Dockerfile {
		p.Line("    ", page.Inert(line))
	}
}
