package kyverno

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/kyverno/kyverno/ext/wildcard"

	"landfall/internal/admit/engine"
	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

// An installation is Kyverno's settings: those in sight, or else the chart's defaults.
type installation struct {
	// filters are kind, namespace and name of what is skipped.
	filters    [][]string
	webhook    *manifest.Node
	exceptions map[string][]cluster.Entry // by API group
	// flags are nil if the admission controller is not in sight.
	flags map[string]string
	view  *cluster.View
}

const defaultFilters = "[*,kube-system,*][*,kube-public,*][*,kube-node-lease,*][Node,*,*][Event,*,*][ReplicaSet,*,*][APIService,*,*]"

var filter = regexp.MustCompile(`\[([^\[\]]*)\]`)

func readInstallation(view *cluster.View) *installation {
	i := &installation{view: view, exceptions: map[string][]cluster.Entry{
		group: view.OfKind(group, "PolicyException"), celGroup: view.OfKind(celGroup, "PolicyException"),
	}}
	filters := defaultFilters
	if settings, presence := view.Get(manifest.ID{Kind: "ConfigMap", Name: "kyverno"}); presence == cluster.Present && settings.Get("data", "resourceFilters") != nil {
		filters = settings.Get("data", "resourceFilters").String()
		if documents, _ := manifest.Parse(manifest.NewSource("", []byte(settings.Get("data", "webhooks").String()))); len(documents) > 0 {
			i.webhook = cmp.Or(documents[0].Index(0), documents[0])
		}
	}
	for _, match := range filter.FindAllStringSubmatch(filters, -1) {
		i.filters = append(i.filters, append(strings.Split(strings.ReplaceAll(match[1], " ", ""), ","), "*", "*"))
	}
	if controller, presence := view.Get(manifest.ID{Group: "apps", Kind: "Deployment", Name: "kyverno-admission-controller"}); presence == cluster.Present {
		i.flags = map[string]string{}
		for _, container := range controller.Get("spec", "template", "spec", "containers").Items() {
			for _, argument := range container.Get("args").Strings() {
				name, value, _ := strings.Cut(strings.TrimLeft(argument, "-"), "=")
				i.flags[name] = cmp.Or(value, "true")
			}
		}
	}
	return i
}

func (i *installation) skips(s *engine.Subject) (bool, error) {
	if slices.ContainsFunc(i.filters, func(f []string) bool {
		return isKind(f[0], s) && wildcard.Match(f[1], s.Home()) && wildcard.Match(f[2], s.Name)
	}) || i.webhook == nil && (s.Home() == "kyverno" || s.Home() == "kube-system") { // the chart's own selector leaves those out
		return true, nil
	}
	return engine.Not(engine.All(
		func() (bool, error) { return s.HasLabels(i.webhook.Get("objectSelector")) },
		func() (bool, error) { return s.HomeHasLabels(i.webhook.Get("namespaceSelector")) },
	))
}

// exempts reports whether an exception that is in force covers an object. Kyverno reads none unless a flag tells it to.
func (i *installation) exempts(apiGroup string, covers func(spec *manifest.Node) (bool, error)) (_ bool, unknown error) {
	for _, exception := range i.exceptions[apiGroup] {
		if home := cmp.Or(i.flags["exceptionNamespace"], "*"); i.flags != nil && (i.flags["enablePolicyException"] != "true" || home != "*" && home != "true" && home != exception.Namespace()) {
			continue
		}
		covered, err := covers(exception.Get("spec"))
		switch {
		case covered && i.flags == nil:
			err = engine.Unknown(exception.Ref() + " covers it, if Kyverno runs with --enablePolicyException")
		case covered && i.view.MayBeElsewhere(exception):
			err = engine.Unknown(exception.Ref() + " covers it, if that goes to this cluster")
		case covered:
			return true, nil
		}
		unknown = cmp.Or(unknown, err)
	}
	return false, unknown
}
