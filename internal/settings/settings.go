// Package settings reads .landfall.yaml: the shared flags by path pattern,
// accepted findings, and facts about storage and encrypted files.
//
// The file comes with the repository, so it is untrusted. It cannot turn on
// decryption, plugins or a live cluster, and every path in it must stay inside
// the repository.
package settings

import (
	"cmp"
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/source"
)

// Version is the newest format that this release reads.
const Version = 1

// File is one .landfall.yaml. A nil File is an empty one.
type File struct {
	Version int `json:"version"`
	Flags
	Paths    []PathFlags  `json:"paths"`
	Clusters []Cluster    `json:"clusters"`
	Ignore   []string     `json:"ignore"`
	Accept   []Acceptance `json:"accept"`
	KMS      []KMSFile    `json:"kms"`
	Storage  []Storage    `json:"storage"`
	Mirrors  Mirrors      `json:"mirrors"`

	// Dir is the absolute path of the file's folder. Patterns start there.
	Dir string `json:"-"`

	repository string // the folder that the file's paths may not leave
	files      *source.FS
	tree       *manifest.Node
}

// Flags are the settings that the command line can give too. A zero field is not set.
type Flags struct {
	Cluster   []string `json:"cluster"` // profiles, and absolute paths of files
	Runtime   string   `json:"runtime"`
	Platform  string   `json:"platform"`
	Images    []string `json:"images"`  // absolute paths
	Schemas   []string `json:"schemas"` // absolute paths, and from the command line URLs
	Namespace string   `json:"namespace"`
	As        string   `json:"as"`
	AsGroups  []string `json:"asGroups"`
	Values    []string `json:"values"` // absolute paths
	Set       []string `json:"set"`
	// LoadRestrictor says how the root is built where it is deployed. It opens no file outside the repository.
	LoadRestrictor string `json:"loadRestrictor"`
	// ArgoCDDecryption says what in Argo CD decrypts the SOPS files that no generator names. It decrypts nothing here.
	ArgoCDDecryption string `json:"argocdDecryption"`
	// These name the tools of the root's deployer. Package versions knows the real ones.
	KustomizeVersion string `json:"kustomizeVersion"`
	HelmVersion      string `json:"helmVersion"`
	FluxVersion      string `json:"fluxVersion"`
	TektonVersion    string `json:"tektonVersion"`

	Offline        bool `json:"offline"`
	AllowUnchecked bool `json:"allowUnchecked"`
}

// The values of LoadRestrictor.
const (
	RootOnly       = "LoadRestrictionsRootOnly"
	NoRestrictions = "LoadRestrictionsNone"
)

// The values of ArgoCDDecryption.
const (
	ArgoSidecar = "sidecar"
	ArgoDropIn  = "drop-in" // in place of kustomize, with --secrets decrypt
)

// PathFlags are the flags of the roots that match a pattern.
type PathFlags struct {
	Match string `json:"match"`
	Flags
}

// A Cluster is one that Flux or Argo CD deploys to, with the flags of its roots.
type Cluster struct {
	// Name is an Argo CD destination's, or that of a Flux entry point as the report has it.
	Name string `json:"name"`
	// These are what an ApplicationSet's cluster generator sees of it.
	Server      string            `json:"server"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	Flags
}

// Over returns base with the fields that f sets in their place.
func (f Flags) Over(base Flags) Flags {
	list := func(own, inherited []string) []string {
		if own != nil {
			return own
		}
		return inherited
	}
	return Flags{
		Cluster:          list(f.Cluster, base.Cluster),
		Runtime:          cmp.Or(f.Runtime, base.Runtime),
		Platform:         cmp.Or(f.Platform, base.Platform),
		Images:           slices.Concat(f.Images, base.Images), // a search path: more can only help
		Schemas:          slices.Concat(f.Schemas, base.Schemas),
		Namespace:        cmp.Or(f.Namespace, base.Namespace),
		As:               cmp.Or(f.As, base.As),
		AsGroups:         list(f.AsGroups, base.AsGroups),
		Values:           list(f.Values, base.Values),
		Set:              list(f.Set, base.Set),
		LoadRestrictor:   cmp.Or(f.LoadRestrictor, base.LoadRestrictor),
		ArgoCDDecryption: cmp.Or(f.ArgoCDDecryption, base.ArgoCDDecryption),
		Offline:          f.Offline || base.Offline,
		AllowUnchecked:   f.AllowUnchecked || base.AllowUnchecked,

		KustomizeVersion: cmp.Or(f.KustomizeVersion, base.KustomizeVersion),
		HelmVersion:      cmp.Or(f.HelmVersion, base.HelmVersion),
		FluxVersion:      cmp.Or(f.FluxVersion, base.FluxVersion),
		TektonVersion:    cmp.Or(f.TektonVersion, base.TektonVersion),
	}
}

// For returns the flags of the root at an absolute path. A later match wins.
func (f *File) For(path string) Flags { return f.ForDeployed(path, "", "") }

// ForDeployed is For in a cluster of that name, whose entry point is at another path. The cluster's
// flags win over what that path says of the cluster, and the root's own path wins over both.
func (f *File) ForDeployed(path, cluster, entry string) Flags {
	if f == nil {
		return Flags{}
	}
	flags := f.Flags
	for _, one := range f.Paths {
		if entry != "" && f.matches(one.Match, entry) {
			flags = Flags{Cluster: one.Cluster, Runtime: one.Runtime, Platform: one.Platform}.Over(flags)
		}
	}
	for _, one := range f.Clusters {
		if one.Name == cluster {
			flags = one.Over(flags)
		}
	}
	for _, one := range f.Paths {
		if f.matches(one.Match, path) {
			flags = one.Over(flags)
		}
	}
	return flags
}

// ClusterSources returns the profiles and cluster files that the file names for any path.
func (f *File) ClusterSources() []string {
	if f == nil {
		return nil
	}
	sources := slices.Clone(f.Cluster)
	for _, entry := range f.Paths {
		sources = append(sources, entry.Cluster...)
	}
	for _, entry := range f.Clusters {
		sources = append(sources, entry.Cluster...)
	}
	return sources
}

// Ignores reports whether the root at an absolute path is left out when a tree is searched.
func (f *File) Ignores(path string) bool {
	return f != nil && slices.ContainsFunc(f.Ignore, func(pattern string) bool { return f.matches(pattern, path) })
}
