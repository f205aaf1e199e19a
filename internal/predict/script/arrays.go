package script

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"landfall/internal/predict/dryrun"
)

func (v variable) keyed() bool { return v.associative || len(v.keys) > 0 }

func (v variable) subscripts() []string {
	if v.keyed() {
		return v.keys
	}
	keys := make([]string, len(v.values))
	for i := range keys {
		keys[i] = strconv.Itoa(i)
	}
	return keys
}

// end returns the subscript after the last of an indexed array.
func (v variable) end() int {
	if len(v.keys) == 0 {
		return len(v.values)
	}
	last, _ := strconv.Atoi(v.keys[len(v.keys)-1])
	return last + 1
}

// index returns where an element is in values, or -1.
func (v variable) index(key string) int {
	if v.associative {
		return slices.Index(v.keys, key)
	}
	n, err := strconv.Atoi(key)
	if n < 0 {
		n += v.end()
	}
	switch {
	case err != nil || n < 0 || n >= v.end():
		return -1
	case v.keyed():
		return slices.Index(v.keys, strconv.Itoa(n))
	}
	return n
}

func (v *variable) setElement(key, value string) {
	n, err := strconv.Atoi(key)
	switch i := v.index(key); {
	case i >= 0:
		v.values = slices.Clone(v.values)
		v.values[i] = value
	case v.associative:
		v.keys, v.values = append(slices.Clip(v.keys), key), append(slices.Clip(v.values), value)
	case err != nil || n < 0:
		v.keys, v.values = nil, []string{dryrun.Unknown}
	case !v.keyed() && n == len(v.values):
		v.values = append(slices.Clip(v.values), value)
	default:
		keys := v.subscripts()
		at, _ := slices.BinarySearchFunc(keys, n, func(key string, n int) int {
			other, _ := strconv.Atoi(key)
			return other - n
		})
		v.keys, v.values = slices.Insert(slices.Clone(keys), at, key), slices.Insert(slices.Clone(v.values), at, value)
	}
}

func (v *variable) removeElement(key string) {
	if i := v.index(key); i >= 0 {
		v.keys = slices.Delete(slices.Clone(v.subscripts()), i, i+1)
		v.values = slices.Delete(slices.Clone(v.values), i, i+1)
	}
}

// key evaluates a subscript of the variable.
func (sh *shell) key(v variable, index syntax.ArithmExpr) string {
	if !v.associative {
		return sh.arithmetic(index).String()
	}
	defer sh.proc.Descend()()
	switch e := index.(type) {
	case *syntax.Word:
		return sh.literal(e)
	case *syntax.BinaryArithm: // the parser takes the key a-b for a subtraction
		return sh.key(v, e.X) + e.Op.String() + sh.key(v, e.Y)
	}
	return dryrun.Unknown
}

// element reads "name" or "name[subscript]", as unset and test -v take it.
func (sh *shell) element(text string) (v variable, key string) {
	name, key, subscripted := strings.Cut(strings.TrimSuffix(text, "]"), "[")
	v = sh.lookup(name)
	switch {
	case !subscripted:
		return v, "0"
	case v.associative || key == "@":
		return v, strings.Trim(key, `"'`)
	}
	return v, sh.operand(strings.TrimPrefix(key, "$")).String()
}
