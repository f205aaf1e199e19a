package dryrun

import (
	"cmp"
	"slices"
)

// A Status is how a call or a command ends: in success, in failure, or in either.
type Status struct {
	Code int
	// Doubt is set where it is not known which, and names the unknown.
	Doubt string
	// Likely says that the command is in doubt only because anything can fail.
	Likely bool
	// Causes are the denials that decided it. Success has some after a negation.
	Causes []*Denial
	// Site is the command at which a script gave up.
	Site *Site
	// Opaque is the process that it is the status of, if its program is not known.
	Opaque *Process
}

// The plain statuses.
var (
	Success = Status{}
	Failure = Status{Code: 1}
)

// maxCauses keeps a status small where a loop is denied again and again.
const maxCauses = 32

// Truth returns the status of a test.
func Truth(holds bool) Status {
	if holds {
		return Success
	}
	return Failure
}

// Unsure returns a status that turns on the named unknown.
func Unsure(unknown string) Status { return Status{Doubt: unknown} }

// Probably is Unsure for a command that is meant to succeed.
func Probably(unknown string) Status { return Status{Doubt: unknown, Likely: true} }

// Unsure reports whether it may be success or failure.
func (s Status) Unsure() bool { return s.Doubt != "" }

// Succeeded reports whether it is certainly success.
func (s Status) Succeeded() bool { return s.Doubt == "" && s.Code == 0 }

// Failed reports whether it is certainly failure.
func (s Status) Failed() bool { return s.Doubt == "" && s.Code != 0 }

// Not swaps success and failure.
func (s Status) Not() Status {
	if s.Unsure() {
		s.Handled()
		return Status{Doubt: s.Doubt, Opaque: s.Opaque}
	}
	return Truth(s.Failed()).Because(s.Causes)
}

// And is success if both are. Of two failures it keeps the code of the first.
func (s Status) And(other Status) Status {
	switch {
	case other.Succeeded():
		return s.Because(other.Causes)
	case s.Succeeded(), other.Failed() && !s.Failed():
		return other
	case s.Unsure() == other.Unsure():
		s.Causes, s.Likely = joinCauses(s.Causes, other.Causes), s.Likely && other.Likely
	}
	return s
}

// Then goes on to the last step of a program unless this one has failed. The denials that it may have failed of are kept.
func (s Status) Then(next func() Status) Status {
	if s.Failed() {
		return s
	}
	last := next()
	result := s.And(last)
	result.Opaque = last.Opaque
	return result
}

// Or is success if either is.
func (s Status) Or(other Status) Status {
	switch {
	case s.Succeeded():
		return s
	case other.Succeeded():
		return other
	case s.Unsure() || other.Unsure():
		return Unsure(cmp.Or(s.Doubt, other.Doubt))
	}
	other.Causes = joinCauses(s.Causes, other.Causes)
	return other
}

// Either returns the status of two possible paths, between which the named unknown decides.
func Either(a, b Status, unknown string) Status {
	merged := Status{
		Code:   a.Code,
		Causes: joinCauses(a.Exited().Causes, b.Exited().Causes),
		Site:   cmp.Or(a.Site, b.Site),
		Opaque: cmp.Or(a.Opaque, b.Opaque),
	}
	switch {
	case a.Failed() && b.Failed(), a.Succeeded() && b.Succeeded():
	case a.Failed() || b.Failed():
		merged.Doubt = cmp.Or(unknown, a.Doubt, b.Doubt, "which way the script goes")
	default:
		merged.Doubt = cmp.Or(a.Doubt, b.Doubt)
		merged.Likely = (a.Likely || a.Succeeded()) && (b.Likely || b.Succeeded())
	}
	return merged
}

func joinCauses(a, b []*Denial) []*Denial {
	for _, cause := range b {
		if len(a) < maxCauses && !slices.Contains(a, cause) {
			a = append(slices.Clip(a), cause)
		}
	}
	return a
}

// Because gives causes to a status that has none of its own.
func (s Status) Because(causes []*Denial) Status {
	if len(s.Causes) == 0 {
		s.Causes = causes
	}
	return s
}

// At notes where a script gave up, unless an inner script did so first.
func (s Status) At(site *Site) Status {
	s.Site = cmp.Or(s.Site, site)
	return s
}

// Exited returns the status as a parent sees it: success has no causes.
func (s Status) Exited() Status {
	if s.Succeeded() {
		s.Causes = nil
	}
	return s
}

// Ignored notes that a script went on without looking at the status.
func (s Status) Ignored() {
	for _, cause := range s.Causes {
		cause.Ignored = !cause.expected
	}
}

// Handled notes that a script did look at the status after all.
func (s Status) Handled() {
	for _, cause := range s.Causes {
		cause.Ignored = false
	}
}

// Affects notes what the causes do to the container.
func (s Status) Affects(effect Effect) {
	for _, cause := range s.Causes {
		cause.Effect = effect
	}
}
