package engine

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"landfall/internal/admit"
	"landfall/internal/manifest"
	"landfall/internal/parallel"
)

// TimeLimit is how long one rule may take on one object. CEL and Rego stop themselves sooner.
var TimeLimit = 6 * time.Second

// abandoned has the ruleKey of each rule that has gone past that, in any unit.
var abandoned sync.Map

type ruleKey struct {
	at           manifest.Position
	policy, name string
}

func (r *Rule) key() ruleKey { return ruleKey{r.At, r.Policy.Name(), r.Name} }

// A pass is the way of one object through an engine's rules.
type pass struct {
	*Engine
	admit.Response
	request admit.Request
	current atomic.Pointer[call]
}

type call struct {
	rule  *Rule
	since time.Time
}

// watched makes a step of the work on some rules. A library cannot be stopped, and a wildcard alone can keep one busy for
// years. So a rule that overstays is left to itself, and the work starts again without it.
func (e *Engine) watched(rules []*Rule, work func(*pass)) func(*admit.Request) admit.Response {
	return func(request *admit.Request) admit.Response {
		kind := "Pod"
		if request.Source == nil {
			kind = request.Written().Kind()
		}
		if !slices.ContainsFunc(rules, func(rule *Rule) bool { return rule.mayConcern(kind) }) {
			return admit.Response{}
		}
		for {
			p, done := &pass{Engine: e, request: *request}, make(chan error, 1)
			go func() { done <- parallel.Guard(func() error { work(p); return nil }) }()
			if p.awaits(done) {
				return p.Response
			}
		}
	}
}

// awaits reports whether the pass came to its end.
func (p *pass) awaits(done <-chan error) bool {
	timer := time.NewTimer(TimeLimit)
	defer timer.Stop()
	for {
		select {
		case crash := <-done:
			if crash != nil {
				panic(crash) // in the caller's goroutine, whose stage lists the object as unchecked
			}
			return true
		case <-timer.C:
		}
		left := TimeLimit
		if current := p.current.Load(); current != nil {
			left -= time.Since(current.since)
			if left <= 0 {
				abandoned.Store(current.rule.key(), true)
				return false
			}
		}
		timer.Reset(left)
	}
}

// guarded calls a part of a rule. It keeps the fault of a library, on a policy that it did not expect, to that one rule.
func guarded[T any](p *pass, rule *Rule, run func(*Subject) (T, error), subject *Subject) (result T, err error) {
	if !rule.mayConcern(subject.Kind) {
		return result, nil
	}
	if _, tooSlow := abandoned.Load(rule.key()); tooSlow {
		return result, ErrTooLarge
	}
	p.current.Store(&call{rule, time.Now()})
	defer p.current.Store(nil)
	fault := parallel.Guard(func() error {
		result, err = run(subject)
		return nil
	})
	return result, cmp.Or(fault, err)
}
