package helm

import (
	"cmp"

	"landfall/internal/manifest"
	"landfall/internal/render/versions"
)

// An edition is the release of Helm that one rendering follows, and where that has mattered so far.
type edition struct {
	version     versions.Version
	chart       manifest.Position // for what has no place of its own
	differences []versions.Difference
}

func (e *edition) has(change *versions.Change) bool { return change.In(e.version) }

// meets notes that the input at a position depends on a change, and reports whether the edition has it.
func (e *edition) meets(change *versions.Change, at manifest.Position) bool {
	e.differences = append(e.differences, change.At(cmp.Or(at, e.chart)))
	return e.has(change)
}

func (e *edition) String() string { return "Helm " + versions.Helm.Or(e.version).String() }

// chooseVersion is the remedy for what only another release of Helm takes.
const chooseVersion = "if your deployer has another release of Helm, name it with --helm-version"
