package once

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

func TestEachKeyIsComputedOnce(t *testing.T) {
	var results Map[int, int]
	var calls atomic.Int32
	ask := func(key int) {
		if got, _ := results.Do(key, func() (int, error) { calls.Add(1); return -key, nil }); got != -key {
			t.Errorf("key %d gave %d", key, got)
		}
	}
	var group sync.WaitGroup
	for i := range 100 {
		group.Go(func() { ask(i % 3) })
	}
	group.Wait()
	if calls.Load() != 3 {
		t.Errorf("%d calls, want 3", calls.Load())
	}
}

func TestAPanicReachesEveryoneWhoAsks(t *testing.T) {
	var results Map[string, int]
	for range 2 {
		func() {
			defer func() {
				if cause := recover(); cause != "broken" {
					t.Errorf("recovered %v", cause)
				}
			}()
			_, _ = results.Do("key", func() (int, error) { panic("broken") })
		}()
	}
}

func TestEachKeepsTheFirstOfEachInOrder(t *testing.T) {
	if got := DropRepeats([]int{3, 1, 3, 2, 1}); !slices.Equal(got, []int{3, 1, 2}) {
		t.Errorf("got %v", got)
	}
}
