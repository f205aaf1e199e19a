package admit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/admit/policy"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/workload"
)

// at returns the line that set a refused field, or the place where it is missing.
func (r *review) at(v policy.Violation) manifest.Position {
	path := v.Path
	if v.Remedy == policy.RemoveItem {
		for _, item := range r.source.Tree.Get(path...).Items() {
			if item.Text == v.Value {
				return item.At
			}
		}
	}
	return cmp.Or(r.source.At(path...), r.source.Owner.At)
}

// summarize gives the short account of r.Violations: each field, where it was
// set, the rule that refuses it, and the change that would pass.
func (r *review) summarize(outcome string) finding.Finding {
	f := finding.Finding{Message: "the pod will be refused: " + outcome}
	var rules []manifest.Note
	var changes []string
	// The user's own lines come before the containers that a controller injects.
	own := slices.DeleteFunc(slices.Clone(r.Violations), r.injected)
	// Those all lack the same, which is said once.
	for i, v := range once.DropRepeatsBy(append(own, r.Violations...), func(v policy.Violation) string { return r.at(v).String() + r.complaint(v) }) {
		if i == 0 {
			f.At, f.Label = r.at(v), r.complaint(v)
		} else {
			f.Because = append(f.Because, manifest.Note{At: r.at(v), Text: r.complaint(v)})
		}
		rules = append(rules, v.Rule, v.Range)
		changes = append(changes, r.change(v))
	}
	rules = slices.DeleteFunc(rules, func(note manifest.Note) bool { return note.Text == "" })
	f.Because = append(f.Because, once.DropRepeatsBy(rules, func(note manifest.Note) string { return note.Text })...)
	f.Fix = strings.Join(once.DropRepeats(changes), "; ")
	return f
}

func (r *review) injected(v policy.Violation) bool {
	c := r.source.Container(v.Container)
	return c != nil && c.Role == workload.Injected && len(v.Path) > 1 && v.Path[1] != "securityContext"
}

func (r *review) complaint(v policy.Violation) string {
	text := v.Text
	if v.StandIn {
		text = "not what the cluster assigns to the namespace"
	}
	subject := strings.TrimSpace(v.Field + " " + v.Value)
	if v.Field == "volumes" {
		subject = v.Value + " volume"
	}
	if r.injected(v) {
		subject += " in the containers that " + r.source.Injector.Name + " adds"
	}
	return subject + ": " + text
}

func (r *review) change(v policy.Violation) string {
	if r.injected(v) {
		return r.source.Injector.Advice
	}
	switch v.Remedy {
	case policy.Unset:
		return "remove " + strings.Split(v.Field, ".")[0]
	case policy.Set:
		return fmt.Sprintf("set %s to %v", v.Field, v.Want)
	case policy.RemoveItem:
		return "take " + v.Value + " out of " + v.Field
	case policy.AddItem:
		return fmt.Sprintf("put %v in %s", v.Want, v.Field)
	case policy.Correct:
		return "correct " + v.Field
	case policy.Redesign:
	}
	if v.Field == "volumes" {
		return "do without the " + v.Value + " volume"
	}
	return "do without " + v.Field
}
