// Package kustomize builds a kustomization into the objects, and the bytes,
// that kustomize gives.
//
// It works on manifest's immutable trees. So each file is parsed once and each
// base is built once, however many builds share them, and every field keeps the
// position that last set it. The library's own engine is the oracle in tests.
package kustomize

import (
	"cmp"
	"io"
	"slices"

	"landfall/internal/cache"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render/helm"
	"landfall/internal/render/remote"
	"landfall/internal/render/versions"
	"landfall/internal/secret"
	"landfall/internal/source"
)

// Options hold for every build of one Builder.
type Options struct {
	// Version is the release of kustomize to build as. That of Helm is in Charts.
	Version versions.Version

	// Files are what builds read. The default is the disk.
	Files *source.FS
	// KeepGoing leaves out what fails, and lists it in Result.Faults, so that one fault does not hide the others.
	KeepGoing bool
	// Unrestricted lets a kustomization read files outside its folder (LoadRestrictionsNone).
	Unrestricted bool
	// Reach is a folder whose files every local kustomization may read, although it is restricted.
	Reach string
	// Confined keeps bases, components and charts within the git repository of the kustomization that names them.
	Confined bool
	// KeepOrder leaves objects in the order of their files, unless the kustomization has sortOptions.
	KeepOrder bool
	// ManagedByLabel adds app.kubernetes.io/managed-by to every object.
	ManagedByLabel bool

	// Secrets reads encrypted inputs. Nil leaves them as they are.
	Secrets *secret.Reader
	// Remotes fetches remote bases and files. Without one, builds are offline.
	Remotes *remote.Fetcher

	Plugins Plugins
	Charts  Charts
}

// WithDefaults returns the options with Files, Remotes and a chart engine where they have none.
func (o Options) WithDefaults() Options {
	o.Remotes = cmp.Or(o.Remotes, remote.New(remote.Options{Cache: cache.New(""), Offline: true}))
	o.Files = cmp.Or(o.Files, source.Disk(o.Remotes.Describe))
	o.Charts.Engine = cmp.Or(o.Charts.Engine, helm.New(helm.Options{Remote: o.Remotes}))
	return o
}

// Plugins says which external programs a build may run.
type Plugins struct {
	Enabled bool      // --enable-alpha-plugins
	Exec    bool      // --enable-exec: KRM functions that name a program, too
	Homes   []string  // where executable plugins may lie; the first that exists is used
	Environ []string  // the environment of the programs
	Stderr  io.Writer // where their messages go
}

// Result is what a build gives.
type Result struct {
	Objects   []manifest.Object
	Findings  []finding.Finding
	Unchecked []finding.Unchecked
	// Faults are the errors that a build which keeps going has met. Objects then lacks what they kept out.
	Faults []error
	// Unsound is set if a fault may also have left the remaining objects other than they were meant to be.
	Unsound bool
	// HasCharts is true if a chart took part, so that the objects may depend on what is said of the cluster.
	HasCharts bool
	// Notices are for whoever runs build: deprecated fields and unused vars.
	Notices []manifest.Note
	// Differences are where another release of kustomize or Helm may give other objects. A build
	// that fails has none: the one that succeeds with another release has them.
	Differences []versions.Difference
}

// Remarks returns all that the result says besides its objects, a line each.
func (r Result) Remarks() []manifest.Note {
	remarks := slices.Clone(r.Notices)
	for _, found := range r.Findings {
		remarks = append(remarks, manifest.Note{At: found.At, Text: found.Message})
	}
	for _, item := range r.Unchecked {
		remarks = append(remarks, manifest.Note{At: item.At, Text: item.Reason})
	}
	return remarks
}
