package retry

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestDo(t *testing.T) {
	errBusy := errors.New("busy")
	for name, c := range map[string]struct {
		succeedsAt, stopsAt, attempts int
		took                          time.Duration
		err                           error
	}{
		"success after pauses":  {succeedsAt: 3, attempts: 3, took: 4 * time.Second},
		"a final failure":       {stopsAt: 2, attempts: 2, took: 2 * time.Second, err: errBusy},
		"the deadline, waiting": {attempts: 3, took: 5 * time.Second, err: errBusy},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			defer cancel()
			start := time.Now()
			attempts, err := Do(ctx, func(number int) (int, time.Duration, error) {
				switch number {
				case c.succeedsAt:
					return number, time.Hour, nil
				case c.stopsAt:
					return number, Stop, errBusy
				}
				return number, 2 * time.Second, errBusy
			})
			if attempts != c.attempts || !errors.Is(err, c.err) || time.Since(start) != c.took {
				t.Errorf("%s: %d attempts in %s, error %v", name, attempts, time.Since(start), err)
			}
		})
	}
}
