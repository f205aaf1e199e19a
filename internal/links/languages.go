package links

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template/parse"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/Masterminds/semver/v3"
	"mvdan.cc/sh/v3/syntax"

	"landfall/internal/manifest"
	"landfall/internal/placeholder"
)

// A language parses a text, and returns nil unless it is sure to be wrong.
type language struct {
	name  string
	parse func(text string) *syntaxFault
}

type syntaxFault struct {
	line  int
	cause string
	// lenient is true of what some parsers accept.
	lenient bool
}

// describe leaves the cause out where it may quote a secret.
func (f *syntaxFault) describe(isSecret bool) string {
	if isSecret {
		return fmt.Sprintf("the fault is at line %d of this text", f.line)
	}
	return fmt.Sprintf("line %d of this text: %s", f.line, f.cause)
}

var (
	jsonText   = &language{"JSON", parseJSON}
	yamlText   = &language{"YAML", parseYAML}
	tomlText   = &language{"TOML", parseTOML}
	shellText  = &language{"shell", parseShell}
	pythonText = &language{"Python", parsePython}
	goTemplate = &language{"as a Go template", parseGoTemplate}

	promQL        = &language{"PromQL", parsePromQL}
	alertTemplate = &language{"as a template of Prometheus", parseAlertTemplate}
	duration      = oneValue("as a duration, whose units end at h", time.ParseDuration)
	versionRange  = oneValue("as a range of versions", semver.NewConstraint)
	expression    = oneValue("as a regular expression", regexp.Compile)
)

// oneValue returns the language of a short value, which a controller reads with that very function.
func oneValue[T any](name string, read func(string) (T, error)) *language {
	return &language{name, func(text string) *syntaxFault {
		if _, err := read(text); err != nil && text != "" && !variable().MatchString(text) && !placeholder.MayBeIn(strings.TrimLeft(text, "<")) {
			return &syntaxFault{line: 1, cause: err.Error()}
		}
		return nil
	}}
}

var (
	// variable matches what envsubst, sed, Kubernetes or Tekton fills in before the text is read.
	variable = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\$\{[^{}\n]*\}|\$\([-\w.\[\]*"']+\)|\$[A-Z_]\w*|\b__[A-Z_]+__\b|%[A-Z_]+%|@[A-Z_]+@`)
	})
	parameter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\([\w]+[.\[][-\w.\[\]*"']+\)`) })
	comment   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)(^|[\s,{\[])(//|/\*|#)`) })
)

// filled puts a number, which fits almost anywhere, for each variable.
func filled(text string) string {
	return variable().ReplaceAllString(strings.TrimPrefix(text, "\ufeff"), "1")
}

func lineAt(text string, offset int) int {
	return 1 + strings.Count(text[:min(offset, len(text))], "\n")
}

// parseJSON takes a stream of values. A text with comments is in one of the dialects.
func parseJSON(text string) *syntaxFault {
	if json.Valid([]byte(text)) {
		return nil
	}
	text = filled(text)
	for decoder := json.NewDecoder(strings.NewReader(text)); ; {
		err := decoder.Decode(new(json.RawMessage))
		if err == nil {
			continue
		}
		offset := len(text)
		if fault, ok := errors.AsType[*json.SyntaxError](err); ok {
			offset = int(fault.Offset)
		}
		line := lineAt(text, offset)
		if errors.Is(err, io.EOF) || !strings.ContainsAny(text, "{[") || comment().MatchString(strings.Split(text, "\n")[line-1]) {
			return nil
		}
		return &syntaxFault{line: line, cause: err.Error()}
	}
}

func parseYAML(text string) *syntaxFault {
	documents, err := manifest.Parse(manifest.NewSource("", []byte(text)))
	if fault, ok := errors.AsType[*manifest.Error](err); ok && !variable().MatchString(text) {
		return &syntaxFault{line: max(1, fault.At.Line), cause: fault.Message}
	}
	for _, document := range documents {
		if twice := document.Find(func(node *manifest.Node) bool {
			return node.Style&manifest.RepeatedKey != 0 && node.Style&manifest.LateMerge == 0
		}); twice != nil {
			return &syntaxFault{line: twice.At.Line, cause: "the key " + twice.Key + " is there twice", lenient: true}
		}
	}
	return nil
}

func parseTOML(text string) *syntaxFault {
	_, err := toml.Decode(filled(text), new(map[string]any))
	if fault, ok := errors.AsType[toml.ParseError](err); ok {
		return &syntaxFault{line: fault.Position.Line, cause: fault.Message}
	}
	return nil
}

// parseShell reports only what no shell takes: a quotation or a compound command that never ends.
func parseShell(text string) *syntaxFault {
	_, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(parameter().ReplaceAllString(text, "x")), "")
	fault, ok := errors.AsType[syntax.ParseError](err)
	if !ok || !strings.Contains(fault.Text, "without closing quote") && !strings.Contains(fault.Text, "statement must end with") {
		return nil
	}
	return &syntaxFault{line: int(fault.Pos.Line()), cause: fault.Text}
}

func templateOf(text string) (*parse.Tree, error) {
	tree := parse.New("")
	tree.Mode = parse.SkipFuncCheck
	return tree.Parse(text, "", "", map[string]*parse.Tree{})
}

func parseGoTemplate(text string) *syntaxFault {
	_, err := templateOf(text)
	if err == nil {
		return nil
	}
	fault := &syntaxFault{line: 1}
	place, cause, _ := strings.Cut(strings.TrimPrefix(err.Error(), "template: :"), ": ")
	_, _ = fmt.Sscan(place, &fault.line) // it stays 1 where the message has none
	fault.cause = cause
	return fault
}

// alertVariables are those of Prometheus, as in its model/rulefmt/rulefmt.go, and then those of vmalert, which reads the same rules.
const alertVariables = "labels externalLabels externalURL value expr alertID groupID activeAt for type isPartial"

func parseAlertTemplate(text string) *syntaxFault {
	if !strings.Contains(text, "{{") {
		return nil
	}
	return parseGoTemplate("{{$" + strings.ReplaceAll(alertVariables, " ", " := 0}}{{$") + " := 0}}" + text)
}

// parsePromQL only matches brackets. Its comments and strings are as in Python, but for raw strings.
func parsePromQL(text string) *syntaxFault {
	if strings.Contains(text, "`") {
		return nil
	}
	return parsePython(text)
}

// pythonToken matches a comment, a string, a bracket, or a quote that starts no string.
var pythonToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`#.*|(?s:"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|[][(){}"']`)
})

// parsePython only matches brackets. It gives up at a quote that it cannot pair, as in a nested f-string.
func parsePython(text string) *syntaxFault {
	var open []int
	for _, span := range pythonToken().FindAllStringIndex(text, -1) {
		switch token := text[span[0]:span[1]]; token {
		case `"`, "'":
			return nil
		case "(", "[", "{":
			open = append(open, span[0])
		case ")", "]", "}":
			if len(open) == 0 || !slices.Contains([]string{"()", "[]", "{}"}, text[open[len(open)-1]:][:1]+token) {
				return &syntaxFault{line: lineAt(text, span[0]), cause: "unmatched " + token}
			}
			open = open[:len(open)-1]
		}
	}
	if len(open) > 0 {
		return &syntaxFault{line: lineAt(text, open[0]), cause: text[open[0]:][:1] + " is never closed"}
	}
	return nil
}
