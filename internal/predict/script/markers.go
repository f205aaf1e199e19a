package script

import (
	"regexp"

	"landfall/internal/predict/dryrun"
)

// testFile tests a file. An unknown program may have made any file, but is not taken to
// have made a marker: one that this script leaves, with touch or echo, to remember a first start.
func (sh *shell) testFile(letter byte, name string) dryrun.Status {
	p := sh.process()
	status := p.TestFile(letter, name)
	if status.Unsure() && !p.Exists(name) && sh.testsOwnMarker() {
		p.OwnsMarker = true
		return p.TestFile(letter, name)
	}
	return status
}

func (sh *shell) testsOwnMarker() bool {
	if sh.source == nil || sh.site == nil {
		return false
	}
	tests := sh.proc.Regexp(` -[ef] +"?[^"\s;]+`).FindAllString(sh.source.Line(sh.site.At.Line))
	if len(tests) != 1 {
		return false
	}
	word := sh.proc.Regexp(`[^"\s]+$`).FindStringSubmatch(tests[0])[0]
	writes := sh.proc.Regexp(`(?m)(\btouch +|\becho\b.*>>? *)"?` + regexp.QuoteMeta(word) + `("|\s|;|$)`)
	return writes != nil && writes.MatchString(string(sh.source.Text))
}
