package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"landfall/internal/manifest"
)

// noValue is what text/template prints for a missing key. Helm removes it from the finished text.
const noValue = "<no value>"

// A templateFile is one file under templates, in one instance of its chart.
type templateFile struct {
	name     string // as templates know it: CHART/charts/SUBCHART/templates/FILE
	basePath string
	source   *manifest.Source
	dot      table
	prefix   []string // of its chart's keys in the user's values

	lineStarts []int
}

// A run executes the templates of one release. It is not safe for concurrent use.
type run struct {
	*edition
	ctx       context.Context //nolint:containedctx // text/template's writers and functions take none
	files     map[string]*templateFile
	sites     map[*byte]*site
	random    bool
	historic  bool             // the templates ask whether this is the first install
	connected template.FuncMap // the functions that a cluster answers
	executing string           // the name of the file that is being rendered
	current   *output          // the innermost one being written
	depth     int
	inlined   int // texts parsed for tpl
	kept      int // bytes in outputs that are still in use
	keptItems int // in the files that are done

	stoppedAt manifest.Position // the action that passed a limit
	undefined error             // the first use of a function that the edition lacks
}

func newRun(ctx context.Context, e *edition) *run {
	return &run{edition: e, ctx: ctx, files: map[string]*templateFile{}, sites: map[*byte]*site{}}
}

// A templateSet is the named templates that include can reach.
type templateSet struct {
	*run
	named  *template.Template
	inline map[string]*template.Template // the texts given to tpl
}

// parse reads all files. Where two define one name the later wins, so a parent's come after its subcharts'.
func (r *run) parse(files []*templateFile) (*templateSet, error) {
	slices.SortFunc(files, func(a, b *templateFile) int {
		return cmp.Or(strings.Count(b.name, "/")-strings.Count(a.name, "/"), strings.Compare(b.name, a.name))
	})
	set := r.newSet(template.New("gotpl").Funcs(functions()).Funcs(r.typeFunctions()).Funcs(r.connected))
	for _, file := range files {
		r.files[file.name] = file
		if _, err := set.named.New(file.name).Parse(string(file.source.Text)); err != nil {
			return nil, r.explain(file, err)
		}
	}
	byName := func(a, b *template.Template) int { return strings.Compare(a.Name(), b.Name()) }
	for _, parsed := range slices.SortedFunc(slices.Values(set.named.Templates()), byName) {
		r.mark(parsed.Tree, r.files[parsed.ParseName])
	}
	return set, r.undefined
}

func (r *run) newSet(named *template.Template) *templateSet {
	set := &templateSet{run: r, named: named, inline: map[string]*template.Template{}}
	named.Option("missingkey=zero").Funcs(template.FuncMap{"include": set.include, "tpl": set.tpl})
	return set
}

// execute runs a file as a document of the release.
func (s *templateSet) execute(file *templateFile) (*output, error) {
	s.executing = file.name
	file.dot["Template"] = rootValues{"Name": file.name, "BasePath": file.basePath}
	written, err := s.capture(s.named.Lookup(file.name), rootValues(file.dot))
	if err != nil {
		return nil, s.explain(file, err)
	}
	s.kept, s.keptItems = s.kept+written.text.Len(), s.keptItems+written.items
	return written, nil
}

func (s *templateSet) include(name string, dot any) (string, error) {
	named := s.named.Lookup(name)
	if named == nil {
		return "", fmt.Errorf("no template is called %q", name)
	}
	written, err := s.capture(named, dot)
	if err != nil {
		return "", err
	}
	s.current.included = written
	return written.text.String(), nil
}

func (s *templateSet) tpl(text string, dot any) (string, error) {
	if strings.Contains(text, "{{") {
		parsed, err := s.parseInline(text)
		if err != nil {
			return "", err
		}
		written, err := s.capture(parsed, dot)
		if err != nil {
			return "", err
		}
		text = written.text.String()
	}
	return strings.ReplaceAll(text, noValue, ""), nil
}

