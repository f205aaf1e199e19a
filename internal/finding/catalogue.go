package finding

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Stage is the point in a pod's life at which a rule's failure shows.
type Stage string

// The stages, in the order in which a pod passes them.
const (
	StageRender    Stage = "render"
	StageDeploy    Stage = "deploy"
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

var catalogue = sync.OnceValue(func() []Manual {
	return slices.Concat(renderManuals(), deployManuals(), linkManuals(), admissionManuals(), servedManuals(), objectManuals(), policyManuals(), startManuals(), runManuals())
})

// Catalogue returns the page of every rule, in the order of the stages.
func Catalogue() []Manual { return slices.Clone(catalogue()) }

// Lookup returns the page of a rule.
func Lookup(rule Rule) (Manual, bool) {
	for _, manual := range catalogue() {
		if manual.Rule == rule {
			return manual, true
		}
	}
	return Manual{}, false
}

// RuleNames returns the id of every rule.
func RuleNames() []string {
	var names []string
	for _, manual := range catalogue() {
		names = append(names, string(manual.Rule))
	}
	return names
}

// longestLog bounds the text that Explaining reads. What ended a program is at the end of its log.
const longestLog = 64 << 10

// Explaining returns the rules that can lie behind an error message, a pod's event or a log.
func Explaining(message string) []Manual {
	// Quotes in pasted text are escaped once or twice.
	text := strings.ToLower(strings.ReplaceAll(message[max(len(message)-longestLog, 0):], `\`, ""))
	unwrapped := strings.Join(strings.Fields(text), " ")
	signs, hints := func(m Manual) []string { return m.signs }, func(m Manual) []string { return m.hints }
	for _, attempt := range []struct {
		text     string
		patterns func(Manual) []string
	}{{text, signs}, {unwrapped, signs}, {unwrapped, hints}} {
		manuals := slices.DeleteFunc(Catalogue(), func(manual Manual) bool {
			return !slices.ContainsFunc(attempt.patterns(manual), func(pattern string) bool {
				return regexp.MustCompile(pattern).MatchString(attempt.text)
			})
		})
		if len(manuals) > 0 {
			return manuals
		}
	}
	return nil
}
