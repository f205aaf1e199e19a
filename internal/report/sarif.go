package report

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/check"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/report/page"
)

// object is a part of a SARIF 2.1.0 log. A SARIF library would link a schema
// validator into every command, so only the tests use one.
type object = map[string]any

// mostResults is the most that GitHub takes in one run. It refuses a file with more.
const mostResults = 25_000

func (p *printer) sarif(result *check.Result) object {
	findings, notices := result.Findings, result.Notices
	if p.Verbose { // GitHub ignores suppressions, and would open an alert for each
		findings = slices.Concat(findings, result.Accepted)
	} else if len(findings) > mostResults {
		notices = append(slices.Clip(notices), manifest.Note{Text: count(len(findings)-mostResults, "more finding") + " would not fit; --verbose has all"})
		findings = findings[:mostResults]
	}
	notifications := each(result.Unchecked, func(item check.Unchecked) object {
		level := "note"
		if item.Blocking {
			level = "warning"
		}
		return object{"level": level, "message": sarifText("unchecked: " + p.uncheckedItem(item)), "locations": p.sarifLocations(item.At)}
	})
	for _, notice := range notices {
		notifications = append(notifications, object{"level": "note", "message": sarifText(notice.Text), "locations": p.sarifLocations(notice.At)})
	}
	return object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json",
		"version": "2.1.0",
		"runs": []object{{
			"tool":             object{"driver": object{"name": "landfall", "language": "en-US", "version": p.Version, "rules": each(finding.Catalogue(), sarifRule)}},
			"language":         "en-US",
			"newlineSequences": []string{"\r\n", "\n"},
			"columnKind":       "unicodeCodePoints",
			"results":          each(findings, p.sarifResult),
			"invocations":      []object{{"executionSuccessful": true, "toolExecutionNotifications": notifications}},
		}},
	}
}

func sarifRule(manual finding.Manual) object {
	return object{
		"id":               manual.Rule,
		"shortDescription": object{"text": manual.Summary},
		"fullDescription":  object{"text": manual.Cause},
		"help":             object{"text": manual.Cause + "\n\n" + manual.Remedy, "markdown": manualMarkdown(manual)},
		"properties":       object{"tags": []finding.Stage{manual.Stage}},
	}
}

// sarifEscapes keeps "[a](b)" in a message from being a link, and "{0}" a placeholder.
var sarifEscapes = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func sarifText(text string) object { return object{"text": sarifEscapes.Replace(text)} }

func (p *printer) sarifResult(found check.Finding) object {
	at := localPlace(found)
	related := []object{}
	for _, note := range found.Because {
		for _, location := range p.sarifLocations(note.At) {
			location["id"], location["message"] = len(related)+1, sarifText(p.Prose(note.Text))
			related = append(related, location)
		}
	}
	// Neither a line number nor our words are in it, so that an alert stays the same when they change.
	identity := sha256.Sum256(fmt.Appendf(nil, "%q", []string{string(found.Rule), found.Object, found.Task, found.Container, p.File(at), p.Prose(found.Identity().Key)}))
	item := object{
		"ruleId":              found.Rule,
		"level":               found.Severity,
		"message":             sarifText(p.unframed(found)),
		"locations":           p.sarifLocations(at),
		"relatedLocations":    related,
		"partialFingerprints": object{"landfall/v2": fmt.Sprintf("%x", identity[:16])},
	}
	if found.Acceptance != nil {
		item["suppressions"] = []object{{"kind": "external", "status": "accepted", "justification": found.Acceptance.Reason}}
	}
	return item
}

// sarifLocations returns the location of a place in a local file, and none for any other.
func (p *printer) sarifLocations(at manifest.Position) []object {
	if !page.IsLocal(at) {
		return []object{}
	}
	address := url.URL{Path: filepath.ToSlash(p.File(at))}
	if filepath.IsAbs(p.File(at)) {
		address = url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(address.Path, "/")}
	}
	return []object{{"physicalLocation": object{
		"artifactLocation": object{"uri": address.String()},
		"region":           object{"startLine": max(at.Line, 1), "startColumn": max(at.Column, 1)},
	}}}
}
