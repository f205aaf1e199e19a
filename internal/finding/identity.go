package finding

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/manifest"
)

// A Subject is what a finding is about.
type Subject struct{ Object, Task, Container string }

// An Identity is the same for as long as a fault lasts, however its message is worded and its lines move.
type Identity struct {
	Rule Rule
	Subject
	Key string
}

// Identity returns what the finding is. One with no Key of its own goes by its denied calls.
func (f Finding) Identity() Identity {
	key := f.Key
	if key == "" {
		for _, denial := range f.Denials {
			key += fmt.Sprintln(denial.Operation, denial.Path, denial.Port)
		}
	}
	return Identity{f.Rule, Subject{f.Object, f.Task, f.Container}, key}
}

// Doubted returns the finding as a warning, which an unknown decides.
func (f Finding) Doubted(unknown manifest.Note) Finding {
	if f.Severity == Error {
		f.Severity, f.Message = Warning, strings.Replace(f.Message, "will ", "may ", 1)
	}
	f.Unknown, f.Because = &unknown, append(slices.Clip(f.Because), unknown)
	return f
}

// FromError returns a fault in the input as an error of a rule. One that has no position gets the one given.
func FromError(rule Rule, err error, otherwise manifest.Position) Finding {
	fault, ok := errors.AsType[*manifest.Error](err)
	if !ok {
		fault = &manifest.Error{Message: err.Error()}
	}
	found := Finding{Rule: rule, Severity: Error, Object: fault.Object, Message: fault.Message, At: fault.At, Because: fault.Notes, Fix: fault.Hint}
	if !found.At.Known() {
		found.At = otherwise
	}
	// The words are mostly another tool's, and all that tells two faults of one file apart.
	found.Key = fault.Message
	return found
}

// AsError is the reverse of FromError, for a command that stops at the finding.
func (f Finding) AsError() *manifest.Error {
	return &manifest.Error{At: f.At, Object: f.Object, Message: f.Message, Notes: f.Because, Hint: f.Fix}
}
