package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"landfall/internal/admit"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/plan/argo"
	"landfall/internal/render"
	"landfall/internal/workload"
)

// Names of folders and files, as words in lower case.
var (
	sampleWords  = []string{"sample", "samples", "example", "examples", "test", "tests", "testdata", "docs", "hack", "template", "templates"}
	partialWords = []string{"patch", "patches", "base", "bases", "overlay", "overlays", "components"}
)

// standingOf says how sure it is that a unit's object reaches the server as it stands.
func (v *verdict) standingOf(object manifest.Object) admit.Standing {
	unit := v.unit
	standing := admit.Standing{ByHelm: unit.Kind == render.Release || unit.Kind == render.Chart, ServerSide: isServerSide(unit, object)}
	standing.ClientSide = !standing.ServerSide && (standing.ByHelm || unit.By.Node != nil)
	standing.Sample = v.whySample(object.At)
	switch {
	case standing.Sample != nil && standing.ByHelm:
	case !standing.ByHelm && unit.View.IsPreinstalled(object):
		standing.Partial = &manifest.Note{Text: "the cluster comes with this object, and keeps the fields that it lacks"}
	case unit.By.Kind() == "Kustomization" && unit.IsDormant():
		standing.Partial = &manifest.Note{Text: "no entry point leads to it, so the patches of its parents are not known"}
	case unit.By.Node != nil:
	case unit.Kind == render.Component:
		standing.Partial = &manifest.Note{Text: "it is in a component"}
	case unit.IsBase:
		standing.Partial = &manifest.Note{Text: "an overlay may complete it"}
	case unit.Recipe.Certainty == render.Found:
		standing.Unclaimed = true
		if v.wordAmong(partialWords, object.At) != "" || v.mayBePatch(object) {
			standing.Partial = &manifest.Note{Text: "nothing deploys it, so it is taken for a patch or a base"}
		}
	}
	return standing
}

// whySample says why what is written at some place may be only for show, or returns nil.
func (v *verdict) whySample(at manifest.Position) *manifest.Note {
	switch unit := v.unit; {
	case unit.Guess != nil && unit.Kind == render.Release:
		return unit.Guess
	case unit.By.Node != nil || unit.Recipe.Certainty != render.Found:
	case unit.Kind == render.Chart:
		return &manifest.Note{Text: "the chart has only its default values here"}
	case unit.Kind != render.Component && !unit.IsBase:
		if word := v.wordAmong(sampleWords, at); word != "" {
			return &manifest.Note{Text: fmt.Sprintf("nothing is known to deploy it, and its path has the word %q", word)}
		}
	}
	return nil
}

// wordAmong returns the first wanted word in the path of the unit, or of the file if the unit is plain files.
func (v *verdict) wordAmong(wanted []string, at manifest.Position) string {
	path := v.unit.Path
	if v.unit.Kind == render.Manifests {
		path = at.File()
	}
	for word := range strings.FieldsFuncSeq(strings.ToLower(v.unit.InProject(path)), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if slices.Contains(wanted, word) {
			return word
		}
	}
	return ""
}

// inSamples makes warnings of what is wrong with runs that may be only for show.
func (v *verdict) inSamples(findings []finding.Finding) []finding.Finding {
	for i, found := range findings {
		if v.unit.By.Node != nil || found.Rule != finding.MissingReference || found.Severity != finding.Error {
			continue
		}
		if sample := v.whySample(found.At); sample != nil {
			findings[i] = found.Doubted(*sample)
		}
	}
	return findings
}

// mayBePatch is for an object that nothing deploys. Where deployers take the rest of the tree, a plain file or an
// object of Flux's own is most likely a patch that is left over, or lacks what a parent would patch in.
func (v *verdict) mayBePatch(object manifest.Object) bool {
	if object.Get("$patch") != nil {
		return true
	}
	if object.Kind() == "ClusterServiceVersion" { // operator-sdk completes it when it makes a bundle
		return object.Get("spec", "install", "spec", "deployments").IsEmpty()
	}
	if v.amongDeployers && !isWholeApplication(object) && (v.unit.IsLoose() || strings.HasSuffix(object.Group(), ".toolkit.fluxcd.io")) {
		return true
	}
	return v.unit.IsLoose() && workload.HoldsPod(object) && lacksOutline(object)
}

// isWholeApplication is true of one that can be applied by hand, as the first of a tree is.
func isWholeApplication(object manifest.Object) bool {
	spec := object.Get("spec")
	return object.Is("argoproj.io", "Application") && spec.Get("project") != nil && spec.Get("destination") != nil &&
		cmp.Or(spec.Get("source", "repoURL"), spec.Get("sources")) != nil
}

// lacksOutline is true of a workload that lacks more than one of its main parts, as a patch does and a slip does not.
func lacksOutline(object manifest.Object) bool {
	spec := cmp.Or(object.Get("spec", "jobTemplate", "spec"), object.Get("spec"))
	pod := spec.Get("template", "spec")
	lacks := []bool{pod.Get("containers") == nil || slices.ContainsFunc(pod.Get("containers").Items(), func(c *manifest.Node) bool { return c.Get("image") == nil })}
	switch object.Group() {
	case "apps", "extensions":
		lacks = append(lacks, spec.Get("selector") == nil, spec.Get("template", "metadata", "labels") == nil)
	case "batch":
		lacks = append(lacks, pod.Get("restartPolicy") == nil, object.Kind() == "CronJob" && object.Get("spec", "schedule") == nil)
	}
	return len(slices.DeleteFunc(lacks, func(lacking bool) bool { return !lacking })) > 1 && (pod != nil || spec.Get("selector") == nil && spec.Get("template") == nil && object.Kind() != "Job")
}

func isServerSide(unit *plan.Unit, object manifest.Object) bool {
	options := argo.SyncOptions(unit, object)
	return unit.By.Kind() == "Kustomization" || slices.Contains(options, "ServerSideApply=true") && !slices.Contains(options, "ServerSideApply=false")
}
