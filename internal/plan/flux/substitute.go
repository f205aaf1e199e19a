package flux

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/fluxcd/pkg/envsubst"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/plan"
)

const substituteMark = kustomizeGroup + "/substitute"

// postBuild returns a unit's objects with their variables filled in, and notes those that cannot be in the unit.
func postBuild(site *plan.Site, unit *plan.Unit) []manifest.Object {
	settings := unit.By.Get("spec", "postBuild")
	if settings.IsNull() || !slices.ContainsFunc(unit.Objects, needsSubstitution) {
		return unit.Objects
	}
	s := &substitution{site: site, unit: unit, variables: variablesOf(site, unit.By)}
	if len(s.values) == 0 && s.unread == nil && settings.Get("substituteStrategy").String() != "Always" {
		return unit.Objects
	}
	s.mode = sync.OnceValue(func() mode { return modeOf(site, unit) })
	objects := slices.Clone(unit.Objects)
	for i, object := range objects {
		if needsSubstitution(object) {
			objects[i] = s.fill(object)
		}
	}
	s.leaveUnknowns()
	return objects
}

func isExpression(node *manifest.Node) bool {
	has := func(text string) bool { return strings.Contains(text, "${") || strings.Contains(text, "$$") }
	return has(node.Text) || has(node.Key)
}

func needsSubstitution(object manifest.Object) bool {
	return object.Annotation(substituteMark) != "disabled" && object.Get("metadata", "labels", substituteMark).String() != "disabled" &&
		object.Find(isExpression) != nil
}

// A substitution is the postBuild of one unit, under way.
type substitution struct {
	variables
	site *plan.Site
	unit *plan.Unit
	mode func() mode
	// unknown has the variables that were left as they are written, and at the first place of one.
	unknown []string
	at      manifest.Position
	written int // bytes
}

// These are the keys of what many clusters do to one object.
type (
	textKey   struct{ object *manifest.Node }
	filledKey struct {
		object *manifest.Node
		text   string
	}
)

// fill goes through the object's text, as Flux does, so that a value can become a number or a map.
func (s *substitution) fill(object manifest.Object) manifest.Object {
	text := plan.Once(s.site, textKey{object.Node}, func() []byte {
		text, _ := object.AppendYAML(nil) // what has no text stays as it is
		return text
	})
	if len(text) == 0 {
		return object
	}
	template, err := envsubst.Parse(s.withoutEditsOfUnknowns(string(text)))
	if err != nil {
		s.reportSyntax(object, err)
		return object
	}
	known := len(s.unknown)
	filled, unset, err := s.execute(template, text)
	if len(s.unknown) > known && !s.at.Known() {
		s.at = placeOf(object, s.unknown[known])
	}
	s.reportUnset(object, unset)
	var result *manifest.Node
	if err == nil {
		result = plan.Once(s.site, filledKey{object.Node, filled}, func() *manifest.Node { return readLike(filled, object) })
	}
	switch at := object.Find(isExpression).At; {
	case result != nil:
		return manifest.Object{Node: result}
	case errors.Is(err, errTooLarge):
		s.site.Report(finding.FromError(finding.BuildFailed, manifest.Errorf(at, "%w", err).WithHint("use fewer or shorter values"), at))
	case len(s.unknown) == known && (len(unset) == 0 || s.mode() == lenient): // the parser's words may quote a value
		s.site.Report(finding.Finding{
			Rule: finding.VariableUnset, Object: object.Ref(), Key: "not YAML", At: at, Label: "a value goes into the YAML as it is, with no quotes",
			Message: fmt.Sprintf("Flux will not deploy %s: with its variables filled in, it is not YAML", object.Ref()),
			Symptom: "envsubst error: YAMLToJSON", Fix: "put quotes into the value itself",
		})
	}
	return object
}

// readLike returns the one object of a text with the positions of another, or nil.
func readLike(text string, model manifest.Object) *manifest.Node {
	objects, err := manifest.ReadObjects(manifest.NewSource("", []byte(text)))
	if err != nil || len(objects) != 1 {
		return nil
	}
	return objects[0].PlacedLike(model.Node)
}

