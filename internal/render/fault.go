package render

import (
	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// Fault returns what keeps the result from being whole and right, or nil.
func (r Result) Fault() error {
	for _, missing := range r.Unchecked {
		if missing.Blocking {
			return &manifest.Error{At: missing.At, Object: missing.Object, Message: "the render is incomplete: " + missing.Reason}
		}
	}
	for _, found := range r.Findings {
		if found.Severity == finding.Error {
			return found.AsError()
		}
	}
	return nil
}
