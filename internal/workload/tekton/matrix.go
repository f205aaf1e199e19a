package tekton

import (
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// maxCombinations is Tekton's default-max-matrix-combinations-count.
const maxCombinations = 256

type cell struct {
	name  string
	value *manifest.Node
}

// A row is one combination of a matrix.
type row []cell

func (r row) String() string {
	parts := make([]string, len(r))
	for i, c := range r {
		parts[i] = c.name + "=" + c.value.String()
	}
	return strings.Join(parts, ",")
}

// combinations returns the rows of a matrix, or one empty row if there is none.
func combinations(matrix *manifest.Node) ([]row, error) {
	rows, params := []row{nil}, matrix.Get("params").Items()
	for _, param := range params {
		choices := param.Get("value").Items()
		if param.Get("value").IsScalar() {
			choices = []*manifest.Node{unknownValue()} // an array that a task produces
		}
		if len(rows)*len(choices) > maxCombinations {
			return nil, unread(matrix.At, "the matrix has more than %d combinations, which is Tekton's default limit", maxCombinations)
		}
		var product []row
		for _, r := range rows {
			for _, choice := range choices {
				product = append(product, slices.Concat(r, row{{param.Get("name").String(), choice}}))
			}
		}
		rows = product
	}
	includes := matrix.Get("include").Items()
	if len(params) == 0 && len(includes) > 0 {
		rows = nil
	}
	product := len(rows)
	for _, include := range includes {
		if extra := cellsOf(include); !extend(rows[:product], extra, matrix.Get("params")) {
			rows = append(rows, extra)
		}
	}
	return rows, nil
}

func cellsOf(include *manifest.Node) row {
	var cells row
	for _, param := range include.Get("params").Items() {
		cells = append(cells, cell{param.Get("name").String(), param.Get("value")})
	}
	return cells
}

// extend adds an include's own parameters to each row that agrees with it on
// the matrix's, and reports whether there was one.
func extend(rows []row, include row, axes *manifest.Node) bool {
	matched := false
	for i, r := range rows {
		extended, agrees := slices.Clone(r), true
		for _, c := range include {
			if named(axes, c.name) == nil {
				extended = append(extended, c)
			} else if !slices.ContainsFunc(r, func(own cell) bool { return own.name == c.name && own.value.String() == c.value.String() }) {
				agrees = false
			}
		}
		if agrees {
			rows[i], matched = extended, true
		}
	}
	return matched
}
