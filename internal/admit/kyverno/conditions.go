package kyverno

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/blang/semver/v4"
	"github.com/go-logr/logr"
	"github.com/kyverno/kyverno/ext/wildcard"
	"github.com/kyverno/kyverno/pkg/engine/operator"
	"github.com/kyverno/kyverno/pkg/engine/pattern"
	"k8s.io/apimachinery/pkg/api/resource"

	"landfall/internal/admit/engine"
	"landfall/internal/manifest"
)

// holds evaluates a block of any and all, or a plain list. No block holds. The message is that of the conditions that made it hold.
func (c *scope) holds(block *manifest.Node) (held bool, message string, err error) {
	var messages []string
	var unknown error
	groups := [][]*manifest.Node{}
	if alternatives := block.Get("any"); alternatives.Is(manifest.List) {
		groups = append(groups, alternatives.Items())
	}
	for _, condition := range slices.Concat(block.Items(), block.Get("all").Items()) {
		groups = append(groups, []*manifest.Node{condition})
	}
	for _, alternatives := range groups {
		met, err := c.firstMet(alternatives)
		switch {
		case engine.IsUnknown(err): // a later condition may decide it all the same
			unknown = cmp.Or(unknown, err)
		case err != nil:
			return false, "", cmp.Or(unknown, err)
		case met == nil:
			return false, "", nil
		case met.Get("message") != nil:
			messages = append(messages, met.Get("message").String())
		}
	}
	return unknown == nil, strings.Join(messages, "; "), unknown
}

func (c *scope) firstMet(conditions []*manifest.Node) (_ *manifest.Node, unknown error) {
	for _, condition := range conditions {
		sides, err := c.substitute([]any{condition.Get("key").Value(), condition.Get("value").Value()})
		met := false
		if err == nil {
			met, err = compare(condition.Get("operator").String(), engine.Items(sides)[0], engine.Items(sides)[1])
		}
		if met {
			return condition, nil
		}
		unknown = cmp.Or(unknown, err)
		if err != nil && !engine.IsUnknown(err) {
			break
		}
	}
	return nil, unknown
}

func compare(name string, key, value any) (bool, error) {
	switch name := strings.ToLower(name); name {
	case "equal", "equals":
		return key != nil && equal(key, value), nil
	case "notequal", "notequals":
		return key != nil && !equal(key, value), nil
	case "anyin", "allin", "anynotin", "allnotin", "in", "notin":
		if len(engine.Items(key))*len(engine.Items(value)) > 100*maxSteps {
			return false, engine.ErrTooLarge
		}
		inside, outside, valid := membership(key, value)
		return valid && map[string]bool{
			"anyin": inside > 0, "allin": outside == 0, "in": outside == 0, "anynotin": outside > 0, "notin": outside > 0, "allnotin": inside == 0,
		}[name], nil
	}
	relation := strings.TrimPrefix(strings.ToLower(name), "duration")
	relation, orEqual := strings.CutSuffix(relation, "orequals")
	wanted, known := map[string]int{"greaterthan": 1, "lessthan": -1}[relation]
	if !known {
		return false, engine.Needs("the operator %q", name)
	}
	sign, ordered := order(key, value)
	return ordered && (sign == wanted || orEqual && sign == 0), nil
}

func equal(key, value any) bool {
	text, valueIsText := value.(string)
	switch key := key.(type) {
	case float64:
		number, ok := asNumber(value)
		return ok && number == key
	case string:
		if sign, ok := orderOfDurations(key, value); ok {
			return sign == 0
		}
		if quantity, err := resource.ParseQuantity(key); err == nil && valueIsText {
			other, err := resource.ParseQuantity(text)
			return err == nil && quantity.Equal(other)
		}
		return valueIsText && wildcard.Match(text, key)
	}
	return reflect.DeepEqual(key, value)
}

func asNumber(value any) (float64, bool) {
	number, err := strconv.ParseFloat(asText(value), 64)
	return number, err == nil
}

// orderOfDurations compares two values of which one is a duration; the other may be a number of seconds.
func orderOfDurations(key, value any) (sign int, ok bool) {
	var seconds [2]float64
	for i, side := range []any{key, value} {
		if number, isNumber := side.(float64); isNumber {
			seconds[i] = number
			continue
		}
		duration, err := time.ParseDuration(asText(side))
		if err != nil || side == "0" {
			return 0, false
		}
		seconds[i], ok = duration.Seconds(), true
	}
	return cmp.Compare(seconds[0], seconds[1]), ok
}

func order(key, value any) (sign int, ok bool) {
	if sign, ok := orderOfDurations(key, value); ok {
		return sign, true
	}
	left, right := engine.Text(key), engine.Text(value)
	a, leftErr := resource.ParseQuantity(left)
	if b, err := resource.ParseQuantity(right); err == nil && leftErr == nil {
		return a.Cmp(b), true
	}
	if x, ok := asNumber(key); ok {
		y, ok := asNumber(value)
		return cmp.Compare(x, y), ok
	}
	older, leftErr := semver.Parse(left)
	newer, rightErr := semver.Parse(right)
	return older.Compare(newer), leftErr == nil && rightErr == nil
}

// membership counts the keys that are among the values, and those that are not.
func membership(key, value any) (inside, outside int, valid bool) {
	keys, isList := key.([]any)
	if _, isMap := key.(map[string]any); isMap || key == nil {
		return 0, 0, false
	} else if !isList {
		keys = []any{key}
	}
	contains := memberTest(value, isList)
	if contains == nil {
		return 0, 0, false
	}
	for _, one := range keys {
		if contains(fmt.Sprint(one)) {
			inside++
		}
	}
	return inside, len(keys) - inside, true
}

// memberTest reads a value as a list, a range, a list in JSON or one item. It returns nil if it is none of them.
func memberTest(value any, ofList bool) func(string) bool {
	var items []string
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			items = append(items, fmt.Sprint(item))
		}
	case string:
		if operator.GetOperatorFromStringPattern(value) == operator.InRange {
			return func(key string) bool { return key == value || pattern.Validate(logr.Discard(), key, value) }
		}
		if json.Unmarshal([]byte(value), &items) != nil {
			items = []string{value}
		}
	case float64, bool:
		if !ofList {
			return nil
		}
		items = []string{fmt.Sprint(value)}
	default:
		return nil
	}
	return func(key string) bool {
		return slices.ContainsFunc(items, func(item string) bool { return wildcard.Match(item, key) || wildcard.Match(key, item) })
	}
}
