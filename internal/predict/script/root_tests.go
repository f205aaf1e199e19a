package script

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"landfall/internal/finding"
	"landfall/internal/node/kernel"
)

// rootTest matches a condition that asks nothing but whether the user is root.
const rootTest = `^(! )?(\[\[?|test|\(\() ?"?(\$\((id -un?|whoami)\)|\$?\{?E?UID\}?)"? (-eq|-ne|-gt|==?|!=) ['"]?(0|root)['"]? ?(\]\]?|\)\))?;?$`

// guarded runs the statements that a condition chose. If that is a test for root,
// and they only complain and exit, the user is the cause.
func (sh *shell) guarded(condition []*syntax.Stmt, body []*syntax.Stmt) {
	site := sh.site
	sh.statements(body)
	if !sh.gaveUp() || len(sh.status.Causes) > 0 || len(condition) != 1 || !onlyRefuses(body) {
		return
	}
	var text strings.Builder
	if syntax.NewPrinter().Print(&text, condition[0]) != nil || !sh.proc.Regexp(rootTest).MatchString(text.String()) {
		return
	}
	operation, p := finding.OpRequireRoot, sh.process()
	p.Site = site
	if p.UID() == 0 {
		operation = finding.OpRefuseRoot
	}
	sh.status.Causes = p.Inspect(operation, kernel.Info{})
}

func onlyRefuses(body []*syntax.Stmt) bool {
	if len(body) == 0 {
		return false
	}
	if block, ok := body[0].Cmd.(*syntax.Block); ok && len(body) == 1 {
		return onlyRefuses(block.Stmts)
	}
	for _, statement := range body[:len(body)-1] {
		name, _ := commandName(statement.Cmd)
		if !slices.ContainsFunc([]string{"echo", "printf", "cat", "log", "err", "warn"}, func(word string) bool { return strings.Contains(name, word) }) {
			return false
		}
	}
	name, _ := commandName(body[len(body)-1].Cmd)
	return slices.Contains([]string{"exit", "die", "fatal", "fail", "abort"}, name)
}
