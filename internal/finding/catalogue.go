package finding

import (
	"regexp"
	"slices"
	"strings"
)

// Stage is the point in a pod's life at which a rule's failure shows.
type Stage string

// The stages, in the order in which a pod passes them.
const (
	StageRender    Stage = "render"
	StageAdmission Stage = "admission"
	StageStart     Stage = "start"
	StageRun       Stage = "run"
)

// Manual is a rule's page. `explain`, docs/rules.md and SARIF all print this one text.
type Manual struct {
	Rule    Rule
	Stage   Stage
	Summary string // one line, with no full stop
	Cause   string // paragraphs, parted by a blank line
	Remedy  string
	Example string // YAML that shows the remedy; may be empty
	// Symptoms are messages that a user sees when this happens on a cluster.
	Symptoms []string
	// signs recognise such messages: lower-case regular expressions.
	signs []string
	// hints are signs that several rules share. They count only where no rule's sign matches.
	hints []string
}

// Catalogue returns the page of every rule, in the order of the stages.
func Catalogue() []Manual {
	return slices.Concat(renderManuals(), admissionManuals(), startManuals(), runManuals())
}

// Lookup returns the page of a rule.
func Lookup(rule Rule) (Manual, bool) {
	for _, manual := range Catalogue() {
		if manual.Rule == rule {
			return manual, true
		}
	}
	return Manual{}, false
}

// RuleNames returns the id of every rule.
func RuleNames() []string {
	var names []string
	for _, manual := range Catalogue() {
		names = append(names, string(manual.Rule))
	}
	return names
}

// Explaining returns the rules that can lie behind an error message, a pod's event or a log.
// The likeliest comes first.
func Explaining(message string) []Manual {
	// Pasted text is often wrapped, and quotes in it are escaped once or twice.
	text := strings.ToLower(strings.Join(strings.Fields(strings.ReplaceAll(message, `\`, "")), " "))
	matches := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(text) }

	var certain, possible []Manual
	for _, manual := range Catalogue() {
		switch {
		case slices.ContainsFunc(manual.signs, matches):
			certain = append(certain, manual)
		case slices.ContainsFunc(manual.hints, matches):
			possible = append(possible, manual)
		}
	}
	if len(certain) > 0 {
		return certain
	}
	return possible
}
