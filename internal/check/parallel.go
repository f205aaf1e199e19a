package check

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
)

// inParallel calls work for each index, until the context ends. Each call
// writes only to its own index, so the outcome is the same on any number of cores.
func inParallel(ctx context.Context, count, workers int, work func(i int)) {
	var next atomic.Int64
	var group sync.WaitGroup
	for range min(workers, count) {
		group.Go(func() {
			for i := int(next.Add(1)) - 1; i < count && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				work(i)
			}
		})
	}
	group.Wait()
}

var errFault = errors.New("a fault in landfall, please report it")

// guarded turns a panic into an error, so that one odd input leaves the others checked.
func guarded(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			// Another value than the runtime's own may quote the input, and so a Secret.
			if _, ok := cause.(runtime.Error); !ok {
				cause = fmt.Sprintf("a panic with a %T", cause)
			}
			err = fmt.Errorf("%w: %v in %s", errFault, cause, panicSite())
		}
	}()
	return work()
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
