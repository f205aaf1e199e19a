package report

import (
	"fmt"
	"slices"
	"strings"

	"landfall/internal/admit"
	"landfall/internal/check"
	"landfall/internal/manifest"
	"landfall/internal/node"
	"landfall/internal/once"
	"landfall/internal/report/page"
)

// legend explains what the table leaves open, and says each thing once.
func (p *printer) legend(rows []row, why bool) {
	said := map[[2]string]bool{}
	say := func(label, text string) {
		if text != "" && !said[[2]string{label, text}] {
			said[[2]string{label, text}] = true
			p.Hang(p.Paint(page.Bold, page.Inert(label)+":")+" ", "  ", page.Plain, p.Prose(text))
		}
	}
	for _, r := range rows {
		if r.User.From == "default" && len(r.User.Why) > 0 && !why {
			say("default", r.User.Why[0].Text)
		}
	}
	for _, r := range rows {
		if group := r.Pod.FSGroup; group != nil && !why {
			say(marked(*group, fmt.Sprint(group.Value)), fsGroupOrigin(r.Pod.Verdict))
		}
	}
	p.shared(rows, "capabilities", privileges)
	for _, r := range rows {
		if !r.Starts {
			say("note", r.title()+" will not start; `landfall check` says why")
		}
	}
	differs := func(r row) bool { return r.User.Known && rows[0].User.Known && r.User.Value != rows[0].User.Value }
	if i := slices.IndexFunc(rows, differs); i >= 0 && rows[i].task != "" {
		what := "tasks"
		if rows[i].task == rows[0].task {
			what = "steps"
		}
		say("note", "these "+what+" run as different users; `landfall check` tests any workspace that they share")
	}
}

// marks explains, once for all tables, the marks that they have.
func (p *printer) marks(pods []*check.Pod) {
	var standIn, unknown bool
	for _, pod := range pods {
		for _, process := range pod.Processes() {
			standIn = standIn || len(standIns(process)) > 0
			unknown = unknown || !process.User.Known || !process.Group.Known || !process.GroupsKnown
		}
	}
	if standIn || unknown {
		p.Gap()
	}
	if standIn {
		p.Labelled("", page.Bold, "*", "a stand-in; the cluster gives each namespace its own range (--cluster NAMESPACE.yaml names it)")
	}
	if unknown {
		p.Labelled("", page.Bold, "?", "it depends on the image, which was not read")
	}
}

// standIns returns the ids of a process that are made up.
func standIns(process *node.Process) []int64 {
	var values []int64
	for _, id := range append([]node.ID{process.User, process.Group}, process.Groups...) {
		if id.StandIn && !slices.Contains(values, id.Value) {
			values = append(values, id.Value)
		}
	}
	return values
}

func fsGroupOrigin(verdict *admit.Verdict) string {
	filled, ok := verdict.Default("", "fsGroup")
	switch {
	case !ok:
		return "the pod's fsGroup"
	case filled.Range.Text != "" || filled.StandIn:
		return "the fsGroup that the SCC takes from the namespace's range"
	}
	return "the fsGroup that " + policyName(verdict.Policy) + " fills in"
}

// shared prints a property once for each value that it has, with the containers where they differ.
func (p *printer) shared(rows []row, label string, property func(*node.Process) string) {
	var values []string
	holders := map[string][]string{}
	for _, r := range rows {
		value := property(r.Process)
		if holders[value] == nil {
			values = append(values, value)
		}
		holders[value] = append(holders[value], r.title())
	}
	for _, value := range values {
		if len(values) > 1 {
			value += " (in " + strings.Join(holders[value], ", ") + ")"
		}
		p.Hang(p.Paint(page.Bold, label+":")+" ", "  ", page.Plain, value)
	}
}

