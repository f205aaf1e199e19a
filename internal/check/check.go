// Package check runs the stages in order: paths or objects go in, and one Result
// comes out, with every pod at each stage that it reached and all findings.
//
// Roots, and then pods, are worked on in parallel. Each worker writes only to
// its own item, so the result is the same on any number of cores.
package check

import (
	"context"
	"path/filepath"
	"slices"

	"landfall/internal/cluster"
	"landfall/internal/image"
	"landfall/internal/manifest"
	"landfall/internal/once"
	"landfall/internal/render"
	"landfall/internal/render/kustomize"
	"landfall/internal/settings"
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
	Render render.Options
	// Flags are the command line's. They win over the settings files.
	Flags settings.Flags
	// Dir is the absolute path whose settings apply to standard input and to given objects.
	Dir string
	// Connect is called if Flags name the live cluster.
	Connect func() (*cluster.Connection, error)
	// Images configures the image stores. Their paths and platform come from each root's flags.
	Images image.Options
	// Hide, if set, is given each text that was made of a decrypted value, and that a report must not show.
	Hide func(texts ...string)

	StopAfter Stage
	Shard     Shard
}

// Shard is one of Count even parts of the roots, counting from 1. The zero value is all of them.
type Shard struct{ Index, Count int }

func (s Shard) holds(root int) bool { return s.Count == 0 || root%s.Count == s.Index-1 }

// A Checker keeps the files, clusters and images that it has read for later checks. It is safe for concurrent use.
type Checker struct {
	options Options
	shared  *shared
	// historic is set for the check of an earlier commit.
	historic bool
}

type shared struct {
	settings settings.Finder
	clusters once.Map[string, *cluster.Given]
	stores   once.Map[string, *image.Store]
	written  once.Map[string, []manifest.Object]
}

// New returns a Checker.
func New(options Options) *Checker {
	options.Render.Disk = new(kustomize.Disk) // one parse of each file serves every later check
	return &Checker{options: options, shared: &shared{}}
}

// Paths checks the roots under paths. A root that the user named and that does
// not render is an error; one that a search found is a finding.
func (c *Checker) Paths(ctx context.Context, paths []string) (*Result, error) {
	roots, err := c.load(ctx, paths)
	if err != nil {
		return nil, err
	}
	// A shard still renders every root, whose namespaces and policies bear on its own.
	shard, numbers := c.options.Shard, map[string]int{}
	result, err := c.run(ctx, roots, func(root *Root) bool {
		if _, ok := numbers[root.Path]; !ok {
			numbers[root.Path] = len(numbers)
		}
		return shard.holds(numbers[root.Path])
	})
	if err == nil && shard.Count <= 1 && c.options.StopAfter == Prediction {
		result.noteUnusedAcceptances(paths)
	}
	return result, err
}

// Objects checks objects that are rendered already, as one root.
func (c *Checker) Objects(ctx context.Context, objects []manifest.Object) (*Result, error) {
	root, err := c.newRoot(ctx, render.Target{Kind: render.Manifests, Path: filepath.Clean(c.options.Dir), Named: true})
	if err != nil {
		return nil, err
	}
	root.Objects = objects
	return c.run(ctx, []*Root{root}, func(*Root) bool { return true })
}

// run takes the wanted roots from objects to findings.
func (c *Checker) run(ctx context.Context, roots []*Root, wanted func(*Root) bool) (*Result, error) {
	assumeClusters(roots)
	result := &Result{}
	for _, root := range roots {
		root.Namespace = root.Cluster.DefaultNamespace
		if wanted(root) {
			result.Roots = append(result.Roots, root)
		} else {
			result.elsewhere = append(result.elsewhere, root.Path)
		}
	}
	slices.Sort(result.elsewhere)
	if err := c.openStores(result.Roots); err != nil {
		return nil, err
	}
	result.Pods = c.examine(ctx, c.expand(ctx, result.Roots, roots))
	c.doubtRefusals(ctx, result.Roots, roots)
	if err := ctx.Err(); err != nil { // the stages have stopped part of the way
		return nil, err
	}
	result.collect()
	return result, nil
}
