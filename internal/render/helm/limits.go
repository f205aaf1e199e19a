package helm

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"text/template"
	"time"
)

// Limits on the templates of one release.
const (
	maxOutput       = 64 << 20 // bytes of documents, and of any one string on the way
	maxListLength   = 2 << 20
	maxIncludeDepth = 1000
	maxRenderTime   = 30 * time.Second
)

// A limitError says which limit the templates passed.
type limitError string

func (e limitError) Error() string { return string(e) }

const (
	errTooMuchOutput = limitError("the templates make more than 64 MiB of text")
	errListTooLong   = limitError("the templates make a list of more than 2 million items")
	errTooDeep       = limitError("templates include each other more than 1000 deep")
	errTooSlow       = limitError("the templates ran for more than 30 s")
)

// bound guards the functions with which a few bytes of template can fill the memory.
func bound(all template.FuncMap) {
	all["print"], all["printf"], all["println"] = fmt.Sprint, fmt.Sprintf, fmt.Sprintln
	// These at most multiply their input by a little, so it is enough to look at the result.
	for name := range strings.FieldsSeq("print printf println cat concat b64enc b32enc quote squote toJson toYaml toString regexReplaceAll regexReplaceAllLiteral") {
		all[name] = guarded(all[name], nil)
	}
	number := func(value reflect.Value) float64 { return float64(value.Int()) }
	length := func(value reflect.Value) float64 { return float64(value.Len()) }
	const bytesPerItem = maxOutput / maxListLength
	for names, size := range map[string]func(args []reflect.Value) float64{
		"repeat": func(args []reflect.Value) float64 { return number(args[0]) * length(args[1]) },
		"indent nindent": func(args []reflect.Value) float64 {
			return number(args[0]) * float64(1+strings.Count(args[1].String(), "\n"))
		},
		"replace": func(args []reflect.Value) float64 {
			return length(args[1]) * float64(strings.Count(args[2].String(), args[0].String()))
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
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = guarded(all[name], size)
		}
	}
}

// guarded returns function with a check of its result, and before that of the result's estimated size.
// It panics, which text/template turns into the call's error.
func guarded(function any, estimate func(args []reflect.Value) float64) any {
	original := reflect.ValueOf(function)
	call := original.Call
	if original.Type().IsVariadic() {
		call = original.CallSlice
	}
	return reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
		if estimate != nil && estimate(args) > maxOutput {
			panic(errTooMuchOutput)
		}
		results := call(args)
		result := reflect.ValueOf(results[0].Interface())
		if result.Kind() == reflect.String && result.Len() > maxOutput {
			panic(errTooMuchOutput)
		} else if result.Kind() == reflect.Slice && result.Len() > maxListLength {
			panic(errListTooLong)
		}
		return results
	}).Interface()
}
