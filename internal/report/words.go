package report

import (
	"fmt"
	"strings"

	"landfall/internal/check"
	"landfall/internal/report/page"
)

// unframed returns all that a finding says, a sentence a line, for the formats that have no frames.
// It is kept short, since GitHub cuts an annotation at 4,096 characters and the fix comes last.
func (p *printer) unframed(found check.Finding) string {
	const mostCauses = 10
	lines := []string{p.Prose(found.Message) + page.InParentheses(subject(found.Object, found.Task, ""))}
	if found.Label != "" {
		lines = append(lines, p.Prose(found.Label))
	}
	for i, note := range found.Because {
		if i == mostCauses && !p.Verbose {
			lines = append(lines, "and "+count(len(found.Because)-i, "more cause"))
			break
		}
		lines = append(lines, p.Cause(note))
	}
	if found.Symptom != "" {
		lines = append(lines, "symptom: "+p.abridged(found.Symptom))
	}
	if len(found.Units) > 1 {
		lines = append(lines, "affects: "+some(p.rootNames(found.Units), 5))
	}
	if found.Fix != "" {
		lines = append(lines, "fix: "+p.Prose(found.Fix))
	}
	return strings.Join(lines, "\n")
}

// abridged shortens a wall of text from the API server. The causes say the same in brief.
func (p *printer) abridged(symptom string) string {
	const most = 240
	symptom = p.Redacted(symptom)
	if end := strings.LastIndexByte(symptom[:min(most, len(symptom))], ' '); !p.Verbose && len(symptom) > most+60 && end > 0 {
		return symptom[:end] + " … (--verbose shows it all)"
	}
	return symptom
}

func subject(object, task, container string) string {
	var parts []string
	for _, part := range [][2]string{{"", object}, {"task ", task}, {"container ", container}} {
		if part[1] != "" {
			parts = append(parts, part[0]+part[1])
		}
	}
	return strings.Join(parts, ", ")
}

func changeText(change check.Change) string {
	return subject(change.Object, change.Task, change.Container) + ": " + change.Text
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// some lists the first few names and counts the rest.
func some(names []string, most int) string {
	if len(names) <= most+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// each maps a list to one that is never nil, so that JSON has [] and not null.
func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
