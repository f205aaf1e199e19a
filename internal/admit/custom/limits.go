package custom

import (
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"landfall/internal/manifest"
	"landfall/internal/parallel"
)

// The limits on a schema. Those in use stay far below them.
const (
	// maxRequest is the server's own, in bytes of JSON.
	maxRequest = 3 << 20
	maxDepth   = 200
	maxRules   = 3_000
	// maxRule is in bytes. The time of CEL's type checker grows with its square.
	maxRule = 8 << 10
	// maxRuleWeight bounds the sum of those squares.
	maxRuleWeight = 4 * maxRule * maxRule
	// maxMappings bounds the calls in one rule that can each double the size of a type.
	maxMappings = 12
	// maxDefaulted bounds the values that defaults within defaults make.
	maxDefaulted = 1e6
	// timeLimit is for what neither these nor the server's cost limits see.
	timeLimit = 20 * time.Second
	// maxOverruns is how often a schema's rules may use up the server's cost limit before they are run no more.
	maxOverruns = 3
)

var errTooSlow = fmt.Errorf("it takes more than %v", timeLimit)

// withinLimits tells of a schema that would take too long, or too much memory.
func withinLimits(tree *manifest.Node) error {
	var m measure
	if defaulted := m.visit(tree, 0); m.err == nil && defaulted > maxDefaulted {
		return errors.New("its defaults make more than a million values")
	}
	return m.err
}

type measure struct {
	rules, weight int
	err           error
}

// visit returns a bound on the values that the defaults in a tree make.
func (m *measure) visit(tree *manifest.Node, depth int) (defaulted float64) {
	if depth > maxDepth {
		m.err = fmt.Errorf("it is nested more than %d deep", maxDepth)
		return 0
	}
	holders := 0.0
	for _, child := range tree.Children {
		switch {
		case child.IsScalar():
		case child.Key == rulesKey:
			m.count(child)
		case child.Key == "default" && tree.Key != "properties":
			child.Find(func(node *manifest.Node) bool {
				if !node.IsScalar() {
					holders++
				}
				return false
			})
		default:
			defaulted += m.visit(child, depth+1)
		}
	}
	return defaulted*max(1, holders) + holders
}

func (m *measure) count(rules *manifest.Node) {
	m.rules += len(rules.Children)
	if m.rules > maxRules {
		m.err = fmt.Errorf("it has more than %d CEL rules", maxRules)
	}
	for _, rule := range rules.Children {
		for _, text := range []string{rule.Get("rule").String(), rule.Get("messageExpression").String()} {
			m.weight += min(len(text), maxRule) * min(len(text), maxRule)
			switch {
			case len(text) > maxRule:
				m.err = fmt.Errorf("a CEL rule is longer than %d KiB", maxRule>>10)
			case m.weight > maxRuleWeight:
				m.err = errors.New("it has too many long CEL rules")
			case len(mapping().FindAllString(text, maxMappings+1)) > maxMappings:
				m.err = fmt.Errorf("a CEL rule maps its values more than %d times", maxMappings)
			}
		}
	}
}

var mapping = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(map|optMap|optFlatMap|transform\w+)\s*\(`) })

// bounded gives up on work that overstays, and leaves it to itself.
func bounded[T any](work func() T) (result T, err error) {
	type outcome struct {
		result T
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		o.err = parallel.Guard(func() error {
			o.result = work()
			return nil
		})
		done <- o
	}()
	select {
	case o := <-done:
		return o.result, o.err
	case <-time.After(timeLimit):
		return result, errTooSlow
	}
}
