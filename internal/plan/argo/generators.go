package argo

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

// standInName is that of a cluster of which nothing is known.
const standInName = "any-cluster"

// rowsOf runs one entry of a list of generators. outer has the parameters of the first half of a matrix, if it is the second.
func (s *applicationSet) rowsOf(entry *manifest.Node, outer map[string]any) ([]row, error) {
	var all []row
	for _, generator := range entry.Without("selector").Fields() {
		rows, err := s.run(generator, outer)
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			r.params, err = s.withValues(r.params, generator.Get("values"), outer)
			if err != nil && r.guess == nil {
				return nil, err
			}
			if selector := entry.Get("selector"); selector == nil || r.standIn || cluster.Selector(selector).Matches(flatten(r.params)) {
				all = append(all, r)
			}
		}
	}
	return all, checkRows(len(all), entry)
}

func checkRows(count int, generator *manifest.Node) error {
	if count > maxRows {
		return manifest.Errorf(generator.At, "the generator gives more than %d Applications", maxRows).WithHint("split the ApplicationSet")
	}
	return nil
}

func (s *applicationSet) run(generator *manifest.Node, outer map[string]any) ([]row, error) {
	if outer != nil && generator.Key != "matrix" && generator.Key != "merge" {
		filled, err := s.fillTree(generator.Without("values").Without("template"), outer)
		if err != nil {
			return nil, err
		}
		generator = filled
	}
	switch generator.Key {
	case "list":
		return s.list(generator)
	case "clusters":
		return s.clusters(generator), nil
	case "git":
		return s.git(generator)
	case "matrix":
		return s.matrix(generator, outer)
	case "merge":
		return s.merge(generator, outer)
	}
	return s.unknown(generator, "its "+generator.Key+" generator is not followed"), nil
}

// unknown returns one row with no parameters, since the template may need none for its source.
func (s *applicationSet) unknown(generator *manifest.Node, why string) []row {
	s.Leave(generator.At, "%s", why)
	return []row{{params: map[string]any{}, guess: &manifest.Note{At: generator.At, Text: why}}}
}

// params returns nested parameters in the set's syntax.
func (s *applicationSet) params(nested map[string]any) map[string]any {
	if s.goSyntax {
		return nested
	}
	flat := map[string]any{}
	for name, value := range flatten(nested) {
		flat[name] = value
	}
	return flat
}

func flatten(params map[string]any) labels.Set {
	flat := labels.Set{}
	var add func(name string, value any)
	add = func(name string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, inner := range value {
				add(name+"."+key, inner)
			}
		case []any:
			for i, inner := range value {
				add(fmt.Sprint(name, ".", i), inner)
			}
		default:
			flat[name] = fmt.Sprint(value)
		}
	}
	for name, value := range params {
		add(name, value)
	}
	return flat
}

// over returns parameters with others in their place. Maps are merged.
func over(base, winners map[string]any) map[string]any {
	merged := make(map[string]any, len(base)+len(winners))
	maps.Copy(merged, base)
	for name, value := range winners {
		inner, isMap := value.(map[string]any)
		if old, wasMap := merged[name].(map[string]any); isMap && wasMap {
			value = over(old, inner)
		}
		merged[name] = value
	}
	return merged
}

// withValues adds a generator's values, which may use its other parameters.
func (s *applicationSet) withValues(params map[string]any, values *manifest.Node, outer map[string]any) (map[string]any, error) {
	if values.IsEmpty() {
		return params, nil
	}
	filled, err := s.fillTree(values, over(params, outer))
	if err != nil {
		return params, err
	}
	return over(params, s.params(map[string]any{"values": anyMap(filled.StringMap())})), nil
}

func anyMap(texts map[string]string) map[string]any {
	values := make(map[string]any, len(texts))
	for name, text := range texts {
		values[name] = text
	}
	return values
}

