package plan

import (
	"cmp"

	"landfall/internal/finding"
)

// IsIncomplete reports whether some of a unit's objects are not known.
func (u *Unit) IsIncomplete() bool { return u.Partial || len(u.Objects) == 0 && len(u.Unchecked) > 0 }

// WhyIncomplete returns the chief reason for that.
func (u *Unit) WhyIncomplete() string {
	var failure, unread, other string
	for _, found := range u.Findings {
		if found.Rule == finding.BuildFailed && found.Key != RestrictionKey {
			failure = cmp.Or(failure, found.Message)
		}
	}
	for _, item := range u.Unchecked {
		if item.Blocking {
			unread = cmp.Or(unread, item.Reason)
		}
		other = cmp.Or(other, item.Reason)
	}
	return cmp.Or(failure, unread, other, "it does not build")
}
