// Package once does a piece of work, or keeps an item, once for each key.
package once

import "sync"

// A Map computes one result for each key, however many goroutines ask. The zero value is ready.
type Map[K comparable, V any] struct {
	mutex   sync.Mutex
	results map[K]*result[V]
}

type result[V any] struct {
	once     sync.Once
	value    V
	err      error
	panicked any
}

// Do returns the result of the first compute that was given for key. If that panicked, so does Do.
func (m *Map[K, V]) Do(key K, compute func() (V, error)) (V, error) {
	r := m.resultFor(key)
	r.once.Do(func() {
		defer func() { r.panicked = recover() }()
		r.value, r.err = compute()
	})
	if r.panicked != nil {
		panic(r.panicked)
	}
	return r.value, r.err
}

func (m *Map[K, V]) resultFor(key K) *result[V] {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	r := m.results[key]
	if r == nil {
		if m.results == nil {
			m.results = map[K]*result[V]{}
		}
		r = new(result[V])
		m.results[key] = r
	}
	return r
}
