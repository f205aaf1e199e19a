package render

import (
	"slices"

	"landfall/internal/render/helm"
	"landfall/internal/settings"
)

// WithSettings puts the values that a settings file, which may be nil, has for the chart at a path before the options' own.
func (o ChartOptions) WithSettings(file *settings.File, path string) ChartOptions {
	flags := file.For(path)
	var set []helm.Setting
	for _, text := range flags.Set {
		set = append(set, helm.Setting{Text: text, At: file.PositionOf(text)})
	}
	o.ValuesFiles, o.Set = slices.Concat(flags.Values, o.ValuesFiles), append(set, o.Set...)
	return o
}
