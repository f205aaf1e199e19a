// Package deploy lands rendered objects on a live cluster. NewPlan takes the
// objects, reads the cluster and dry-runs; the Plan then gives a diff, or
// applies, waits and prunes. Nothing that it returns holds a secret value.
package deploy

import (
	"time"

	"landfall/internal/manifest"
)

// Input is one render, and the repeats of it that reveal which fields need care.
type Input struct {
	Objects []manifest.Object
	// Decrypted says that the render decrypted something. Masked is then the
	// same render with placeholders, and a field that it lacks is secret.
	Decrypted bool
	Masked    []manifest.Object
	// Again is a render in which each value that a chart makes up is another, if there are any.
	// In Unsure only those are, of which it is not known what the live objects were made from.
	Again, Unsure []manifest.Object
	// PassedOver are the files and linked folders beside the manifests that gave no object, for no known reason.
	PassedOver []string

	charts *chartCluster // nil if no chart took part
}

// Options are the user's choices.
type Options struct {
	// Namespace is for objects that name none.
	Namespace string
	// ForceConflicts takes fields from other managers, and objects from other ApplySets.
	ForceConflicts bool
	Hooks          HookPolicy
	// ApplySet names the Secret that records what is owned. Prune needs it.
	ApplySet string
	// ApplySetNamespace holds that Secret. By default it is one of the objects' own.
	ApplySetNamespace string
	Prune             bool
	// PruneAlso lists the guarded kinds that may be deleted.
	PruneAlso []Guard
	// Wait waits for health, for at most Timeout in all.
	Wait    bool
	Timeout time.Duration
	// ShowLogs shows a failed pod's log even if not all of its secrets can be hidden.
	ShowLogs bool
	// Observer follows Apply. It may be nil.
	Observer Observer
}

// Observer is told of progress, from one goroutine.
type Observer interface {
	// Changed reports objects whose turn has come and gone.
	Changed(changes []Change)
	// Waiting reports the objects that are not healthy yet, out of a total.
	// The list is empty when the wait is over.
	Waiting(pending []Health, total int)
}

// Action is what happens to an object, in kubectl's words.
type Action string

// The actions.
const (
	Create    Action = "created"
	Configure Action = "configured"
	Unchanged Action = "unchanged"
	Run       Action = "run" // a hook that is created at each apply
	Skip      Action = "skipped"
	Prune     Action = "pruned"
	Keep      Action = "kept"
)

// State says how far an action has got.
type State string

// The states.
const (
	Pending State = "not applied"
	Done    State = "done"
	Failed  State = "failed"
	// Unknown is a write that was sent and never answered.
	Unknown State = "unknown"
)

// Change is the fate of one object.
type Change struct {
	Object string // as manifest.Ref gives it
	Action Action
	State  State
	// Remark says why an object is skipped or kept, or what else there is to know.
	Remark string
	// Err is set in the states Failed and Unknown.
	Err *manifest.Error
}
