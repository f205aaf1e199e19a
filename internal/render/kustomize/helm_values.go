package kustomize

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render/helm"
	"landfall/internal/secret/sops"
)

// addChartValues gives a release what kustomize would pass to helm: one file made
// of valuesFile and valuesInline, and then the additional files.
func (l *layer) addChartValues(a *assembly, release *helm.Release, entry *manifest.Node, chart *helm.Chart, isLocal bool) error {
	inline, mode := entry.Get("valuesInline"), cmp.Or(entry.Get("valuesMerge").String(), "override")
	if mode != "override" && mode != "merge" && mode != "replace" {
		return manifest.Errorf(entry.Nearest("valuesMerge"), "valuesMerge must be override, merge or replace, not %s", mode)
	}
	if inline.IsEmpty() || mode != "replace" {
		if err := l.addValuesFile(a, release, entry, chart, isLocal); err != nil {
			return err
		}
	}
	if !inline.IsEmpty() {
		merged, err := mergedValues(inline, release.Values, mode)
		if err != nil {
			return err
		}
		release.Values = []*manifest.Node{merged}
		if mode != "merge" {
			release.Editable = inline
		}
	}
	for _, name := range entry.Get("additionalValuesFiles").Items() {
		file, err := l.valuesSource(name, entry, chart, isLocal)
		if err == nil {
			err = release.AddValues(l.ctx, l.options.Secrets, file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addValuesFile adds valuesFile, or else the chart's own values once more, which keeps their nulls.
func (l *layer) addValuesFile(a *assembly, release *helm.Release, entry *manifest.Node, chart *helm.Chart, isLocal bool) error {
	name := entry.Get("valuesFile")
	isDefault := name.String() == ""
	if isDefault && chart.Values() == nil {
		a.warnThatKustomizeFails(entry, "chart "+chart.Name()+" has no values.yaml", `add a values.yaml that holds "{}", or name a valuesFile`)
		return nil
	}
	if isDefault {
		name = manifest.NewString(filepath.Join(chartFolder(entry), "values.yaml"), entry.At)
	}
	file, err := l.valuesSource(name, entry, chart, isLocal)
	if err != nil {
		return err
	}
	if !entry.Get("valuesInline").IsEmpty() && holdsNoDocument(file.Text) {
		a.warnThatKustomizeFails(entry, "the values file is empty", `write "{}" into `+filepath.Base(file.Name))
	}
	if isDefault && !sops.MayBeEncrypted(file.Text) {
		release.Values = slices.Clip(chart.Defaults())
		return nil
	}
	return release.AddValues(l.ctx, l.options.Secrets, file)
}

func holdsNoDocument(text []byte) bool {
	for line := range bytes.Lines(bytes.TrimPrefix(text, []byte("\ufeff"))) {
		if content := bytes.TrimSpace(line); len(content) > 0 && content[0] != '#' {
			return false
		}
	}
	return true
}

// warnThatKustomizeFails is for values that Helm takes, and that kustomize fails to pass on to it.
func (a *assembly) warnThatKustomizeFails(entry *manifest.Node, cause, fix string) {
	a.findings = append(a.findings, finding.Finding{
		Rule: finding.BuildFailed, Severity: finding.Warning,
		Message: "kustomize itself will not build this, because " + cause, At: entry.At, Label: "only landfall renders this chart",
		Fix: fix,
	})
}

// valuesSource reads a values file. It may lie in a chart that kustomize would have pulled into the tree.
func (l *layer) valuesSource(name, entry *manifest.Node, chart *helm.Chart, isLocal bool) (*manifest.Source, error) {
	if inChart, err := filepath.Rel(l.absolute(chartFolder(entry)), l.absolute(name.String())); err == nil && !isLocal {
		if file := chart.File(filepath.ToSlash(inChart)); file != nil {
			return file, nil
		}
	}
	file, err := l.openRaw(name.String(), name.At)
	if err != nil {
		return nil, err
	}
	return file.source, nil
}

// mergedValues joins valuesInline and the first document of the values file, which kustomize reads as YAML 1.2.
func mergedValues(inline *manifest.Node, documents []*manifest.Node, mode string) (*manifest.Node, error) {
	if mode == "replace" {
		return inline, nil
	}
	file := manifest.NewMap(inline.At)
	if len(documents) > 0 {
		file = documents[0].AsYAML12().Rewrite(pinnedAsYAML12)
	}
	if mode == "merge" {
		return overValues(file, inline, true)
	}
	return overValues(inline, file, false)
}

// pinnedAsYAML12 makes a scalar reach helm as kustomize has read it: yes as text, also as a key, and a date as a time.
func pinnedAsYAML12(node *manifest.Node) *manifest.Node {
	pinned := *node
	pinned.Style &^= manifest.OldBooleanKey
	var moment time.Time
	switch {
	case node.Is(manifest.String):
		pinned.Style |= manifest.Quoted
	case node.Is(manifest.Timestamp) && yaml.Unmarshal([]byte(node.Text), &moment) == nil:
		pinned.Text = moment.Format(time.RFC3339Nano)
	}
	return &pinned
}

// overValues merges as kyaml's merge2 does without a schema: maps key by key, and lists whole.
// It returns nil for what is dropped: a null above, and one below that is written as nothing.
func overValues(above, below *manifest.Node, keepsEveryNull bool) (*manifest.Node, error) {
	top := cmp.Or(above, below)
	switch {
	case top.IsNull() && above == nil && (below.Text != "" || keepsEveryNull):
		return below, nil
	case top.IsNull():
		return nil, nil
	case !below.IsNull() && top.Kind != below.Kind && (!top.IsScalar() || !below.IsScalar()):
		return nil, manifest.Errorf(above.At, "%s is %s here, and kustomize cannot merge that into %s", cmp.Or(above.Key, "the document"), above.Kind, below.Kind).
			WithNote(below.At, "the other value").WithHint("give both the same type, or move the value to additionalValuesFiles")
	case !top.Is(manifest.Map):
		return top, nil
	}
	var fields []*manifest.Node
	uppers := make(map[string]*manifest.Node, len(above.Fields()))
	for _, field := range above.Fields() {
		uppers[field.Key] = field
	}
	lowers := make(map[string]*manifest.Node, len(below.Fields()))
	for _, field := range below.Fields() {
		lowers[field.Key] = field
	}
	for _, field := range slices.Concat(above.Fields(), below.Fields()) {
		if field != cmp.Or(uppers[field.Key], lowers[field.Key]) {
			continue
		}
		merged, err := overValues(uppers[field.Key], lowers[field.Key], keepsEveryNull)
		if err != nil {
			return nil, err
		} else if merged != nil {
			fields = append(fields, merged)
		}
	}
	return top.WithChildren(fields), nil
}

// lostNulls warns of each null in valuesInline that was meant to remove a default, and never reaches helm.
func lostNulls(entry *manifest.Node, chart *helm.Chart, layers []*manifest.Node) []finding.Finding {
	var findings []finding.Finding
	var visit func(node *manifest.Node, key []string)
	visit = func(node *manifest.Node, key []string) {
		for _, field := range node.Fields() {
			visit(field, slices.Concat(key, []string{field.Key}))
		}
		if !node.Is(manifest.Null) || slices.ContainsFunc(layers, func(layer *manifest.Node) bool { return layer.Get(key...) != nil }) {
			return
		}
		if fallback := chart.Default(key); !fallback.IsEmpty() {
			findings = append(findings, finding.Finding{
				Rule: finding.SilentLoss, Severity: finding.Warning,
				Message: "null does not remove " + strings.Join(key, ".") + " from the values of chart " + chart.Name(),
				At:      node.At, Label: "kustomize drops this before helm sees it",
				Because: []manifest.Note{{At: fallback.At, Text: "so the chart's default comes back"}},
				Fix:     "move the null to a file under additionalValuesFiles",
			})
		}
	}
	visit(entry.Get("valuesInline"), nil)
	return findings
}
