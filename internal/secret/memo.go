package secret

import (
	"landfall/internal/once"
	"landfall/internal/parallel"
)

// A memo is a once.Map for work on secrets, whose panics become errors.
type memo[K comparable, V any] struct{ made once.Map[K, V] }

func (m *memo[K, V]) get(key K, create func() (V, error)) (V, error) {
	return m.made.Do(key, func() (value V, err error) {
		// A panic in a prefetch would end the process, and print its text past the redactor.
		defer parallel.Recover(&err)
		return create()
	})
}
