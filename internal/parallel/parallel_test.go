package parallel

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
)

func TestTheFirstFailureIsThatOfTheLowestIndex(t *testing.T) {
	for range 50 {
		err := Each(t.Context(), 100, func(i int) error {
			if i >= 7 {
				return fmt.Errorf("item %d", i)
			}
			return nil
		})
		if err == nil || err.Error() != "item 7" {
			t.Fatalf("got %v", err)
		}
	}
}

func TestWorkMayCallItsOwnPool(t *testing.T) {
	pool := NewPool(2)
	var calls atomic.Int64
	err := pool.Each(t.Context(), 10, func(int) error {
		return pool.Each(t.Context(), 10, func(int) error { calls.Add(1); return nil })
	})
	if err != nil || calls.Load() != 100 {
		t.Errorf("%d calls, %v", calls.Load(), err)
	}
}

func TestAPanicIsAFaultThatQuotesNoInput(t *testing.T) {
	err := Each(t.Context(), 3, func(int) error { panic("hunter2") })
	if !errors.Is(err, ErrFault) || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "TestAPanic") {
		t.Errorf("got %v", err)
	}
}

func TestNothingStartsOnceTheContextHasEnded(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Each(ctx, 3, func(int) error { return errors.New("started") }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