// parseInline parses a text once. Only one that may define templates needs a copy
// of the set, to keep its definitions to itself.
func (s *templateSet) parseInline(text string) (*template.Template, error) {
	if parsed := s.inline[text]; parsed != nil {
		return parsed, nil
	}
	if itemsIn(text) > maxListLength {
		return nil, errListTooLong
	}
	named, defines := s.named, strings.Contains(text, "define") || strings.Contains(text, "block")
	if defines {
		private, err := named.Clone()
		if err != nil {
			return nil, err
		}
		named = s.newSet(private).named
	}
	s.inlined++
	name := "tpl#" + strconv.Itoa(s.inlined)
	parsed, err := named.New(name).Parse(text)
	if err != nil {
		return nil, err
	}
	added := []*template.Template{parsed}
	if defines {
		added = slices.DeleteFunc(named.Templates(), func(t *template.Template) bool { return t.ParseName != name })
	}
	for _, one := range added {
		s.mark(one.Tree, nil)
	}
	s.inline[text] = parsed
	return parsed, s.undefined
}

func (r *run) capture(parsed *template.Template, dot any) (*output, error) {
	if r.depth >= maxIncludeDepth {
		return nil, errTooDeep
	}
	outer, written := r.current, &output{run: r}
	r.current, r.depth = written, r.depth+1
	err := parsed.Execute(written, dot)
	r.current, r.depth, r.kept = outer, r.depth-1, r.kept-written.text.Len()
	if limit, ok := errors.AsType[limitError](err); ok {
		if action := written.action; action != nil && !r.stoppedAt.Known() {
			r.stoppedAt = action.file.at(action.offset)
		}
		return nil, limit // without a thousand layers of context
	}
	return written, err
}

// explain turns an error of text/template into one at the innermost line of the chart that took part.
func (r *run) explain(file *templateFile, err error) error {
	if limit, ok := errors.AsType[limitError](err); ok {
		return manifest.Errorf(cmp.Or(r.stoppedAt, file.source.At(0, 0)), "%w", limit).WithHint("look for a loop with no end, in the template or in the values that it reads")
	} else if cause := context.Cause(r.ctx); cause != nil {
		return cause
	}
	failure := &manifest.Error{At: file.source.At(0, 0), Message: err.Error(), Hint: "correct the template, or the values that it reads"}
	// Each level reads: template: NAME:LINE[:COLUMN]: [executing "NAME" at <EXPRESSION>: ]MESSAGE
	for _, level := range strings.Split(err.Error(), "template: ")[1:] {
		place, message, _ := strings.Cut(level, ": ")
		if _, expression, ok := strings.Cut(message, `" at <`); ok {
			message = "<" + expression
		}
		failure.Message = strings.TrimSuffix(message, ": ")
		if at, ok := r.position(place); ok {
			if failure.At.Line > 0 {
				failure.Notes = slices.Insert(failure.Notes, 0, manifest.Note{At: failure.At, Text: "included from here"})
			}
			failure.At = at
		}
	}
	if _, ok := errors.AsType[template.ExecError](err); ok {
		failure.Err = errWhileRunning
	}
	if message, ok := errors.AsType[refusal](err); ok {
		failure.Message = ErrValuesRefused.Error() + ": " + strings.TrimSpace(string(message))
		failure.Hint, failure.Err = "set the values as the message asks", ErrValuesRefused
	}
	return failure
}

func (r *run) position(place string) (manifest.Position, bool) {
	name, numbers, _ := strings.Cut(place, ":")
	file := r.files[name]
	if file == nil {
		return manifest.Position{}, false
	}
	line, column := 0, -1
	_, _ = fmt.Sscanf(numbers, "%d:%d", &line, &column) // a parse error has no column
	return file.source.At(line, column+1), true
}

// isPartial reports whether the file only defines templates for others.
func (f *templateFile) isPartial() bool { return strings.HasPrefix(path.Base(f.name), "_") }
