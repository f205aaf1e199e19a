package argo

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template"

	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/render/helm"
)

// maxRows bounds what the generators of one ApplicationSet give. Each matrix multiplies them.
const maxRows = 20_000

// A row is the parameters of one Application. With Go templates they are nested; otherwise each is a string under a dotted name.
type row struct {
	params map[string]any
	// guess is set if the Application may not exist, or not with these parameters.
	guess *manifest.Note
	// standIn is true if the row stands for clusters that are not known, and listed if a merge has named some of them.
	standIn, listed bool
}

// An applicationSet is one that is being expanded.
type applicationSet struct {
	*plan.Site
	object   manifest.Object
	goSyntax bool
	expander helm.Expander
	written  int // bytes
}

// generate returns the Applications of an ApplicationSet.
func generate(site *plan.Site, object manifest.Object) ([]application, error) {
	spec := object.Get("spec")
	site.LeaveOthers(spec, `generators template templatePatch goTemplate goTemplateOptions
		syncPolicy strategy preservedFields applyNestedSelectors ignoreApplicationDifferences`)
	set := &applicationSet{Site: site, object: object, goSyntax: spec.Get("goTemplate").True()}
	if set.goSyntax {
		expander, done := helm.NewExpander(site.Context(), template.FuncMap{"normalize": normalize, "slugify": slugify}, spec.Get("goTemplateOptions").Strings())
		defer done()
		set.expander = expander
	}
	var applications []application
	for _, generator := range spec.Get("generators").Items() {
		rows, err := set.rowsOf(generator, nil)
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			app, err := set.applicationOf(generator, r)
			if err != nil {
				application{Site: site, row: r}.fail(err)
				continue
			}
			applications = append(applications, application{Site: site, Object: app, written: object, row: r})
		}
	}
	return applications, checkNames(applications)
}

func (s *applicationSet) applicationOf(generator *manifest.Node, r row) (manifest.Object, error) {
	spec := s.object.Get("spec")
	tree := cmp.Or(spec.Get("template"), manifest.NewMap(spec.At))
	for _, kind := range generator.Fields() {
		// What the generator's own template leaves empty comes from the set's.
		tree = tree.Merged(kind.Get("template").Rewrite(func(node *manifest.Node) *manifest.Node {
			if node.IsEmpty() || node.IsScalar() && node.Text == "" {
				return nil
			}
			return node
		}))
	}
	tree, err := s.fillTree(tree, r.params)
	if err != nil {
		return manifest.Object{}, err
	}
	if patch := spec.Get("templatePatch"); patch.String() != "" {
		text, err := s.fill(patch.Text, patch.At, r.params)
		if err != nil {
			return manifest.Object{}, err
		}
		documents, err := manifest.ParseAs(manifest.NewSource("", nil), []byte(text))
		if fault, ok := errors.AsType[*manifest.Error](err); ok {
			return manifest.Object{}, manifest.Errorf(patch.At, "line %d of the filled-in patch: %s", fault.At.Line, fault.Message).WithHint("%s", fault.Hint)
		}
		for _, document := range documents {
			tree = tree.Merged(document.AsYAML11().Without("spec", "project").Placed(patch.At))
		}
	}
	kind := s.object.Get("kind")
	tree = tree.With(s.object.Get("apiVersion"), "apiVersion").With(manifest.NewString("Application", kind.At), "kind")
	if namespace := s.object.Get("metadata", "namespace"); namespace != nil {
		tree = tree.With(namespace, "metadata", "namespace")
	}
	return manifest.Object{Node: tree}, s.checkSyntax(manifest.Object{Node: tree})
}

// checkSyntax refuses Go's syntax where it was left as it is written, in the fields that no chart could fill in later.
func (s *applicationSet) checkSyntax(app manifest.Object) error {
	fields := []*manifest.Node{app.Get("metadata", "name")}
	for _, source := range sourcesOf(app) {
		fields = append(fields, source.Get("path"))
	}
	for _, field := range fields {
		if !s.goSyntax && strings.Contains(strings.ReplaceAll(field.String(), " ", ""), "{{.") {
			return manifest.Errorf(field.At, "Argo CD will not fill this in: it is a Go template, and those are off").WithHint("set goTemplate: true in the ApplicationSet's spec")
		}
	}
	return nil
}

func checkNames(applications []application) error {
	seen := map[string]bool{}
	for _, app := range applications {
		name := app.Object.Name()
		if name == "" || app.row.guess != nil {
			continue
		}
		if seen[name] {
			return manifest.Errorf(app.Nearest("metadata", "name"), "the generators give two Applications the name %s", name).
				WithHint("put a parameter that tells them apart into the name")
		}
		seen[name] = true
	}
	return nil
}

// fillTree fills in every string of a tree, keys too.
func (s *applicationSet) fillTree(tree *manifest.Node, params map[string]any) (filled *manifest.Node, err error) {
	var visit func(node *manifest.Node) *manifest.Node
	visit = func(node *manifest.Node) *manifest.Node {
		changed := *node
		for _, text := range []*string{&changed.Key, &changed.Text} {
			if err == nil {
				*text, err = s.fill(*text, node.At, params)
			}
		}
		changed.Children = slices.Clone(node.Children)
		for i, child := range node.Children {
			changed.Children[i] = visit(child)
		}
		if changed.Text != node.Text {
			changed.Style |= manifest.Quoted // it stays a string, whatever it looks like
		}
		return &changed
	}
	filled = visit(tree)
	return filled, err
}

var parameter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\{.*?\}\}`) })

// fill fills in one string. In the older syntax a parameter that the row lacks stays as it is written.
func (s *applicationSet) fill(text string, at manifest.Position, params map[string]any) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	if s.goSyntax {
		filled, err := s.expander.Expand(text, params)
		if err != nil {
			_, cause, _ := strings.Cut(strings.TrimPrefix(err.Error(), "template: "), " ")
			return "", manifest.Errorf(at, "the template fails: %s", templateName().ReplaceAllString(cause, "")).WithHint("correct it, or the generator's parameters")
		}
		return filled, nil
	}
	filled := parameter().ReplaceAllStringFunc(text, func(tag string) string {
		value, known := params[strings.TrimSpace(tag[2:len(tag)-2])].(string)
		s.written += len(value)
		if !known || s.written > manifest.MaxFileSize {
			return tag
		}
		return value
	})
	if s.written > manifest.MaxFileSize {
		return "", manifest.Errorf(at, "the parameters fill in more than %d MiB", manifest.MaxFileSize>>20).WithHint("split the ApplicationSet")
	}
	return filled, nil
}

var (
	templateName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`executing "tpl#\d+" `) })
	notInNames   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^-a-z0-9.]`) })
)

// normalize makes a text a DNS name.
func normalize(text string) string {
	const longest = 253
	name := notInNames().ReplaceAllString(strings.ToLower(text), "-")
	return strings.Trim(name[:min(len(name), longest)], "-.")
}

// slugify takes [LENGTH [WHOLE-WORDS]] TEXT.
func slugify(args ...any) string {
	if len(args) == 0 {
		return ""
	}
	limit, wholeWords := 50, len(args) < 3 || args[1] == true
	if given, isLength := args[0].(int); isLength && len(args) > 1 && given > 0 {
		limit = given
	}
	slug := strings.Join(strings.FieldsFunc(normalize(fmt.Sprint(args[len(args)-1])), func(r rune) bool { return r == '-' || r == '.' }), "-")
	if len(slug) <= limit {
		return slug
	}
	if end := strings.LastIndex(slug[:limit+1], "-"); wholeWords && end > 0 {
		return slug[:end]
	}
	return slug[:limit]
}
