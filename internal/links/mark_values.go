package links

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

const argoOptions = "argocd.argoproj.io/sync-options"

// markValues has all that a deployer acts on in some labels and annotations. It passes over any other word in silence.
var markValues = map[string]string{
	"kustomize.toolkit.fluxcd.io/prune":      "enabled disabled",
	"kustomize.toolkit.fluxcd.io/reconcile":  "enabled disabled",
	"kustomize.toolkit.fluxcd.io/force":      "enabled disabled",
	"kustomize.toolkit.fluxcd.io/substitute": "enabled disabled",
	"kustomize.toolkit.fluxcd.io/ssa":        "Override Merge IfNotPresent Ignore",
	"helm.sh/resource-policy":                "keep",
	"helm.sh/hook-delete-policy":             "before-hook-creation hook-succeeded hook-failed",
	"argocd.argoproj.io/hook-delete-policy":  "BeforeHookCreation HookSucceeded HookFailed",
	argoHook:                                 "PreSync Sync PostSync SyncFail PreDelete PostDelete Skip",
}

// syncOptions are the ones that change what Argo CD does. It compares them letter for letter, and new ones keep coming, so only a slip is reported.
var syncOptions = strings.Fields(`CreateNamespace=true ServerSideApply=true Replace=true Force=true Prune=false Prune=confirm Delete=false Delete=confirm PruneLast=true
	Validate=false SkipDryRunOnMissingResource=true ApplyOutOfSyncOnly=true RespectIgnoreDifferences=true FailOnSharedResource=true`)

// checkMarkValues reports a word for a deployer that the deployer does not know.
func (u *Unit) checkMarkValues(one *item) []finding.Finding {
	var findings []finding.Finding
	report := func(field *manifest.Node, word, fix string) {
		if isOwnText(field.At) && !isOpen(word) {
			found := one.subject().finding(finding.SilentLoss, field.At, field.Key+" "+word, fmt.Sprintf("asks for %q, which its deployer does not know", word))
			found.Severity, found.Label, found.Fix = finding.Warning, "this has no effect", fix
			findings = append(findings, found)
		}
	}
	options := collect(one.Node, "spec.syncPolicy.syncOptions.*", "spec.template.spec.syncPolicy.syncOptions.*")
	for _, mark := range collect(one.Node, "metadata.labels.*", "metadata.annotations.*") {
		switch known := markValues[mark.Key]; {
		case known == "" && mark.Key != argoOptions && mark.Key != argoWave, isOpen(strings.ReplaceAll(mark.Text, " ", "")):
		case mark.Key == argoOptions:
			options = append(options, mark)
		case mark.Key == argoWave:
			if _, err := strconv.Atoi(mark.Text); err != nil && mark.String() != "" {
				report(mark, mark.Text, "write a whole number")
			}
		default:
			for _, word := range wordsOf(mark) {
				if !isAmong(word, known, !strings.HasPrefix(mark.Key, "argocd.")) {
					report(mark, word, "write one of: "+strings.ReplaceAll(known, " ", ", "))
				}
			}
		}
	}
	for _, field := range options {
		for _, word := range wordsOf(field) {
			if meant := oneLetterFrom(word, syncOptions); meant != "" {
				report(field, word, "did you mean "+meant+"?")
			}
		}
	}
	return findings
}

func wordsOf(field *manifest.Node) []string {
	return strings.FieldsFunc(field.String(), func(r rune) bool { return r == ',' || r == ' ' })
}

func isAmong(word, words string, inAnyCase bool) bool {
	return slices.ContainsFunc(strings.Fields(words), func(known string) bool { return known == word || inAnyCase && strings.EqualFold(known, word) })
}
