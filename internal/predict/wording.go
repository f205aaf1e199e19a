package predict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/predict/dryrun"
)

// This file words what happens. causes.go words why, and remedy.go what to do.

func remark(format string, args ...any) manifest.Note {
	return manifest.Note{Text: fmt.Sprintf(format, args...)}
}

// sentence joins words as in "a, b and c".
func sentence(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}

// outcome is a finding's first line.
func (c *container) outcome(d, first *dryrun.Denial) string {
	end := "crash-loop"
	switch {
	case d.Effect == dryrun.Hangs:
		end = "wait for ever"
	case d.Effect == dryrun.Limps:
		end = "run without doing its job"
	case c.Pod.Workload.Job || c.Pod.Spec.RestartPolicy == "Never":
		end = "fail"
	}
	sure, verb := d.Unknown == "", "may"
	if sure {
		verb = "will"
	}
	reason := d.Program + " " + problem(d)
	switch {
	case !d.Waived:
		return fmt.Sprintf("%s will carry on after an error: %s", c.Title(), reason)
	case c.again:
		return fmt.Sprintf("%s will start once, but %s %s when its pod is replaced: %s", c.Title(), verb, end, reason)
	case d.Command() != first.Command() && first.Unknown == "" && sure:
		return fmt.Sprintf("%s would %s next: %s", c.Title(), end, reason)
	case c.Pod.Workload.Task != nil || !sure:
		return fmt.Sprintf("%s %s %s: %s", c.Title(), verb, end, reason)
	}
	return fmt.Sprintf("%s will be admitted, then %s: %s", c.Title(), end, reason)
}

// problem says what the program could not do, or would not accept.
func problem(d *dryrun.Denial) string {
	switch d.Operation {
	case finding.OpRequireOwner:
		return "rejects the owner of " + d.Path
	case finding.OpRequireMode:
		return "rejects the mode of " + d.Path
	case finding.OpRequireRoot:
		return "refuses any user but root"
	case finding.OpRefuseRoot:
		return "refuses to run as root"
	case finding.OpLookUpUser:
		return fmt.Sprintf("finds no account for uid %d", d.UID)
	}
	return "cannot " + action(d)
}

func action(d *dryrun.Denial) string {
	if d.Action != "" {
		return d.Action
	}
	switch d.Operation {
	case finding.OpBind:
		return fmt.Sprintf("listen on port %d", d.Port)
	case finding.OpSetUser:
		return "switch user"
	case finding.OpSetGroups:
		return "switch groups"
	case finding.OpEscalate:
		return "become root"
	case finding.OpChown:
		return "change the owner of " + d.Path
	case finding.OpChmod:
		return "change the mode of " + d.Path
	case finding.OpCreate:
		if d.Path == d.Blocker.Path {
			return "write in " + d.Path
		}
	}
	return string(d.Operation) + " " + d.Path
}

// label says who the container is, as far as that matters to the rule.
func (c *container) label(rule finding.Rule, d *dryrun.Denial) string {
	who := fmt.Sprintf("runs as uid %s, gid %s", c.User, c.Group)
	switch {
	case rule == finding.ReadOnlyFilesystem && d.Volume == "" && c.ReadOnlyRoot:
		return "has a read-only root file system"
	case rule == finding.EscalationBlocked:
		return who + ", and may not gain privileges"
	case d.UID != c.User.Value:
		return fmt.Sprintf("starts as uid %s, and is uid %d by then", c.User, d.UID)
	case d.UID == 0 && len(d.Capabilities) > 0 && c.Caps == 0:
		return "runs as root, but with no capabilities"
	case d.UID == 0 && len(d.Capabilities) > 0:
		return "runs as root, but without every capability that it needs"
	}
	return who
}

// evidence has one note for each command that fails, at its line.
func (c *container) evidence(denials []*dryrun.Denial, first *dryrun.Denial) []manifest.Note {
	const mostCommands = 8
	var notes []manifest.Note
	for len(denials) > 0 && len(notes) < mostCommands {
		lead := denials[0]
		var same, rest []*dryrun.Denial
		for _, d := range denials {
			if d.Command() == lead.Command() {
				same = append(same, d)
			} else {
				rest = append(rest, d)
			}
		}
		denials = rest
		when := "would fail next"
		switch {
		case lead.Unknown != "" && lead.Waived:
			when = "may fail here"
		case lead.Command() == first.Command():
			when = "fails here"
		}
		note := manifest.Note{Text: when + ": " + summary(same)}
		if lead.Site != nil && lead.Site.At.Known() {
			note.At = c.sources.place(lead.Site.At)
		} else {
			note.Text = strings.Replace(note.Text, " here", "", 1)
		}
		notes = append(notes, note)
	}
	return notes
}

// summary tells what one command is denied, with a clause for each kind of call.
func summary(denials []*dryrun.Denial) string {
	var clauses []string
	seen := map[string]bool{}
	for i, d := range denials {
		kind := fmt.Sprint(d.Operation, d.Port)
		if seen[kind] {
			continue
		}
		seen[kind] = true
		alike := slices.DeleteFunc(slices.Clone(denials[i:]), func(other *dryrun.Denial) bool { return other.Operation != d.Operation || other.Port != d.Port })
		clause := problem(d)
		if len(alike) > 1 && d.Path != "" {
			clause += fmt.Sprintf(" or %d more", len(alike)-1)
		}
		if needed := capabilitiesOf(alike); len(needed) > 0 {
			clause += " without " + sentence(needed)
		}
		if i == 0 || d.Program != denials[0].Program {
			clause = cmp.Or(d.Program, "it") + " " + clause
		}
		clauses = append(clauses, clause)
	}
	return strings.Join(clauses, "; ")
}
