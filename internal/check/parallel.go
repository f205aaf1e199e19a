package check

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// leastWorkers is above the cores of a small machine, since every stage may wait for the network.
const leastWorkers = 8

// inParallel calls work for each index, until the context ends. Each call
// writes only to its own index, so the outcome is the same on any number of cores.
func inParallel(ctx context.Context, count int, work func(i int)) {
	var next atomic.Int64
	var group sync.WaitGroup
	for range min(max(leastWorkers, runtime.GOMAXPROCS(0)), count) {
		group.Go(func() {
			for i := int(next.Add(1)) - 1; i < count && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				work(i)
			}
		})
	}
	group.Wait()
}

// gather returns what work gives for each item, in the order of the items.
func gather[Item, Part any](ctx context.Context, items []Item, work func(Item) []Part) []Part {
	parts := make([][]Part, len(items))
	inParallel(ctx, len(items), func(i int) { parts[i] = work(items[i]) })
	return slices.Concat(parts...)
}

var errFault = errors.New("a fault in landfall, please report it")

// guarded turns a panic into an error, so that one odd input leaves the others checked.
func guarded(work func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			// Another value than the runtime's own may quote the input, and so a Secret.
			if _, ok := cause.(runtime.Error); !ok {
				cause = fmt.Sprintf("a panic with a %T", cause)
			}
			err = fmt.Errorf("%w: %v in %s", errFault, cause, panicSite())
		}
	}()
	work()
	return nil
}

// panicSite names the innermost function of ours on the stack of a panic.
func panicSite() string {
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		frame, more := frames.Next()
		if name, ours := strings.CutPrefix(frame.Function, "landfall/internal/"); ours || !more {
			return fmt.Sprintf("%s, line %d", name, frame.Line)
		}
	}
}
