package compare

import (
	"context"
	"slices"
	"strings"

	"landfall/internal/check"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/source"
)

// isPolicy is true of the objects that decide the admission of others, wherever in the cluster those are.
func isPolicy(object manifest.Object) bool {
	group := object.Group()
	return strings.HasSuffix(group, "kyverno.io") || strings.HasSuffix(group, ".gatekeeper.sh") ||
		group == "admissionregistration.k8s.io" && strings.Contains(object.Kind(), "AdmissionPolicy")
}

// changesPolicy reports whether the paths give a cluster other policies than they did. The loss of an exception is such a change too.
func changesPolicy(earlier, made *plan.Plan) bool {
	policiesOf := func(p *plan.Plan) (texts []string) {
		for _, unit := range p.Units {
			for _, object := range unit.Judged {
				if isPolicy(object) {
					texts = append(texts, unit.Cluster.Name+" "+string(object.JSON()))
				}
			}
		}
		slices.Sort(texts)
		return texts
	}
	leavesOut := len(made.Rendered()) > len(made.Units) || slices.ContainsFunc(made.Units, func(unit *plan.Unit) bool { return len(unit.Judged) < len(unit.Objects) })
	return leavesOut && !slices.Equal(policiesOf(earlier), policiesOf(made))
}

// planReach plans both sides with checkers that are widened. A path that is new tells no cluster of the commit, so all of that is planned.
func planReach(ctx context.Context, now, then *check.Checker, paths []string, top string) (made, earlier *plan.Plan, err error) {
	made, err = now.Plan(ctx, paths)
	if err != nil {
		return nil, nil, err
	}
	if slices.ContainsFunc(paths, func(path string) bool { return !then.Files().Exists(source.Resolved(path)) }) {
		paths = []string{top}
	}
	earlier, err = planEarlier(ctx, then, paths)
	return made, earlier, err
}
