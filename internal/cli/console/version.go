package console

import (
	"cmp"
	"runtime/debug"
)

// release is set by the linker in a released binary.
var release string

// Version returns the release, or else what the Go toolchain recorded.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return cmp.Or(release, "(devel)")
}
