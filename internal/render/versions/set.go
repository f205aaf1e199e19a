package versions

import (
	"cmp"

	"landfall/internal/manifest"
	"landfall/internal/settings"
)

// A Set holds the tools that one unit is rendered with.
type Set struct{ Kustomize, Helm Version }

func (s *Set) of(tool *Tool) *Version {
	if tool == Kustomize {
		return &s.Kustomize
	}
	return &s.Helm
}

// Or returns the set with the versions of another for those that it does not know.
func (s Set) Or(other Set) Set {
	return Set{cmp.Or(s.Kustomize, other.Kustomize), cmp.Or(s.Helm, other.Helm)}
}

// Others returns the sets that a deployer may have instead: each has another release
// that is in use for one tool that s does not know.
func (s Set) Others() []Set {
	var others []Set
	for _, tool := range []*Tool{Kustomize, Helm} {
		for _, version := range tool.InUse {
			if !s.of(tool).Known() && version != tool.Default {
				other := s
				*other.of(tool) = version
				others = append(others, other)
			}
		}
	}
	return others
}

// FromFlags returns the versions that a root's flags name. They come from a settings file, which may be nil.
func FromFlags(flags settings.Flags, file *settings.File) (Set, error) {
	var set Set
	for _, given := range []struct {
		tool *Tool
		text string
	}{{Kustomize, flags.KustomizeVersion}, {Helm, flags.HelmVersion}} {
		version, err := given.tool.Parse(given.text)
		if err != nil {
			return Set{}, manifest.Errorf(file.PositionOf(given.text), "%w", err).WithHint("set %s to the version that your deployer has", given.tool.Setting)
		}
		*set.of(given.tool) = version
	}
	return set, nil
}
