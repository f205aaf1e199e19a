package helm

import (
	"context"
	"slices"
	"text/template"
)

// An Expander runs small Go templates that belong to no chart, such as an ApplicationSet's, with
// a chart's functions and within a chart's limits. It is not safe for concurrent use.
type Expander struct{ set *templateSet }

// NewExpander returns an Expander with more functions, and options such as "missingkey=error".
// The caller calls done when it has expanded all.
func NewExpander(ctx context.Context, more template.FuncMap, options []string) (expander Expander, done func()) {
	ctx, done = limited(ctx, running.RLocker())
	set, _ := newRun(ctx, &edition{}).parse(nil) // only a file can fail to parse
	set.named.Option("missingkey=default").Funcs(more)
	for _, option := range options {
		if slices.Contains([]string{"missingkey=zero", "missingkey=error"}, option) {
			set.named.Option(option)
		}
	}
	return Expander{set}, done
}

// Expand returns what a template writes.
func (e Expander) Expand(text string, dot any) (string, error) {
	parsed, err := e.set.parseInline(text)
	if err != nil {
		return "", err
	}
	written, err := e.set.capture(parsed, dot)
	if err != nil {
		return "", err
	}
	e.set.kept += written.text.Len()
	return written.text.String(), nil
}
