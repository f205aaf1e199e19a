package once

import "slices"

// DropRepeats removes, in place, every item that equals an earlier one.
func DropRepeats[T comparable](items []T) []T {
	return DropRepeatsBy(items, func(item T) T { return item })
}

// DropRepeatsBy removes, in place, every item whose key an earlier one has.
func DropRepeatsBy[T any, K comparable](items []T, keyOf func(T) K) []T {
	seen := map[K]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		key := keyOf(item)
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}
