package secret

import (
	"fmt"

	"landfall/internal/once"
)

// A memo is a once.Map for work on secrets, whose panics become errors.
type memo[K comparable, V any] struct{ made once.Map[K, V] }

func (m *memo[K, V]) get(key K, create func() (V, error)) (V, error) {
	return m.made.Do(key, func() (value V, err error) {
		// A panic in a prefetch would end the process, and print its text past the redactor.
		defer Recover(&err)
		return create()
	})
}

// Recover is deferred in a goroutine to turn a panic into an error that holds no value: only a
// fault that the runtime itself raised keeps its text.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case interface{ RuntimeError() }:
		*err = fmt.Errorf("a fault in landfall, please report it: %v", cause)
	default:
		*err = fmt.Errorf("a fault in landfall, please report it: a panic of type %T while handling a secret", cause)
	}
}
