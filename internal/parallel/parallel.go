// Package parallel works on many items side by side, and gives what a plain loop
// would: results in the order of the items, and the error of the first that fails.
package parallel

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// A Pool bounds the goroutines that help its callers. A caller always works too,
// so work may call the pool again without a deadlock.
type Pool struct{ helpers chan struct{} }

// NewPool returns a pool in which one call has at most that many items under way.
func NewPool(workers int) Pool { return Pool{make(chan struct{}, workers-1)} }

// leastWorkers is above the cores of a small machine, since any stage may wait for the network.
const leastWorkers = 8

// NewComputing returns a pool that suits work which mostly computes.
func NewComputing() Pool { return NewPool(max(leastWorkers, runtime.GOMAXPROCS(0))) }

// Each is Pool.Each, on a pool of NewComputing.
func Each(ctx context.Context, count int, work func(i int) error) error {
	return NewComputing().Each(ctx, count, work)
}

// Each calls work for every index below count. After a failure, or once the context
// has ended, it starts no more, and waits for those under way. A panic is an ErrFault.
func (p Pool) Each(ctx context.Context, count int, work func(i int) error) error {
	errs := make([]error, count)
	var next atomic.Int64
	var failed atomic.Bool
	drain := func() {
		for !failed.Load() {
			i := int(next.Add(1)) - 1
			if i >= count {
				return
			}
			errs[i] = ctx.Err()
			if errs[i] == nil {
				errs[i] = Guard(func() error { return work(i) })
			}
			if errs[i] != nil {
				failed.Store(true)
			}
		}
	}
	var helpers sync.WaitGroup
	for started := 1; started < count && p.takeHelper(); started++ {
		helpers.Go(func() {
			drain()
			<-p.helpers
		})
	}
	drain()
	helpers.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

func (p Pool) takeHelper() bool {
	select {
	case p.helpers <- struct{}{}:
		return true
	default:
		return false
	}
}

// Map returns what work gives for each item.
func Map[Item, Result any](ctx context.Context, items []Item, work func(Item) Result) ([]Result, error) {
	results := make([]Result, len(items))
	err := Each(ctx, len(items), func(i int) error {
		results[i] = work(items[i])
		return nil
	})
	return results, err
}

// Filter returns the items that pass a test.
func Filter[Item any](ctx context.Context, items []Item, test func(Item) bool) ([]Item, error) {
	kept, err := Map(ctx, items, func(item Item) []Item {
		if test(item) {
			return []Item{item}
		}
		return nil
	})
	return slices.Concat(kept...), err
}

// For is Pool.Each for the items of a list, with at most that many under way.
func For[Item any](ctx context.Context, workers int, items []Item, work func(Item) error) error {
	return NewPool(workers).Each(ctx, len(items), func(i int) error { return work(items[i]) })
}

// Gather is For, for work that has results. It joins them in the order of the items.
func Gather[Item, Result any](ctx context.Context, workers int, items []Item, work func(Item) ([]Result, error)) ([]Result, error) {
	results := make([][]Result, len(items))
	err := NewPool(workers).Each(ctx, len(items), func(i int) (err error) {
		results[i], err = work(items[i])
		return err
	})
	return slices.Concat(results...), err
}
