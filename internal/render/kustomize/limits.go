package kustomize

import "landfall/internal/manifest"

// Limits on one build. Each is far above what a real repository needs.
const (
	maxObjects   = 100_000
	maxBaseDepth = 250
	// maxOutput bounds the YAML of a build's objects, since each use of a base or an alias repeats its text.
	maxOutput = 1 << 30
	// maxCopied bounds what one replacement or all vars write, and one JSON patch copies, since each step can double it.
	maxCopied = 32 << 20
)

// CheckTotals refuses a root that has reached, at some place, too many objects or too many bytes of them.
func CheckTotals(objects, size int, at manifest.Position) error {
	switch {
	case objects > maxObjects:
		return manifest.Errorf(at, "more than %d objects in one root", maxObjects).WithHint("split it into several")
	case size > maxOutput:
		return manifest.Errorf(at, "more than %d MiB of objects in one root", maxOutput>>20).WithHint("split it into several")
	}
	return nil
}

// writing returns a change that counts a value against the limit each time that it goes into an object.
func (a *assembly) writing(value *manifest.Node, change resourceChange) resourceChange {
	size := value.Size()
	return func(r *resource) (*resource, error) {
		changed, err := change(r)
		if err != nil || changed == r {
			return changed, err
		}
		a.size += size
		return changed, CheckTotals(0, a.size, value.At)
	}
}
