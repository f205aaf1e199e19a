// Package retry has the one loop that repeats a call to another machine. Which failures
// are worth another attempt, and when, is for each service's client to say.
package retry

import (
	"context"
	"time"
)

// Stop is the pause of an attempt whose outcome is final.
const Stop time.Duration = -1

// Do makes attempts, which count from 1, until one succeeds or asks for no other.
// If the context ends during a pause, it returns the failure that came before.
func Do[T any](ctx context.Context, attempt func(number int) (result T, pause time.Duration, err error)) (T, error) {
	for number := 1; ; number++ {
		result, pause, err := attempt(number)
		if err == nil || pause == Stop {
			return result, err
		}
		if pause == 0 {
			continue
		}
		interrupted := Sleep(ctx, pause)
		if interrupted != nil {
			return result, err
		}
	}
}

// Sleep waits for delay, or returns the context's error if it ends first.
func Sleep(ctx context.Context, delay time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(delay):
		return nil
	}
}
