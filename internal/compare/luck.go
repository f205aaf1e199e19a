package compare

import (
	"context"

	"landfall/internal/once"
	"landfall/internal/render/helm"
)

// sameLuck is an empty cluster in which every rendering of a release makes up the same passwords, certificates and dates.
type sameLuck struct{ answers once.Map[draw, []string] }

// A draw is the nth call of its kind in a template.
type draw struct {
	release, template, function, arguments string
	nth                                    int
}

func (*sameLuck) Lookup(context.Context, string, string, string, string) (map[string]any, error) {
	return map[string]any{}, nil
}

func (l *sameLuck) Begin(_ context.Context, release helm.Identity) (helm.Installation, error) {
	calls := map[draw]int{}
	return helm.Installation{Revision: 1, Answer: func(call helm.Call) ([]string, error) {
		kind := draw{release: release.Name, template: call.Template, function: call.Function, arguments: call.Arguments}
		calls[kind]++
		kind.nth = calls[kind]
		return l.answers.Do(kind, call.Make)
	}}, nil
}
