package argo

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"landfall/internal/manifest"
)

// standInName is that of a cluster of which nothing is known.
const standInName = "any-cluster"

var generatorFields = map[string]string{
	"list": "elements elementsYaml", "clusters": "selector values flatList", "matrix": "generators", "merge": "generators mergeKeys",
	"git": "repoURL revision directories files pathParamPrefix values requeueAfterSeconds",
}

// rowsOf runs one entry of a list of generators. outer has the parameters of the first half of a matrix, if it is the second.
func (s *applicationSet) rowsOf(entry *manifest.Node, outer map[string]any) ([]row, error) {
	var all []row
	for _, generator := range entry.Without("selector").Fields() {
		if s.IsWaiting() {
			break
		}
		rows, err := s.run(generator, outer)
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			r.params, err = s.withValues(r.params, generator.Get("values"), outer)
			if err != nil && r.guess == nil {
				return nil, r.weigh(err)
			}
			if selector := entry.Get("selector"); selector == nil || r.standIn || selects(selector, flatten(r.params)) {
				all = append(all, r)
			}
		}
	}
	return all, checkRows(len(all), entry)
}

// selects applies a label selector whose values may be any text, such as a URL or a path.
func selects(selector *manifest.Node, params labels.Set) bool {
	for name, wanted := range selector.Get("matchLabels").StringMap() {
		if !params.Has(name) || params[name] != wanted {
			return false
		}
	}
	return !slices.ContainsFunc(selector.Get("matchExpressions").Items(), func(expression *manifest.Node) bool {
		value, exists := params[expression.Get("key").String()]
		isIn := exists && slices.Contains(expression.Get("values").Strings(), value)
		return !map[string]bool{"In": isIn, "NotIn": !isIn, "Exists": exists, "DoesNotExist": !exists}[expression.Get("operator").String()]
	})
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
	if fields, followed := generatorFields[generator.Key]; followed {
		s.LeaveOthers(generator, fields+" template")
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
	if !slices.Contains(s.told, why) {
		s.Leave(generator.At, "%s", why)
		s.told = append(s.told, why)
	}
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
		case map[string]string:
			add(name, anyMap(value))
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
	for _, element := range elements {
		if err := checkTexts(element); err != nil && !s.goSyntax {
			return nil, err
		}
	}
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
		rows[i].params = s.params(fieldsOf(element))
	}
	return rows, nil
}

// checkTexts refuses an element of a list that the older syntax cannot take.
func checkTexts(element *manifest.Node) error {
	for _, field := range slices.Concat(element.Without("values").Fields(), element.Get("values").Fields()) {
		if !field.Is(manifest.String) {
			return manifest.Errorf(field.At, "%s is not a string, and without Go templates a list's parameters must be", field.Key).
				WithHint("quote it, or set goTemplate: true")
		}
	}
	return nil
}

// fieldsOf returns a map as Argo CD has it, in which every number is a float: a million is written 1e+06.
func fieldsOf(element *manifest.Node) map[string]any {
	fields := map[string]any{}
	if element.Is(manifest.Map) {
		_ = json.Unmarshal(element.JSON(), &fields) // a tree's JSON is sound
	}
	return fields
}

func (s *applicationSet) clusters(generator *manifest.Node) []row {
	known, complete := destinations(s.Site)
	selector := generator.Get("selector")
	var rows []row
	for _, d := range known {
		if selects(selector, labels.Merge(d.labels, labels.Set{secretType: "cluster"})) {
			rows = append(rows, row{params: s.clusterParams(d), ofCluster: true})
		}
	}
	takesAll := selector.Get("matchLabels").IsEmpty() && selector.Get("matchExpressions").IsEmpty()
	if takesAll && len(known) > 0 && !slices.ContainsFunc(known, destination.isOwn) {
		guess := &manifest.Note{At: generator.At, Text: "it takes Argo CD's own cluster too, unless that is turned off or has another name"}
		rows = append(rows, row{params: s.clusterParams(destination{name: ownName, server: ownServer}), guess: guess})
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
		return []row{{params: map[string]any{"clusters": all}, guess: rows[0].guess, ofCluster: true}}
	}
	return rows
}

func (s *applicationSet) clusterParams(d destination) map[string]any {
	metadata := map[string]any{}
	for section, marks := range map[string]map[string]string{"labels": d.labels, "annotations": d.annotations} {
		// Of Argo CD's maps, `index` gives "" for a key that they lack. Of one that is not known it must show.
		metadata[section] = marks
		if len(marks) == 0 || d.name == standInName {
			metadata[section] = anyMap(marks)
		}
	}
	return s.params(map[string]any{
		"name": d.name, "nameNormalized": normalize(d.name), "server": cmp.Or(d.server, d.name), "project": d.project, "metadata": metadata,
	})
}
