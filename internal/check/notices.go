package check

import (
	"landfall/internal/manifest"
	"landfall/internal/once"
)

// policyNotices returns what policies that only audit or warn have to say, each thing once.
func (r *Result) policyNotices() (notices []manifest.Note) {
	for _, v := range r.verdicts {
		notices = append(notices, v.notices...)
	}
	return once.DropRepeatsBy(notices, func(notice manifest.Note) string { return notice.Text })
}
