package dryrun

import (
	"fmt"
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/node/kernel"
)

// Limits on one dry run of one container. The longest entry scripts of
// popular images take under a tenth of the steps.
const (
	MaxSteps = 2_000_000
	MaxDepth = 1000

	bytesPerStep = 32 // so that the steps bound memory too
)

// A Container is what the processes of one container share in one dry run.
type Container struct {
	// Launch finds a process's command, and acts as it.
	Launch func(*Process) Status
	// Act is the second half of Launch, for a process whose file is loaded.
	Act func(*Process) Status
	// Source returns the source that positions in a script point into.
	Source func(file kernel.Info, content kernel.Content) *manifest.Source
	// Mounts are those of the container, the root included.
	Mounts  []*kernel.Mount
	History *History
	// Cured holds the commands whose denials are recorded and then waived, by Denial.Command.
	Cured map[string]bool
	// UnknownVariables says that the pod may set any variable, through an envFrom that cannot be read.
	UnknownVariables bool
	// MayPrepare says that an unknown program may be there to put owners and modes right.
	MayPrepare bool
	// Absent is set for a step. It returns the remedy for a file that is missing for a known reason, or "".
	Absent func(file string, mount *kernel.Mount) string
	// ScriptPath is the name that a controller made up for the container's own script, or "".
	ScriptPath string
	// Watched is a command at which an earlier round gave up, or nil.
	Watched *Site

	// MayEndAtWatched says that the script gives up there on some path.
	MayEndAtWatched bool
	// Speculated says that a folder's content was left open only because an unknown program could have added to it.
	Speculated bool
	// Unread is the first command that sources a file whose text is not known, or nil.
	Unread *Site
	// Denials lists every denied call, in order.
	Denials []*Denial
	// Inspections are those of Denials that Inspect made.
	Inspections []*Denial
	// Used holds the mounts in which a script or a known program has read or written.
	Used map[*kernel.Mount]bool
	// PassedOver names the unknown programs that ran, by when they last did.
	PassedOver []string
	// UnknownUsers holds the uids as which they ran.
	UnknownUsers map[int64]bool
	// Prepared says that an unknown program ran as root with MayPrepare.
	Prepared bool
	// Listens says that a known program has bound a port.
	Listens bool
	// Redirected says that a script has sent a standard stream where it is not followed.
	Redirected bool

	activity    Activity
	servers     []server
	awaited     *awaited
	mayBeSet    []string // variables that a helper may have printed
	steps       int
	lookups     int // not yet paid for
	depth       int
	expressions map[string]*Expression
	descriptors []string
	temporaries int
	costlyReads map[string]bool
}

// Activity counts what tells a loop that waits for something from one that spins.
type Activity struct {
	Waits   int // sleeps, and programs whose end is not known
	Changes int // to files and folders
}

// Activity returns the counts so far.
func (c *Container) Activity() Activity { return c.activity }

// PassOver notes that something ran, of which it is not known what it does.
func (c *Container) PassOver(name string) {
	const plenty = 20
	c.PassedOver = slices.DeleteFunc(c.PassedOver, func(other string) bool { return other == name })
	c.PassedOver = append(c.PassedOver[:min(len(c.PassedOver), plenty)], name)
}

// MayEndAt notes that a command fails, or may, in a way that a script does not get past.
func (c *Container) MayEndAt(site *Site) {
	watched := c.Watched
	for site != nil && watched != nil && site.Offset == watched.Offset && site.At.File() == watched.At.File() {
		site, watched = site.Caller, watched.Caller
	}
	c.MayEndAtWatched = c.MayEndAtWatched || c.Watched != nil && site == nil && watched == nil
}

// Wait notes that time passes.
func (c *Container) Wait() { c.activity.Waits++ }

type aborted struct{ error }

// Abort gives up on the container. Follow returns the reason.
func Abort(format string, args ...any) {
	panic(aborted{fmt.Errorf(format, args...)})
}

// Follow runs body, and returns the reason if it was aborted.
func Follow(body func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case aborted:
			err = r.error
		default:
			panic(r)
		}
	}()
	body()
	return nil
}

// Spend uses up steps of the budget.
func (c *Container) Spend(steps int) {
	c.steps += steps
	if c.steps > MaxSteps {
		Abort("its script does not end within the limit of %d steps", MaxSteps)
	}
}

// Spent returns the steps used so far.
func (c *Container) Spent() int { return c.steps }

// SpendText uses up the steps that a text of that size costs.
func (c *Container) SpendText(size int) { c.Spend(1 + size/bytesPerStep) }

// Descend enters one more level of nesting, and returns the function that leaves it.
func (c *Container) Descend() func() {
	c.depth++
	if c.depth > MaxDepth {
		Abort("its script nests or calls itself deeper than the limit of %d levels", MaxDepth)
	}
	return func() { c.depth-- }
}

// SpendLookup uses up what it costs to look up one name in a folder.
func (c *Container) SpendLookup(folder string) {
	const lookupsPerStep, bytesPerLookup = 8, 64
	c.lookups += 1 + len(folder)/bytesPerLookup
	c.Spend(c.lookups / lookupsPerStep)
	c.lookups %= lookupsPerStep
}

// Temporary returns a name for a temporary file that no other has.
func (c *Container) Temporary() string {
	c.temporaries++
	return fmt.Sprintf("%06d", c.temporaries)
}
