package helm

import (
	"reflect"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"

	"landfall/internal/manifest"
	"landfall/internal/render/versions"
)

// This file holds what templates see differently in each release of Helm.

// cameWith returns the change that brought a function, or nil if every release has it.
func cameWith(function string) *versions.Change {
	switch function {
	case "toYamlPretty", "fromToml":
		return versions.PrettyYAMLFunctions
	case "mustToYaml":
		return versions.MustToYAMLFunction
	case "mustToToml":
		return versions.MustToTOMLFunction
	}
	if durationFunctions()[function] != nil {
		return versions.DurationFunctions
	}
	return nil
}

// checkEdition notes what a pipeline has that differs between releases, and keeps the first function that this one lacks.
func (m marking) checkEdition(pipe *parse.PipeNode) {
	looksInside := slices.ContainsFunc(pipe.Cmds, func(command *parse.CommandNode) bool {
		name, _ := command.Args[0].(*parse.IdentifierNode)
		return name != nil && (strings.HasPrefix(name.Ident, "to") || slices.Contains([]string{"index", "get", "hasKey", "keys", "pick", "omit", "dig"}, name.Ident))
	})
	for _, command := range pipe.Cmds {
		for _, argument := range command.Args {
			switch argument := argument.(type) {
			case *parse.IdentifierNode:
				m.checkFunction(argument)
			case *parse.FieldNode:
				m.checkFields(argument.Ident, argument.Pos, looksInside)
			case *parse.VariableNode:
				m.checkFields(argument.Ident, argument.Pos, looksInside)
			case *parse.StringNode:
				if strings.HasSuffix(argument.Text, "chartutil.Values") || strings.HasSuffix(argument.Text, "common.Values") {
					m.meets(versions.IsHelm4, m.file.at(int(argument.Pos)))
				}
			}
		}
	}
}

func (m marking) checkFunction(name *parse.IdentifierNode) {
	change := cameWith(name.Ident)
	if change == nil {
		return
	}
	at := m.file.at(int(name.Pos))
	if !m.meets(change, at) && m.undefined == nil {
		m.undefined = manifest.Errorf(at, "function %q not defined in %s: %s", name.Ident, m.edition, change.Text).WithHint(chooseVersion)
	}
}

func (m marking) checkFields(fields []string, at parse.Pos, looksInside bool) {
	chart := slices.Index(fields, "Chart")
	switch {
	case slices.Contains(fields, "Values"):
	case slices.Contains(fields, "HelmVersion"):
		m.meets(versions.IsHelm4, m.file.at(int(at)))
	case chart < 0:
	case chart == len(fields)-1 && looksInside, chart < len(fields)-1 && !isChartField(fields[chart+1]):
		m.meets(versions.ChartIsMap, m.file.at(int(at)))
	}
}

// Metadata gives the embedded field of chartStruct the name that it has in Helm 3.
type Metadata = metadata

// chartStruct is .Chart in Helm 3.
type chartStruct struct {
	Metadata
	IsRoot bool
}

func isChartField(name string) bool {
	_, found := reflect.TypeFor[chartStruct]().FieldByName(name)
	return found && name != "Metadata"
}

// typeFunctions returns the functions that name a value's type as the edition's program does.
func (e *edition) typeFunctions() template.FuncMap {
	pack := "chartutil"
	if e.has(versions.IsHelm4) {
		pack = "common"
	}
	name := func(value any) string { return typeOf(value, pack) }
	return template.FuncMap{
		"typeOf": name,
		"typeIs": func(wanted string, value any) bool { return name(value) == wanted },
		"typeIsLike": func(wanted string, value any) bool {
			return strings.TrimPrefix(name(value), "*") == wanted || name(value) == wanted
		},
	}
}
