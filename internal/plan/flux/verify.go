package flux

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan"
)

// Verify implements plan.Deployer.
func (Deployer) Verify(declarations []plan.Declaration) {
	used, made := map[manifest.ID]bool{}, sync.OnceValue(func() map[string]bool { return madeNames(declarations) })
	references := make([][]plan.Reference, len(declarations))
	for i, d := range declarations {
		references[i] = needsOf(d)
		for _, reference := range references[i] {
			used[reference.ID] = true
		}
	}
	for i, d := range declarations {
		for _, reference := range references[i] {
			reference.Used = func(id manifest.ID) bool { return used[id] }
			object, _ := d.Get(reference.ID)
			if reference.InTree || object.Node != nil || !made()[reference.ID.Name] {
				d.Require(reference)
			}
		}
		requireNamespaces(d)
		checkVariables(d)
		dependencies := dependenciesOf(d)
		for _, reference := range dependencies {
			// That others wait for an object is no sign that this one does not.
			reference.Used = func(id manifest.ID) bool {
				return slices.ContainsFunc(dependencies, func(other plan.Reference) bool { return other.ID == id })
			}
			if !isBootstrap(d.Site, reference.ID.Name) {
				d.Require(reference)
			}
		}
	}
	reportCycles(declarations)
}

// needsOf lists the sources, ConfigMaps and Secrets without which an object is not deployed.
func needsOf(d plan.Declaration) []plan.Reference {
	if d.Object.Group() != kustomizeGroup && d.Object.Group() != helmGroup {
		return nil
	}
	spec := d.Object.Get("spec")
	var needs []plan.Reference
	for _, written := range slices.Concat(
		[]*manifest.Node{spec.Get("sourceRef"), spec.Get("chartRef"), spec.Get("chart", "spec", "sourceRef")},
		spec.Get("postBuild", "substituteFrom").Items(), spec.Get("valuesFrom").Items(),
	) {
		id := referent(d.Site, d.Object, written)
		isSource := id.Group == sourceGroup
		if written == nil || written.Get("optional").True() || isSource && isBootstrap(d.Site, id.Name) || id.Kind == externalArtifact {
			continue
		}
		needs = append(needs, plan.Reference{
			ID: id, At: written.Nearest("name"), Rule: finding.SourceMissing, InTree: isSource, Symptom: fmt.Sprintf("%s %q not found", id.Kind, id.Name),
		})
	}
	return needs
}

func dependenciesOf(d plan.Declaration) []plan.Reference {
	var references []plan.Reference
	for _, entry := range d.Object.Get("spec", "dependsOn").Items() {
		id := d.Object.ID("")
		id.Name, id.Namespace = entry.Get("name").String(), cmp.Or(entry.Get("namespace").String(), d.NamespaceOf(d.Object))
		if kind := entry.Get("kind").String(); kind == "" || kind == id.Kind {
			references = append(references, plan.Reference{
				ID: id, At: entry.Nearest("name"), Rule: finding.DependencyBroken, InTree: true,
				Symptom: fmt.Sprintf("dependency '%s/%s' not found", id.Namespace, id.Name),
			})
		}
	}
	return references
}

// reportCycles reports each cycle once, at the entry that closes it.
func reportCycles(declarations []plan.Declaration) {
	index := map[*manifest.Node]int{}
	for i, d := range slices.Backward(declarations) {
		index[d.Object.Node] = i
	}
	const unseen, finished = 0, -1
	state := make([]int, len(declarations)) // else its place in path, from 1
	var path []string
	var visit func(i int)
	visit = func(i int) {
		d := declarations[i]
		path = append(path, d.Object.Name())
		state[i] = len(path)
		for _, reference := range dependenciesOf(d) {
			if hasOwnTest(d, reference) {
				continue
			}
			object, _ := d.Get(reference.ID)
			next, known := index[object.Node]
			switch {
			case !known || state[next] == finished:
			case state[next] == unseen:
				visit(next)
			default:
				d.Report(cycle(reference, append(slices.Clone(path[state[next]-1:]), object.Name())))
			}
		}
		path, state[i] = path[:len(path)-1], finished
	}
	for i := range declarations {
		if state[i] == unseen {
			visit(i)
		}
	}
}

// hasOwnTest is true of a dependency with a readyExpr, which may hold before that is deployed.
func hasOwnTest(d plan.Declaration, dependency plan.Reference) bool {
	return slices.ContainsFunc(d.Object.Get("spec", "dependsOn").Items(), func(entry *manifest.Node) bool {
		return entry.Get("name").String() == dependency.ID.Name && entry.Get("readyExpr").String() != ""
	})
}

func cycle(closing plan.Reference, names []string) finding.Finding {
	found := finding.Finding{
		Rule: finding.DependencyBroken, Key: "cycle", At: closing.At, Label: "this closes the cycle",
		Message: fmt.Sprintf("%s will never be deployed: it waits for itself, by %s", names[0], strings.Join(names, " → ")),
		Symptom: fmt.Sprintf("dependency '%s/%s' is not ready", closing.ID.Namespace, closing.ID.Name),
		Fix:     "remove one of these entries of dependsOn",
	}
	if len(names) == 2 {
		found.Message, found.Fix = names[0]+" will never be deployed: it depends on itself", "name another, or remove the entry"
	}
	return found
}
