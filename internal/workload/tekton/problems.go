package tekton

import (
	"errors"
	"fmt"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// A fault is a mistake that makes Tekton refuse or fail a run.
type fault struct {
	rule  finding.Rule
	cause *manifest.Error
	// doubt names the unknown that makes it a warning, if there is one.
	doubt string
}

func (f fault) Error() string { return f.cause.Error() }

func invalid(cause *manifest.Error) error { return fault{rule: finding.Refused, cause: cause} }

func missing(cause *manifest.Error) error { return fault{rule: finding.MissingReference, cause: cause} }

// An unknown keeps a run, or one of its tasks, from being examined.
type unknown struct {
	at     manifest.Position
	reason string
	// blocking is true for what could be read, given the network or more input.
	blocking bool
}

func (u unknown) Error() string { return u.reason }

func unread(at manifest.Position, format string, args ...any) error {
	return unknown{at, fmt.Sprintf(format, args...), true}
}

func unknowable(at manifest.Position, format string, args ...any) error {
	return unknown{at, fmt.Sprintf(format, args...), false}
}

// report records a fault as a finding, and any other error as unchecked.
func (r *run) report(task string, err error) {
	if err == nil {
		return
	}
	if f, ok := errors.AsType[fault](err); ok {
		found := finding.Finding{
			Rule: f.rule, Severity: finding.Error, Object: r.ref, Task: task,
			Message: "the run will fail: " + f.cause.Message, At: f.cause.At, Because: f.cause.Notes, Fix: f.cause.Hint,
		}
		if r.borrowed {
			found.Severity, found.Message = finding.Warning, "the run may fail: "+f.cause.Message
			found.Because = append(found.Because, manifest.Note{Text: "the definitions come from another root; the cluster may hold other versions"})
		}
		if f.doubt != "" {
			found = found.Doubted(manifest.Note{Text: f.doubt})
		}
		r.result.Findings = append(r.result.Findings, found)
		return
	}
	u, ok := errors.AsType[unknown](err)
	if !ok {
		u = unknown{r.Position(), err.Error(), true}
	}
	r.result.Unchecked = append(r.result.Unchecked, finding.Unchecked{Object: r.ref, Task: task, At: u.at, Reason: u.reason, Blocking: u.blocking})
}
