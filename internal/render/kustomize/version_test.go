package kustomize

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"landfall/internal/render/versions"
)

const statefulSet = `-- all.yaml --
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {volumeClaimTemplates: [{metadata: {name: data}}]}}
`

func podWithImage(image string) string {
	return "-- all.yaml --\n{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: '" + image + "'}]}}\n"
}

func secretWith(stringData string) string {
	return "secretGenerator: [{name: s, behavior: merge, literals: [new=1]}]\n" +
		"-- all.yaml --\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata: {both: eA==, kept: eA==}\nstringData: " + stringData + "\n"
}

func replacementInto(path string) string {
	return `replacements:
- source: {kind: ConfigMap, fieldPath: data.tag}
  targets: [{select: {kind: ConfigMap}, fieldPaths: [` + path + `], options: {delimiter: ':', index: 1}}]
-- all.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {tag: new, settings: "app: {image: 'web:old'}"}}
`
}

const twoEntriesInOne = "-- a/kustomization.yaml --\nresources: []\n-- b/kustomization.yaml --\nnamePrefix: b-\n"

// Each case follows "resources: [all.yaml]", and the line of its difference counts from there.
var changeCases = map[string]struct {
	change *versions.Change
	line   int
	text   string
	// A part of the output that only the one release has, or "fails".
	old, new string
}{
	"includeTemplates": {versions.ClaimTemplatesApart, 2, "labels: [{pairs: {team: a}, includeTemplates: true}]\n" + statefulSet,
		"team: a\n      name: data", "- metadata:\n      name: data"},
	"includeVolumeClaimTemplates": {versions.ClaimTemplatesApart, 2, "labels: [{pairs: {team: a}, includeVolumeClaimTemplates: true}]\n" + statefulSet,
		"fails", "team: a\n      name: data"},
	"own specs for claims": {versions.ClaimTemplatesApart, 1, "configurations: [specs.yaml]\n" + statefulSet +
		"-- specs.yaml --\nvolumeClaimTemplateLabels: [{path: spec/claims/labels}]\n", "fails", "name: db"},
	"stringData": {versions.StringDataMerged, 2, secretWith("{both: plain, port: 80, none: null, new: old, long: " + strings.Repeat("x", 80) + "}"),
		"both: eA==", "both: cGxhaW4="},
	"stringData that is no text": {versions.StringDataMerged, 2, secretWith("{a: [b]}"), "kept: eA==", "fails"},
	"image volume": {versions.CronJobImageVolumes, 2, "images: [{name: data, newTag: new}]\n-- all.yaml --\n" +
		"{apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {jobTemplate: {spec: {template: {spec: {volumes: [{image: {reference: 'data:old'}}]}}}}}}\n",
		"data:old", "data:new"},
	"sha512":             {versions.AnyDigest, 2, "images: [{name: web, newTag: new}]\n" + podWithImage("web:1@sha512:00"), "@sha512", "web:new"},
	"no pattern":         {versions.BadImagePatternIgnored, 2, "images: [{name: '[a-Z]', newTag: new}]\n" + podWithImage("web"), "fails", "image: web"},
	"delimiter":          {versions.DelimiterInDocuments, 4, replacementInto("data.settings.app.image"), "'new'", "web:new"},
	"delimiter in a map": {versions.DelimiterInDocuments, 4, replacementInto("data.settings.app"), "app: new", "fails"},
	"ambiguous base":     {versions.AmbiguousBaseRefused, 2, "bases: [a - ../../b]\n" + podWithImage("web") + twoEntriesInOne, "name: a", "fails"},
	"ambiguous component": {versions.AmbiguousBaseRefused, 2, "components: [a..b]\n" + podWithImage("web") +
		"-- a..b/kustomization.yaml --\n{kind: Component, namePrefix: b-}\n", "name: b-a", "fails"},
	"admission policy": {versions.AdmissionPoliciesClusterScoped, 2, "namespace: shop\n-- all.yaml --\n" +
		"{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: a}}\n---\n" +
		"{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: a}}\n",
		"namespace: shop", "name: a\n---"},
}

