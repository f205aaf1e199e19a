package helm

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"text/template"
)

// This file guards the functions with which a few bytes of template can fill the memory or the stack.
// A guard panics, which text/template turns into the call's error.
//
// A map may hold itself: charts put the top-level dot into their own context. So
// such a value is refused only where something would follow it to its end.

// finiteFunction is what marking puts before text/template's own uses of a whole value.
const finiteFunction = "_"

// shallowFunctions do not follow their arguments to the end, or notice a loop by themselves.
const shallowFunctions = `default empty coalesce all any ternary required list tuple get set unset hasKey pluck keys
pick omit values dig typeOf typeIs typeIsLike kindOf kindIs deepEqual append push prepend first rest last initial
reverse compact has uniq without mustAppend mustPush mustPrepend mustFirst mustRest mustLast mustInitial mustReverse
mustCompact mustHas mustUniq mustWithout concat dict merge mergeOverwrite mustMerge mustMergeOverwrite`

const bytesPerItem = maxOutput / maxListLength

// An estimate gives the size of a function's result before it is made.
type estimate func(args []reflect.Value) float64

func addGuards(all template.FuncMap) {
	all["print"], all["printf"], all["println"] = fmt.Sprint, fmt.Sprintf, fmt.Sprintln
	all["html"], all["js"], all["urlquery"] = template.HTMLEscaper, template.JSEscaper, template.URLQueryEscaper
	shallow := strings.Fields(shallowFunctions)
	for name, function := range all {
		if takesContainers(reflect.TypeOf(function)) && !slices.Contains(shallow, name) {
			all[name] = guarded(function, func(args []reflect.Value) float64 { requireFinite(args...); return 0 })
		}
	}
	for names, size := range estimates() {
		for name := range strings.FieldsSeq(names) {
			all[name] = guarded(all[name], size)
		}
	}
	for name := range strings.FieldsSeq("merge mergeOverwrite mustMerge mustMergeOverwrite") {
		all[name] = guarded(all[name], checkMerge)
	}
	dict := all["dict"].(func(...any) table)
	all["dict"] = func(pairs ...any) table {
		for pair := range slices.Chunk(pairs, 2) {
			requireFinite(reflect.ValueOf(pair[0])) // a key is printed
		}
		return dict(pairs...)
	}
	all[finiteFunction] = func(value reflect.Value) reflect.Value { requireFinite(value); return value }
}

func takesContainers(function reflect.Type) bool {
	for parameter := range function.Ins() {
		if kind := parameter.Kind(); kind == reflect.Interface || kind == reflect.Map || kind == reflect.Slice {
			return true
		}
	}
	return false
}

func estimates() map[string]estimate {
	number := func(value reflect.Value) float64 { return float64(value.Int()) }
	length := func(value reflect.Value) float64 { return float64(value.Len()) }
	return map[string]estimate{
		// These at most multiply their input by a little, so it is enough to look at the result.
		"concat b64enc b32enc": func([]reflect.Value) float64 { return 0 },
		"repeat":               func(args []reflect.Value) float64 { return number(args[0]) * length(args[1]) },
		"indent nindent": func(args []reflect.Value) float64 {
			return number(args[0]) * float64(1+strings.Count(args[1].String(), "\n"))
		},
		"replace": func(args []reflect.Value) float64 {
			return length(args[1]) * float64(strings.Count(args[2].String(), args[0].String()))
		},
		"regexReplaceAll regexReplaceAllLiteral mustRegexReplaceAll mustRegexReplaceAllLiteral": func(args []reflect.Value) float64 {
			return sizeOfMatches(args[0].String(), args[1].String(), args[2].Len())
		},
		"regexSplit regexFindAll mustRegexSplit mustRegexFindAll": func(args []reflect.Value) float64 {
			return sizeOfMatches(args[0].String(), args[1].String(), bytesPerItem)
		},
		"fromYaml fromYamlArray fromJson fromJsonArray mustFromJson fromToml": func(args []reflect.Value) float64 {
			return float64(itemsIn(args[0].String())) * bytesPerItem
		},
		"printf": func(args []reflect.Value) float64 { // %[1]s can print one argument many times
			if uses := strings.Count(args[0].String(), "%["); uses > 0 {
				return float64(uses) * float64(requireFinite(args[1]))
			}
			return 0
		},
		"wrapWith": func(args []reflect.Value) float64 { return length(args[1]) * length(args[2]) / max(1, number(args[0])) },
		"join": func(args []reflect.Value) float64 {
			if list := args[1].Elem(); list.Kind() == reflect.Slice {
				return length(args[0]) * length(list)
			}
			return 0
		},
		"split splitList": func(args []reflect.Value) float64 {
			return float64(strings.Count(args[1].String(), args[0].String())) * bytesPerItem
		},
		"randAlpha randAlphaNum randAscii randNumeric randBytes until": func(args []reflect.Value) float64 {
			return math.Abs(number(args[0])) * bytesPerItem
		},
		"untilStep": func(args []reflect.Value) float64 {
			return math.Abs(number(args[1])-number(args[0])) / max(1, math.Abs(number(args[2]))) * bytesPerItem
		},
		"seq": func(args []reflect.Value) float64 {
			bounds := append([]int{1}, args[0].Interface().([]int)...)
			return math.Abs(float64(bounds[len(bounds)-1])-float64(bounds[min(1, max(0, len(bounds)-2))])) * bytesPerItem
		},
	}
}

