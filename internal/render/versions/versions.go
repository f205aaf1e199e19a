// Package versions says how the releases of kustomize and Helm differ, and which
// of them Argo CD and Flux ship. The engines ask a Change whether a release has it,
// and report a Difference where their input met one.
package versions

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/manifest"
)

// A Version is one release. The zero value means that none is known, and stands for the tool's default.
type Version struct{ Major, Minor, Patch int }

// Known reports whether the version names a release.
func (v Version) Known() bool { return v != Version{} }

func (v Version) String() string { return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch) }

func (v Version) before(other Version) bool {
	return cmp.Or(v.Major-other.Major, v.Minor-other.Minor, v.Patch-other.Patch) < 0
}

// parse reads one to three numbers, with or without a "v", a pre-release or a build. It also returns their count.
func parse(text string) (version Version, parts int, ok bool) {
	text = strings.TrimPrefix(text, "v")
	if suffix := strings.IndexAny(text, "-+@"); suffix >= 0 {
		text = text[:suffix]
	}
	var numbers [3]int
	for part := range strings.SplitSeq(text, ".") {
		number, err := strconv.ParseUint(part, 10, 16)
		if err != nil || parts == len(numbers) {
			return Version{}, 0, false
		}
		numbers[parts] = int(number)
		parts++
	}
	return Version{numbers[0], numbers[1], numbers[2]}, parts, true
}

// A Tool is kustomize or Helm.
type Tool struct {
	Name    string
	Setting string // its key in .landfall.yaml
	Flag    string
	Default Version
	// Oldest is the first release from which on the tool's table is complete.
	Oldest Version
	// InUse are the releases that deployers have today, one for each behaviour.
	InUse []Version

	newest []Version // of each minor release that has a row in the table, in order
}

// Or returns the version, or the default if it is not known.
func (t *Tool) Or(version Version) Version { return cmp.Or(version, t.Default) }

// Follows reports whether all that sets the release apart is in the tool's table.
func (t *Tool) Follows(version Version) bool { return !t.Or(version).before(t.Oldest) }

// Parse reads a version, in which a missing part means the newest. "" gives the zero Version.
func (t *Tool) Parse(text string) (Version, error) {
	if text == "" {
		return Version{}, nil
	}
	version, parts, ok := parse(text)
	if !ok || !slices.ContainsFunc(t.newest, func(known Version) bool { return known.Major == version.Major }) {
		return Version{}, fmt.Errorf("%q is not a version of %s, such as %s or %s", text, t.Name, t.InUse[0], t.InUse[len(t.InUse)-1])
	}
	for _, known := range slices.Backward(t.newest) {
		if known.Major == version.Major && (parts == 1 || parts == 2 && known.Minor == version.Minor) {
			return known, nil
		}
	}
	return version, nil
}

// A Change is a behaviour that only some releases of a tool have.
type Change struct {
	Tool *Tool
	// Text says what those releases do, and which they are.
	Text string
	// Source is the tool's own code for it.
	Source string

	spans []span
}

// A span holds the releases from one up to another, which may be zero for no end.
type span struct{ from, until Version }

func since(version Version) []span { return []span{{from: version}} }

// In reports whether a release of the change's tool has the behaviour.
func (c *Change) In(version Version) bool {
	version = c.Tool.Or(version)
	return slices.ContainsFunc(c.spans, func(s span) bool {
		return !version.before(s.from) && (!s.until.Known() || version.before(s.until))
	})
}

// At returns the difference of an input that met the change at a position.
func (c *Change) At(position manifest.Position) Difference { return Difference{c, position} }

// A Difference is a place where the input met a change, whether or not the chosen release has it.
type Difference struct {
	Change *Change
	At     manifest.Position
}

// Note says what differs, and where.
func (d Difference) Note() manifest.Note { return manifest.Note{At: d.At, Text: d.Change.Text} }

// Between reports whether two sets of tools may give different objects because of it.
func (d Difference) Between(a, b Set) bool {
	return d.Change.In(*a.of(d.Change.Tool)) != d.Change.In(*b.of(d.Change.Tool))
}
