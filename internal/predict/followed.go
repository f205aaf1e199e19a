package predict

import (
	"slices"

	"landfall/internal/node"
)

// An Extent says how far a container was followed.
type Extent string

// The extents.
const (
	// ToEnd is for a container of which every command is known, to the last.
	ToEnd Extent = "end"
	// ToKnownProgram is for one that ends in a program whose needs are known, and were tested.
	ToKnownProgram Extent = "known-program"
	// ToUnknownProgram is for one whose work is done by a program that is only taken to do what the manifests declare.
	ToUnknownProgram Extent = "unknown-program"
	// Partway is for one whose script gives up for a reason that is no denial.
	Partway Extent = "partway"
	// NotAtAll is for one that does not start, or could not be read.
	NotAtAll Extent = "none"
)

// Followed says how far one container was followed, with the denials that are reported for it let through.
type Followed struct {
	Process *node.Process
	Extent  Extent
	// Program is the one that it ends in, for ToKnownProgram and ToUnknownProgram.
	Program string
	// PassedOver names the other unknown programs and unread scripts on the way.
	PassedOver []string
	// Reason is set for Partway and NotAtAll.
	Reason string
}

// Whole reports whether nothing that the container is there for was left unexamined.
func (f Followed) Whole() bool { return f.Extent == ToEnd || f.Extent == ToKnownProgram }

// followed judges the last round.
func (c *container) followed(last round) Followed {
	f := Followed{Process: c.Process, Extent: ToEnd}
	switch final := last.status.Opaque; {
	case last.status.Failed():
		f.Extent, f.Reason = Partway, "its script exits before its work is done"
	case final != nil && final.Modelled:
		f.Extent, f.Program = ToKnownProgram, final.Describe()
	case final != nil:
		f.Extent, f.Program = ToUnknownProgram, final.Describe()
	case len(last.PassedOver) > 0:
		f.Extent, f.Program = ToUnknownProgram, last.PassedOver[len(last.PassedOver)-1]
	}
	f.PassedOver = slices.DeleteFunc(slices.Clone(last.PassedOver), func(name string) bool { return name == f.Program })
	return f
}

// whyNotCreated is for a container that has no task.
func (c *container) whyNotCreated() string {
	switch {
	case len(c.Container.Unknowns) > 0:
		return "its " + c.Container.Unknowns[0] + " is not known"
	case c.Image == nil:
		return "its image was not read"
	case !c.User.Known:
		return "its user is not known"
	}
	return "it does not start"
}
