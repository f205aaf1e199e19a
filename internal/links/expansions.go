package links

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/workload"
)

// expansion matches an escaped $, or what the kubelet takes for a variable and a shell would hardly run as a command.
var expansion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\$|\$\(([A-Z][A-Z0-9_]*)\)`) })

// checkExpansions reports a $(NAME) that the kubelet leaves as it is, though the container has that name or one like it.
// See https://kubernetes.io/docs/tasks/inject-data-application/define-interdependent-environment-variables/
func checkExpansions(pod *workload.Pod) []finding.Finding {
	var findings []finding.Finding
	for i, container := range pod.Containers {
		variables := container.Tree.Get("env").Items()
		if !container.Tree.Get("envFrom").IsEmpty() || len(variables) >= mostCompared { // an envFrom may set any name
			continue
		}
		who := subjectOf(pod, &pod.Containers[i])
		for j, variable := range variables {
			findings = append(findings, unexpanded(who, variable.Get("value"), variables, j)...)
		}
		for _, word := range collect(container.Tree, "command.*", "args.*") {
			findings = append(findings, unexpanded(who, word, variables, len(variables))...)
		}
	}
	return findings
}

// unexpanded returns the first fault of a field that sees only the first few variables.
func unexpanded(who subject, field *manifest.Node, variables []*manifest.Node, seen int) []finding.Finding {
	if !strings.Contains(field.String(), "$(") || !isOwnText(field.At) {
		return nil
	}
	names := make([]string, len(variables))
	for i, variable := range variables {
		names[i] = variable.Get("name").String()
	}
	for _, match := range expansion().FindAllStringSubmatch(field.Text, mostCompared) {
		name := match[1]
		at := slices.Index(names, name)
		if name == "" || at >= 0 && at <= seen {
			continue
		}
		found := who.finding(finding.SilentLoss, field.At, match[0], fmt.Sprintf("gets the text %s, and no value in its place", match[0]))
		found.Severity, found.Label = finding.Warning, "only the variables above this are filled in"
		if at >= 0 {
			found.Because, found.Fix = []manifest.Note{note(variables[at].At, "%s is set after it", name)}, "move "+name+" above it"
			return []finding.Finding{found}
		}
		if meant, isNear := manifest.Closest(name, names[:seen]); isNear && manifest.IsSlip(meant, name) {
			found.Label, found.Fix = "the container has no such variable", "did you mean $("+meant+")?"
			return []finding.Finding{found}
		}
	}
	return nil
}