// sizeOfMatches estimates a result that takes so many bytes for each match. It searches only if that may matter.
func sizeOfMatches(pattern, text string, each int) float64 {
	if float64(len(text))*float64(each) <= maxOutput {
		return 0
	}
	matches := regexp.MustCompile(pattern).FindAllStringIndex(text, 1+maxOutput/max(each, bytesPerItem))
	return float64(len(matches)) * float64(max(each, bytesPerItem))
}

// guarded returns function with a check of its result's estimated size, and then of the result.
func guarded(function any, size estimate) any {
	original := reflect.ValueOf(function)
	call := original.Call
	if original.Type().IsVariadic() {
		call = original.CallSlice
	}
	return reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
		if size(args) > maxOutput {
			panic(errTooMuchOutput)
		}
		results := call(args)
		if result := concrete(results[0]); result.Kind() == reflect.String && result.Len() > maxOutput {
			panic(errTooMuchOutput)
		} else if result.Kind() == reflect.Slice && result.Len() > maxListLength {
			panic(errListTooLong)
		}
		return results
	}).Interface()
}

func concrete(value reflect.Value) reflect.Value {
	if value.Kind() == reflect.Interface {
		return value.Elem()
	}
	return value
}

// A tally is the size of what a walk over values has met. It stops the walk at the limits.
type tally int

func (t *tally) add(size, depth int) {
	*t += tally(bytesPerItem + size + depth)
	if *t > 2*maxOutput || depth > maxValueDepth {
		panic(errEndlessValue)
	}
}

func requireFinite(values ...reflect.Value) tally {
	var total tally
	for _, value := range values {
		total.addValue(value, 0)
	}
	return total
}

func (t *tally) addValue(value reflect.Value, depth int) {
	value = concrete(value)
	switch {
	case value.Kind() == reflect.String, value.Kind() == reflect.Slice && value.Type().Elem().Kind() == reflect.Uint8:
		t.add(value.Len(), depth)
	case value.Kind() == reflect.Slice:
		t.add(0, depth)
		for i := range value.Len() {
			t.addValue(value.Index(i), depth+1)
		}
	case value.Kind() == reflect.Map:
		for entry := value.MapRange(); entry.Next(); {
			t.addValue(entry.Key(), depth)
			t.addValue(entry.Value(), depth+1)
		}
	default:
		t.add(0, depth)
	}
}

// checkMerge goes where a merge does: down the keys that two of its maps share.
func checkMerge(args []reflect.Value) float64 {
	var total tally
	total.addShared(append([]table{args[0].Interface().(table)}, args[1].Interface().([]table)...), 0)
	return 0
}

func (t *tally) addShared(tables []table, depth int) {
	below := map[string][]table{}
	for _, one := range tables {
		for key, value := range one {
			t.add(0, depth)
			switch nested := value.(type) {
			case table:
				below[key] = append(below[key], nested)
			case rootValues:
				below[key] = append(below[key], nested)
			}
		}
	}
	for _, shared := range below {
		if len(shared) > 1 {
			t.addShared(shared, depth+1)
		}
	}
}
