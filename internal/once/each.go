package once

import "slices"

// Each removes, in place, every item that equals an earlier one.
func Each[T comparable](items []T) []T { return EachBy(items, func(item T) T { return item }) }

// EachBy removes, in place, every item whose key an earlier one has.
func EachBy[T any, K comparable](items []T, keyOf func(T) K) []T {
	seen := map[K]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		key := keyOf(item)
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}
