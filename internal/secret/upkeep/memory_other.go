//go:build !linux

package upkeep

// InMemory reports whether files can be made in a folder, and stay off the disk there.
// Only Linux can tell.
func InMemory(string) bool { return false }
