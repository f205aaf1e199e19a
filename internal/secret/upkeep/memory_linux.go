package upkeep

import "golang.org/x/sys/unix"

// InMemory reports whether files can be made in a folder, and stay off the disk there.
func InMemory(dir string) bool {
	var stat unix.Statfs_t
	if unix.Statfs(dir, &stat) != nil || unix.Access(dir, unix.W_OK) != nil {
		return false
	}
	kind := uint32(stat.Type) // the field's type depends on the architecture
	return kind == unix.TMPFS_MAGIC || kind == unix.RAMFS_MAGIC
}
