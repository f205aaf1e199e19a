// Package once shares the result of a piece of work among all who ask for it.
package once

import "sync"

// A Map computes one result for each key, however many goroutines ask. The zero value is ready.
type Map[K comparable, V any] struct {
	results sync.Map // K to func() (V, error)
}

// Do returns the result of the first compute that was given for key. If that panicked, so does Do.
func (m *Map[K, V]) Do(key K, compute func() (V, error)) (V, error) {
	result, ok := m.results.Load(key)
	if !ok {
		result, _ = m.results.LoadOrStore(key, sync.OnceValues(compute))
	}
	return result.(func() (V, error))()
}

// Forget makes the next Do for key compute again.
func (m *Map[K, V]) Forget(key K) { m.results.Delete(key) }
