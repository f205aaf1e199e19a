package argo

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"landfall/internal/manifest"
)

// This file has the generators that combine the rows of others.

func (s *applicationSet) matrix(generator *manifest.Node, outer map[string]any) ([]row, error) {
	halves := generator.Get("generators").Items()
	if len(halves) != 2 {
		return nil, manifest.Errorf(generator.At, "a matrix takes two generators, not %d", len(halves)).WithHint("nest another matrix for more")
	}
	firsts, err := s.rowsOf(halves[0], outer)
	if err != nil {
		return nil, err
	}
	var rows []row
	for _, first := range firsts {
		seconds, err := s.rowsOf(halves[1], over(outer, first.params))
		if err != nil && first.guess != nil && !errors.Is(err, errSyntax) { // it may need what is not known of the first
			continue
		}
		if err := cmp.Or(first.weigh(err), checkRows(len(rows)+len(seconds), generator)); err != nil {
			return nil, err
		}
		for _, second := range seconds {
			both := second.with(first)
			if name := rivalParameter(first, second); name != "" && !s.goSyntax && both.guess == nil {
				return nil, manifest.Errorf(generator.At, "both halves of the matrix give the parameter %s, with different values", name).
					WithHint("rename one, or give a git generator a pathParamPrefix")
			}
			rows = append(rows, both)
		}
	}
	return rows, nil
}

// rivalParameter returns the first name that two rows give different texts, or "".
func rivalParameter(a, b row) (first string) {
	for name, value := range a.params {
		ours, isText := value.(string)
		if theirs, shared := b.params[name].(string); isText && shared && ours != theirs && (first == "" || name < first) {
			first = name
		}
	}
	return first
}

// with returns a row with another's parameters in place of its own, and the doubts of both.
func (r row) with(other row) row {
	return row{over(r.params, other.params), cmp.Or(r.guess, other.guess), r.standIn || other.standIn, r.listed || other.listed, r.ofCluster || other.ofCluster}
}

func (s *applicationSet) merge(generator *manifest.Node, outer map[string]any) ([]row, error) {
	keys, entries := generator.Get("mergeKeys").Strings(), generator.Get("generators").Items()
	if len(keys) == 0 || len(entries) < 2 {
		return nil, manifest.Errorf(generator.At, "a merge takes mergeKeys, and two generators or more").WithHint("add what it lacks")
	}
	var rows []row
	index := map[string]int{}
	for n, entry := range entries {
		others, err := s.rowsOf(entry, outer)
		if err := cmp.Or(err, checkKeys(others, keys, entry)); err != nil {
			return nil, err
		}
		for _, other := range others {
			key := other.key(keys)
			i, matched := index[key]
			switch {
			case n == 0:
				index[key], rows = len(rows), append(rows, other)
			case other.standIn || other.guess != nil && len(other.params) == 0: // it may change any row
				for i := range rows {
					rows[i].guess = cmp.Or(rows[i].guess, other.guess)
				}
			case matched:
				rows[i] = rows[i].with(other)
			case len(rows) > 0 && rows[0].standIn: // the row names one of the clusters that are not known
				index[key], rows = len(rows), append(rows, rows[0].renamed(other).with(other))
				rows[0].listed = true // the list may well name every cluster, and leave none to the defaults
			}
		}
	}
	return rows, nil
}

// key returns what a row is merged by. Argo CD does not look into nested parameters for it.
func (r row) key(names []string) string {
	values := make([]any, len(names))
	for i, name := range names {
		values[i] = r.params[name]
	}
	key, _ := json.Marshal(values) // parameters come from JSON
	return string(key)
}

func checkKeys(rows []row, names []string, generator *manifest.Node) error {
	seen := map[string]bool{}
	for _, r := range rows {
		key := r.key(names)
		if seen[key] && r.guess == nil {
			return r.weigh(manifest.Errorf(generator.At, "two rows of this generator have the same mergeKeys, %s", key).
				WithHint("merge by parameters that tell them apart; with Go templates a key cannot be nested"))
		}
		seen[key] = seen[key] || r.guess == nil
	}
	return nil
}

// renamed returns a stand-in's row for the cluster that another row names.
func (r row) renamed(other row) row {
	flat := flatten(other.params)
	name := cmp.Or(flat["name"], flat["nameNormalized"], standInName)
	var rename func(value any) any
	rename = func(value any) any {
		switch value := value.(type) {
		case string:
			return strings.ReplaceAll(value, standInName, name)
		case map[string]any:
			renamed := make(map[string]any, len(value))
			for key, inner := range value {
				renamed[key] = rename(inner)
			}
			return renamed
		}
		return value
	}
	r.params, r.listed = rename(r.params).(map[string]any), true
	return r
}