func TestEachChangeOfKustomize(t *testing.T) {
	for name, c := range changeCases {
		t.Run(name, func(t *testing.T) {
			files := parseTree("-- kustomization.yaml --\nresources: [all.yaml]\n" + c.text)
			dir := files.write(t)
			inEachRelease(t, func(t *testing.T, options Options) {
				want, other := c.old, c.new
				if c.change.In(options.Version) {
					want, other = other, want
				}
				out, err := buildText(t, options, dir)
				if (err != nil) != (want == "fails") || err == nil && (!strings.Contains(out, want) || strings.Contains(out, other)) {
					t.Errorf("want %q and not %q, got %v\n%s", want, other, err, out)
				}
				result, _ := New(options).Build(t.Context(), dir)
				if got := result.Differences; err == nil && (len(got) != 1 || got[0].Change != c.change || got[0].At.Line != c.line) {
					t.Errorf("got the differences %v", got)
				}
				agree(t, options, dir, files)
			})
		})
	}
}

func TestAChartsNameMayStartWithAHyphenOnlyInTheOldRelease(t *testing.T) {
	dir := parseTree("-- kustomization.yaml --\nhelmCharts: [{name: -c}]\n-- charts/-c/Chart.yaml --\n{name: c, version: 1.0.0}\n-- charts/-c/values.yaml --\na: 1\n").write(t)
	if result, err := New(Options{}).Build(t.Context(), dir); err != nil || len(result.Differences) != 1 {
		t.Errorf("got %v, %v", result.Differences, err)
	}
	if _, err := New(Options{Version: newest}).Build(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "hyphen") {
		t.Errorf("got %v", err)
	}
}

// The old release's result is that of kustomize 5.7.1.
func TestNamespaceIsSetOnAChartsObjectsBeforeKustomize58(t *testing.T) {
	dir := parseTree("-- kustomization.yaml --\nnamespace: shop\nhelmCharts: [{name: c}]\n-- charts/c/Chart.yaml --\n{name: c, version: 1.0.0}\n" +
		"-- charts/c/values.yaml --\n{}\n-- charts/c/templates/a.yaml --\n{apiVersion: v1, kind: ConfigMap, metadata: {name: 'in-{{ .Release.Namespace }}'}}\n").write(t)
	for version, want := range map[versions.Version]string{{}: "ConfigMap/in-shop", {Major: 5, Minor: 7, Patch: 1}: "ConfigMap/shop/in-default"} {
		result, err := New(Options{Version: version}).Build(t.Context(), dir)
		if err != nil || result.Objects[0].Ref() != want || len(result.Differences) != 1 || (len(result.Findings) == 0) != version.Known() {
			t.Errorf("%s: got %+v, %v", version, result, err)
		}
	}
}

func TestADifferenceInASharedBaseReachesEveryBuild(t *testing.T) {
	dir := parseTree("-- one/kustomization.yaml --\nresources: [../base]\n-- two/kustomization.yaml --\nresources: [../base]\n" +
		"-- base/kustomization.yaml --\nresources: [all.yaml]\nlabels: [{pairs: {team: a}, includeTemplates: true}]\n" +
		strings.Replace(statefulSet, "all", "base/all", 1)).write(t)
	builder := New(Options{})
	for _, overlay := range []string{"one", "two"} {
		if result, err := builder.Build(t.Context(), filepath.Join(dir, overlay)); err != nil || len(result.Differences) != 1 {
			t.Errorf("%s: got %v, %v", overlay, result.Differences, err)
		}
	}
}

// TestGeneratedTreesInTheNewestRelease also holds that the releases differ only where a build says so. TREES sets their number.
func TestGeneratedTreesInTheNewestRelease(t *testing.T) {
	count, err := strconv.Atoi(cmp.Or(os.Getenv("TREES"), "150"))
	if err != nil {
		t.Fatal(err)
	}
	for seed := range uint64(count) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w := &author{Rand: rand.New(rand.NewPCG(seed, 1)), files: tree{}}
			w.layer("r", int(seed%3))
			dir := filepath.Join(w.files.write(t), "r")
			var outputs []string
			var noted []versions.Difference
			for _, options := range []Options{{}, {Version: newest}} {
				out, _ := buildText(t, options, dir)
				result, _ := New(options).Build(t.Context(), dir)
				outputs = append(outputs, strings.ReplaceAll(out, "kustomize-v"+versions.Kustomize.Or(options.Version).String(), ""))
				noted = slices.Concat(noted, result.Differences)
			}
			if outputs[0] != outputs[1] && len(noted) == 0 {
				t.Errorf("the releases differ in silence:\n%s", w.files)
			}
			agree(t, Options{Version: newest}, dir, w.files)
		})
	}
}
