package helm

import (
	"context"
	"errors"
	"runtime"
	"runtime/metrics"
	"sync"
	"time"
)

// Limits on the templates of one release.
const (
	maxOutput       = 64 << 20 // bytes of documents, and of any one string on the way
	maxListLength   = 2 << 20
	maxIncludeDepth = 1000
	maxValueDepth   = 1000
	maxRenderTime   = 30 * time.Second
	maxHeapGrowth   = 1 << 30
	maxStackGrowth  = 200 << 20 // the runtime ends a process whose stack passes 1 GB
)

// A limitError says which limit the templates passed.
type limitError string

func (e limitError) Error() string { return string(e) }

const (
	errTooMuchOutput = limitError("the templates make more than 64 MiB of text")
	errListTooLong   = limitError("the templates make more than 2 million lines or items")
	errEndlessValue  = limitError("a value holds itself, is nested more than 1000 deep, or would be more than 64 MiB of text")
	errTooDeep       = limitError("templates include each other more than 1000 deep")
	errTooSlow       = limitError("the templates ran for more than 30 s")
	errTooMuchMemory = limitError("the templates hold more than 1 GiB of memory")
)

// running is shared by all templates that run, but for those that have the process to themselves.
var running sync.RWMutex

// blamingOnlyItself renders beside other charts. Only the runtime knows what the variables of templates
// hold, so their measure is the growth of the process, which may be another's doing. A release that
// passes it is therefore rendered again while no other runs, and only that result counts.
func blamingOnlyItself(render func(turn sync.Locker) (Rendered, error)) (Rendered, error) {
	rendered, err := render(running.RLocker())
	if errors.Is(err, errTooMuchMemory) || errors.Is(err, errTooDeep) {
		return render(alone{})
	}
	return rendered, err
}

// alone is the turn of a release that runs with no other, and with none of their garbage.
type alone struct{}

func (alone) Lock() {
	running.Lock()
	runtime.GC()
}

func (alone) Unlock() { running.Unlock() }

// limited waits for the turn, and returns a context that ends when templates have taken too much time or memory.
func limited(ctx context.Context, turn sync.Locker) (context.Context, context.CancelFunc) {
	turn.Lock()
	ctx, stop := context.WithCancelCause(ctx)
	go func() {
		ticker := time.NewTicker(20 * time.Millisecond)
		defer ticker.Stop()
		started := time.Now()
		firstHeap, firstStack := memoryInUse()
		for ctx.Err() == nil {
			<-ticker.C
			heap, stack := memoryInUse()
			if heap > firstHeap+maxHeapGrowth*5/4 { // the margin keeps collections apart
				runtime.GC()
				heap, _ = memoryInUse()
				if heap > firstHeap+maxHeapGrowth {
					stop(errTooMuchMemory)
				}
			}
			if stack > firstStack+maxStackGrowth {
				stop(errTooDeep)
			} else if time.Since(started) > maxRenderTime {
				stop(errTooSlow)
			}
		}
	}()
	return ctx, func() {
		stop(nil)
		turn.Unlock()
	}
}

func memoryInUse() (heap, stack uint64) {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64(), samples[1].Value.Uint64()
}

// itemsIn counts the marks that start a line or an item. Parsing takes hundreds of bytes for each, whatever its length.
func itemsIn[Text string | []byte](text Text) int {
	count := 0
	for i := range len(text) {
		if c := text[i]; c == '\n' || c == ',' || c == '[' || c == '{' || c == ' ' && i > 0 && text[i-1] == '-' {
			count++
		}
	}
	return count
}