// edit matches an escaped $, or an expression that cuts or changes a variable's value.
var edit = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\$|\$\{(?:#(\w+)|(\w+)(?:[#%/^,]|:\d)[^{}]*)\}`) })

// withoutEditsOfUnknowns keeps an expression such as ${NAME:0:3} from cutting up what stands for an unknown value.
func (s *substitution) withoutEditsOfUnknowns(text string) string {
	return edit().ReplaceAllStringFunc(text, func(expression string) string {
		name := strings.Join(edit().FindStringSubmatch(expression)[1:], "")
		if name != "" && (s.sealed[name] || s.values[name] == nil && s.unread != nil) {
			return "${" + name + "}"
		}
		return expression
	})
}

var (
	errTooLarge = fmt.Errorf("its variables fill in more than %d MiB", manifest.MaxFileSize>>20)
	replaceAll  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{\w+//[^}]*`) })
)

// execute also returns the variables that have no value and no default.
func (s *substitution) execute(template *envsubst.Template, text []byte) (filled string, unset []string, err error) {
	// A replacement of every match multiplies a value's length by its own, and again at each level of nesting.
	growth := 1
	for _, expression := range replaceAll().FindAll(text, -1) {
		growth = max(growth, len(expression))
		if strings.Contains(string(expression[2:]), "${") {
			growth = manifest.MaxFileSize
		}
	}
	needed := map[string]bool{}
	for {
		var lacking string
		filled, err = template.Execute(func(name string) (string, bool) {
			value, set := s.valueOf(name, needed[name])
			s.written += len(value) * growth
			if !set || s.written > manifest.MaxFileSize {
				lacking = name
				return "", false
			}
			return value, true
		})
		s.written += len(text) // for each pass
		if s.written > manifest.MaxFileSize {
			return "", nil, errTooLarge
		}
		if err == nil || needed[lacking] {
			return filled, unset, err
		}
		needed[lacking] = true
		if s.unread == nil {
			unset = append(unset, lacking)
		}
	}
}

// valueOf returns a variable as it is written if its value cannot be known. needed says that it has no default.
func (s *substitution) valueOf(name string, needed bool) (value string, set bool) {
	node := s.values[name]
	switch {
	case node != nil && !s.sealed[name]:
		value = strings.ReplaceAll(node.String(), "\n", "")
		if s.secret[name] {
			s.site.Hide(value)
		}
		return value, true
	case node != nil, s.unread != nil && (needed || !s.optional):
		s.unknown = append(s.unknown, name)
	case !needed:
		return "", false
	case s.mode() == lenient:
		return "", true
	default: // it is reported, and the rest of the object is judged
		s.unit.Unknowns = append(slices.Clip(s.unit.Unknowns), name)
	}
	return "${" + name + "}", true
}

func (s *substitution) leaveUnknowns() {
	if len(s.unknown) == 0 {
		return
	}
	names := once.DropRepeats(s.unknown)
	s.unit.Unknowns = once.DropRepeats(slices.Concat(s.unit.Unknowns, names))
	why := "encrypted; --secrets decrypt reads it"
	if !slices.ContainsFunc(names, func(name string) bool { return s.sealed[name] }) {
		why = fmt.Sprintf("not in the input; %s %s may have it", s.unread.Get("kind"), s.unread.Get("name"))
	}
	s.site.Leave(s.at, "the value of %s is %s", listOf(names), why)
}

func listOf(names []string) string {
	const shown = 3
	text := "${" + strings.Join(names[:min(len(names), shown)], "}, ${") + "}"
	if more := len(names) - shown; more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

// placeOf returns where an object first uses a variable, down to its line in a block of text.
func placeOf(object manifest.Object, name string) manifest.Position {
	use := regexp.MustCompile(`(?:^|[^$])(\$\{#?` + regexp.QuoteMeta(name) + `\b)`)
	node := cmp.Or(object.Find(func(node *manifest.Node) bool {
		return isExpression(node) && (use.MatchString(node.Text) || use.MatchString(node.Key))
	}), object.Node)
	for line := node.At.Line; line <= node.At.Line+strings.Count(node.Text, "\n")+1; line++ {
		if match := use.FindStringSubmatchIndex(node.At.Source.Line(line)); match != nil {
			return node.At.Source.At(line, match[2]+1)
		}
	}
	return node.At
}

func (s *substitution) reportUnset(object manifest.Object, names []string) {
	if len(names) == 0 || hasExpressionsOnlyInProse(object) && s.mode() == lenient {
		return
	}
	found := finding.Finding{
		Rule: finding.VariableUnset, Severity: finding.Error, Object: object.Ref(), Key: names[0], At: placeOf(object, names[0]), Label: "this has no default either",
		Message: fmt.Sprintf("Flux will not deploy %s: nothing sets %s", s.unit.By.Name(), listOf(names)),
		Because: []manifest.Note{{At: s.unit.By.Nearest("spec", "postBuild"), Text: s.unit.By.Ref() + " substitutes variables in all its objects"}},
		Symptom: fmt.Sprintf("envsubst error: variable not set (strict mode): %q", names[0]),
		Fix:     fmt.Sprintf("set it, give it a default, or write $${%s} if it is not for Flux", names[0]),
	}
	meant, isSlip := manifest.Closest(names[0], s.names())
	if isSlip {
		found.Fix = "did you mean ${" + meant + "}?"
	}
	switch s.mode() {
	case lenient:
		found.Message, found.Symptom = fmt.Sprintf("Flux will put an empty text for %s: nothing sets it", listOf(names)), ""
		found.Severity = finding.Warning
	case modeUnknown:
		found = found.Doubted(manifest.Note{Text: "since Flux 2.9 this fails, and before that the text became empty; say which you have with fluxVersion in the settings"})
	case strict:
	}
	s.site.Report(found)
}

// hasExpressionsOnlyInProse is true of a CRD that speaks of variables, as Flux's own do. It does no harm when those words go.
func hasExpressionsOnlyInProse(object manifest.Object) bool {
	return object.Kind() == "CustomResourceDefinition" && object.Find(func(node *manifest.Node) bool { return node.Key != "description" && isExpression(node) }) == nil
}

func (s *substitution) reportSyntax(object manifest.Object, err error) {
	field := object.Find(func(node *manifest.Node) bool {
		_, err := envsubst.Parse(node.Text)
		return err != nil
	})
	s.site.Report(finding.Finding{
		Rule: finding.VariableUnset, Object: object.Ref(), Key: "syntax", At: cmp.Or(field, object.Node).At, Label: "Flux reads each ${ here as a variable of its own",
		Message: fmt.Sprintf("Flux will not deploy %s: %v", s.unit.By.Name(), err), Symptom: "envsubst error: variable substitution failed: " + err.Error(),
		Fix: "write $${ for what is not for Flux, or give the object the annotation " + substituteMark + ": disabled",
	})
}
