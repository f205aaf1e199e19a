package argo

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template"

	"k8s.io/apimachinery/pkg/util/validation"

	"landfall/internal/finding"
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
	// ofCluster is true if it has a cluster's parameters, of which Argo CD may know more.
	ofCluster bool
}

// An applicationSet is one that is being expanded.
type applicationSet struct {
	*plan.Site
	object   manifest.Object
	goSyntax bool
	expander helm.Expander
	written  int // bytes
	// told has the reasons for which generators have been listed as unchecked.
	told []string
	// slip tells of a git generator's folder that is absent, beside one of a like name.
	slip *finding.Finding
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
	count := 0
	for _, generator := range spec.Get("generators").Items() {
		rows, err := set.rowsOf(generator, nil)
		if err != nil || site.IsWaiting() {
			return nil, err
		}
		count += len(rows)
		if err := checkRows(count, generator); err != nil {
			return nil, err
		}
		for _, r := range rows {
			app, err := set.applicationOf(generator, r)
			if err != nil {
				site.Fail(r.weigh(err))
				continue
			}
			applications = append(applications, application{Site: site, Object: app, written: object, row: r})
		}
	}
	switch {
	case count > 0 || len(set.told) > 0:
	case set.slip != nil:
		site.Report(*set.slip)
	default:
		site.Leave(spec.Nearest("generators"), "its generators give no Application")
	}
	return applications, checkNames(applications)
}

// errSyntax is the cause of a template's fault that no parameter could mend.
var errSyntax = errors.New("the template does not parse")

// weigh keeps a fault in filling in a row from being surer than the row's parameters are.
func (r row) weigh(err error) error {
	switch {
	case errors.Is(err, errSyntax):
		return err
	case r.ofCluster && r.guess == nil:
		return doubted(err, &manifest.Note{Text: "its clusters may have more labels and annotations than are known here"})
	}
	return doubted(err, r.guess)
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
	return manifest.Object{Node: tree}, s.checkFilled(manifest.Object{Node: tree}, r)
}

// checkFilled refuses a parameter that was not filled in, in the fields that no chart could fill in later.
func (s *applicationSet) checkFilled(app manifest.Object, r row) error {
	fields := []*manifest.Node{app.Get("metadata", "name"), app.Get("spec", "destination", "namespace")}
	for _, source := range sourcesOf(app) {
		fields = append(fields, source.Get("path"))
	}
	for _, field := range fields {
		switch tag := parameter().FindString(field.String()); {
		case !s.goSyntax && strings.HasPrefix(strings.ReplaceAll(tag, " ", ""), "{{."):
			fault := manifest.Errorf(field.At, "Argo CD will not fill this in: it is a Go template, and those are off").WithHint("set goTemplate: true in the ApplicationSet's spec")
			fault.Err = errSyntax
			return fault
		case r.guess != nil || r.ofCluster:
		case !s.goSyntax && tag != "":
			return manifest.Errorf(field.At, "no generator gives the parameter %s", tag).WithHint("add it to each of the generator's elements").
				Suggest(strings.Trim(tag, "{ }"), slices.Sorted(maps.Keys(r.params)))
		case strings.Contains(field.String(), noValue):
			return manifest.Errorf(field.At, "the template names a parameter that no generator gives, and writes %s", field.Text).
				WithHint("the parameters are %s", strings.Join(slices.Sorted(maps.Keys(r.params)), ", "))
		}
	}
	return nil
}

func checkNames(applications []application) error {
	seen := map[string]bool{}
	for _, app := range applications {
		name := app.Name()
		if name == "" || app.row.guess != nil || isOpen(name) {
			continue
		}
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return manifest.Errorf(app.Nearest("metadata", "name"), "the generators give an Application the name %q, which the API server refuses", name).
				WithHint("use a normalized parameter, such as basenameNormalized")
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
		key, text := node.Key, node.Text
		if err == nil {
			key, err = s.fill(key, node.At, params)
		}
		if err == nil {
			text, err = s.fill(text, node.At, params)
		}
		children := node.Children
		for i, child := range node.Children {
			changed := visit(child)
			if changed == child {
				continue
			}
			if &children[0] == &node.Children[0] {
				children = slices.Clone(children)
			}
			children[i] = changed
		}
		if key == node.Key && text == node.Text && slices.Equal(children, node.Children) {
			return node
		}
		changed := *node
		changed.Key, changed.Text, changed.Children = key, text, children
		if text != node.Text {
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
			fault := manifest.Errorf(at, "the template fails: %s", templateName().ReplaceAllString(cause, "")).WithHint("correct it, or the generator's parameters")
			if strings.HasPrefix(err.Error(), "template: ") && !templateName().MatchString(cause) {
				fault.Err = errSyntax
			}
			return "", fault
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
