package script

import (
	"mvdan.cc/sh/v3/syntax"

	"landfall/internal/predict/dryrun"
)

// maxWaits is how many rounds of a loop that sleeps or runs other programs are
// followed. Retry loops give up sooner; after that it is taken as a service.
const maxWaits = 400

func (sh *shell) whileLoop(c *syntax.WhileClause) {
	sh.loop(c.Do, func() dryrun.Status {
		sh.tested(func() { sh.statements(c.Cond) })
		if c.Until && sh.flow == onward {
			return sh.status.Not()
		}
		return sh.status
	}, true)
}

func (sh *shell) forLoop(c *syntax.ForClause) {
	switch loop := c.Loop.(type) {
	case *syntax.WordIter:
		items := sh.args
		if loop.InPos.IsValid() {
			items = sh.fields(loop.Items...)
		}
		sh.forEach(loop.Name.Value, items, c.Do)
	case *syntax.CStyleLoop:
		next := loop.Init
		sh.loop(c.Do, func() dryrun.Status {
			sh.arithmetic(next)
			next = loop.Post
			if loop.Cond == nil {
				return dryrun.Success
			}
			return sh.nonZero(sh.arithmetic(loop.Cond))
		}, false)
	}
}

func (sh *shell) forEach(name string, items []string, body []*syntax.Stmt) {
	mark := len(sh.departed)
	sh.status = dryrun.Success
	for _, item := range items {
		if sh.flow != onward {
			break
		}
		exists := dryrun.Success
		if item == dryrun.Unknown {
			exists = sh.unknownHere()
		}
		sh.branch(exists, func() {
			sh.set(name, item)
			sh.round(body)
		}, func() { sh.status = dryrun.Success })
	}
	sh.arrive(mark, breaking)
}

// loop repeats body while the condition holds. An unknown condition gets one
// round, after which all that the round changed is unknown.
func (sh *shell) loop(body []*syntax.Stmt, condition func() dryrun.Status, mayRepeatItself bool) {
	mark, last := len(sh.departed), dryrun.Success
	sh.latest = nil
	for waits := 0; sh.flow == onward; {
		sh.proc.Spend(1)
		before, activity, unread := sh.fork(), sh.proc.Activity(), sh.in.Len()
		holds := condition()
		if sh.flow != onward {
			break
		}
		sh.branch(holds, func() { sh.round(body) }, func() { sh.status = last })
		last = sh.status
		if !holds.Succeeded() || sh.flow != onward {
			break
		}
		if sh.mayLeave(mark) {
			sh.forget(before, mark)
			break
		}
		now := sh.proc.Activity()
		if now.Waits > activity.Waits {
			waits++
		}
		stuck := mayRepeatItself && sh.sameVariables(&before) && sh.in.Len() == unread && now.Changes == activity.Changes
		if waits > maxWaits || stuck && (waits > 0 || len(holds.Causes) > 0) {
			sh.stayForever(holds)
		}
	}
	sh.arrive(mark, breaking)
}

func (sh *shell) round(body []*syntax.Stmt) {
	mark := len(sh.departed)
	sh.loops++
	sh.statements(body)
	sh.loops--
	sh.arrive(mark, continuing)
}

// mayLeave reports whether a possible path has left the loop other than by failing.
func (sh *shell) mayLeave(mark int) bool {
	for _, path := range sh.departed[min(mark, len(sh.departed)):] {
		if path.flow != exiting {
			return true
		}
	}
	return false
}

// forget ends a loop that some round will leave, though it is not known which.
// The paths that left take over, and what a round changes becomes unknown.
func (sh *shell) forget(before state, mark int) {
	before.status = sh.status
	sh.merge(before)
	for i := len(sh.departed) - 1; i >= mark; i-- {
		if path := sh.departed[i]; path.flow != exiting {
			sh.flow, sh.levels, sh.status = path.flow, path.levels, path.status
			return
		}
	}
}

// stayForever ends the script in a loop that never ends. That is a service,
// unless a denial is what keeps it there.
func (sh *shell) stayForever(condition dryrun.Status) {
	sh.flow, sh.status = exiting, dryrun.Success
	if len(condition.Causes) > 0 {
		sh.status = dryrun.Status{Code: 1, Causes: condition.Causes}
		sh.status.Affects(dryrun.Hangs)
	} else if sh.latest != nil {
		sh.latest.Restarted = true
		sh.relyOn(sh.latest)
	}
}
