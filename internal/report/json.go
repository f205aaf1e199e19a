package report

import (
	"bytes"
	"encoding/json"
	"io"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/report/page"
)

func writeJSON(w io.Writer, value any) error {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := w.Write(page.InertJSON(out.Bytes()))
	return err
}

type placeJSON struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

type subjectJSON struct {
	Object    string `json:"object,omitempty"`
	Task      string `json:"task,omitempty"`
	Container string `json:"container,omitempty"`
}

type findingJSON struct {
	Rule     finding.Rule     `json:"rule"`
	Severity finding.Severity `json:"severity"`
	subjectJSON
	placeJSON
	Message  string   `json:"message"`
	Because  []string `json:"because"`
	Symptom  string   `json:"symptom,omitempty"`
	Fix      string   `json:"fix"`
	Roots    []string `json:"roots"`
	Clusters []string `json:"clusters,omitempty"`
	Also     []string `json:"also,omitempty"`
	Accepted string   `json:"accepted,omitempty"`
}

type uncheckedJSON struct {
	subjectJSON
	placeJSON
	Reason   string   `json:"reason"`
	Blocking bool     `json:"blocking"`
	Roots    []string `json:"roots"`
}

type changeJSON struct {
	subjectJSON
	placeJSON
	Change string `json:"change"`
}

type sinceJSON struct {
	Ref     string       `json:"ref"`
	Known   int          `json:"known"`
	Cleared int          `json:"cleared"`
	Changes []changeJSON `json:"changes"`
}

type findingsJSON struct {
	Findings   []findingJSON   `json:"findings"`
	Unchecked  []uncheckedJSON `json:"unchecked"`
	Containers []followedJSON  `json:"containers,omitempty"`
	Accepted   []findingJSON   `json:"accepted,omitempty"`
	Baselined  []findingJSON   `json:"baselined,omitempty"`
	Notices    []string        `json:"notices,omitempty"`
	Since      *sinceJSON      `json:"since,omitempty"`
	Roots      []rootJSON      `json:"roots"`
}

func (p *printer) findingsJSON(result *check.Result) findingsJSON {
	document := findingsJSON{
		Findings:   each(result.Findings, p.findingJSON),
		Unchecked:  each(result.Unchecked, p.uncheckedJSON),
		Containers: p.followed(result),
		Accepted:   each(result.Accepted, p.findingJSON),
		Baselined:  each(result.Baselined, p.findingJSON),
		Notices:    each(result.Notices, p.Cause),
		Roots:      each(result.Units, p.rootJSON),
	}
	if since := result.Since; since != nil {
		document.Since = &sinceJSON{since.Ref, since.Known, since.Cleared, each(since.Changes, func(change check.Change) changeJSON {
			return changeJSON{subjectJSON{change.Object, change.Task, change.Container}, p.placeJSON(change.At), change.Text}
		})}
	}
	return document
}

func (p *printer) placeJSON(at manifest.Position) placeJSON {
	return placeJSON{p.File(at), at.Line, at.Column}
}

func (p *printer) findingJSON(found check.Finding) findingJSON {
	causes := found.Because
	if found.Label != "" {
		causes = append([]manifest.Note{{At: found.At, Text: found.Label}}, causes...)
	}
	item := findingJSON{
		Rule: found.Rule, Severity: found.Severity,
		subjectJSON: subjectJSON{found.Object, found.Task, found.Container},
		placeJSON:   p.placeJSON(found.At),
		Message:     p.Prose(found.Message), Because: each(causes, p.Cause), Symptom: p.Redacted(found.Symptom), Fix: p.Prose(found.Fix),
		Roots: p.rootNames(found.Units), Clusters: clusterNames(found.Units), Also: found.Also,
	}
	if found.Acceptance != nil {
		item.Accepted = found.Acceptance.Reason
	}
	return item
}

func (p *printer) uncheckedJSON(item check.Unchecked) uncheckedJSON {
	return uncheckedJSON{
		subjectJSON: subjectJSON{item.Object, item.Task, item.Container},
		placeJSON:   p.placeJSON(item.At),
		Reason:      p.Prose(item.Reason), Blocking: item.Blocking, Roots: p.rootNames(item.Units),
	}
}
