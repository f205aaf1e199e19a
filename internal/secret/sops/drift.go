package sops

import (
	"fmt"
	"slices"

	"landfall/internal/secret/kms"
)

// Drift is how a file's policy differs from its rule's.
type Drift struct {
	// Changes are what bringing the file in line would do, in words. None means that it is in line.
	Changes []string
	// Revokes is set if someone who can read the file must no longer, so it needs a new data key.
	Revokes bool
}

// DriftFrom compares the policy of a file of some format with the one that it should have.
func (p Policy) DriftFrom(wanted Policy, format Format) Drift {
	p, wanted = p.For(format), wanted.For(format)
	var drift Drift
	note := func(format string, args ...any) { drift.Changes = append(drift.Changes, fmt.Sprintf(format, args...)) }
	for g := range max(len(p.Groups), len(wanted.Groups)) {
		has, wants := p.group(g), wanted.group(g)
		for _, key := range wants {
			if i := slices.IndexFunc(has, func(held kms.Key) bool { return satisfies(held, key) }); i < 0 {
				note("add %s%s", wanted.groupLabel(g), key)
			} else if profile := has[i].Profile; profile != "" && profile != key.Profile { // sops fails where it is absent
				note("set aws_profile to %q for %s", key.Profile, key)
			}
		}
		for _, held := range has {
			if !slices.ContainsFunc(wants, func(key kms.Key) bool { return satisfies(held, key) }) {
				note("remove %s%s", p.groupLabel(g), held)
				drift.Revokes = true
			}
		}
	}
	if p.Threshold != wanted.Threshold {
		note("need %d key groups, not %d", wanted.Threshold, p.Threshold)
		drift.Revokes = drift.Revokes || wanted.Threshold > p.Threshold
	}
	if p.Scope != wanted.Scope {
		note("use `%s`, not `%s`", wanted.Scope, p.Scope)
	}
	if p.MACOnlyEncrypted != wanted.MACOnlyEncrypted {
		note("set mac_only_encrypted to %t", wanted.MACOnlyEncrypted)
	}
	return drift
}

func (p Policy) group(index int) []kms.Key {
	if index >= len(p.Groups) {
		return nil
	}
	return p.Groups[index]
}
