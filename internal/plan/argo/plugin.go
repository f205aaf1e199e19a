package argo

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/render"
)

// fillPlugin follows landfall's own sidecar. Of any other plugin only the folder is known, which is judged as it stands.
func (s folderSource) fillPlugin(order *plan.Order) (bool, error) {
	plugin := s.Get("plugin")
	name, kind := plugin.Get("name").String(), s.KindOf(s.place.Path)
	isOurs := name == "landfall" || strings.HasPrefix(name, "landfall-") || name == "" && s.FlagsFor(s.place.Path, order.Destination).ArgoCDDecryption != ""
	hasChart := s.Files.Exists(filepath.Join(s.place.Path, render.ChartFile))
	switch {
	case isOurs && hasChart && (kind == render.Chart || !plugin.Get("parameters").IsEmpty()):
		settings, err := helmSettingsOf(plugin)
		s.Node = s.With(settings, "helm")
		s.fillChart(order)
		return true, err
	case isOurs:
		return true, s.fillKustomization(order)
	}
	s.Abandon(plugin.At, "it is rendered by the plugin %s", cmp.Or(name, "that claims its folder"))
	order.Guess = cmp.Or(order.Guess, &manifest.Note{At: plugin.At, Text: "a plugin renders it"})
	switch kind {
	case render.Kustomization:
		return true, s.fillKustomization(order)
	case render.Manifests:
		err := s.fillDirectory(order)
		order.Recipe.Certainty = render.Found
		return len(order.Recipe.Files) > 0, err
	}
	return false, nil
}

// helmSettingsOf returns the sidecar's parameters as those of a Helm source.
func helmSettingsOf(plugin *manifest.Node) (*manifest.Node, error) {
	settings := manifest.NewMap(plugin.At)
	for _, parameter := range plugin.Get("parameters").Items() {
		switch name := parameter.Get("name").String(); name {
		case "release-name":
			settings = settings.With(manifest.NewString(parameter.Get("string").String(), parameter.At), "releaseName")
		case "values-files":
			settings = settings.WithItems("valueFiles", parameter.Get("array").Items()...)
		case "set", "set-string":
			fields := slices.SortedFunc(slices.Values(parameter.Get("map").Fields()), func(a, b *manifest.Node) int { return strings.Compare(a.Key, b.Key) })
			for _, field := range fields {
				setting, err := manifest.FromValue(map[string]any{"name": field.Key, "value": field.String(), "forceString": name == "set-string"}, field.At)
				if err != nil {
					return settings, err
				}
				settings = settings.WithItems("parameters", setting)
			}
		default:
			return settings, manifest.Errorf(parameter.Nearest("name"), "the plugin has no parameter %q", name).
				WithHint("it has values-files, set, set-string and release-name")
		}
	}
	return settings, nil
}
