// Package check runs the stages in order: paths or objects go in, and one Result
// comes out, with every pod at each stage that it reached and all findings.
//
// Units, and then pods, are worked on in parallel. Each worker writes only to
// its own item, so the result is the same on any number of cores.
package check

import (
	"context"
	"fmt"
	"slices"

	"landfall/internal/admit"
	"landfall/internal/admit/schemas"
	"landfall/internal/image"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/plan"
	"landfall/internal/plan/deployers"
	"landfall/internal/source"
)

// Stage is how far a check follows each pod.
type Stage int

// The stages after which a check can stop.
const (
	// Prediction goes all the way, to what each process will try.
	Prediction Stage = iota
	// Processes stops once it is known who each container is, and whether it starts.
	Processes
)

// Options hold for every check of one Checker.
type Options struct {
	Plan plan.Options
	// Admission has the plugins that every object goes through.
	Admission []admit.Plugin
	// Schemas, which may be nil, finds those of custom resources. Its folders and URLs come from each unit's flags.
	Schemas *schemas.Library
	// Images configures the image stores. Their paths and platform come from each unit's flags.
	Images image.Options

	// DryRun is true if the live cluster itself will judge each update.
	DryRun bool

	StopAfter Stage
	Shard     Shard
}

// Shard is one of Count even parts of the units' paths, counting from 1. The zero value is all of them.
type Shard struct{ Index, Count int }

func (s Shard) holds(path int) bool { return s.Count == 0 || path%s.Count == s.Index-1 }

// A Checker keeps the files, clusters and images that it has read for later checks. It is safe for concurrent use.
type Checker struct {
	options Options
	planner *plan.Planner
	stores  *once.Map[string, *image.Store]
	// earlier, if it is set, is taken to be deployed.
	earlier *plan.Plan
}

// New returns a Checker.
func New(options Options) *Checker {
	options.Plan.Deployers = deployers.All()
	options.Plan.Render.Confined = true // the repository may be a stranger's
	return &Checker{options: options, planner: plan.New(options.Plan), stores: new(once.Map[string, *image.Store])}
}

// Files returns what the checker reads.
func (c *Checker) Files() *source.FS { return c.planner.Files() }

// WithEdits returns a Checker that sees other contents, by absolute path, in place of some manifests or beside them.
func (c *Checker) WithEdits(contents map[string][]byte) *Checker {
	return &Checker{c.options, c.planner.WithEdits(contents), c.stores, c.earlier}
}

// At returns a Checker for the files of an earlier commit.
func (c *Checker) At(commit *source.FS) *Checker {
	return &Checker{c.options, c.planner.At(commit), c.stores, nil}
}

// Widened returns a Checker that judges every unit of each cluster that paths bear on.
func (c *Checker) Widened() *Checker {
	return &Checker{c.options, c.planner.Widened(), c.stores, c.earlier}
}

// Updating returns a Checker that judges each object also as an update of what an earlier plan deploys.
func (c *Checker) Updating(earlier *plan.Plan) *Checker {
	return &Checker{c.options, c.planner, c.stores, earlier}
}

// Paths checks the units that paths bear on, or those of its shard.
func (c *Checker) Paths(ctx context.Context, paths []string) (*Result, error) {
	made, err := c.planner.Make(ctx, paths)
	if err != nil {
		return nil, err
	}
	return c.Whole(ctx, made, paths)
}

// Whole is Paths for a plan that is made already.
func (c *Checker) Whole(ctx context.Context, made *plan.Plan, paths []string) (*Result, error) {
	shard, numbers := c.options.Shard, map[string]int{}
	result, err := c.Planned(ctx, made, func(unit *plan.Unit) bool {
		if _, ok := numbers[unit.Path]; !ok {
			numbers[unit.Path] = len(numbers)
		}
		return shard.holds(numbers[unit.Path])
	})
	if err == nil && shard.Count <= 1 && c.options.StopAfter == Prediction {
		result.Notices = append(result.Notices, result.unusedSettings(paths)...)
	}
	return result, err
}

// Only checks some of the units that paths bear on. It still renders the others, whose namespaces and policies bear on these.
func (c *Checker) Only(ctx context.Context, paths []string, wanted func(*plan.Unit) bool) (*Result, error) {
	made, err := c.planner.Make(ctx, paths)
	if err != nil {
		return nil, err
	}
	return c.Planned(ctx, made, wanted)
}

// Plan returns what paths bear on, without judging it.
func (c *Checker) Plan(ctx context.Context, paths []string) (*plan.Plan, error) {
	return c.planner.Make(ctx, paths)
}

// Planned is Only for a plan that is made already.
func (c *Checker) Planned(ctx context.Context, made *plan.Plan, wanted func(*plan.Unit) bool) (*Result, error) {
	return c.run(ctx, made, slices.DeleteFunc(slices.Clone(made.Units), func(unit *plan.Unit) bool { return !wanted(unit) }))
}

// Objects checks objects that are rendered already, as one unit.
func (c *Checker) Objects(ctx context.Context, objects []manifest.Object) (*Result, error) {
	made, err := c.planner.Of(ctx, objects)
	if err != nil {
		return nil, err
	}
	return c.run(ctx, made, made.Units)
}

// run takes units from objects to findings.
func (c *Checker) run(ctx context.Context, made *plan.Plan, units []*plan.Unit) (*Result, error) {
	j := c.newJudge(made)
	verdicts, pods, err := j.verdicts(ctx, units)
	if err != nil {
		return nil, err
	}
	if err := j.weighVariants(ctx, verdicts); err != nil {
		return nil, err
	}
	result := (&Result{Plan: made, Units: units, Pods: pods, verdicts: verdicts}).collected()
	result.Notices = result.policyNotices()
	return result, nil
}

// Images returns the store that a unit's images are in.
func (c *Checker) Images(unit *plan.Unit) (*image.Store, error) {
	options := c.options.Images
	options.Paths, options.Platform = unit.Flags.Images, unit.Flags.Platform
	options.Offline = options.Offline || unit.Flags.Offline
	store, err := c.stores.Do(fmt.Sprintf("%q %q %t", options.Paths, options.Platform, options.Offline), func() (*image.Store, error) {
		return image.NewStore(options)
	})
	return store, unit.Settings.Locate(err, options.Platform)
}
