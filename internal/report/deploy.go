package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"landfall/internal/check"
	"landfall/internal/deploy"
	"landfall/internal/finding"
	"landfall/internal/report/page"
)

const (
	// logProgress is how often a wait is reported where lines cannot be redrawn.
	logProgress = 10 * time.Second
	// mostFailures bounds the failures that are shown in full, unless Verbose.
	mostFailures = 10
)

// Rollout prints an apply as it goes. It is a deploy.Observer.
type Rollout struct {
	// Out gets a line for each object, and Progress the state of waits.
	Out, Progress io.Writer
	Style         Style
	// Redraw says that Progress is a terminal.
	Redraw bool

	next time.Time // of a line in a log
}

// Changed prints what happened to each object.
func (r *Rollout) Changed(changes []deploy.Change) {
	_ = Actions(r.Out, changes, "", r.Style) // a closed pipe must not stop a rollout half-way
}

// Waiting prints how far a wait has got.
func (r *Rollout) Waiting(pending []deploy.Health, total int) {
	line := ""
	if len(pending) > 0 {
		line = page.Inert(fmt.Sprintf("waiting for %d of %s: %s (%s)", len(pending), count(total, "object"), pending[0].Object, pending[0].Status))
	}
	switch {
	case r.Redraw: // with wrapping off, so that the next line can replace this one
		fmt.Fprint(r.Progress, "\x1b[K\x1b[?7l", line, "\x1b[?7h\r")
	case line == "":
		r.next = time.Time{}
	case r.next.IsZero(): // most waits are over before anyone wonders
		r.next = time.Now().Add(time.Second)
	case time.Now().After(r.next):
		r.next = time.Now().Add(logProgress)
		fmt.Fprintln(r.Progress, line)
	}
}

// Actions prints a line for each object that something is to be said of, with a suffix after its action.
func Actions(w io.Writer, changes []deploy.Change, suffix string, style Style) error {
	p := newPrinter(style)
	colors := map[deploy.Action]page.Ink{deploy.Create: page.Green, deploy.Configure: page.Yellow, deploy.Run: page.Green, deploy.Prune: page.Red}
	for _, change := range changes {
		if change.Action != deploy.Unchanged || change.Remark != "" || style.Verbose {
			p.Line(page.Inert(change.Object), " ", p.Paint(colors[change.Action], string(change.Action)), page.InParentheses(page.Inert(change.Remark)), suffix)
		}
	}
	return p.Flush(w)
}

// Tally counts changes by their action, as in "2 created, 5 unchanged".
func Tally(changes []deploy.Change) string {
	counts := map[deploy.Action]int{}
	for _, change := range changes {
		counts[change.Action]++
	}
	var parts []string
	for _, action := range []deploy.Action{deploy.Create, deploy.Configure, deploy.Run, deploy.Unchanged, deploy.Skip, deploy.Prune, deploy.Keep} {
		if counts[action] > 0 {
			parts = append(parts, fmt.Sprint(counts[action], " ", action))
		}
	}
	return strings.Join(parts, ", ")
}

// DeployFailure prints why objects were refused, and why the run ended.
func DeployFailure(w io.Writer, changes []deploy.Change, cause error, style Style) error {
	p := newPrinter(style)
	failed := slices.DeleteFunc(slices.Clone(changes), func(change deploy.Change) bool { return change.State != deploy.Failed })
	p.firstFailures(len(failed), "refused", func(i int) { p.Failure(failed[i].Err) })
	if rollout, ok := errors.AsType[*deploy.RolloutError](cause); ok {
		p.firstFailures(len(rollout.Unhealthy), "not healthy", func(i int) { p.unhealthy(rollout.Unhealthy[i], rollout.TimedOut) })
	} else if !errors.Is(cause, deploy.ErrRefused) {
		p.Gap()
		p.Failure(cause)
	}
	return p.Flush(w)
}

func (p *printer) firstFailures(total int, state string, show func(i int)) {
	for i := range total {
		p.Gap()
		if i == mostFailures && !p.Verbose {
			p.Paragraph(fmt.Sprintf("%d more were %s; --verbose shows them.", total-i, state))
			return
		}
		show(i)
	}
}

func (p *printer) unhealthy(health deploy.Health, timedOut bool) {
	color, label, outcome := page.Red, "error", "failed"
	switch {
	case timedOut:
		outcome = "was not healthy in time"
	case !health.Failed:
		color, label, outcome = page.Yellow, "warning", "is not healthy yet"
	}
	p.Labelled("", color, label, fmt.Sprintf("%s %s (%s)", health.Object, outcome, health.Status))
	if health.Container != "" {
		p.Labelled("  ", page.Bold, "pod", fmt.Sprintf("%s, container %s: %s", health.Pod, health.Container, health.Trouble))
	} else if health.Pod != "" {
		p.Labelled("  ", page.Bold, "pod", health.Pod)
	}
	for _, event := range health.Events {
		p.Labelled("  ", page.Bold, "event", event)
	}
	for _, line := range health.Log {
		p.Line("  ", p.Paint(page.Blue, "log |"), " ", page.Inert(line))
	}
	if health.Withheld != "" {
		p.Labelled("  ", page.Bold, "log", "left out, as it may hold a secret: "+health.Withheld+". --show-logs shows it.")
	}
	for _, rule := range health.Rules {
		manual, _ := finding.Lookup(rule)
		p.Labelled("  ", page.Bold, "rule", fmt.Sprintf("%s: %s. See `landfall explain %s`.", rule, manual.Summary, rule))
	}
}

// Stopped prints what a failed apply did and did not do.
func Stopped(w io.Writer, changes []deploy.Change, style Style) error {
	p := newPrinter(style)
	var done []deploy.Change
	var undone []string
	touched := false
	for _, change := range changes {
		switch {
		case change.State == deploy.Done:
			done = append(done, change)
			touched = touched || slices.Contains([]deploy.Action{deploy.Create, deploy.Configure, deploy.Run, deploy.Prune}, change.Action)
		case change.State == deploy.Unknown:
			touched = true
			undone = append(undone, change.Object+" may or may not have been "+string(change.Action)+": the request got no answer")
		case change.Action == deploy.Prune:
			undone = append(undone, change.Object+" not pruned")
		case change.Action != deploy.Unchanged:
			undone = append(undone, change.Object+" not applied")
		}
	}
	p.Line()
	if !touched {
		p.Paragraph("Nothing was applied or deleted.")
		return p.Flush(w)
	}
	for _, line := range undone {
		p.Line(page.Inert(line))
	}
	summary := cmp.Or(Tally(done), "0 applied")
	if len(undone) > 0 {
		summary += fmt.Sprintf(", %d not done", len(undone))
	}
	p.Paragraph(summary + ". Nothing was rolled back.")
	return p.Flush(w)
}

// Differences prints unified diffs, and then the containers whose identity would change.
func Differences(w io.Writer, differences []deploy.Difference, identities []check.Change, style Style) error {
	p := newPrinter(style)
	colors := map[byte]page.Ink{'+': "32", '-': "31", '@': page.Cyan}
	for _, difference := range differences {
		for i, line := range strings.Split(strings.TrimSuffix(difference.Text, "\n"), "\n") {
			color := page.Bold
			if i >= 2 && line != "" { // past the two lines that name the object
				color = colors[line[0]]
			}
			p.Out.WriteString(page.NoCommand(p.Paint(color, page.Inert(line))) + "\n")
		}
	}
	if len(identities) > 0 {
		p.Gap()
	}
	for _, change := range identities {
		p.Labelled("", page.Yellow, "identity", changeText(change))
	}
	return p.Flush(w)
}
