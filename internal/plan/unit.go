package plan

import (
	"path/filepath"

	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/render/versions"
	"landfall/internal/secret"
	"landfall/internal/settings"
	"landfall/internal/source"
	"landfall/internal/workload"
)

// A Unit is something that is deployed as a whole. Users know it as a root.
// It is never changed once its Plan is made.
type Unit struct {
	Order

	// Kind is that of the recipe, but a folder for which a deployer writes a kustomization stays one of manifests.
	Kind render.Kind
	// Path is the recipe's. For a release it is that of the unit which declares it.
	Path string
	// Parent holds By. It is nil for a unit that no deployer reaches.
	Parent  *Unit
	Cluster *Cluster
	// View is the cluster as the unit's pods meet it.
	View *cluster.View
	// Settings is the nearest settings file, or nil. Flags are the command line's over its own.
	Settings *settings.File
	Flags    settings.Flags

	// IsBase is true for a kustomization that the user named, and that another includes.
	IsBase bool
	// Assumed is true where the user named no profile for it, and no snapshot gave one. View.Why then gives the reason.
	Assumed bool
	// Inputs returns the files that it is made from.
	Inputs func() render.Inputs

	// Objects are all that it gives, as far as it renders.
	Objects []manifest.Object
	// Judged are those of them that the paths of the Plan bear on, and that are sure to be as they are here.
	Judged []manifest.Object
	// Partial is true if some of its objects could not be rendered.
	Partial   bool
	Findings  []finding.Finding
	Unchecked []finding.Unchecked
	// Variants are what it would give with other releases of kustomize and Helm, where that differs and none is known.
	Variants []Variant

	progress
}

// An Order is what a deployer asks for.
type Order struct {
	Recipe render.Recipe
	// By is the Application, Kustomization or HelmRelease. One that an ApplicationSet makes has the places of its template.
	By manifest.Object
	// DeployedBy names the object as the user wrote it, and points at what gives Namespace.
	DeployedBy manifest.Note
	// Namespace is for objects that name none. In a Plan it is never empty.
	Namespace string
	// Destination names another cluster than the one that By is in.
	Destination string
	// Anywhere is true if the cluster is not known. The unit is then judged among those that no deployer reaches.
	Anywhere bool
	// Guess is set if it is not known that the unit is deployed as it is here. It says why.
	Guess *manifest.Note
	// Repository is the URL by which the deployer knows the working copy, if the recipe is read from there.
	Repository string
	// Excluded are the files and folders in its path that the deployer leaves out on purpose.
	Excluded []string
	// Implied are the namespaces that the deployer makes.
	Implied []manifest.Object
	// Unknowns are the variables that stay in its objects as ${NAME}, since their values cannot be known here.
	Unknowns []string

	// Creator creates its bare Pods. The zero value is an ordinary user.
	Creator workload.Requester
	Courier secret.Courier
	// SeesAPIs says how a release's chart learns of the cluster's APIs.
	SeesAPIs APIView

	// These may be nil. Each may be called again, on a fresh copy of the unit, after a look-up that had to wait.

	// Complete adds to the recipe what needs the network or other objects. Only units that are rendered pay for it.
	Complete func(*Site, *Unit) error
	// Finish makes the deployer's changes to the rendered objects.
	Finish func(*Site, *Unit) error
	// Tools returns the releases of kustomize and Helm in the deployer, as far as its own manifests tell.
	Tools func(*Site) versions.Set
}

// An APIView is what .Capabilities.APIVersions holds.
type APIView int

const (
	// HelmsAPIs is the list of `helm template`, and the policy kinds of the cluster.
	HelmsAPIs APIView = iota
	// AllAPIs adds all that the cluster serves.
	AllAPIs
	// ClustersAPIs is what the cluster serves and no more, as in an install.
	ClustersAPIs
)

// A Variant is a unit as another release of a tool renders it.
type Variant struct {
	*Unit
	// Unknown names the release, and the setting that says which one is in use.
	Unknown manifest.Note
}

// A Cluster is a set of units that are known to go to one place. Units that no deployer reaches share one that has no name.
type Cluster struct {
	// Name is an Argo CD destination's, or a Flux entry point's.
	Name string
	// entry is the path of its entry point, if it has just one.
	entry string
	// open is true if it may be only a part of a cluster, whose rest is anywhere in the tree.
	open bool
	// state serves the deployers' look-ups.
	state *cluster.State
	// gaps is true once something in it that may declare more could not be followed.
	gaps bool
}

func newCluster(name string) *Cluster { return &Cluster{Name: name, state: cluster.NewState()} }

// Entry returns the local file at which the unit starts, for what has no nearer place.
func (u *Unit) Entry() manifest.Position {
	switch at := u.DeployedBy.At; {
	case u.Kind == render.Release && at.Known() && at.Source.Origin == "":
		return at
	case u.Kind == render.Release:
		return u.Parent.Entry()
	case len(u.Inputs().Files) > 0 && u.Kind != render.Chart:
		return manifest.WholeFile(u.Inputs().Files[0])
	case u.Kind == render.Chart && filepath.Ext(u.Path) != ".tgz":
		return manifest.WholeFile(filepath.Join(u.Path, render.ChartFile))
	}
	return manifest.WholeFile(u.Path)
}

// InProject returns a path from the folder of the unit's settings, or else from the top of its repository,
// or without one from the path that it was found under.
func (u *Unit) InProject(path string) string {
	if u.Settings != nil && source.Within(u.Settings.Dir, path) {
		return source.Relative(u.Settings.Dir, path)
	}
	return source.Relative(u.top, path)
}

// IsLoose reports whether the unit is plain files that a search found, and that nothing is known to deploy.
func (u *Unit) IsLoose() bool {
	return u.Kind == render.Manifests && u.Recipe.Certainty == render.Found
}

// HasDeployersNamespace reports whether Namespace is what DeployedBy points at.
func (u *Unit) HasDeployersNamespace() bool {
	return u.DeployedBy.Text != "" && u.member.Namespace != "" && (u.Flags.Namespace == "" || u.Kind == render.Release)
}
