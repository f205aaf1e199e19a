package kyverno

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/blang/semver/v4"
	"github.com/kyverno/go-jmespath"
	"github.com/kyverno/kyverno/ext/wildcard"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"landfall/internal/admit/engine"
)

// A function has one letter for each argument: string, number, text (either), array, object or anything (?).
type function struct {
	arguments string
	call      jmespath.JpFunction
}

var argumentTypes = map[rune][]jmespath.JpType{
	's': {jmespath.JpString}, 'n': {jmespath.JpNumber}, 't': {jmespath.JpString, jmespath.JpNumber},
	'a': {jmespath.JpArray}, 'o': {jmespath.JpObject}, '?': {jmespath.JpAny},
}

// functionCaller has those of Kyverno's functions whose result depends on their arguments alone.
var functionCaller = sync.OnceValue(func() *jmespath.FunctionCaller {
	caller := jmespath.NewFunctionCaller()
	for _, table := range []map[string]function{textFunctions(), dataFunctions()} {
		for name, f := range table {
			entry := jmespath.FunctionEntry{Name: name, Handler: f.call}
			for _, letter := range f.arguments {
				entry.Arguments = append(entry.Arguments, jmespath.ArgSpec{Types: argumentTypes[letter]})
			}
			caller.Register(entry)
		}
	}
	return caller
})

func ofText[T any](f func(string) T) function {
	return function{"s", func(a []any) (any, error) { return f(asText(a[0])), nil }}
}

func ofTexts[T any](f func(a, b string) T) function {
	return function{"st", func(a []any) (any, error) { return f(asText(a[0]), asText(a[1])), nil }}
}

func ofTimes[T any](f func(a, b time.Time) T) function {
	return function{"ss", func(a []any) (any, error) {
		first, firstErr := time.Parse(time.RFC3339, asText(a[0]))
		second, secondErr := time.Parse(time.RFC3339, asText(a[1]))
		return f(first, second), errors.Join(firstErr, secondErr)
	}}
}