// privileges says which capabilities the entry point holds, and whether it can gain any.
func privileges(process *node.Process) string {
	held := process.Running.Effective
	if !process.User.Known {
		held = process.Caps
	}
	text := strings.Join(held.Summary(), ", ")
	switch held {
	case 0:
		text = "none"
	case process.Pod.Runtime.DefaultCaps:
		text = fmt.Sprintf("the %d that %s gives by default", len(held.Names()), process.Pod.Runtime.Name)
	}
	if !process.User.Known && held != 0 {
		text += ", if it is root"
	}
	if process.Credentials.NoNewPrivs {
		text += "; no new privileges"
	}
	return text
}

// A chain is the reasons for one value.
type chain struct {
	field, value string
	notes        []manifest.Note
}

func admissionChain(verdict *admit.Verdict) []manifest.Note {
	notes := slices.Clone(verdict.Chain)
	for _, found := range verdict.Findings {
		notes = append(notes, manifest.Note{At: found.At, Text: found.Label})
		notes = append(notes, found.Because...)
	}
	return slices.DeleteFunc(notes, func(note manifest.Note) bool { return note.Text == "" })
}

// changesOf names the rule behind each field that a policy has set or removed.
func changesOf(pod *check.Pod) []manifest.Note {
	var notes []manifest.Note
	for _, change := range pod.Verdict.Changes {
		verb := " sets "
		if pod.Workload.Tree.Get(change.Path...) == nil {
			verb = " removes "
		}
		notes = append(notes, manifest.Note{At: change.By.At, Text: change.By.Text + verb + change.Field(pod.Workload.Tree)})
	}
	return once.DropRepeats(notes)
}

func chainsOf(process *node.Process) []chain {
	user := chain{"uid", process.User.String(), process.User.Why}
	if policy := process.Pod.Verdict.Policy; policy != nil && policy.UserRule.Text != "" && !slices.ContainsFunc(user.notes, func(note manifest.Note) bool {
		return note.Text == policy.UserRule.Text || note.At.Known() && note.At == policy.UserRule.At
	}) {
		user.notes = append([]manifest.Note{policy.UserRule}, user.notes...)
	}
	chains := []chain{user, {"gid", process.Group.String(), process.Group.Why}}
	for _, group := range process.Groups {
		if last := &chains[len(chains)-1]; last.field == "groups" && slices.Equal(last.notes, group.Why) {
			last.value += ", " + group.String()
		} else {
			chains = append(chains, chain{"groups", group.String(), group.Why})
		}
	}
	caps := chain{"capabilities", strings.Join(process.Running.Effective.Summary(), ", "), process.CapsWhy}
	switch {
	case !process.User.Known:
		caps.value = "?"
	case caps.value == "":
		caps.value = "none"
	}
	if process.User.Known && process.Running.Effective != process.Caps {
		caps.notes = append(slices.Clone(caps.notes), manifest.Note{Text: "a process that is not root keeps only what its executable file carries"})
	}
	chains = append(chains, caps, chain{"noNewPrivileges", "true", process.NoNewPrivsWhy})
	return slices.DeleteFunc(chains, func(c chain) bool { return len(c.notes) == 0 })
}

func (p *printer) chains(pod *check.Pod, rows []row) {
	if notes := admissionChain(pod.Verdict); len(notes) > 0 {
		p.Gap()
		p.Line(p.Paint(page.Bold, "Why this policy"))
		p.links("  ", notes)
	}
	if notes := changesOf(pod); len(notes) > 0 {
		p.Gap()
		p.Line(p.Paint(page.Bold, "What policies changed"))
		p.links("  ", notes)
	}
	for _, r := range rows {
		p.Gap()
		p.Hang("", "  ", page.Bold, fmt.Sprintf("Why %s (image %s)", r.title(), r.Spec.Image))
		for _, c := range chainsOf(r.Process) {
			p.Hang("  ", "      ", page.Cyan, c.field+" "+c.value)
			p.links("    ", c.notes)
		}
	}
}

func (p *printer) links(indent string, notes []manifest.Note) {
	for _, note := range notes {
		p.Hang(indent+"- ", indent+"  ", page.Plain, p.Prose(note.Text)+page.InParentheses(p.Place(note.At)))
	}
}