func (s *applicationSet) list(generator *manifest.Node) ([]row, error) {
	elements := generator.Get("elements").Items()
	if text := generator.Get("elementsYaml"); text.String() != "" {
		documents, err := manifest.ParseAs(manifest.NewSource("", nil), []byte(text.Text))
		if err != nil || len(documents) > 0 && !documents[0].Is(manifest.List) {
			return nil, manifest.Errorf(text.At, "elementsYaml is not a YAML list").WithHint("write it with toJson")
		}
		for _, document := range documents {
			elements = slices.Concat(elements, document.AsYAML11().Items())
		}
	}
	rows := make([]row, len(elements))
	for i, element := range elements {
		fields, _ := element.Value().(map[string]any)
		rows[i].params = s.params(over(fields, nil))
	}
	return rows, nil
}

func (s *applicationSet) clusters(generator *manifest.Node) []row {
	known, complete := destinations(s.Site)
	selector := generator.Get("selector")
	selects := !selector.Get("matchLabels").IsEmpty() || !selector.Get("matchExpressions").IsEmpty()
	if !selects && len(known) > 0 && !slices.ContainsFunc(known, destination.isOwn) {
		known = append(known, destination{name: ownName, server: ownServer})
	}
	var rows []row
	for _, d := range known {
		if !selects || cluster.Selector(selector).Matches(labels.Merge(d.labels, labels.Set{secretType: "cluster"})) {
			rows = append(rows, row{params: s.clusterParams(d)})
		}
	}
	if len(rows) == 0 && !complete {
		rows = s.unknown(generator, "the clusters that it generates are not known; name them under `clusters` in the settings")
		rows[0].params, rows[0].standIn = s.clusterParams(destination{name: standInName, labels: selector.Get("matchLabels").StringMap()}), true
		rows[0].guess.Text = "the clusters that it generates are not known"
	}
	if generator.Get("flatList").True() && len(rows) > 0 {
		all := make([]any, len(rows))
		for i, r := range rows {
			all[i] = r.params
		}
		return []row{{params: map[string]any{"clusters": all}, guess: rows[0].guess}}
	}
	return rows
}

func (s *applicationSet) clusterParams(d destination) map[string]any {
	return s.params(map[string]any{
		"name": d.name, "nameNormalized": normalize(d.name), "server": cmp.Or(d.server, d.name), "project": d.project,
		"metadata": map[string]any{"labels": anyMap(d.labels), "annotations": anyMap(d.annotations)},
	})
}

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
		if err != nil && first.guess != nil { // it may need what is not known of the first
			continue
		}
		if err := cmp.Or(err, checkRows(len(rows)+len(seconds), generator)); err != nil {
			return nil, err
		}
		for _, second := range seconds {
			rows = append(rows, second.with(first))
		}
	}
	return rows, nil
}

// with returns a row with another's parameters in place of its own, and the doubts of both.
func (r row) with(other row) row {
	return row{over(r.params, other.params), cmp.Or(r.guess, other.guess), r.standIn || other.standIn, r.listed || other.listed}
}

func (s *applicationSet) merge(generator *manifest.Node, outer map[string]any) ([]row, error) {
	keys := generator.Get("mergeKeys").Strings()
	keyOf := func(r row) (key string) {
		flat := flatten(r.params)
		for _, name := range keys {
			key += fmt.Sprintf("%q", flat[name])
		}
		return key
	}
	var rows []row
	index := map[string]int{}
	for n, entry := range generator.Get("generators").Items() {
		others, err := s.rowsOf(entry, outer)
		if err != nil {
			return nil, err
		}
		for _, other := range others {
			i, matched := index[keyOf(other)]
			switch {
			case matched && n > 0 && !other.standIn:
				rows[i] = rows[i].with(other)
			case n == 0:
				index[keyOf(other)], rows = len(rows), append(rows, other)
			case len(rows) > 0 && rows[0].standIn && !other.standIn: // the row names one of the clusters that are not known
				index[keyOf(other)], rows = len(rows), append(rows, rows[0].renamed(other).with(other))
				rows[0].listed = true // the list may well name every cluster, and leave none to the defaults
			}
		}
	}
	return rows, nil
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