func hexSHA256(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func parseYAML(text string) (value any, err error) {
	err = yaml.Unmarshal([]byte(text), &value)
	return value, err
}

// replacing bounds a function that may put its third argument between any two characters of another.
func replacing(arguments string, source int, call jmespath.JpFunction) function {
	return function{arguments, func(a []any) (any, error) {
		size, replacement := len(asText(a[source]))+1, asText(a[2])
		if size*(len(replacement)+size*strings.Count(replacement, "$")) > 8*engine.MaxSize {
			return nil, engine.ErrTooLarge
		}
		return call(a)
	}}
}

func regexReplace(replace func(*regexp.Regexp, string, string) string) function {
	return replacing("stt", 1, func(a []any) (any, error) {
		pattern, err := regexp.Compile(asText(a[0]))
		if err != nil {
			return nil, err
		}
		return replace(pattern, asText(a[1]), asText(a[2])), nil
	})
}

func textFunctions() map[string]function {
	return map[string]function{
		"compare":           ofTexts(func(a, b string) float64 { return float64(strings.Compare(a, b)) }),
		"equal_fold":        ofTexts(strings.EqualFold),
		"trim":              ofTexts(strings.Trim),
		"trim_prefix":       ofTexts(strings.TrimPrefix),
		"pattern_match":     ofTexts(wildcard.Match),
		"to_upper":          ofText(strings.ToUpper),
		"to_lower":          ofText(strings.ToLower),
		"path_canonicalize": ofText(path.Clean),
		"sha256":            ofText(hexSHA256),
		"sha1":              ofText(func(text string) string { return fmt.Sprintf("%x", sha1.Sum([]byte(text))) }),
		"md5":               ofText(func(text string) string { return fmt.Sprintf("%x", md5.Sum([]byte(text))) }),
		"image_normalize":   ofText(func(image string) any { return imageInfo(image)["reference"] }),
		"base64_encode": {"s", func(a []any) (any, error) {
			return base64.StdEncoding.EncodeToString([]byte(asText(a[0]))), engine.CheckSize(a[0])
		}},
		"base64_decode": {"s", func(a []any) (any, error) {
			decoded, err := base64.StdEncoding.DecodeString(asText(a[0]))
			return string(decoded), err
		}},
		"split": ofTexts(func(text, separator string) (parts []any) {
			parts = []any{}
			for part := range strings.SplitSeq(text, separator) {
				parts = append(parts, part)
			}
			return parts
		}),
		"join": {"sa", join},
		"truncate": {"sn", func(a []any) (any, error) {
			runes := []rune(asText(a[0]))
			return string(runes[:int(max(0, min(a[1].(float64), float64(len(runes)))))]), nil
		}},
		"replace": replacing("sssn", 0, func(a []any) (any, error) {
			return strings.Replace(asText(a[0]), asText(a[1]), asText(a[2]), int(a[3].(float64))), nil
		}),
		"replace_all": replacing("sss", 0, func(a []any) (any, error) {
			return strings.ReplaceAll(asText(a[0]), asText(a[1]), asText(a[2])), nil
		}),
		"regex_replace_all":         regexReplace((*regexp.Regexp).ReplaceAllString),
		"regex_replace_all_literal": regexReplace((*regexp.Regexp).ReplaceAllLiteralString),
		"regex_match":               {"st", func(a []any) (any, error) { return regexp.MatchString(asText(a[0]), asText(a[1])) }},
		"to_boolean":                {"s", func(a []any) (any, error) { return strconv.ParseBool(strings.ToLower(asText(a[0]))) }},
		"semver_compare": {"ss", func(a []any) (any, error) {
			version, _ := semver.Parse(asText(a[0])) // Kyverno takes a bad one for 0.0.0
			within, err := semver.ParseRange(asText(a[1]))
			return err == nil && within(version), err
		}},
	}
}

// join is JMESPath's own, with a bound.
func join(a []any) (any, error) {
	var joined strings.Builder
	for i, item := range a[1].([]any) {
		text, ok := item.(string)
		if !ok {
			return nil, errors.New("join takes a list of strings")
		}
		if i > 0 {
			joined.WriteString(asText(a[0]))
		}
		joined.WriteString(text)
		if joined.Len() > engine.MaxSize {
			return nil, engine.ErrTooLarge
		}
	}
	return joined.String(), nil
}

func dataFunctions() map[string]function {
	return map[string]function{
		// JMESPath's own, with a bound: each call can double the escapes of the one inside it.
		"to_string": {"?", func(a []any) (any, error) {
			if err := engine.CheckSize(a[0]); err != nil {
				return nil, err
			}
			return asText(a[0]), nil
		}},
		"parse_json": {"s", func(a []any) (value any, err error) {
			err = json.Unmarshal([]byte(asText(a[0])), &value)
			return value, err
		}},
		"parse_yaml": {"s", func(a []any) (any, error) { return parseYAML(asText(a[0])) }},
		"round": {"nn", func(a []any) (any, error) {
			shift := math.Pow(10, a[1].(float64))
			return math.Round(a[0].(float64)*shift) / shift, nil
		}},
		"time_before": ofTimes(time.Time.Before), "time_after": ofTimes(time.Time.After),
		"time_diff": ofTimes(func(start, end time.Time) string { return end.Sub(start).String() }),
		"label_match": {"oo", func(a []any) (any, error) {
			for key, wanted := range a[0].(map[string]any) {
				if !reflect.DeepEqual(engine.Field(a[1], key), wanted) {
					return false, nil
				}
			}
			return true, nil
		}},
		"lookup": {"?t", func(a []any) (any, error) {
			if i, ok := a[1].(float64); ok && i >= 0 && int(i) < len(engine.Items(a[0])) {
				return engine.Items(a[0])[int(i)], nil
			}
			return engine.Field(a[0], asText(a[1])), nil
		}},
		"items": {"?ss", func(a []any) (any, error) {
			fields, _ := a[0].(map[string]any)
			items := []any{}
			for _, key := range slices.Sorted(maps.Keys(fields)) {
				items = append(items, map[string]any{asText(a[1]): key, asText(a[2]): fields[key]})
			}
			for i, item := range engine.Items(a[0]) {
				items = append(items, map[string]any{asText(a[1]): float64(i), asText(a[2]): item})
			}
			return items, nil
		}},
		"object_from_lists": {"aa", func(a []any) (any, error) {
			fields, values := map[string]any{}, slices.Concat(engine.Items(a[1]), make([]any, len(engine.Items(a[0]))))
			for i, key := range engine.Items(a[0]) {
				fields[asText(key)] = values[i]
			}
			return fields, nil
		}},
		"sum": {"a", func(a []any) (total any, err error) {
			items := engine.Items(a[0])
			if len(items) == 0 {
				return nil, errors.New("sum takes at least one item")
			}
			total = items[0]
			for i := 1; i < len(items) && err == nil; i++ {
				total, err = calculate('+', total, items[i])
			}
			return total, err
		}},
		"add": arithmetic('+'), "subtract": arithmetic('-'), "multiply": arithmetic('*'), "divide": arithmetic('/'), "modulo": arithmetic('%'),
	}
}

func arithmetic(operator byte) function {
	return function{"??", func(a []any) (any, error) { return calculate(operator, a[0], a[1]) }}
}

// calculate works on numbers and quantities. The result is a quantity unless the units cancel.
func calculate(operator byte, left, right any) (any, error) {
	if left == nil || right == nil {
		return nil, errors.New("invalid operands")
	}
	x, leftIsNumber := left.(float64)
	y, rightIsNumber := right.(float64)
	a, leftErr := resource.ParseQuantity(asText(left))
	b, rightErr := resource.ParseQuantity(asText(right))
	if leftErr != nil || rightErr != nil || leftIsNumber != rightIsNumber && operator != '*' && operator != '/' {
		return nil, engine.Unknown("landfall calculates only with two numbers or two quantities")
	}
	if !leftIsNumber {
		x = a.AsApproximateFloat64()
	}
	if !rightIsNumber {
		y = b.AsApproximateFloat64()
	}
	result := map[byte]float64{'+': x + y, '-': x - y, '*': x * y, '/': x / y, '%': math.Mod(x, y)}[operator]
	switch {
	case math.IsNaN(result) || math.IsInf(result, 0):
		return nil, errors.New("zero divisor passed")
	case leftIsNumber && rightIsNumber || operator == '/' && !rightIsNumber:
		return result, nil
	case leftIsNumber:
		a = b
	case operator == '/' && x == math.Trunc(x) && y == math.Trunc(y): // Kyverno keeps no more digits than they have
		result = math.Trunc(result)
	}
	return resource.NewMilliQuantity(int64(math.Round(result*1000)), a.Format).String(), nil
}
