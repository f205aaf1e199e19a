package plan

import (
	"landfall/internal/manifest"
	"landfall/internal/source"
)

// A Deployer is a controller that deploys what some objects declare.
type Deployer interface {
	// Role says what an object is to the deployer.
	Role(manifest.Object) Role
	// Marks are words of which any file has one that holds an object with the role Leads.
	Marks() []string
	// Home says which cluster an entry point stands for, by its path from the top of the repository.
	Home(entry string) Home
	// Declare returns what an object has the deployer deploy. It may be called again after a look-up that had to wait.
	Declare(*Site, manifest.Object) []Order
	// Verify reports the faults that lie between the declarations of one cluster, once all of it is rendered.
	Verify([]Declaration)
}

// A Presumer is a Deployer that the settings can name for a folder whose deployer is in another repository.
type Presumer interface {
	// Presume completes a unit that no object declares.
	Presume(*source.FS, *Unit)
}

// A Role is what an object is to a deployer.
type Role int

const (
	// Foreign is any object that declares nothing.
	Foreign Role = iota
	// Installs is an object that declares a chart, wherever it is applied.
	Installs
	// Leads is an object that declares folders, which may declare more.
	Leads
)

// A Home is the cluster of an entry point.
type Home struct {
	// Entry points with one Key share a cluster, unless they declare objects of the same name.
	Key, Name string
	// OwnName is the name of the cluster if the entry point has it to itself for that reason.
	OwnName string
	// Sure is true if the entry point is deployed as it stands. Otherwise that takes a sign:
	// it deploys itself, or deployers that it declares.
	Sure bool
	// ByHand is true if the other objects beside the deployers may be applied to any cluster.
	ByHand bool
	// Unrestricted is true if the entry point is built with kustomize's load restriction lifted.
	Unrestricted bool
}

// A Declaration is an object of a deployer, and what became of it.
type Declaration struct {
	// Site is that of the unit that holds Object. No look-up waits there.
	*Site
	Object manifest.Object
	Units  []*Unit
}
